"""Which sites are too small for anything to be said about them."""

import pandas as pd

from hoofbeat.privacy.policy import DisclosurePolicy


def hidden_sites(rows: pd.DataFrame, policy: DisclosurePolicy) -> list[str]:
    """`rows` has each row's `site`, `patient` and `outcome`."""

    def is_hidden(own: pd.DataFrame) -> bool:
        cases, controls = (own["patient"][own["outcome"] == outcome].nunique() for outcome in (1, 0))
        return bool(policy.why_hidden(own["patient"].nunique(), cases, controls))

    return [str(site) for site, own in rows.groupby("site") if is_hidden(own)]

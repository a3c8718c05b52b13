"""How each row of an extract counts: its sampling weight, and its outcome at the horizon."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from hoofbeat.data.harmonising import Harmonised
from hoofbeat.data.harmonising.findings import listed_rows
from hoofbeat.data.harmonising.outcomes import labels_of
from hoofbeat.data.problems import Problem, variable_line, yaml_text
from hoofbeat.study.extracts import ExtractsDesign, Outcome

if TYPE_CHECKING:
    from hoofbeat.data.extracts.assembling import CohortPart

_OTHER_UNIT = 10
"""A site's longest follow-up is this many times another's. Months and years differ by 12."""


def counting_columns(table: Harmonised, outcome: Outcome | None, weights: str | None) -> dict[str, Any]:
    """For `describe_rows`. The outcome is NaN where it, the time or the weight is not known."""
    known = np.full(table.columns.length, np.nan) if table.outcome is None else table.outcome.to_numpy(copy=True)
    columns: dict[str, Any] = {}
    if weights and (weight := table.number_column(weights)) is not None:
        known[~(weight > 0)] = np.nan
        columns["weight"] = np.where(weight > 0, weight, 1)
    if outcome and outcome.time and outcome.horizon and (labels := table.outcome_labels):
        time = table.number_column(outcome.time)
        share = np.full(len(known), np.nan) if time is None else time / outcome.horizon
        known[~(share >= 0)] = np.nan
        competes = labels.spread([label in labels_of(outcome.competing) for label in labels.texts], False)
        columns["lost"] = (known == 0) & ~competes & (share < 1)
        columns["follow_up"] = np.where(np.isnan(known), 1, np.minimum(share, 1))
        known[(known == 1) & (share > 1)] = 0
    return columns | {"outcome": known}


def check(design: ExtractsDesign, parts: "list[CohortPart]") -> Iterator[Problem]:
    """A gap in the time is most often that of a control, so leaving such rows out would raise every risk."""
    longest: dict[str, float] = {}
    for part in parts:
        rows = part.kept & ~part.file.is_comparator
        for name in design.number_columns:
            values = part.table.number_column(name)
            assert values is not None
            if (faulty := rows & ~(values >= 0)).any():
                where = listed_rows(part.table.row_numbers[faulty], part.file.extract.path)
                fix = f"Fill it in. If those rows do not belong, add `include: {{{yaml_text(name)}: {{min: 0}}}}`."
                yield Problem(f"it is blank, negative or no number in {where}.", fix, column=name)
            elif name == design.outcome.time:
                longest |= {
                    site: values[own].max() for site, own in part.by_site(np.flatnonzero(rows)) if len(own) > 20
                }
    time = design.outcome.time
    if time and longest and not design.entry(time).sites_differ:
        short, long = min(longest, key=longest.__getitem__), max(longest, key=longest.__getitem__)
        if longest[long] > _OTHER_UNIT * longest[short]:
            fix = (
                f"Write all times in the horizon's unit. If they are, add {variable_line(time, 'sites_differ: true')}."
            )
            yield Problem(f"follow-up is over {_OTHER_UNIT} times as long as at {short}.", fix, long, time)

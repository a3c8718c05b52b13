"""Who was studied, in tables that are fit to share: the flow of rows, Table 1, and gaps and values by site."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from hoofbeat.cohort import VERY_WIDE, Features, FlowStep
from hoofbeat.privacy.nested_codes import telltale_codes
from hoofbeat.privacy.policy import FEW_VALUES, HIDDEN
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.variables.description import Contrast, by_group, columns_of, contrast

_MOST_CODES, _MOST_CORRELATED, _MOST_ROWS_TO_CORRELATE = 1500, 30, 5000


@dataclass(frozen=True)
class CohortTables:
    """Each patient is described by one row, so that a count is one of people and a test's rows independent."""

    validation: Validation
    in_order: Callable[[Iterable[str]], list[str]]
    """Puts the most important variables first."""

    def flow(self) -> pd.DataFrame:
        """Steps x sites: the rows left. A site that a step does not mention keeps its count."""
        validation = self.validation
        rows, steps = validation.cohort.rows, list(validation.cohort.flow)
        if not steps or (rows["role"] == "comparator").any():
            counts = rows["role"].isin(["development", "external"]).groupby(rows["site"], sort=False).sum()
            steps += [FlowStep("Cases and controls", str(site), count) for site, count in counts.items()]
        left = pd.DataFrame(steps).pivot_table("rows", "step", "site", "last", sort=False).ffill().fillna(0).astype(int)
        hidden = {site.name: site.name for site in validation.external if site.hidden}
        shown_as = {site: label for label, sites in validation.site_groups.items() for site in sites} | hidden
        others = [site for site in left if site not in shown_as]
        unanalysed = f"{others[0]} (not analysed)" if len(others) == 1 else "not analysed"
        left = left.T.groupby(lambda site: shown_as.get(site, unanalysed), sort=False).sum().T
        masked = {site: validation.policy.masked_flow(counts.tolist()) for site, counts in left.items()}
        if others:  # that none is left is no secret
            masked[unanalysed] = np.where(left[unanalysed], masked[unanalysed], "0").tolist()
        return pd.DataFrame(masked | dict.fromkeys(hidden.keys() & masked.keys(), HIDDEN), left.index)

    @cached_property
    def patients(self) -> np.ndarray:
        """The rows of Table 1."""
        return self._first_rows(self.validation.main_rows)

    def table_one(self) -> Iterator[tuple[str, Contrast]]:
        cohort, policy = self.validation.cohort, self.validation.policy
        is_case, weight = cohort.outcome[self.patients] == 1, self._weights(self.patients)
        for name, column in columns_of(cohort.features.take(self.patients), self._described, policy):
            yield name, contrast(column, is_case, weight, policy)

    @cached_property
    def variables(self) -> list[str]:
        """Of thousands of codes, only the first. A rare code is not named, nor one that would give a rare one away."""
        cohort, policy = self.validation.cohort, self.validation.policy
        features, codes = cohort.features.take(self.patients), []
        if features.codes is not None:
            counts = (features.codes != 0).sum(axis=0)
            hidden = telltale_codes(features, cohort.outcome[self.patients] == 1, policy)
            common = (
                features.code_names[at] for at in np.argsort(-counts, kind="stable") if not policy.is_small(counts[at])
            )
            codes = [name for name in common if name not in hidden]
        return self.in_order([*features.dense.columns, *self.in_order(codes)[:_MOST_CODES]])

    @cached_property
    def sites(self) -> dict[str, np.ndarray]:
        """Each site's or group of sites' positions among the shown patients."""
        site = self.validation.sites[self._first_rows(self.validation.shown_rows)]
        groups = {label: np.flatnonzero(np.isin(site, sites)) for label, sites in self.validation.site_groups.items()}
        return {label: rows for label, rows in groups.items() if len(rows)}

    def by_site(self) -> Iterator[tuple[str, str, list[str]]]:
        """Each variable and level, with a cell for each of `sites`."""
        policy = self.validation.policy
        for name, column in columns_of(self._shown, self._described, policy):
            yield from (
                (name, *line) for line in by_group(column, list(self.sites.values()), self._shown_weights, policy)
            )

    def missingness(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Variables x sites, most gaps first: the share missing, as text and as a number."""
        gaps = self._plain.isna()
        gaps, share = gaps.loc[:, gaps.any()], self.validation.policy.rounded_share
        cells = pd.DataFrame(
            {site: gaps.iloc[rows].sum().map(partial(share, total=len(rows))) for site, rows in self.sites.items()}
        )
        texts, shares = (cells.map(lambda cell, part=part: cell[part]) for part in (0, 1))
        order = shares.max(axis=1).sort_values(ascending=False, kind="stable").index
        return texts.loc[order], shares.loc[order]

    def quartiles(self, sites: Iterable[str], most: int) -> dict[str, np.ndarray]:
        """For each number, sites x quartiles, measured from the first site's median in its interquartile ranges."""
        scaled: dict[str, np.ndarray] = {}
        quartiles, groups = self.validation.policy.quartiles, [self.sites[site] for site in sites]
        for name, values in self._plain.select_dtypes("number").iloc[:, : 5 * most].items():
            by_site = np.array([quartiles(values.to_numpy()[rows], self._shown_weights[rows]) for rows in groups])
            lower, median, upper = by_site[0]
            if upper > lower and values.nunique() > FEW_VALUES and len(scaled) < most:
                scaled[str(name)] = (by_site - median) / (upper - lower)
        return scaled

    def correlations(self) -> tuple[pd.DataFrame, int]:
        """Spearman's, between the most important numbers, and how many patients they rest on. It may be empty."""
        cohort, policy = self.validation.cohort, self.validation.policy
        kinds, fewest_pairs = {variable.name: variable.kind for variable in cohort.variables}, 4 * policy.smallest_count
        features = cohort.features.take(self.patients[:: -(-len(self.patients) // _MOST_ROWS_TO_CORRELATE)])
        numbers = features.to_frame([name for name in self.variables if kinds[name] == "number"][:_MOST_CORRELATED])
        # A variable whose other values belong to a handful of patients would show those patients' records.
        varies = [v.count() and not policy.is_small(v.count() - v.value_counts().max()) for _, v in numbers.items()]
        numbers = numbers.loc[:, np.array(varies, dtype=bool)]
        if numbers.shape[1] < 2 or len(numbers) < fewest_pairs:
            return pd.DataFrame(), len(numbers)
        return numbers.corr("spearman", min_periods=fewest_pairs).round(2), len(numbers)

    def years(self) -> tuple[int, int] | None:
        """The years that nine in ten rows date from. The first and the last date are single patients'."""
        dates = self.validation.cohort.rows["date"].iloc[self.validation.main_rows].dropna()
        if self.validation.policy.is_small(len(dates) / 20):
            return None
        first, last = dates.quantile([0.05, 0.95]).dt.year
        return first, last

    @cached_property
    def _described(self) -> list[str]:
        plain = set(self.validation.cohort.features.dense)
        left_out = set([name for name in self.variables if name in plain][VERY_WIDE:])
        return [name for name in self.variables if name not in left_out]

    @cached_property
    def _shown(self) -> Features:
        return self.validation.cohort.features.take(self._first_rows(self.validation.shown_rows))

    @cached_property
    def _shown_weights(self) -> np.ndarray:
        return self._weights(self._first_rows(self.validation.shown_rows))

    def _weights(self, rows: np.ndarray) -> np.ndarray:
        return self.validation.cohort.rows["weight"].to_numpy(float)[rows]

    @property
    def _plain(self) -> pd.DataFrame:
        return self._shown.dense[[name for name in self.variables if name in self._shown.dense]]

    def _first_rows(self, rows: np.ndarray) -> np.ndarray:
        """Each patient's first row as a case, if they have one, and otherwise their first."""
        cases_first = np.argsort(self.validation.cohort.outcome[rows] != 1, kind="stable")
        is_first = ~pd.Series(self.validation.patients[rows[cases_first]]).duplicated().to_numpy()
        return rows[np.sort(cases_first[is_first])]

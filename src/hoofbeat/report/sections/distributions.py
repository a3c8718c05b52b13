"""Gaps and values by site, and how the variables go together."""

from functools import partial

import numpy as np
import pandas as pd

from hoofbeat.cohort import SMALLEST_COUNT
from hoofbeat.privacy.disclosure import FEW_VALUES, quartiles, rounded_share
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Block, Heading, Plot, Table, by_variable, table_of
from hoofbeat.report.plots.canvas import MUTED, TEAL
from hoofbeat.report.plots.rows import heat_map, ranges
from hoofbeat.report.results.patients_shown import described_variables, one_row_each, site_groups
from hoofbeat.validation.variables.description import by_group, columns_of

_MOST_DRAWN, _MOST_SITES_DRAWN, _MOST_CORRELATED, _MOST_LINES = 10, 6, 30, 40
_MOST_ROWS_TO_CORRELATE, _FEWEST_PAIRS = 5_000, 20
_DEVELOPMENT_COLOURS = (TEAL, "#6fb0bb", "#1c2b33", "#8d9ba3")


def distributions(analysis: Analysis) -> list[Block]:
    cohort = analysis.cohort
    rows = one_row_each(analysis, np.flatnonzero(cohort.rows["role"].isin(["development", "external"])))
    features, site = cohort.features.take(rows), cohort.rows["site"].iloc[rows]
    groups = {label: site.isin(sites).to_numpy() for label, sites in site_groups(analysis).items()}
    groups = {label: np.flatnonzero(members) for label, members in groups.items() if members.any()}
    names = analysis.once(described_variables)
    plain = [name for name in names if name in features.dense]
    numbers = features.dense[plain].select_dtypes("number")

    blocks = [
        *_missingness(analysis, features.dense[plain], groups),
        *_spread(analysis, numbers, groups),
        *_correlations(analysis, names),
    ]
    if len(groups) > 1:
        lines = [
            {"Variable": analysis.with_unit(name), "Value": level} | dict(zip(groups, cells, strict=True))
            for name, column in columns_of(features, names)
            for level, cells in by_group(column, list(groups.values()))
        ]
        caption = "Values at each site. Shares are of the values present, from counts rounded to the nearest five."
        blocks.append(Table("by_site", caption, table_of(lines), _MOST_LINES, folded=True))
    return [Heading("Sites, gaps and correlations"), *blocks] if blocks else []


def _missingness(analysis: Analysis, values: pd.DataFrame, groups: dict[str, np.ndarray]) -> list[Block]:
    gaps = values.isna()
    gaps = gaps.loc[:, gaps.any()]
    if gaps.empty:
        return []
    cells = pd.DataFrame(
        {site: gaps.iloc[rows].sum().map(partial(rounded_share, total=len(rows))) for site, rows in groups.items()}
    )
    texts, shares = (cells.map(lambda cell, part=part: cell[part]) for part in (0, 1))
    order = shares.max(axis=1).sort_values(ascending=False, kind="stable").index
    top = (order[: _MOST_DRAWN + 5], shares.columns[:12])
    caption = "The share of patients with a missing value, for the variables with most gaps."
    return [
        Plot(
            "missingness",
            caption,
            lambda: heat_map(shares.loc[top].rename(index=analysis.short_labels), texts.loc[top], (0, 1)),
        ),
        by_variable("missingness", texts.loc[order], analysis.labels),
    ]


def _spread(analysis: Analysis, numbers: pd.DataFrame, groups: dict[str, np.ndarray]) -> list[Block]:
    """Each variable is measured from the first site's median, in its interquartile ranges."""
    sites, scaled = dict(list(groups.items())[:_MOST_SITES_DRAWN]), dict[str, np.ndarray]()
    for name in numbers.columns[: 5 * _MOST_DRAWN] if len(sites) > 1 else ():
        by_site = np.array([quartiles(numbers[name].to_numpy()[rows]) for rows in sites.values()])
        lower, median, upper = by_site[0]
        if upper > lower and numbers[name].nunique() > FEW_VALUES and len(scaled) < _MOST_DRAWN:
            scaled[analysis.short_labels[name]] = (by_site - median) / (upper - lower)
    if not scaled:
        return []
    stacked, own = np.stack(list(scaled.values()), axis=1), iter(_DEVELOPMENT_COLOURS)
    external = {setting.name: analysis.colour(setting) for setting in analysis.external}
    series = {
        site: (external.get(site) or next(own, MUTED), values) for site, values in zip(sites, stacked, strict=True)
    }
    first = next(iter(sites))
    caption = f"Medians and quartiles of the most important numbers, measured from the median at {first}."
    return [
        Plot(
            "distributions",
            caption,
            lambda: ranges(list(scaled), series, "In that site's interquartile ranges"),
        )
    ]


def _correlations(analysis: Analysis, names: list[str]) -> list[Block]:
    kinds = {variable.name: variable.kind for variable in analysis.cohort.variables}
    rows = one_row_each(analysis, analysis.development)
    features = analysis.cohort.features.take(rows[:: -(-len(rows) // _MOST_ROWS_TO_CORRELATE)])
    numbers = features.to_frame([name for name in names if kinds[name] == "number"][:_MOST_CORRELATED])
    # A variable whose other values belong to a handful of patients would show those patients' records.
    numbers = numbers.loc[
        :, [values.count() - values.value_counts().max() >= SMALLEST_COUNT for _, values in numbers.items()]
    ]
    if numbers.shape[1] < 2 or len(numbers) < _FEWEST_PAIRS:
        return []
    table = numbers.corr("spearman", min_periods=_FEWEST_PAIRS).round(2)
    top = table.iloc[:_MOST_DRAWN, :_MOST_DRAWN]
    labels = [f"{at}  {analysis.short_labels[name]}" for at, name in enumerate(top.index, 1)]
    top = top.set_axis(labels).set_axis(range(1, len(top) + 1), axis=1)
    lower = top.where(np.tri(len(top), k=-1, dtype=bool)).iloc[:, :-1]
    texts = lower.map(lambda value: "" if pd.isna(value) else f"{value:z.2f}".replace("0.", ".").replace("-", "−"))
    caption = f"Spearman's correlations between the most important numbers, in {len(numbers):,} development patients."
    return [
        Plot("correlations", caption, lambda: heat_map(lower, texts, (-1, 1))),
        by_variable("correlations", table, analysis.labels),
    ]

"""Gaps and values by site, and how the variables go together."""

import numpy as np
import pandas as pd

from hoofbeat.report.blocks import Block, Heading, Plot, Table, by_variable, table_of
from hoofbeat.report.plots.canvas import MUTED, TEAL
from hoofbeat.report.plots.rows import heat_map, ranges
from hoofbeat.report.results import Results

_MOST_DRAWN, _MOST_SITES_DRAWN, _MOST_LINES = 10, 6, 40
_UNWEIGHTED = " This describes the rows as they were collected, without their weights."
_DEVELOPMENT_COLOURS = (TEAL, "#6fb0bb", "#1c2b33", "#8d9ba3")


def distributions(results: Results) -> list[Block]:
    blocks = [*_missingness(results), *_spread(results), *_correlations(results), *_by_site(results)]
    return [Heading("Sites, gaps and correlations"), *blocks] if blocks else []


def _by_site(results: Results) -> list[Block]:
    if len(sites := results.cohort_tables.sites) < 2:
        return []
    lines = [
        {"Variable": results.with_unit(name), "Value": results.word(name, level)} | dict(zip(sites, cells, strict=True))
        for name, level, cells in results.cohort_tables.by_site()
    ]
    nearest = results.validation.policy.smallest_count
    caption = f"Values at each site. Shares are of the values present, from counts rounded to the nearest {nearest}."
    if results.is_weighted:
        caption = "Values at each site, weighted. Shares are of the values present."
    return [Table("by_site", caption, table_of(lines), _MOST_LINES, folded=True)]


def _missingness(results: Results) -> list[Block]:
    texts, shares = results.cohort_tables.missingness()
    if texts.empty:
        return []
    top = np.s_[: _MOST_DRAWN + 5, :12]
    drawn = shares.iloc[top].rename(index=results.short_labels)
    caption = (
        "The share of patients with a missing value, for the variables with most gaps."
        + _UNWEIGHTED * results.is_weighted
    )
    return [
        Plot("missingness", caption, lambda: heat_map(drawn, texts.iloc[top], (0, 1))),
        by_variable("missingness", texts, results.labels),
    ]


def _spread(results: Results) -> list[Block]:
    sites = list(results.cohort_tables.sites)[:_MOST_SITES_DRAWN]
    if len(sites) < 2 or not (scaled := results.cohort_tables.quartiles(sites, _MOST_DRAWN)):
        return []
    stacked, own = np.stack(list(scaled.values()), axis=1), iter(_DEVELOPMENT_COLOURS)
    external = {site.name: results.colour(site) for site in results.validation.external}
    series = {site: (external.get(site) or next(own, MUTED), each) for site, each in zip(sites, stacked, strict=True)}
    labels = [results.short_labels[name] for name in scaled]
    caption = f"Medians and quartiles of {_numbers(results)}, measured from the median at {sites[0]}."
    return [Plot("distributions", caption, lambda: ranges(labels, series, "In that site's interquartile ranges"))]


def _correlations(results: Results) -> list[Block]:
    table, patients = results.cohort_tables.correlations()
    if table.empty:
        return []
    top = table.iloc[:_MOST_DRAWN, :_MOST_DRAWN]
    labels = [f"{at}  {results.short_labels[name]}" for at, name in enumerate(top.index, 1)]
    top = top.set_axis(labels).set_axis(range(1, len(top) + 1), axis=1)
    lower = top.where(np.tri(len(top), k=-1, dtype=bool)).iloc[:, :-1]
    texts = lower.map(lambda value: "" if pd.isna(value) else f"{value:z.2f}".replace("0.", ".").replace("-", "−"))
    who = "development patients" if results.search else "patients"
    caption = f"Spearman's correlations between {_numbers(results)}, in {patients:,} {who}."
    caption += _UNWEIGHTED * results.is_weighted
    return [
        Plot("correlations", caption, lambda: heat_map(lower, texts, (-1, 1))),
        by_variable("correlations", table, results.labels),
    ]


def _numbers(results: Results) -> str:
    return "the most important numbers" if results.search else "the first numbers"

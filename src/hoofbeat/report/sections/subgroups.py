"""Whom the model serves less well: subgroups, and people with conditions that look like the disease."""

from collections.abc import Sequence
from itertools import groupby

from hoofbeat.cohort import SMALLEST_COUNT
from hoofbeat.privacy.disclosure import HIDDEN
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Block, Heading, Plot, Section, Table, Text, table_of
from hoofbeat.report.plots.rows import ForestRow, forest
from hoofbeat.report.results.subgroups import Subgroup, find_comparators, find_subgroups

_MOST_DRAWN = 30


def subgroups(analysis: Analysis) -> Section:
    found, blocks = analysis.once(find_subgroups), list[Block]()
    if found:
        internal = [group for group in found if group.setting == analysis.internal.name]
        caption = "AUC within subgroups of all held-out development rows."
        blocks += [Plot("subgroups", caption, lambda: forest(_forest_rows(internal)))] * bool(internal)
        described = _caption("Performance within subgroups")
        if any(site.corrected for site in analysis.external):
            described += " External risks are first moved from the study's prevalence to those rows' share of cases."
        blocks.append(Table("subgroups", described, table_of([_row(group) for group in found]), 60, digits=2))
    else:
        advice = "Sex and age are used if they are so named. List other columns under “subgroups” in the study file."
        blocks.append(Text(f"There is no subgroup of {SMALLEST_COUNT} patients to show. {advice}"))
    if len(analysis.cohort.positions("comparator")):
        blocks += [Heading("Conditions that look alike"), _comparators(analysis.once(find_comparators))]
    return Section("subgroups", "Subgroups", blocks)


def _caption(subject: str) -> str:
    return f"{subject}, with 95% intervals. Counts are rounded to the nearest {SMALLEST_COUNT}."


def _row(group: Subgroup) -> dict:
    """A group that is too small says so once."""
    others = {
        "Sensitivity": group.sensitivity,
        "Specificity": group.specificity,
        "Observed ÷ expected": group.observed_over_expected,
    }
    return {
        "Setting": group.setting,
        "Subgroup": f"{group.variable}: {group.level}",
        "Cases / controls": _counts(group),
        "AUC": group.auc,
    } | {name: None if group.cases is None else estimate for name, estimate in others.items()}


def _counts(group: Subgroup) -> str:
    return HIDDEN if group.cases is None else f"{group.cases:,} / {group.controls:,}"


def _comparators(found: Sequence[Subgroup]) -> Block:
    if not found:
        return Text(f"No comparator condition has {SMALLEST_COUNT} patients.")
    rows = [
        {
            "Condition": g.level,
            "Setting": g.setting,
            "Cases / others": _counts(g),
            "AUC": g.auc,
            "Not flagged": g.specificity,
        }
        for g in found
    ]
    return Table(
        "comparators",
        _caption("Cases against people with each condition, whom no model was trained on"),
        table_of(rows),
        digits=2,
    )


def _forest_rows(found: Sequence[Subgroup]) -> list[ForestRow]:
    rows = []
    for variable, groups in groupby(found[:_MOST_DRAWN], lambda group: group.variable):
        rows += [ForestRow(variable), *(ForestRow(group.level, group.auc) for group in groups)]
    return rows

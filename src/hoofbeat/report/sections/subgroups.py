"""Whom the model serves less well: subgroups, and people with conditions that look like the disease."""

from collections.abc import Sequence
from itertools import groupby

from hoofbeat.privacy.policy import HIDDEN
from hoofbeat.report.blocks import Block, Heading, Plot, Section, Table, Text, table_of
from hoofbeat.report.plots.rows import ForestRow, forest
from hoofbeat.report.results import Results
from hoofbeat.validation.subgroups import Subgroup

_MOST_DRAWN = 30


def subgroups(results: Results) -> Section:
    validation = results.validation
    found, blocks, smallest = results.subgroups, list[Block](), validation.policy.smallest_count
    if found:
        internal = [group for group in found if group.sample.name == validation.main.name]
        caption = f"AUC within subgroups of all {'held-out development ' * bool(results.search)}rows."
        blocks += [Plot("subgroups", caption, lambda: forest(_forest_rows(internal)))] * bool(internal)
        described = _caption("Performance within subgroups", smallest)
        if validation.within_sites and any(group.sample.scored.has_sites for group in found):
            described += " The AUC compares patients of the same site."
        if any(site.corrected for site in validation.external):
            described += " External risks are first moved from the study's prevalence to those rows' share of cases."
        blocks.append(Table("subgroups", described, table_of([_row(group) for group in found]), 60, digits=2))
    else:
        advice = "Sex and age are used if they are so named. List other columns under “subgroups” in the study file."
        blocks.append(Text(f"There is no subgroup of {smallest} patients to show. {advice}"))
    if len(validation.cohort.positions("comparator")):
        blocks += [Heading("Conditions that look alike"), _comparators(results.comparators, smallest)]
    return Section("subgroups", "Subgroups", blocks)


def _caption(subject: str, smallest: int) -> str:
    return f"{subject}, with 95% intervals. Counts are rounded to the nearest {smallest}."


def _row(group: Subgroup) -> dict:
    """A group that is too small says so once."""
    others = {
        "Sensitivity": group.sensitivity,
        "Specificity": group.specificity,
        "Observed ÷ expected": group.observed_over_expected,
        "Calibration slope": group.calibration_slope,
    }
    return {
        "Setting": group.sample.name,
        "Subgroup": f"{group.variable}: {group.level}",
        "Cases / controls": _counts(group),
        "AUC": group.auc,
    } | {name: None if group.counts is None else estimate for name, estimate in others.items()}


def _counts(group: Subgroup) -> str:
    return HIDDEN if group.counts is None else "{:,} / {:,}".format(*group.counts)


def _comparators(found: Sequence[Subgroup], smallest: int) -> Block:
    if not found:
        return Text(f"No comparator condition has {smallest} patients.")
    rows = [
        {
            "Condition": g.level,
            "Setting": g.sample.name,
            "Cases / others": _counts(g),
            "AUC": g.auc,
            "Not flagged": g.specificity,
        }
        for g in found
    ]
    return Table(
        "comparators",
        _caption("Cases against people with each condition, whom no model was trained on", smallest),
        table_of(rows),
        digits=2,
    )


def _forest_rows(found: Sequence[Subgroup]) -> list[ForestRow]:
    rows = []
    for variable, groups in groupby(found[:_MOST_DRAWN], lambda group: group.variable):
        rows += [ForestRow(variable), *(ForestRow(group.level, group.auc) for group in groups)]
    return rows

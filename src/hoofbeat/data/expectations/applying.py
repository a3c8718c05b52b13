"""Holds a cohort, or a new batch, to the suite."""

from pathlib import Path

import pandas as pd

from hoofbeat.cohort import Cohort, Features, Note
from hoofbeat.data.expectations.drafting import draft_suite
from hoofbeat.data.expectations.judging import judge
from hoofbeat.data.expectations.suite import for_rules, parse_suite, read_suite, save_draft
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.problems import listed
from hoofbeat.privacy.policy import DisclosurePolicy

_MOST_SITES = 20
_ABOUT_ROWS = ("outcome", "patient", "site")


def check_expectations(
    cohort: Cohort, rules: Rules, suite_path: Path, policy: DisclosurePolicy, quick: bool = False
) -> list[Note]:
    """Applies the suite to each site. If there is none, one is drafted, and saved only once the cohort has passed.

    `quick` gives the same result, but loads Great Expectations only if it must. Training does not use it.
    """
    draft = None if suite_path.exists() else draft_suite(cohort, rules, suite_path.stem, policy)
    stored = read_suite(suite_path) if draft is None else parse_suite(draft, suite_path)
    expectations, notes = for_rules(stored, rules, suite_path)
    named = {name for one in expectations for name in one.columns}
    rows, table = cohort.rows, cohort.features.dense
    table = pd.concat([table, rows[[name for name in _ABOUT_ROWS if name in named and name not in table]]], axis=1)
    groups = rows["site"] if rows["site"].nunique() <= _MOST_SITES else rows["role"]
    tables = {site: table[groups == site] for site in groups.unique()} if groups.nunique() > 1 else {groups[0]: table}
    found = judge(expectations, tables, suite_path, quick)
    if new := [rule.name for rule in rules.predictors if rule.name not in named]:
        notes.append(Note(f"{suite_path.name} expects nothing of {listed(new)}. Delete it to have it drafted anew."))
    if draft:
        save_draft(draft, suite_path)
    return notes + found


def apply_expectations(
    features: Features,
    suite_path: Path,
    rules: Rules | None = None,
    site: str | None = None,
    *,
    written_only: bool = False,
) -> list[Note]:
    """For a new batch. Expectations on variables that the model does not read are passed over."""
    if not suite_path.exists():
        return []
    expectations = [one for one in read_suite(suite_path) if not (written_only and one.is_drafted)]
    if rules is not None:
        expectations, _ = for_rules(expectations, rules, suite_path)
    present = set(features.dense.columns)
    usable = [one for one in expectations if one.columns and present.issuperset(one.columns)]
    return judge(usable, {site: features.dense}, suite_path, quick=True)

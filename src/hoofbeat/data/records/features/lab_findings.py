"""Adds up what harmonising did to a source's lab results, and judges each known test by it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.harmonising.findings import UNUSABLE, Finding, listed_rows
from hoofbeat.data.harmonising.number_column import NumberColumn
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.problems import Problem, variable_line
from hoofbeat.data.records.features.lookback import IndexTimes
from hoofbeat.data.site_units import SiteValues, between_sites

_FEWEST_PEOPLE = 5
_FEWEST_TO_JUDGE = 20
_VALUES_KEPT = 5000
_POOLED = {
    "converted": "results were converted to their test's unit",
    "changed": "results were censored, graded or coded as missing, and read by the study's `variables`",
    "unsure": "results have no unit, and were taken to be in their test's",
}
_OTHERS = "results of unknown or rare tests were unreadable or in an unfit unit, so left missing"


class LabFindings:
    """A source can have hundreds of tests, so only the warnings about known and common ones get a note each."""

    def __init__(self, index_times: IndexTimes, source: str, tests: Sequence[VariableRule]) -> None:
        self.records, self.source, self.tests = index_times.records, source, tests
        self.sites = index_times.records.people.site.categories
        self.site_of_row = index_times.records.people.site.codes[index_times.persons]
        self.results, self.unusable = np.zeros((2, len(tests), len(self.sites)), dtype=int)
        self.values: defaultdict[int, dict[int, np.ndarray]] = defaultdict(dict)
        self.counts: Counter[tuple[str | None, str]] = Counter()
        self.examples: dict[tuple[str | None, str], str] = {}

    def add(self, test: int, results: pd.DataFrame, column: NumberColumn) -> None:
        rule, sites = self.tests[test], self.site_of_row[results["cohort_row"].to_numpy()]
        is_known = bool(rule.analyte or rule.bare == "assumed") and results["cohort_row"].nunique() >= _FEWEST_PEOPLE
        self.results[test] += np.bincount(sites, minlength=len(self.sites))
        for site in np.unique(sites) if len(self.sites) > 1 else ():
            values = column.before_limits[(sites == site) & (column.before_limits > 0)]
            kept = np.sort(np.concatenate([self.values[test].get(site, []), values]))
            self.values[test][site] = kept[:: len(kept) // _VALUES_KEPT + 1]
        for finding in column.findings:
            key: tuple[str | None, str] = (None, _POOLED.get(finding.kind, _OTHERS))
            if finding.kind in UNUSABLE:
                key = (rule.name, finding.text) if is_known else key
                self.examples.setdefault(key, self._where(results, finding))
                self.unusable[test] += is_known * np.bincount(sites[finding.positions], minlength=len(self.sites))
            self.counts[key] += len(finding.positions)

    def mostly_unusable(self) -> dict[tuple[int, str], Problem]:
        """By test and site."""
        limit, found = self.records.study.data.max_unusable, {}
        fix = "Correct the source's `units` or the test's entry under `variables`, or raise `max_unusable`."
        for test, site in np.argwhere((self.unusable > limit * self.results) & (self.results >= _FEWEST_TO_JUDGE)):
            name, share = self.tests[test].name, self.unusable[test, site] / self.results[test, site]
            causes = "".join(f": {text} ({where})" for (other, text), where in self.examples.items() if other == name)
            cause = f"{share:.0%} of its results in {self.source} are unusable, and the limit is {limit:.0%}{causes}."
            found[test, self.sites[site]] = Problem(cause, fix, self.sites[site], name)
        return found

    def undeclared_units(self) -> list[Problem]:
        """Sites whose values differ as if by a unit that nobody declared."""
        study, problems = self.records.study, []
        for test, by_site in self.values.items():
            rule, named = self.tests[test], ((self.sites[at], values) for at, values in by_site.items())
            sites = [SiteValues(site, values, site not in study.external) for site, values in named if len(values) >= 3]
            if len(sites) > 1 and not (
                rule.name in study.data.variables and study.data.variables[rule.name].sites_differ
            ):
                fix = (
                    f"If so, give each result of {self.source} its unit, in the column that `unit` names. "
                    f"If the difference is real, add {variable_line(rule.name, 'sites_differ: true')}."
                )
                problems += [replace(problem, fix=fix) for problem in between_sites(rule, sites)]
        return problems

    def notes(self) -> list[Note]:
        notes = []
        for (name, text), count in self.counts.items():
            where = self.examples.get((name, text))
            level: Literal["info", "warning"] = "warning" if where or text == _POOLED["unsure"] else "info"
            about = f"{self.source}:{name}" if name else self.source
            notes.append(Note(f"{text[0].upper()}{text[1:]}.", level, None, about, count, where))
        return notes

    def _where(self, results: pd.DataFrame, finding: Finding) -> str:
        files, rows = (results[column].to_numpy()[finding.positions] for column in ("file", "row"))
        path = self.records.sources[self.source].mapping.paths[files.min()]
        return listed_rows(np.sort(rows[files == files.min()]), path)

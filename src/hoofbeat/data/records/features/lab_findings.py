"""Adds up what harmonising did to a source's lab results, and judges each test by it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.harmonising.findings import UNUSABLE, listed_rows
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.mixed_units import fits_no_one_unit, within_site
from hoofbeat.data.problems import Problem, ignore_line, listed, variable_line
from hoofbeat.data.records.features.lab_parts import Reading
from hoofbeat.data.records.features.lookback import IndexTimes
from hoofbeat.data.site_units import SiteValues, between_sites

_FEWEST_PEOPLE = 5
_FEWEST_TO_JUDGE = 20
_COMMON_SHARE = 0.1
_PEOPLE_KEPT = 20_000
_POOLED = {
    "converted": "results were converted to their test's unit",
    "changed": "results were read from a bound such as <5, a grade, a word such as negative, or a code for missing",
    "pending": "results were pending, or censored where the study leaves those missing",
    "unsure": "results have no unit, and were taken to be in their test's unit",
}
_REASONS = {
    "unreadable": "its result is unreadable",
    "ungraded": "its result is a grade with no number",
    "impossible": "its result is impossible",
    "no_unit": "it has no unit, and its test comes in several",
    "wrong_unit": "its unit does not convert",
}


class _TestFindings:
    def __init__(self, sites: int) -> None:
        self.results, self.unusable, self.people = np.zeros((3, sites), dtype=int)
        """By site."""
        self.causes: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        self.firsts = pd.DataFrame()
        """Each person's first value. One patient's many results say no more about a site's unit than one does."""


class LabFindings:
    def __init__(self, index_times: IndexTimes, source: str, tests: Sequence[VariableRule]) -> None:
        self.records, self.source, self.tests = index_times.records, source, tests
        self.study = index_times.records.study
        self.sites = index_times.records.people.site.categories
        self.site_of_row = index_times.records.people.site.codes[index_times.persons]
        self.site_sizes = np.bincount(self.site_of_row, minlength=len(self.sites))
        self.is_development = ~self.sites.isin(self.study.untrained_sites)
        self.most = max(self.study.data.max_unusable, 0.5)
        """The share of its results that a test may lose, unless the study names it."""
        self.found = [_TestFindings(len(self.sites)) for _ in tests]
        self.used = np.zeros(len(tests), dtype=int)
        self.reasons: Counter[str] = Counter()
        """Why results were left out."""
        self.changes: Counter[str] = Counter()

    def add(self, test: int, results: pd.DataFrame, reading: Reading) -> None:
        found, people = self.found[test], results["cohort_row"].to_numpy()
        found.results += self._by_site(people)
        found.people += self._by_site(np.unique(people))
        is_unexplained = ~reading.is_used
        self.used[test] += len(people) - is_unexplained.sum()
        causes = {"an answer that is rare at the development sites": np.flatnonzero(reading.is_unfamiliar)}
        for finding in reading.numbers.findings:
            if finding.kind in UNUSABLE:
                causes[finding.cause] = finding.positions
                self.reasons[_REASONS[finding.kind]] += int(is_unexplained[finding.positions].sum())
                is_unexplained[finding.positions] = False
            else:
                self.changes[finding.kind] += len(finding.positions)
        self.reasons["its result is blank, or counts as missing"] += int(is_unexplained.sum())
        for cause, positions in causes.items():
            if len(positions):
                found.unusable += self._by_site(people[positions])
                found.causes[cause] += len(positions)
                found.examples.setdefault(cause, self._where(results.iloc[positions]))

        values = results[["cohort_row", "time"]].assign(value=reading.numbers.before_limits)
        values = pd.concat([found.firsts, values[values["value"] > 0]])
        values = values[values["time"] == values.groupby("cohort_row")["time"].transform("min")]
        firsts = values.sort_values(["time", "cohort_row", "value"]).drop_duplicates("cohort_row")
        sites = self.site_of_row[firsts["cohort_row"].to_numpy()]
        found.firsts = firsts[firsts["cohort_row"] % (self.site_sizes[sites] // _PEOPLE_KEPT + 1) == 0]

    def losses(self, test: int, is_named: bool, features: str | None = None) -> list[Problem]:
        """The sites that lose too many results of a test that matters. `features` is how `ignore` names the test."""
        found, rule, is_named = self.found[test], self.tests[test], is_named and self._is_known(test)
        limit = self.study.data.max_unusable if is_named else self.most
        is_common = (found.people >= _FEWEST_PEOPLE) & (found.people >= _COMMON_SHARE * self.site_sizes)
        is_lost = (found.unusable > limit * found.results) & (found.results >= _FEWEST_TO_JUDGE)
        if rule.kind == "category" and not rule.answers:  # free text, of which nothing could be made
            return []
        fix = "Correct the source's `units` or the test's entry under `variables`, or raise `max_unusable`."
        fix += f" To go on without the test, add {ignore_line(features)}." if features else ""
        problems = []
        for site in np.flatnonzero(is_lost & (is_common | is_named)):
            share = found.unusable[site] / found.results[site]
            cause = f"{share:.0%} of its results in {self.source} are unusable, and the limit is {limit:.0%}: "
            problems.append(Problem(f"{cause}{self._causes(test)}.", fix, self.sites[site], rule.name))
        return self._placed(problems)

    def is_mostly_unusable(self, test: int) -> bool:
        found = self.found[test]
        results, unusable = (counts[self.is_development].sum() for counts in (found.results, found.unusable))
        return self._is_known(test) and results >= _FEWEST_TO_JUDGE and unusable > self.most * results

    def unit_problems(self, test: int) -> list[Problem]:
        """Values that differ, between sites or within one, as if by a unit that nobody declared."""
        rule, firsts = self.tests[test], self.found[test].firsts
        if firsts.empty or rule.scale:
            return []
        entry = self.study.data.entry(rule.name)
        by_site = firsts["value"].groupby(self.site_of_row[firsts["cohort_row"].to_numpy()])
        sites = [SiteValues(self.sites[at], values.to_numpy(), self.is_development[at]) for at, values in by_site]
        remedy = f"give each result of {self.source} its unit, in the column that `unit` names"
        mixed = [within_site(rule, entry, site, None, remedy) for site in sites]
        if problems := [found for found in mixed if isinstance(found, Problem)]:
            return self._placed(problems)
        fix = f"If so, {remedy}. If the difference is real, add {variable_line(rule.name, 'sites_differ: true')}."
        return [] if entry.sites_differ else [replace(problem, fix=fix) for problem in between_sites(rule, sites)]

    def notes(self, left_out: Collection[int], ignored: Collection[int]) -> list[Note]:
        """A source can have hundreds of tests, so only known ones that lose many results get a warning each."""
        notes = [
            self._note(_POOLED[kind], "warning" if kind == "unsure" else "info", self.source, count)
            for kind, count in self.changes.items()
        ]
        others: Counter[str] = Counter()
        for test, (rule, found) in enumerate(zip(self.tests, self.found, strict=True)):
            if test in ignored:
                continue
            about, unusable = f"{self.source}:{rule.name}", int(found.unusable.sum())
            if test in left_out:
                text = f"left out, since over {self.most:.0%} of its results are unusable: {self._causes(test)}"
                notes.append(self._note(text, "warning", about, unusable))
            elif self._is_known(test) and unusable >= max(_FEWEST_PEOPLE, 0.05 * found.results.sum()):
                notes.append(self._note(f"left missing: {self._causes(test)}", "warning", about, unusable))
            elif unusable and not (rule.kind == "category" and rule.answers):
                others[rule.name] = unusable
            if len(found.firsts) and (mixed := fits_no_one_unit(rule, None, found.firsts["value"].to_numpy())):
                notes.append(replace(mixed, variable=about))
        if others:
            names = listed([name for name, _ in others.most_common()], 8)
            text = f"results were free text, unreadable, impossible or in an unfit unit, so left missing: {names}"
            notes.append(self._note(text, "warning", self.source, others.total()))
        return notes

    def _placed(self, problems: list[Problem]) -> list[Problem]:
        """A site is named only where there are several."""
        return problems if len(self.sites) > 1 else [replace(problem, site=None) for problem in problems]

    def _is_known(self, test: int) -> bool:
        return bool(self.tests[test].analyte or self.tests[test].bare == "assumed")

    def _causes(self, test: int) -> str:
        found = self.found[test]
        return "; ".join(f"{cause} ({found.examples[cause]})" for cause, _ in found.causes.most_common(3))

    def _by_site(self, people: np.ndarray) -> np.ndarray:
        return np.bincount(self.site_of_row[people], minlength=len(self.sites))

    def _note(self, text: str, level: Literal["info", "warning"], about: str, count: int) -> Note:
        return Note(f"{text[0].upper()}{text[1:]}.", level, None, about, count)

    def _where(self, results: pd.DataFrame) -> str:
        files, rows = results["file"].to_numpy(), results["row"].to_numpy()
        path = self.records.sources[self.source].mapping.paths[files.min()]
        return listed_rows(np.sort(rows[files == files.min()]), path)

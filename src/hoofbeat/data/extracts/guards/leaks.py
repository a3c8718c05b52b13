"""Finds columns of an extract that give the outcome away."""

from collections.abc import Iterator

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.extracts.assembling import Part
from hoofbeat.data.extracts.drafting.draft import Draft
from hoofbeat.data.extracts.guards import row_numbers
from hoofbeat.data.leaks import find_leaks
from hoofbeat.data.problems import Problem
from hoofbeat.study.schema import ExtractsStudy


def check(study: ExtractsStudy, draft: Draft, parts: list[Part], cohort: Cohort) -> Iterator[Problem | Note]:
    yield from find_leaks(cohort, study.data.variables)
    yield from row_numbers.check(draft, parts)

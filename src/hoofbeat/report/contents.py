"""The report's sections, in order. Each is a function of the results, and gives None if it does not apply."""

from collections.abc import Callable

from hoofbeat.report.blocks import Section
from hoofbeat.report.first_screen.weak_spots import all_weak_spots
from hoofbeat.report.results import Results
from hoofbeat.report.sections.bands import bands
from hoofbeat.report.sections.cohort import cohort
from hoofbeat.report.sections.comparison import comparison
from hoofbeat.report.sections.dated_records import dated_records
from hoofbeat.report.sections.explanation import explanation
from hoofbeat.report.sections.model import model
from hoofbeat.report.sections.other_hospitals import other_hospitals
from hoofbeat.report.sections.paper import paper
from hoofbeat.report.sections.performance import performance
from hoofbeat.report.sections.subgroups import subgroups
from hoofbeat.report.sections.written import written

SECTIONS: list[Callable[[Results], Section | None]] = [
    all_weak_spots,
    written,
    performance,
    bands,
    comparison,
    other_hospitals,
    subgroups,
    model,
    dated_records,
    explanation,
    cohort,
    paper,
]

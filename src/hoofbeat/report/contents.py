"""The report's sections, in order. Each is a function of the analysis, and gives None if it does not apply."""

from collections.abc import Callable

from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Section
from hoofbeat.report.sections.claims import claims
from hoofbeat.report.sections.cohort import cohort
from hoofbeat.report.sections.comparison import comparison
from hoofbeat.report.sections.explanation import explanation
from hoofbeat.report.sections.paper import paper
from hoofbeat.report.sections.performance import performance
from hoofbeat.report.sections.selection import selection
from hoofbeat.report.sections.subgroups import subgroups
from hoofbeat.report.sections.transport import transport

SECTIONS: list[Callable[[Analysis], Section | None]] = [
    performance,
    comparison,
    transport,
    subgroups,
    selection,
    claims,
    explanation,
    cohort,
    paper,
]

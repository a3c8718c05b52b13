"""Everything that a run found: its summary, tables and figures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from hoofbeat.cohort import Cohort, Features
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Block, Plot, Section, Table
from hoofbeat.report.contents import SECTIONS
from hoofbeat.report.plots.canvas import styled
from hoofbeat.report.summary import summarise
from hoofbeat.report.verdict import Answer, answers, overview
from hoofbeat.search.results import SearchResult
from hoofbeat.study.schema import Study
from hoofbeat.validation.drift.comparison import Drift


@dataclass(frozen=True, repr=False)
class Findings:
    """The summary, the tables and the figures are fit to share. `analysis` holds the cohort, and is not."""

    analysis: Analysis
    answers: list[Answer]
    overview: Plot
    sections: list[Section]

    def summary(self) -> dict[str, Any]:
        """summary.json, less `model` and `seconds`."""
        return summarise(self.analysis)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {block.name: block.plain() for block in self._blocks if isinstance(block, Table)}

    @cached_property
    def figures(self) -> dict[str, Figure]:
        with styled():
            return {block.name: block.draw() for block in self._blocks if isinstance(block, Plot)}

    @property
    def _blocks(self) -> list[Block]:
        return [self.overview, *(block for section in self.sections for block in section.blocks)]


def gather(
    study: Study,
    cohort: Cohort,
    search_result: SearchResult,
    risk_of: Callable[[Features], np.ndarray],
    drift: Mapping[str, Drift],
) -> Findings:
    """`risk_of` is the finished model, and `drift` has each external site's comparison with the development data."""
    analysis = Analysis(study, cohort, search_result, risk_of, drift)
    with threadpool_limits(1, "blas"):  # its matrices are so thin that threads only wait for each other
        sections = [section for build in SECTIONS if (section := build(analysis))]
        return Findings(analysis, answers(analysis), overview(analysis), sections)

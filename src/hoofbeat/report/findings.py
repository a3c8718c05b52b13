"""Everything that a run found: its summary, tables and figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from hoofbeat.cohort import Cohort
from hoofbeat.errors import InputError
from hoofbeat.model.finished import Model
from hoofbeat.report.blocks import Answer, Block, Plot, Section, Table
from hoofbeat.report.contents import SECTIONS
from hoofbeat.report.design_text import disease_name
from hoofbeat.report.first_screen.answers import answers
from hoofbeat.report.first_screen.overview import overview
from hoofbeat.report.plots.canvas import styled
from hoofbeat.report.results import Results
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.summary import summarise
from hoofbeat.report.wording import percent, variables_text
from hoofbeat.search.existing_scores import read_scores
from hoofbeat.search.results import SearchResult
from hoofbeat.study.schema import Study
from hoofbeat.validation.analysis import Baseline, RiskFunction, Validation
from hoofbeat.validation.bands import RiskBands
from hoofbeat.validation.drift.comparison import Drift
from hoofbeat.validation.measures.population import shift_risk


@dataclass(frozen=True, repr=False)
class Contents:
    """What a page shows. All of it is fit to share."""

    answers: list[Answer]
    overview: Plot
    sections: list[Section]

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


@dataclass(frozen=True, repr=False)
class Findings(Contents):
    """The summary, the tables and the figures are fit to share. `results` holds the cohort, and is not."""

    results: Results

    def summary(self) -> dict[str, Any]:
        """summary.json, less `model` and `seconds`."""
        return summarise(self.results) | {key: value for each in self.sections for key, value in each.summary.items()}

    def subtitle(self, model_version: int | None) -> list[str]:
        results, validation = self.results, self.results.validation
        search, patients, disease = results.search, results.described(validation.main_rows), disease_name(results)
        frozen = None if search else results.model
        return [
            *([f"Model {frozen.contract.study}, digest {frozen.digest}"] if frozen else []),
            *[f"{'Version' if frozen else 'Model version'} {model_version}"] * (model_version is not None),
            *[f"Cases: {disease}"] * bool(disease),
            f"{'Developed' if search else 'Validated'} on {patients}",
            *([f"Uses {variables_text(len(search.used), len(search.result.model.inputs))}"] if search else []),
            *["Figures are weighted"] * results.is_weighted,
            f"Risks assume that {percent(validation.assumed_share)} of patients are cases",
        ]


def gather(
    study: Study,
    cohort: Cohort,
    search_result: SearchResult,
    risk_of: RiskFunction,
    drift: Mapping[str, Drift],
    finished: Model | None = None,
) -> Findings:
    """`risk_of` gives the `finished` model's risks, and `drift` has each external site's drift."""
    search, model = SearchAccount(cohort, study.search, search_result), search_result.model
    assumed_share = study.prevalence or model.case_share
    validation = Validation(
        cohort,
        risk_of,
        float(shift_risk(model.threshold, model.case_share, assumed_share)),
        assumed_share,
        study.policy,
        stated_prevalence=study.prevalence,
        external_sites=study.external,
        baselines=search_result.baselines,
        drift_by_site=drift,
        held_out=search.held_out,
        held_out_by_site=search.held_out_by_site,
        bands=model.bands and model.bands.moved(lambda cut: shift_risk(cut, model.case_share, assumed_share)),
        scores=read_scores(cohort, study.search),
        within_sites=study.search.site_effects == "adjust",
    )
    return _findings(Results(study, validation, search, finished))


def gather_frozen(
    study: Study,
    cohort: Cohort,
    risk_of: RiskFunction,
    *,
    threshold: float,
    assumed_prevalence: float,
    drift: Mapping[str, Drift] | None = None,
    baselines: Mapping[str, Baseline] | None = None,
    bands: RiskBands | None = None,
    finished: Model | None = None,
) -> Findings:
    """The findings for a model that was trained elsewhere. It is judged on the cohort's external rows, by site."""
    policy = study.policy
    validation = Validation(
        cohort,
        risk_of,
        threshold,
        assumed_prevalence,
        policy,
        stated_prevalence=study.prevalence,
        baselines=baselines or {},
        bands=bands,
        scores=[s for s in read_scores(cohort, study.search, frozen=True) if s.name not in (baselines or {})],
        drift_by_site=drift or {},
        within_sites=study.search.site_effects == "adjust",
    )
    if not validation.shown_sites:
        reasons = "; ".join(f"at {site.name} {site.hidden}" for site in validation.external[:3]) or "there are no rows"
        raise InputError(
            f"No site has enough patients for a report that can be shared: {reasons}. "
            "Add patients, or give small sites one name."
        )
    return _findings(Results(study, validation, model=finished))


def _findings(results: Results) -> Findings:
    with threadpool_limits(1, "blas"):  # its matrices are so thin that threads only wait for each other
        sections = [section for build in SECTIONS if (section := build(results))]
        return Findings(answers(results), overview(results), sections, results)

"""`hoofbeat.validate`: a finished model on a study's rows, with no training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.records.rules import EventRules
from hoofbeat.errors import InputError, counted
from hoofbeat.flows import publishing
from hoofbeat.flows.destinations import other_results_folder
from hoofbeat.flows.recovery import python_call
from hoofbeat.flows.saving import write_pages
from hoofbeat.flows.unseen import unseen_rows
from hoofbeat.methods.trust import Trust
from hoofbeat.model.finished import Model
from hoofbeat.registry.lookup import Choice, model_for
from hoofbeat.report.findings import gather_frozen
from hoofbeat.report.first_screen.weak_spots import miscalibrated_sites
from hoofbeat.report.sections.validation_size import needed_to_validate
from hoofbeat.study.loading import load_study
from hoofbeat.study.records import RecordsDesign
from hoofbeat.study.schema import Study


@dataclass(frozen=True)
class Validated:
    """What `hoofbeat.validate` returns. The tables and figures are the report's, under the names of their files."""

    summary: dict[str, Any] = field(repr=False)
    tables: dict[str, pd.DataFrame] = field(repr=False)
    figures: Any = field(repr=False)
    notes: tuple[Note, ...] = field(repr=False)
    report: Path | None
    miscalibrated: list[str]
    """The sites where the report finds that the risks do not fit the outcomes."""


def validate(
    study: str | Path | Mapping[str, Any],
    model: Choice | Model = "champion",
    out: str | Path | None = None,
    workspace: str | Path | None = None,
    trust: Trust = (),
) -> Validated:
    """Measures a finished model at each of a study's sites, as `train` does at external sites.

    The gate's patients are left out, and so are those that this workspace knows the model to have seen.

    Parameters
    ----------
    study : path or dict
        A study file, or a dict of its keys. In a dict, an extract may be a DataFrame.
    model : "champion", "challenger", int, path or Model
        One of the study's registered versions, an exported folder, or a model from `load_model` or `train`.
    out : path, optional
        A folder for the report, its figures and tables, and summary.json. They hold aggregates only.
    workspace : path, optional
        The folder that holds `mlruns/` and `expectations/`. By default, the working directory.
    trust : list of classes or their full names, optional
        As for `load_model`.

    Returns
    -------
    Validated
        With `summary`, `tables`, `figures`, `notes`, `report` and `miscalibrated`.

    Examples
    --------
    >>> study = {"name": "south", "extracts": "south.csv", "outcome": "diagnosis"}
    >>> hoofbeat.validate(study, hoofbeat.load_model("lupus")).summary["external"]["south"]["auc"]  # doctest: +SKIP
    """
    with python_call(workspace, trust):
        design = load_study(study)
        folder = other_results_folder(out, design.name) if out else None
        frozen, version = (model, None) if isinstance(model, Model) else model_for(design, model)
        _refuse_other_sampling(design, frozen)
        cohort = unseen_rows(design, frozen)
        findings = gather_frozen(
            design,
            cohort,
            frozen.risk,
            threshold=frozen.threshold,
            assumed_prevalence=frozen.contract.assumed_prevalence,
            drift=frozen.drift_by_site(cohort),
            baselines=frozen.baselines,
            bands=frozen.contract.bands,
            finished=frozen,
        )
        summary = findings.summary()
        for site, figures in summary["external"].items():
            figures["absent"] = findings.results.absent.get(site, [])
        summary["patients_needed"] = needed_to_validate(findings.results.validation)
        summary["model"] = {"name": frozen.contract.study, "version": version, "digest": frozen.digest}
        if folder:
            with publishing.replacing_results(folder) as draft:
                write_pages(findings, draft, version)
                publishing.write_summary(summary, draft)
    report, off = folder and folder / publishing.REPORT, miscalibrated_sites(findings.results.validation)
    return Validated(summary, findings.tables, findings.figures, cohort.notes, report, off)


def _refuse_other_sampling(study: Study, model: Model) -> None:
    """A matched model's risks are for a sample like its own, so another ratio would pass for miscalibration."""
    rules, data = model.contract.rules, study.data
    if not (isinstance(rules, EventRules) and isinstance(data, RecordsDesign) and rules.controls and data.controls):
        return
    if (theirs := rules.controls.per_case) != data.controls.per_case:
        raise InputError(
            f"The model's risks are for a sample with {counted(theirs, 'control')} for each case, and this study draws"
            f" {data.controls.per_case}, so they would seem wrong. Write `per_case: {theirs}` under `controls`."
        )

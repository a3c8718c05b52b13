"""`hoofbeat.validate`: a finished model on a study's rows, with no training."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, FlowStep, Note
from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError
from hoofbeat.flows import publishing
from hoofbeat.flows.destinations import check_results_folder
from hoofbeat.flows.inputs import read_cohort
from hoofbeat.flows.interruptions.attempt import new_attempt
from hoofbeat.flows.recovery import recover
from hoofbeat.flows.saving import write_pages
from hoofbeat.methods.trust import Trust, trusting
from hoofbeat.model.finished import Model
from hoofbeat.model.misreading import refuse_misread_inputs
from hoofbeat.model.scoring import said_to_differ
from hoofbeat.registry.failures import store_failures
from hoofbeat.registry.lookup import Choice, folder_of, model_for
from hoofbeat.registry.trained_on import link_version, seen_by
from hoofbeat.report.findings import gather_frozen
from hoofbeat.study.loading import load_study
from hoofbeat.study.schema import Study
from hoofbeat.workspace import results_folder, use_workspace

_KNOWN_BY_PLACE = (
    " The study has no `patient`, so a row is known by its site and its place there: give new patients a `site` of"
    " their own."
)


@dataclass(frozen=True)
class Validated:
    """What `hoofbeat.validate` returns. The tables and figures are the report's, under the names of their files."""

    summary: dict[str, Any] = field(repr=False)
    tables: dict[str, pd.DataFrame] = field(repr=False)
    figures: Any = field(repr=False)
    notes: tuple[Note, ...] = field(repr=False)
    report: Path | None


def validate(
    study: str | Path | Mapping[str, Any],
    model: Choice | Model = "champion",
    out: str | Path | None = None,
    workspace: str | Path | None = None,
    trust: Trust = (),
) -> Validated:
    """Measures a finished model at each of a study's sites, as `train` does at external sites.

    The gate's patients are left out, and so are those that a registered version is known to have been trained on.

    Parameters
    ----------
    study : path or dict
        A study file, or a dict of its keys. In a dict, an extract may be a DataFrame.
    model : "champion", "challenger", int or Model
        One of the study's registered versions, or a model from `load_model` or `train`.
    out : path, optional
        A folder for the report, its figures and tables, and summary.json. Without it, no result is written.
    workspace : path, optional
        The folder that holds `mlruns/` and `expectations/`. By default, the working directory.
    trust : list of classes or their full names, optional
        As for `load_model`.

    Returns
    -------
    Validated
        With `summary`, `tables`, `figures`, `notes` and `report`.

    Examples
    --------
    >>> study = {"name": "south", "extracts": "south.csv", "outcome": "diagnosis"}
    >>> hoofbeat.validate(study, hoofbeat.load_model("lupus")).summary["external"]["south"]["auc"]  # doctest: +SKIP
    """
    with use_workspace(workspace), store_failures(), trusting(trust):
        design = load_study(study)
        recover()
        folder = _checked_folder(Path(out).expanduser().absolute(), design) if out else None
        frozen, version = (model, None) if isinstance(model, Model) else model_for(design, model)
        if version and not isinstance(model, Model) and not folder_of(model):
            link_version(design.name, version, frozen)
        cohort = _unseen_rows(design, frozen)
        findings = gather_frozen(
            design,
            cohort,
            frozen.risk,
            threshold=frozen.threshold,
            assumed_prevalence=frozen.contract.assumed_prevalence,
            drift=frozen.drift_by_site(cohort),
        )
        summary = findings.summary()
        summary["model"] = {"name": frozen.contract.study, "version": version, "digest": frozen.digest}
        if folder:
            with new_attempt(design.name, folder) as attempt:
                write_pages(findings, attempt.draft, version)
                publishing.write_summary(summary, attempt.draft)
                attempt.commit(None)
    return Validated(summary, findings.tables, findings.figures, cohort.notes, folder and folder / publishing.REPORT)


def _checked_folder(out: Path, study: Study) -> Path:
    check_results_folder(out, study.name)
    if "cv" in publishing.read_summary(out) or out.resolve() == results_folder(study.name).resolve():
        raise InputError(f"{out} is for a training's results, which would be replaced. Name another folder.")
    return out


def _unseen_rows(study: Study, model: Model) -> Cohort:
    """As external rows, with the model's own features."""
    cohort, _ = read_cohort(study, quick=True)
    seen = seen_by(model, study, cohort, allow_chance=True)
    clusters = cohort.clusters()
    unseen = np.ones(len(cohort), dtype=bool) if seen is None else ~np.isin(clusters, clusters[seen])
    rows = np.flatnonzero(unseen & (cohort.rows["role"] != "gate").to_numpy())
    how_known = "" if source_of(study).has_ids else _KNOWN_BY_PLACE
    if not len(rows):
        raise InputError(
            f"The model was trained on all of these patients. Add an extract of new ones to the study.{how_known}"
        )
    own, sites = cohort.take(rows), cohort.rows["site"].unique()
    features = source_of(study).features_for(model.contract.rules, cohort, rows)
    if model.takes_tables:
        with_units = {one.name for one in model.contract.inputs if one.unit}
        with_units &= {one.name for one in cohort.variables if one.unit}
        for site, at in own.rows.groupby("site").indices.items():
            refuse_misread_inputs(model, features.take(at), with_units, said_to_differ(model, study), f"Site {site}")
    notes = _notes_that_apply(cohort, own)
    if seen is None:
        text = "Patients from the model's training cannot be recognised here. Any among these rows flatter it."
        notes.append(Note(text, "warning"))
    elif seen.any():  # with no count, which could give away those that the report's flow of rows masks
        notes.append(Note(f"Patients that the model was trained on are left out.{how_known}"))
    left = own.rows["site"].value_counts()
    steps = [FlowStep("Not used to train the model", site, int(left.get(site, 0))) for site in sites]
    others = [name for name in study.subgroups if name in own.features.dense and name not in features.names]
    return replace(
        own,
        features=features,
        variables=model.contract.inputs,
        rows=own.rows.assign(role=own.rows["role"].astype(str).replace("development", "external")),
        flow=cohort.flow if seen is None else (*cohort.flow, *steps),
        notes=tuple(notes),
        extras=pd.concat([own.extras, own.features.dense[others]], axis=1),
    )


def _notes_that_apply(cohort: Cohort, judged: Cohort) -> list[Note]:
    """Not those on a site with no row to judge, nor on a column that a training would leave out: the model decides."""
    unjudged = set(cohort.rows["site"].unique()) - set(judged.rows["site"].unique())
    variables = {None, *cohort.features.names}
    return [
        note
        for note in cohort.notes
        if note.site not in unjudged and (note.site or note.level == "warning" or note.variable in variables)
    ]

"""`hoofbeat.recalibrate`: a finished model, updated on a study's new rows and registered as the challenger."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from hoofbeat.cohort import Cohort, Note, whole_clusters
from hoofbeat.data.follow_up import weigh_known
from hoofbeat.flows.destinations import other_results_folder
from hoofbeat.flows.interruptions.attempt import new_attempt
from hoofbeat.flows.publishing import REPORT, write_summary
from hoofbeat.flows.recovery import python_call
from hoofbeat.flows.unseen import unseen_rows
from hoofbeat.methods.trust import Trust
from hoofbeat.model.finished import Model
from hoofbeat.model.recalibrating import Update, in_sample, lineage_of, original_of, recalibrate_on
from hoofbeat.privacy.sites import hidden_sites
from hoofbeat.registry.fingerprints import data_fingerprint
from hoofbeat.registry.lookup import Choice, folder_of, model_for
from hoofbeat.registry.pyfunc import held_rows_notes
from hoofbeat.registry.tracking import ATTEMPT, DIGEST, RECALIBRATES, check_model_destination, tracked
from hoofbeat.registry.trained_on import recalibrated_on, record_recalibration_patients
from hoofbeat.registry.versions import aliases, load_model
from hoofbeat.report.recalibration import RecalibrationAccount
from hoofbeat.report.writing import write_page
from hoofbeat.study.loading import load_study
from hoofbeat.study.schema import Study
from hoofbeat.validation.calibration_change import Change
from hoofbeat.workspace import relative, results_folder


@dataclass(frozen=True)
class Recalibrated:
    """What `hoofbeat.recalibrate` returns. The tables and figures are the report's, under the names of their files."""

    summary: dict[str, Any] = field(repr=False)
    tables: dict[str, pd.DataFrame] = field(repr=False)
    figures: Any = field(repr=False)
    notes: tuple[Note, ...] = field(repr=False)
    model: Model = field(repr=False)
    version: int
    report: Path


@dataclass(frozen=True)
class Prepared:
    """An update that is fitted, and not yet registered."""

    account: RecalibrationAccount
    parent: dict[str, Any]
    against: dict[str, Any]

    @property
    def awaits_patients(self) -> bool:
        """Whether the gate, having no patients of its own, would find too few who are new to the parent."""
        gate, met = self.account.study.gate, self.against.get(self.parent["digest"])
        if gate.has_patients or not met:
            return False
        change = Change.from_json(met)
        return min(change.cases, change.controls) < gate.min_cases


def recalibrate(
    study: str | Path | Mapping[str, Any],
    model: Choice = "champion",
    site: str | None = None,
    out: str | Path | None = None,
    workspace: str | Path | None = None,
    trust: Trust = (),
) -> Recalibrated:
    """Updates a model's intercept and slope on a study's rows, and registers the result as the challenger.

    The gate's patients take no part, nor do those that the model is known to have been trained on. A model that was
    recalibrated before starts again from its original, so no patient counts twice.

    Parameters
    ----------
    study : path or dict
        A study file, or a dict of its keys. In a dict, an extract may be a DataFrame.
    model : "champion", "challenger", int or path
        One of the study's registered versions, or an exported model's folder.
    site : str, optional
        Use this site's rows alone.
    out : path, optional
        The folder for the report. By default, `results/NAME/recalibration` in the workspace.
    workspace : path, optional
        The folder that holds `mlruns/` and `results/`. By default, the working directory.
    trust : list of classes or their full names, optional
        As for `load_model`.

    Returns
    -------
    Recalibrated
        With `summary`, `tables`, `figures`, `notes`, `model`, `version` and `report`.

    Examples
    --------
    >>> done = hoofbeat.recalibrate("south.yaml", model="lupus-model")  # doctest: +SKIP
    >>> done.summary["before"]["log_loss"], done.summary["after"]["log_loss"]  # doctest: +SKIP
    """
    with python_call(workspace, trust):
        design = load_study(study)
        folder = other_results_folder(out, design.name) if out else None
        return register(prepare(design, model, site), folder)


def prepare(study: Study, which: Choice, site: str | None) -> Prepared:
    """All that can be refused. It writes no result."""
    parent, version = model_for(study, which)
    check_model_destination(study, parent)
    original, lineage = original_of(parent), lineage_of(parent, version, is_exported=bool(folder_of(which)))
    local = unseen_rows(study, original, site)
    account = RecalibrationAccount(study, local, original, recalibrate_on(original, lineage, study, local))
    named = {"name": parent.contract.study, "version": version, "digest": parent.digest}
    return Prepared(account, named, _against(study, local, account.update))


def register(prepared: Prepared, out: Path | None = None) -> Recalibrated:
    """Until the last line of its attempt, the earlier results and the aliases stay as they were."""
    account = prepared.account
    study, model, contents = account.study, account.update.model, account.contents()
    out = out or results_folder(study.name) / "recalibration"
    summary = account.summary() | {"parent": prepared.parent, "against": prepared.against}
    origin = account.update.recalibration.original
    tags = {"data": data_fingerprint(account.local), "results": relative(out), DIGEST: model.digest}
    tags[RECALIBRATES] = f"{origin.study} v{origin.version}" + " (exported)" * origin.is_imported
    with new_attempt(study.name, out) as attempt:
        with tracked(study.name, tags | {ATTEMPT: attempt.begin_tracking()}) as run:
            record_recalibration_patients(study, account.local, model)
            version = run.register(model)
            summary["model"] = {"name": study.name, "version": version, "digest": model.digest}
            write_page(contents, attempt.draft, study.name, account.subtitle(version))
            write_summary(summary, attempt.draft)
            run.log_recalibration(summary)
            run.log_files(attempt.draft)
        attempt.commit(version)
    notes = (*account.local.notes, *held_rows_notes(model, f"{run.info.artifact_uri}/model"))
    return Recalibrated(summary, contents.tables, contents.figures, notes, model, version, out / REPORT)


def _against(study: Study, local: Cohort, update: Update) -> dict[str, Any]:
    """For the gate: the cross-fitted risks against each model that they may replace, by its digest.

    A champion that is an earlier recalibration is met only on the patients who are new to it.
    """
    changes = {update.model.original_digest: Change.between(update.before, update.after)}
    champion = load_model(study.name)[0] if "champion" in aliases(study.name) else None
    is_sibling = champion and champion.original_digest == update.model.original_digest
    everyone = local.entrants()
    if champion and is_sibling and (seen := recalibrated_on(champion, study, everyone, allow_chance=True)) is not None:
        weighed, is_new = weigh_known(everyone, study, ~whole_clusters(everyone.clusters(), seen))
        places = local.rows.get("entrant", local.rows.index)
        weight, new = weighed.rows["weight"].to_numpy(float)[places], is_new[places]
        old, updated = (replace(one, weight=weight) for one in (in_sample(champion, study, local), update.after))
        changes[champion.digest] = Change.between(old.take(new), updated.take(new))
    policy = study.policy
    is_masked = policy.is_strict or hidden_sites(local.rows, policy)
    return {digest: change.as_json(policy.smallest_count, bool(is_masked)) for digest, change in changes.items()}

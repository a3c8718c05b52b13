"""Finds the patients on whom two versions can be compared, and has each version score them by its own contract."""

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort
from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError, counted
from hoofbeat.methods.site_pools import pool_small_sites
from hoofbeat.model.finished import Model
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.registry import store
from hoofbeat.registry.gate import Check, judge, minimums
from hoofbeat.registry.lookup import outcome_conflict
from hoofbeat.registry.trained_on import was_trained_on
from hoofbeat.registry.versions import load_model, run_of
from hoofbeat.study.schema import Study
from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.scored import Scored

_SUMMARY = "summary.json"


@dataclass(frozen=True)
class Evidence:
    basis: str
    """On whom the versions were judged, to follow the words "judged on"."""
    checks: list[Check]
    external_sites: tuple[str, ...] = ()


def weigh(study: Study, cohort: Cohort, challenger: int, champion: int | None) -> Evidence:
    models = {version: load_model(study.name, version)[0] for version in filter(None, (challenger, champion))}
    for version, model in models.items():
        if conflict := outcome_conflict(study, model, version):
            needed = "versions of this study's outcome. Give another study a `name` of its own"
            return Evidence("their outcomes", [Check("Outcome", False, conflict, needed)])
    has_gate = bool(study.gate.fraction or study.gate.sites)
    if not (has_gate or study.external):
        return _without_patients(study, cohort, challenger, champion)
    basis = "the gate's patients" if has_gate else "the external sites"
    rows = cohort.positions("gate" if has_gate else "external")
    policy = study.policy
    # The decision is kept in MLflow, where its counts less the report's must not give a hidden site's.
    if not has_gate and (hidden := _hidden_sites(cohort.take(rows), policy)):
        rows, basis = rows[~cohort.rows["site"].iloc[rows].isin(hidden)], f"{basis} that are large enough to show"
    held_out = cohort.take(rows)
    clusters, unseen = held_out.clusters(), np.ones(len(rows), dtype=bool)
    for version in models:
        seen = was_trained_on(study, held_out, run_of(study.name, version))
        if seen is None:
            needed = f"results/{study.name}/patients/trained-on, from the workspace that trained it"
            return Evidence(basis, [Check("Patients", False, f"no record of whom version {version} saw", needed)])
        unseen &= ~np.isin(clusters, clusters[seen])
    judged, left_out = held_out.take(unseen), int((~unseen).sum())
    masks = policy.is_a_few(left_out) or bool(_hidden_sites(held_out, policy) or _hidden_sites(judged, policy))
    if left_out:
        count = f"{policy.between(left_out)} rows" if masks else counted(left_out, "row")
        basis += f", less {count} that a version was trained on"

    rows, sites = rows[unseen], judged.rows["site"]
    risks = []
    for version, model in models.items():
        try:  # an input that is gone or misread would cripple the champion, and so let a worse challenger through
            risks.append(_risks(study, cohort, rows, model))
        except InputError as error:
            needed = "today's data to hold both versions' inputs, as they read them"
            return Evidence(basis, [Check("Inputs", False, f"Version {version}: {error}", needed)])
    pools, within = pool_small_sites(sites.to_numpy(), judged.outcome), study.search.site_effects == "adjust"
    keys = {"cluster": clusters[unseen], "site": pools, "weight": judged.rows["weight"], "within_sites": within}
    first, *second = (Scored.of(judged.outcome, risk, **keys) for risk in risks)
    if first.has_sites:
        basis += f", compared {'within each site' if within else 'across sites (`site_effects: ignore`)'}"
    checks = judge(study.gate, first, second[0] if second else None, policy if masks else None)
    return Evidence(basis, checks, () if has_gate or len(checks) == 1 else tuple(sites.unique()))


def _hidden_sites(cohort: Cohort, policy: DisclosurePolicy) -> list[str]:
    def is_hidden(own: pd.DataFrame) -> bool:
        cases, controls = (own["patient"][own["outcome"] == outcome].nunique() for outcome in (1, 0))
        return bool(policy.why_hidden(own["patient"].nunique(), cases, controls))

    return [str(site) for site, own in cohort.rows.groupby("site") if is_hidden(own)]


def _without_patients(study: Study, cohort: Cohort, challenger: int, champion: int | None) -> Evidence:
    if champion is not None:
        needed = "`external` sites, or `gate: {fraction: 0.15}` and new patients for it to take"
        return Evidence(
            "held-out patients", [Check("Patients", False, "none that both versions were kept from", needed)]
        )
    run = store.open_client().get_run(run_of(study.name, challenger))
    figures = run.data.metrics
    area, slope = (
        Estimate(figures.get(key), figures.get(f"{key}_low"), figures.get(f"{key}_high"), reason="see the report")
        for key in ("auc", "calibration_slope")
    )
    if study.search.site_effects == "ignore" or run.data.params.get("site_effects") == "adjust":
        return Evidence("cross-validation", minimums(study.gate, area, slope))
    # Release 0.1, or a run that ignored sites: its AUC may only tell the hospitals apart. A left-out site's cannot.
    left_out = _summary(run.info.run_id).get("leave_one_site_out", {})
    if left_out.get("auc") is not None:
        area = Estimate(left_out["auc"], *left_out["auc_ci"])
        basis = "cross-validation, with the AUC of the sites left out in turn, since its own compares across sites"
        return Evidence(basis, minimums(study.gate, area, slope))
    if left_out or cohort.rows["site"].iloc[cohort.positions("development")].nunique() > 1:
        found = "only one that compares patients across sites, which rewards telling the hospitals apart"
        return Evidence("cross-validation", [Check("AUC", False, found, "one within sites. Train again")])
    return Evidence("cross-validation", minimums(study.gate, area, slope))


def _summary(run_id: str) -> dict[str, Any]:
    client = store.open_client()
    if _SUMMARY not in {file.path for file in client.list_artifacts(run_id)}:  # its run was killed
        return {}
    with TemporaryDirectory() as folder:
        return json.loads(Path(client.download_artifacts(run_id, _SUMMARY, folder)).read_text(encoding="utf-8"))


def _risks(study: Study, cohort: Cohort, rows: np.ndarray, model: Model) -> np.ndarray:
    return model.risk(source_of(study).features_for(model.contract.rules, cohort, rows)) if len(rows) else np.empty(0)

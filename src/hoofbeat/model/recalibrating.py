"""Updates a model's level and spread of risks on local rows, which have its own features and are new to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from hoofbeat.cohort import Cohort
from hoofbeat.data.records.rules import SAMPLING_OFFSET, STRATUM_OFFSET
from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError, TooFewNewPatients, counted
from hoofbeat.methods.written.formula import significant
from hoofbeat.model.contract import Contract
from hoofbeat.model.finished import Model
from hoofbeat.model.recalibration import Line, Original, Recalibration
from hoofbeat.privacy.sites import hidden_sites
from hoofbeat.search.written_model import WrittenModel
from hoofbeat.study.records import RecordsDesign
from hoofbeat.study.schema import Study
from hoofbeat.validation.drift.comparison import profile
from hoofbeat.validation.measures.calibration import log_odds
from hoofbeat.validation.scored import Scored
from hoofbeat.validation.shrunk_line import LocalRows, cross_fitted, fit_line

FEWEST_PATIENTS = 20
_LIKE_CASE_CONTROL = np.log(5)  # the odds of a case, as a multiple of those that the model was told to assume


@dataclass(frozen=True)
class Update:
    model: Model
    recalibration: Recalibration
    before: Scored
    after: Scored
    """The local rows, as `in_sample` gives them: by the original, and by lines that were fitted without them."""


def original_of(model: Model) -> Model:
    """The model without its recalibration."""
    if (update := model.contract.recalibration) is None:
        return model
    kept = {key: getattr(update.original, key) for key in ("study", "threshold", "bands")}
    return replace(model, contract=_rescaled(model.contract, update.undo, recalibration=None, **kept))


def lineage_of(model: Model, version: int, is_exported: bool) -> Original:
    if update := model.contract.recalibration:
        return update.original.model_copy(update={"is_imported": is_exported or update.original.is_imported})
    kept = {key: getattr(model.contract, key) for key in ("study", "threshold", "bands")}
    return Original(version=version, digest=model.digest, is_imported=is_exported, **kept)


def recalibrate_on(original: Model, lineage: Original, study: Study, local: Cohort) -> Update:
    before = in_sample(original, study, local)
    _refuse_too_few(study, local)
    _refuse_unclear_sampling(original, study, before)
    is_matched, risk, known = STRATUM_OFFSET in local.extras, original.risk(local.features), 0.0
    if study.prevalence and not is_matched:  # it is given, so the move to it is not shrunk
        known = logit(study.prevalence) - logit(original.contract.assumed_prevalence)
    offset, patients = _sampling_offsets(original, study, local), local.rows["patient"].to_numpy()
    rows = LocalRows(before.outcome, log_odds(risk) + known, offset, before.weight, patients)
    level, slope = fit_line(rows)
    level += slope * known
    intercept = _intercept_in_matched_sample(slope * log_odds(risk), before, study.prevalence) if is_matched else level
    line, population_shift = Line(intercept=intercept, slope=slope), level - intercept
    if isinstance(original.fitted, WrittenModel):
        line, population_shift = _in_round_numbers(line, original, before.average(risk)), round(population_shift, 3)

    new_risk = line.apply(risk)
    update = Recalibration(
        **dict(line),
        original=lineage,
        sites=tuple(local.rows["site"].unique()),
        patients=_shown_patients(study, local),
        assumed_prevalence=study.prevalence or float(f"{before.average(new_risk):.3g}"),
        is_stated_prevalence=bool(study.prevalence),
        population_shift=population_shift,
        profile=profile(local.features, original.contract.inputs, new_risk, before.cluster, policy=study.policy),
    )
    outcome, trained_for = source_of(study).outcome(), original.contract.outcome
    outcome = trained_for if trained_for and trained_for.key == outcome.key else outcome
    contract = _rescaled(original.contract, line.apply, recalibration=update, study=study.name, outcome=outcome)
    if isinstance(study.data, RecordsDesign) and is_matched:  # its risks are now for a sample like this one
        rules = contract.rules.model_copy(update={"controls": study.data.controls})
        contract = contract.model_copy(update={"rules": rules})
    after = replace(before, risk=cross_fitted(rows, before.cluster))
    return Update(replace(original, contract=contract), update, before, after)


def _in_round_numbers(line: Line, original: Model, typical_risk: float) -> Line:
    """The nearest line that leaves a card or an equation short numbers. A typical patient's risk stays as it is."""
    assert isinstance(original.fitted, WrittenModel)
    formula, slope = original.fitted.formula, max(round(line.slope, 2), 0.01)
    if formula.per_point:
        slope = significant(line.slope * formula.per_point) / formula.per_point
    scaled = slope * (formula.intercept + logit(original.on_scale(0.0)))
    printed = line.intercept + (line.slope - slope) * logit(typical_risk) + scaled
    return Line(intercept=round(printed, 3) - scaled, slope=slope)


def in_sample(model: Model, study: Study, cohort: Cohort) -> Scored:
    """The rows, with the risks that the model implies for them, given how cases and controls were sampled."""
    keys = {"threshold": model.threshold, "within_sites": study.search.site_effects == "adjust"}
    scored = Scored.in_cohort(cohort, np.arange(len(cohort)), model.risk(cohort.features), **keys)
    return replace(scored, risk=expit(log_odds(scored.risk) + _sampling_offsets(model, study, cohort)))


def is_sampled_by_outcome(study: Study, cohort: Cohort) -> bool:
    return bool(study.prevalence) or SAMPLING_OFFSET in cohort.extras


def _sampling_offsets(model: Model, study: Study, cohort: Cohort) -> np.ndarray:
    """What turns the log-odds of `Model.risk` into those in this sample, by way of the population's."""
    offsets = np.zeros(len(cohort))
    if STRATUM_OFFSET in cohort.extras:
        offsets += cohort.extras[STRATUM_OFFSET].to_numpy() + model.population_shift
    if SAMPLING_OFFSET in cohort.extras:
        offsets += cohort.extras[SAMPLING_OFFSET].to_numpy()
    elif study.prevalence and 0 < cohort.outcome.sum() < len(cohort):
        offsets += logit(np.average(cohort.outcome, weights=cohort.rows["weight"])) - logit(study.prevalence)
    return np.nan_to_num(offsets)  # someone in no stratum has no risk in the population, and keeps the sample's


def _intercept_in_matched_sample(sloped: np.ndarray, scored: Scored, prevalence: float | None) -> float:
    """A matched model's `risk` is that in its sample, so it keeps that level, and the offsets take the population's."""
    share, reach = scored.average(scored.outcome), np.abs(sloped).max() + 40
    intercept = brentq(lambda shift: scored.average(expit(sloped + shift)) - share, -reach, reach)
    return intercept + logit(prevalence or share) - logit(share)


def _rescaled(contract: Contract, move: Callable[[Any], Any], **others: Any) -> Contract:
    """Moves the threshold, the chosen bands and the bins of risk, so that they hold the same patients as before."""
    cuts = {"cuts": tuple(move(np.array(contract.profile.risk.cuts)).tolist())}
    risks = {name: getattr(contract.profile, name).model_copy(update=cuts) for name in ("risk", "fitted_risk")}
    moved = {
        "threshold": float(move(contract.threshold)),
        "bands": contract.bands and contract.bands.recalibrated(move),
        "profile": contract.profile.model_copy(update=risks),
    }
    return contract.model_copy(update=moved | others)


def _shown_patients(study: Study, local: Cohort) -> int:
    """Rounded if an exact count, less those that other reports give, would be a hidden site's."""
    count = local.rows["patient"].nunique()
    return study.policy.rounded_count(count) if hidden_sites(local.rows, study.policy) else count


def _refuse_too_few(study: Study, local: Cohort) -> None:
    policy, patients = study.policy, local.rows["patient"]
    cases, controls = (patients[local.outcome == outcome].nunique() for outcome in (1, 0))
    fewest, each = max(FEWEST_PATIENTS, 2 * policy.smallest_count), policy.smallest_count if policy.is_strict else 1
    if patients.nunique() < fewest or min(cases, controls) < each:
        raise TooFewNewPatients(
            f"Recalibrating takes at least {fewest} patients that the model has not seen, with {counted(each, 'case')}"
            f" and {counted(each, 'control')} among them. Add patients to the study's data."
        )


def _refuse_unclear_sampling(original: Model, study: Study, scored: Scored) -> None:
    stated = original.contract.prevalence
    if not stated or study.prevalence or not original.takes_tables:
        return
    if logit(share := scored.average(scored.outcome)) - logit(stated) > _LIKE_CASE_CONTROL:
        raise InputError(
            f"The model assumes a prevalence of {stated:g}, but about {share:.1g} of these patients are cases. Give the"
            " study the share of cases among those who will be scored: if cases were sought out for this sample,"
            f" perhaps `prevalence: {stated:g}`, and if it is typical, its own."
        )

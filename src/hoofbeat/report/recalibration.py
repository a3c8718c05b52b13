"""The short report and the summary of a recalibration."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from hoofbeat.cohort import Cohort
from hoofbeat.model.finished import Model
from hoofbeat.model.recalibrating import Update, is_sampled_by_outcome
from hoofbeat.privacy.sites import hidden_sites
from hoofbeat.report.blocks import Answer, Block, Plot, Section, Table, Text, table_of
from hoofbeat.report.findings import Contents
from hoofbeat.report.plots import curves
from hoofbeat.report.wording import digits_for, number, stated, threshold_text
from hoofbeat.study.schema import Study
from hoofbeat.validation.calibration_change import Change
from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.measures.catalogue import AT_THRESHOLD, LABELS, Measures, as_json
from hoofbeat.validation.samples import Sample
from hoofbeat.validation.shrunk_line import FOLDS, PRIOR_DEGREES, PRIOR_SCALES

_OF_ORDER = ("auc", "average_precision")
_CHANGING = ("log_loss", "brier", "observed_over_expected", "calibration_intercept", "calibration_slope", "ici")
_UNCHANGED = ("auc", "sensitivity", "specificity")
_ENOUGH_CASES = 100
ON_SAMPLE_SCALE = "For these figures, the risks were adjusted to the way that cases and controls were sampled."


@dataclass(frozen=True)
class RecalibrationAccount:
    study: Study
    local: Cohort
    original: Model
    update: Update

    @cached_property
    def samples(self) -> dict[str, Sample]:
        policy, rows = self.study.policy, self.local.positions("external")
        share, hides = self.update.model.contract.assumed_prevalence, bool(hidden_sites(self.local.rows, policy))
        sides = {"Before": self.update.before, "After": self.update.after}
        return {name: Sample(name, rows, side, share, policy, hides_counts=hides) for name, side in sides.items()}

    @cached_property
    def measures(self) -> tuple[Measures, Measures]:
        """The folds' lines differ a little, so what rests on patients' order is taken from the original's risks."""
        before, after = (sample.measures for sample in self.samples.values())
        return before, after | {key: before[key] for key in (*_OF_ORDER, *AT_THRESHOLD)}

    @cached_property
    def change(self) -> Estimate:
        return Change.between(self.update.before, self.update.after).log_loss

    def summary(self) -> dict[str, Any]:
        """summary.json, less `model`, `parent` and `against`."""
        contract, (before, after) = self.update.model.contract, self.measures
        rows, cases = self.samples["After"].size
        return {
            "rows": rows,
            "cases": cases,
            "weighted": self.update.after.is_weighted,
            "sampled_by_outcome": is_sampled_by_outcome(self.study, self.local),
            "assumed_prevalence": contract.assumed_prevalence,
            "threshold": contract.threshold,
            "bands": contract.bands and asdict(contract.bands),
            "recalibration": self.update.recalibration.model_dump(mode="json", exclude={"profile"}),
            "before": as_json(before),
            "after": as_json(after | {"log_loss_change": self.change}),
        }

    def subtitle(self, version: int) -> list[str]:
        update = self.update.recalibration
        origin = f"{update.original.study} version {update.original.version}"
        weighted = ["Figures are weighted"] * self.update.after.is_weighted
        return [f"Model version {version}", f"From {origin}", f"Recalibrated on {update.where}", *weighted]

    def contents(self) -> Contents:
        caption = "Calibration before and, cross-fitted, after. Risks that are right lie on the diagonal."
        overview = Plot("calibration", caption, lambda: curves.calibration(self.samples))
        sections = [
            Section("figures", "Before and after", self._figures()),
            Section("update", "The update", self._line()),
        ]
        return Contents([self._did_it_help(), self._what_changed(), self._how_sure()], overview, sections)

    def _did_it_help(self) -> Answer:
        before, after = self.measures
        losses = [side["log_loss"].value or 0 for side in (before, after)]
        digits, is_lower = digits_for(*losses), losses[1] < losses[0]
        lower = "Yes." if self.change.below(0) else "Perhaps. The gain could be chance."
        short = lower if is_lower else "No. The original did at least as well."
        details = [
            f"Log loss went from {number(losses[0], digits)} to {number(losses[1], digits)}, a change of"
            f" {stated(self.change, digits)}. Lower is better.",
            f"Observed over expected cases went from {stated(before['observed_over_expected'])} to"
            f" {stated(after['observed_over_expected'])}, where 1 is ideal.",
        ]
        if is_sampled_by_outcome(self.study, self.local):
            details.append(ON_SAMPLE_SCALE)
        return Answer("Are the risks better here?", short, details, warns=not is_lower)

    def _what_changed(self) -> Answer:
        old, new = self.original.threshold, self.update.model.threshold
        details = [
            f"The threshold moves from {threshold_text(old)} to {threshold_text(new)}, and flags the same patients.",
            f"The AUC stays {stated(self.measures[0]['auc'])}.",
            self.update.model.assumption,
        ]
        return Answer("What has changed?", "The risks, but not who ranks above whom.", details)

    def _how_sure(self) -> Answer:
        is_few = self.local.rows.groupby("outcome")["patient"].nunique().min() < _ENOUGH_CASES
        details = [f"Each patient's new risk came from an update fitted on the others, in {FOLDS} folds."]
        if is_few:
            short = f"There are fewer than {_ENOUGH_CASES} cases or controls."
            details.append("The update is held back towards no change. Run it again as patients accrue.")
        else:
            short = f"There are at least {_ENOUGH_CASES} cases and {_ENOUGH_CASES} controls."
        return Answer("How sure is that?", short, details)

    def _figures(self) -> list[Block]:
        before, after = self.measures
        rows = [{"Measure": LABELS[key], "Before": before[key], "After": after[key]} for key in _CHANGING + _UNCHANGED]
        blocks: list[Block] = [Table("before_and_after", "With 95% intervals. After is cross-fitted.", table_of(rows))]
        if is_sampled_by_outcome(self.study, self.local):
            text = "Both columns take the risks as the population's, and move them to this sample's share of cases."
            blocks.append(Text(f"{text} That share is set by design, and says nothing about the population's."))
        return blocks

    def _line(self) -> list[Block]:
        update, old, new = self.update.recalibration, self.original.contract, self.update.model.contract
        moved: dict[str, tuple[float | None, float | None]] = {"Threshold": (old.threshold, new.threshold)}
        if old.bands and new.bands:
            moved["Rules out below"] = old.bands.rule_out, new.bands.rule_out
            moved["Rules in from"] = old.bands.rule_in, new.bands.rule_in
        rows = [
            {"Risk": name, "Before": threshold_text(was), "After": threshold_text(now)}
            for name, (was, now) in moved.items()
            if was is not None and now is not None
        ]
        formula = f"New log-odds = {number(update.intercept, 3)} + {number(update.slope, 3)} × the original log-odds."
        if update.population_shift:
            formula += f" For the population's risks, {number(update.population_shift, 3)} is added to that."
        methods = (
            f"The model was updated on {update.where} by logistic recalibration of its intercept and slope. Both were"
            f" shrunk towards no change, by Student's t priors with {PRIOR_DEGREES} degrees of freedom and scales of"
            f" {PRIOR_SCALES[0]} for the level and {PRIOR_SCALES[1]} for the slope. Performance after the update was"
            f" estimated by {FOLDS}-fold cross-fitting, with each patient's rows in one fold."
        )
        methods += " The update and every measure were weighted." * self.update.after.is_weighted
        caption = "A threshold that was chosen from data keeps its patients. One that the study states as a risk stays."
        return [Text(formula), Table("thresholds", caption, table_of(rows)), Text(methods, quoted=True)]

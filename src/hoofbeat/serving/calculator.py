"""One version of a model, answering requests."""

from collections.abc import Collection

from hoofbeat.cohort import Features
from hoofbeat.data.harmonising import Harmonised
from hoofbeat.errors import InputError
from hoofbeat.model.finished import Model
from hoofbeat.model.misreading import refuse_misread_inputs
from hoofbeat.model.risk_range import RiskRange
from hoofbeat.search.written_model import WrittenModel
from hoofbeat.serving.describing import describe, label_of
from hoofbeat.serving.messages import (
    About,
    Batch,
    Contribution,
    Explanation,
    OneRisk,
    Patient,
    Problem,
    Risk,
    Risks,
    Uncertainty,
)
from hoofbeat.serving.patients import PatientReader, Refused

_MOST_CELLS = 2_000_000
_MOST_EXPLAINED_CELLS = 100_000
_MOST_EXPLAINING_SECONDS = 10
_MOST_TELLING = 3


class Calculator:
    def __init__(self, model: Model, version: int, alias: str | None = None, differ: Collection[str] = ()) -> None:
        self._differ = differ
        contract, rules = model.contract, model.require_extracts()
        self.model, self.version, self._reader = model, version, PatientReader(rules)
        analytes = {rule.name: rule.analyte for rule in rules.inputs}
        self._labels = {one.name: label_of(one, analytes.get(one.name)) for one in contract.inputs}
        self.description = describe(model, self._reader.rules, version, alias)
        self._about = About.model_validate(self.description, from_attributes=True)
        # Libraries load and units are parsed on first use, which should not be a clinician's.
        units = {one.name: one.units[-1] for one in self.description.inputs if one.units}
        self._risks(self._reader.read([Patient(values={}, units=units)]), explain=True)

    def one(self, patient: Patient) -> OneRisk:
        harmonised = self._reader.read([patient])
        if self._labels and harmonised.features.dense.isna().to_numpy().all():
            raise Refused([Problem(field="values", message="needs a value for at least one input")])
        return OneRisk(**dict(self._risks(harmonised, explain=True)[0]), model=self._about)

    def many(self, batch: Batch) -> Risks:
        width = max(1, len(self._reader.fields))
        most = _MOST_CELLS // width
        if batch.explain:
            most = min(_MOST_EXPLAINED_CELLS // width, int(_MOST_EXPLAINING_SECONDS / self.model.fitted.explain_cost))
        if len(batch.patients) > (most := max(1, most)):
            message = f"can be at most {most:,} for this model{' with explanations' * batch.explain}"
            raise Refused([Problem(field="patients", message=message)])
        harmonised = self._reader.read(batch.patients, prefix="patients.{}.")
        stated = {name for patient in batch.patients for name in patient.units}
        try:
            refuse_misread_inputs(self.model, harmonised.features, stated, self._differ, "The batch")
        except InputError as error:
            raise Refused([Problem(field="patients", message=str(error))]) from None
        return Risks(model=self._about, risks=self._risks(harmonised, batch.explain))

    def _risks(self, harmonised: Harmonised, explain: bool) -> list[Risk]:
        scored = self.model.score(harmonised, with_ranges=explain or bool(self.model.contract.bands))
        nothing = [None] * len(scored)
        columns = [scored.get(name, nothing) for name in ("risk", "above_threshold", "band", "range", "note")]
        explanations = self._explanations(harmonised.features) if explain else nothing
        return [
            Risk(
                risk=risk,
                above_threshold=above,
                band=band,
                uncertainty=span and self._uncertainty(span, harmonised, row),
                note=note,
                explanation=why,
            )
            for row, (risk, above, band, span, note, why) in enumerate(zip(*columns, explanations, strict=True))
        ]

    def _uncertainty(self, span: RiskRange, harmonised: Harmonised, row: int) -> Uncertainty:
        telling = self._reader.lacking(span.most_telling, harmonised, row)[:_MOST_TELLING]
        settled = not span.low < self.model.threshold <= span.high
        return Uncertainty(low=span.low, high=span.high, settled=settled, most_telling=telling)

    def _explanations(self, features: Features) -> list[Explanation]:
        effects, base_risk = self.model.explain(features)
        names = effects.columns.tolist()
        averaged, explanations = self.model.fitted.averaged_over(features)[effects.columns].to_numpy(), []
        missing = features.columns(names).isna().to_numpy()
        for row in zip(effects.to_numpy().tolist(), missing.tolist(), averaged.tolist(), strict=True):
            contributions = [
                Contribution(name=name, label=self._labels[name], log_odds=effect, missing=gap, averaged=is_averaged)
                for name, effect, gap, is_averaged in zip(names, *row, strict=True)
            ]
            explanations.append(Explanation(base_risk=base_risk, contributions=contributions))
        if isinstance(fitted := self.model.fitted, WrittenModel) and fitted.formula.is_card:
            for explanation, points in zip(explanations, fitted.formula.parts(features).astype(int), strict=True):
                explanation.points = int(points.sum())
                for contribution, own in zip(explanation.contributions, points.tolist(), strict=True):
                    contribution.points = own
        else:  # only a card has an order of its own
            for explanation in explanations:
                explanation.contributions.sort(key=lambda contribution: -abs(contribution.log_odds))
        return explanations

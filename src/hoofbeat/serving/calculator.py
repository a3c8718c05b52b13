"""One version of a model, answering requests."""

from collections.abc import Collection

from hoofbeat.cohort import Features, Variable
from hoofbeat.data.harmonising import Harmonised
from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.units import conversion
from hoofbeat.data.names import name_key
from hoofbeat.errors import InputError
from hoofbeat.model.finished import Model
from hoofbeat.model.misreading import refuse_misread_inputs
from hoofbeat.serving.messages import (
    About,
    Batch,
    Contribution,
    Description,
    Explanation,
    Input,
    OneRisk,
    Patient,
    Problem,
    Risk,
    Risks,
)
from hoofbeat.serving.patients import PatientReader, Refused, usual_units

_MOST_CELLS = 2_000_000
_MOST_EXPLAINED_CELLS = 100_000
_MOST_EXPLAINING_SECONDS = 10


class Calculator:
    def __init__(self, model: Model, version: int, alias: str | None = None, differ: Collection[str] = ()) -> None:
        self._differ = differ
        contract, rules = model.contract, model.require_extracts()
        self.model, self.version, self._reader = model, version, PatientReader(rules)
        analytes = {rule.name: rule.analyte for rule in rules.inputs}
        self._labels = {one.name: _label(one, analytes.get(one.name)) for one in contract.inputs}
        self._about = About(
            study=contract.study,
            version=version,
            outcome=model.outcome,
            threshold=model.threshold,
            assumed_prevalence=contract.assumed_prevalence,
            assumption=model.assumption,
        )
        patients = [f"{name} {criterion}" for name, criterion in rules.include.items()]
        patients += [f"{name} not {criterion}" for name, criterion in rules.exclude.items()]
        inputs = [self._input(rule) for rule in self._reader.fields.values()]
        self.description = Description(**dict(self._about), alias=alias, patients=patients, inputs=inputs)
        # Libraries load and units are parsed on first use, which should not be a clinician's.
        units = {one.name: one.units[-1] for one in inputs if one.units}
        self._risks(self._reader.read([Patient(values={}, units=units)]), explain=True)

    def one(self, patient: Patient) -> OneRisk:
        harmonised = self._reader.read([patient])
        if self._labels and harmonised.features.dense.isna().all(axis=None):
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
        scored = self.model.score(harmonised)
        explanations = self._explanations(harmonised.features) if explain else [None] * len(scored)
        rows = zip(scored["risk"], scored["above_threshold"], scored["note"], explanations, strict=True)
        return [Risk(risk=risk, above_threshold=above, note=note, explanation=why) for risk, above, note, why in rows]

    def _explanations(self, features: Features) -> list[Explanation]:
        effects, base = self.model.fitted.explain(features)
        names, base_risk = list(effects.columns), float(self.model.on_scale(base))
        averaged, explanations = self.model.fitted.averaged_over(features)[names].to_numpy(), []
        missing = features.dense[names].isna().to_numpy()
        for row in zip(effects.to_numpy().tolist(), missing.tolist(), averaged.tolist(), strict=True):
            contributions = [
                Contribution(name=name, label=self._labels[name], log_odds=effect, missing=gap, averaged=is_averaged)
                for name, effect, gap, is_averaged in zip(names, *row, strict=True)
            ]
            contributions.sort(key=lambda contribution: -abs(contribution.log_odds))
            explanations.append(Explanation(base_risk=base_risk, contributions=contributions))
        return explanations

    def _input(self, rule: VariableRule) -> Input:
        contract = self.model.contract
        is_flag = rule.name in contract.flags and not rule.unit and not rule.scale
        return Input(
            name=rule.name,
            kind=rule.kind,
            label=_label(rule, rule.analyte),
            units=usual_units(rule),
            has_gaps=rule.name in self.model.fitted.gap_shifts,
            choices=["0", "1"] if is_flag else list(contract.levels.get(rule.name, ())),
            ranges=[]
            if is_flag or rule.name not in contract.ranges
            else _in_each_unit(rule, *contract.ranges[rule.name]),
        )


def _label(variable: Variable | VariableRule, analyte: str | None) -> str:
    """Without a unit, which would contradict the one chosen beside it. A column's terse name gets its analyte."""
    label = variable.label or variable.name
    label = split_unit(label)[0] if variable.unit else label
    is_plain = variable.label or not analyte or name_key(analyte) in name_key(label)
    return label if is_plain else f"{label} ({analyte})"


def _in_each_unit(rule: VariableRule, low: float, high: float) -> list[tuple[float, float]]:
    conversions = (conversion(rule.unit or "", unit, rule.substance) for unit in rule.other_units if rule.unit)
    others = [(float(f"{convert(low):.3g}"), float(f"{convert(high):.3g}")) for convert in conversions if convert]
    return [(low, high), *others]

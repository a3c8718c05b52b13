"""What a page needs to know of a model, to ask for its inputs and to check what is typed."""

from hashlib import sha256

import pandas as pd

from hoofbeat.cohort import Variable
from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.harmonising.number_column import LARGEST
from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.labs.units import Conversion, conversion
from hoofbeat.data.names import name_key
from hoofbeat.model.contract import Contract
from hoofbeat.model.finished import Model
from hoofbeat.model.risk_range import meaningful_gaps
from hoofbeat.serving.messages import BandLimits, Description, Input
from hoofbeat.serving.patients import is_measured, possible, usual_units
from hoofbeat.validation.bands import WORDS


def describe(model: Model, rules: Rules, version: int, alias: str | None) -> Description:
    """`rules` are those by which a form is read."""
    contract, bands = model.contract, model.contract.bands
    with_gaps = {rule.name for rule in rules.restricted_to(meaningful_gaps(model)).inputs}
    patients = [f"{name} {criterion}" for name, criterion in rules.include.items()]
    patients += [f"{name} not {criterion}" for name, criterion in rules.exclude.items()]
    description = Description(
        study=contract.study,
        version=version,
        fingerprint=model.digest,
        outcome=model.outcome,
        condition=rules.outcome.label if rules.outcome else None,
        threshold=model.threshold,
        bands=bands and BandLimits(rule_out=bands.rule_out, rule_in=bands.rule_in, words=WORDS),
        assumed_prevalence=contract.assumed_prevalence,
        assumption=model.assumption,
        alias=alias,
        patients=patients,
        inputs=[_input(rule, contract, rule.name in with_gaps) for rule in rules.inputs],
    )
    # The same fit under other names, units or words is another model to whoever has the page open.
    description.fingerprint = sha256(description.model_dump_json().encode()).hexdigest()[:16]
    return description


def label_of(variable: Variable | VariableRule, analyte: str | None) -> str:
    """Without a unit, which would contradict the one chosen beside it. A column's terse name gets its analyte."""
    label = variable.label or variable.name
    label = split_unit(label)[0] if variable.unit else label
    is_plain = variable.label or not analyte or name_key(analyte) in name_key(label)
    return label if is_plain else f"{label} ({analyte})"


def _input(rule: VariableRule, contract: Contract, has_gaps: bool) -> Input:
    units, choices, is_count = usual_units(rule), _choices(rule, contract), rule.name in contract.counts
    conversions = [conversion(unit, units[0], rule.substance) or Conversion() for unit in units]
    ranges = [contract.ranges[rule.name]] if rule.name in contract.ranges and not choices else []
    for factor, offset in conversions[1:] if ranges else ():
        low, high = (float(f"{(bound - offset) / factor:.3g}") for bound in ranges[0])
        ranges.append((low, high))
    least, most = (None if abs(limit) == LARGEST else limit for limit in possible(rule))
    return Input(
        name=rule.name,
        kind=rule.kind,
        label=label_of(rule, rule.analyte),
        units=units,
        choices=choices,
        ranges=ranges,
        conversions=list(conversions),
        limits=(least, most),
        words=rule.words,
        grades=list(rule.scale),
        aliases=[*rule.aliases, *filter(None, [rule.analyte])],
        is_count=is_count and not (rule.unit or rule.analyte or rule.scale),
        takes_titres=not (is_measured(rule) or is_count),
        has_gaps=has_gaps,
    )


def _choices(rule: VariableRule, contract: Contract) -> list[str]:
    """A number is a choice too if it is a flag, or if the study has words for all the codes that patients had."""
    if rule.kind == "category" or rule.unit or rule.scale:
        return list(contract.levels.get(rule.name, ()))
    if rule.name in contract.flags:
        return ["0", "1"]
    codes = pd.to_numeric(pd.Series(list(rule.words), dtype=object), errors="coerce") if rule.words else None
    if codes is None or len(codes) < 2 or (seen := contract.profile.variables.get(rule.name)) is None:
        return []
    is_worded = all(worded or not count for worded, count in zip(seen.tally(codes), seen.counts[:-1], strict=False))
    return [code for code, number in zip(rule.words, codes, strict=True) if pd.notna(number)] if is_worded else []

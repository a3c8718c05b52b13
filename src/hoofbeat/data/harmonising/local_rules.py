"""A model's rules as they apply at another hospital, whose study says how its own files write each input."""

from collections.abc import Mapping
from typing import Any

from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.labs.units import conversion
from hoofbeat.data.names import category_label, name_key
from hoofbeat.study.extracts import ExtractsDesign
from hoofbeat.study.variables import VariableEntry


def local_rules(rules: Rules, design: ExtractsDesign) -> Rules:
    """With the study's own columns for the outcome, patient and date, and its `variables`, `derive` and `ignore`."""
    own = {rule.name for rule in rules.variables}
    derived = {name: how for name, how in design.derive.items() if name not in rules.derived}
    derived = {name: how for name, how in derived.items() if how.part or name in own}
    sources = dict.fromkeys(source for how in derived.values() if not how.part for source in how.sources)
    added = [VariableRule(name=name, predictor=False) for name in sources if name not in own]
    ignored = set(map(name_key, design.ignore))
    return rules.model_copy(
        update={
            "variables": tuple(local_rule(rule, design.variables) for rule in (*added, *rules.variables)),
            "derived": derived | rules.derived,
            "outcome": design.outcome,
            "patient": design.patient,
            "date": design.date,
            "ignored": (*rules.ignored, *design.ignore),
            "unread": tuple(rule.name for rule in rules.inputs if name_key(rule.name) in ignored),
        }
    )


def local_rule(rule: VariableRule, entries: Mapping[str, VariableEntry]) -> VariableRule:
    """An entry may say how the input is written. What it is, and the unit that the model takes it in, stay."""
    by_key = {name_key(name): entry for name, entry in entries.items()}
    if not (entry := next((by_key[key] for key in (name_key(rule.name), *rule.aliases) if key in by_key), None)):
        return rule
    convert = conversion(entry.unit, rule.unit, rule.substance) if entry.unit and rule.unit else None

    def in_models_unit(value: float) -> float:
        return float(convert(value)) if convert else value

    changes: dict[str, Any] = {
        "aliases": tuple(dict.fromkeys([*rule.aliases, *map(name_key, entry.aliases)])),
        "missing": tuple(dict.fromkeys([*rule.missing, *map(category_label, entry.missing)])),
        "scale": rule.scale | {category_label(grade): in_models_unit(value) for grade, value in entry.scale.items()},
        "limits": tuple(
            limit if own is None else in_models_unit(own)
            for limit, own in zip(rule.limits, (entry.min, entry.max), strict=True)
        ),
        "bare_unit": entry.unit if rule.unit else None,
    }
    return rule.model_copy(update=changes)

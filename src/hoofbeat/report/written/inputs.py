"""How a raw value becomes the one that a formula takes, so that a reader does as `predict` does."""

from collections.abc import Iterator

from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.records.rules import EventRules
from hoofbeat.model.contract import Contract
from hoofbeat.model.finished import Model
from hoofbeat.report.blocks import Table, table_of
from hoofbeat.report.wording import listed
from hoofbeat.report.written.naming import exact
from hoofbeat.study.variables import Derivation

_CENSORED = {
    "half": "A result such as “<2” counts as half that limit.",
    "missing": "A result such as “<2” or “>200” counts as not known.",
}


def reading_rules(contract: Contract) -> list[Table]:
    """Only for the variables that have any."""
    if not isinstance(rules := contract.rules, Rules):
        return []
    used = {rule.name for rule in (*rules.inputs, *rules.predictors)}
    labels = {rule.name: rule.label or rule.name for rule in rules.variables}
    rows = [
        {"Variable": labels[rule.name], "Rule": text}
        for rule in rules.variables
        if rule.name in used and (text := " ".join(_sentences(rule, rules.derived.get(rule.name), labels)))
    ]
    caption = "How values are read. Unless a rule says otherwise, a result such as “<2” or “>200” counts as that limit."
    caption += " At a cut-off of 2, “<2” is under it." * any(rule.meets_cutoffs for rule in rules.variables)
    return [Table("reading_rules", caption, table_of(rows))] if rows else []


def population_offsets(model: Model) -> list[Table]:
    """A matched design's formula gives risks in the matched sample, and `predict` those in the population."""
    if not (model.contract.predicts_population and isinstance(rules := model.contract.rules, EventRules)):
        return []
    rows = [
        {
            "Sex": stratum.sex or "any",
            "From age": "any" if stratum.from_age is None else exact(stratum.from_age),
            "Adds to L": exact(round(stratum.offset + model.population_shift, 10)).replace("−", "-"),
        }
        for stratum in rules.strata
    ]
    caption = (
        "Cases and controls were matched, so L alone gives the risk in the matched sample, to which thresholds and "
        "bands apply. For the risk in the population, which “hoofbeat predict” gives, first add the last line that "
        "fits the patient."
    )
    return [Table("population_offsets", caption, table_of(rows))]


def _sentences(rule: VariableRule, how: Derivation | None, labels: dict[str, str]) -> Iterator[str]:
    if how and not how.part:
        first, second = (labels.get(name, name) for name in how.sources)
        less = f"{second} − {first}"
        yield f"It is {less if how.difference else f'({less}) / {first}' if how.change else f'{first} / {second}'}."
    low, high = rule.possible
    sides = [f"{side} {exact(bound)}" for side, bound in (("under", low), ("over", high)) if bound is not None]
    if rule.reads_fractions:
        yield "A fraction is read as a percentage."
    if sides:
        unit = f" ({rule.unit})" if rule.unit else ""
        yield f"A value {' or '.join(sides)}{unit} is impossible, and counts as not known."
    if rule.missing:
        yield f"{listed((f'“{code}”' for code in rule.missing), joint='or')} means missing."
    if rule.scale:
        yield f"Grades: {', '.join(f'{grade} = {exact(number)}' for grade, number in rule.scale.items())}."
    if rule.censored in _CENSORED:
        yield _CENSORED[rule.censored]

"""What a model's card says in one way for extracts, and in another for dated records."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hoofbeat.cohort import Variable
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.records.rules import Eligibility, EventRules
from hoofbeat.model.contract import Contract
from hoofbeat.report.design_text import window_text
from hoofbeat.report.wording import listed
from hoofbeat.study.durations import describe_duration


class Input(NamedTuple):
    name: str
    variable: Variable
    missing: Sequence[str] = ()
    scale: Mapping[str, float] | None = None
    values: str = ""
    """What it holds, if the contract has neither its range nor its categories."""


class CardDesign(NamedTuple):
    inputs: list[Input]
    criteria: Rules | Eligibility
    patients: int | None
    """How many it was developed on, if that is known."""
    case: str
    """What made a case, unless the outcome's name says so."""
    level: str = ""
    population: Sequence[str] = ()
    limits: Sequence[str] = ()


def card_design(contract: Contract) -> CardDesign:
    rules = contract.rules
    design = _of_extracts(contract, rules) if isinstance(rules, Rules) else _of_records(contract, rules)
    if contract.recalibration and design.case:  # the outcome's name is then the local study's
        return design._replace(case=f"In the original's development, a{design.case[1:]}")
    return design


def _of_extracts(contract: Contract, rules: Rules) -> CardDesign:
    case = ""
    if (outcome := rules.outcome) and (outcome.label or not contract.outcome):
        written = outcome.model_copy(update={"positive": outcome.positive or ["1", "yes"]})
        case = f"A case was a row with {written.definition}."
    limits = [
        "A blank is read as a test that was not done, and an absent column as not known.",
        "Rules for inclusion that could name a patient are not shown.",
    ]
    inputs = [Input(rule.name, rule.variable, rule.missing, rule.scale) for rule in rules.inputs]
    return CardDesign(inputs, rules, contract.patients or contract.profile.patients, case, limits=limits)


def _of_records(contract: Contract, rules: EventRules) -> CardDesign:
    """Each code or test is one input, which its first feature describes."""
    features, inputs = rules.features or (), dict[str, Input]()
    for feature in sorted(features, key=lambda feature: feature.summary == "change"):
        values = "number of records" if feature.summary == "count" else "1 if recorded, else 0"
        inputs.setdefault(feature.stem, Input(feature.stem, feature.variable, values=values))

    sources = " or ".join(f"{listed(codes, 5, 'or')} in {name}" for name, codes in rules.cases.of.items())
    case = f"A case had a record of {sources}." * bool(rules.cases.label or not contract.outcome)
    level = "That is the matched sample's share. Screening a population gives risks at the population's rate."

    history, used = rules.eligibility.min_history, {feature.source for feature in features}
    population = [f"Each had at least {describe_duration(history)} of history."] if history else []
    if rules.index:
        population.append(f"The risk is taken at the index time, {rules.index.text}, in those not yet diagnosed.")
    else:
        population.append("They were cases with matched controls.")
    population.append(f"It needs dated records under the names {listed(rules.sources)}.")
    if windows := [f"{name} {window_text(source)}" for name, source in rules.sources.items() if name in used]:
        population.append(f"Of the records before the index time, it reads those of {listed(windows)}.")
    patients = contract.patients or (None if rules.matched else contract.profile.patients)  # that counts matched sets
    return CardDesign(list(inputs.values()), rules.eligibility, patients, case, level * rules.matched, population)

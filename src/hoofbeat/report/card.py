"""The model card: one page on what an exported model predicts, for whom, from what, how well, and its limits."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from hoofbeat.cohort import Variable
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.records.rules import EventRules
from hoofbeat.errors import counted
from hoofbeat.model.finished import Model
from hoofbeat.report.blocks import Block, Heading, Table, Text, table_of
from hoofbeat.report.card_figures import MEASURES
from hoofbeat.report.design_text import window_text
from hoofbeat.report.wording import cell, listed, number, percent, threshold_text
from hoofbeat.report.written.specification import specification
from hoofbeat.search.written_model import WrittenModel
from hoofbeat.study.durations import describe_duration
from hoofbeat.validation.estimates import Estimate

INPUTS = "inputs.csv"
_MOST_INPUTS, _MOST_SAMPLES, _MOST_CODES = 18, 5, 8


def write_card(model: Model, version: int, figures: Mapping[str, Any], file: Path) -> None:
    """`figures` are those of `card_figures`."""
    inputs = inputs_table(model)
    rest = f"These are {_MOST_INPUTS} of {len(inputs):,}. All are in {INPUTS}." * (len(inputs) > _MOST_INPUTS)
    shown = inputs.head(_MOST_INPUTS)
    blocks: list[Block] = [
        Heading("Outcome"),
        Text(" ".join(_outcome(model))),
        Heading("Intended population"),
        Text(" ".join(_population(model))),
        Heading("Inputs"),
        Table("inputs", rest, shown.loc[:, (shown != "").any()]),
        Heading("Performance"),
        _performance(figures["samples"], bool(figures.get("weighted"))),
        Heading("Limits"),
        Text(" ".join(_limits(model, figures))),
    ]
    if isinstance(model.fitted, WrittenModel):
        blocks += [Heading("The model in full"), *specification(model)]
    environment = Environment(loader=PackageLoader("hoofbeat.report"), autoescape=True, undefined=StrictUndefined)
    environment.filters["cell"] = cell
    page = environment.get_template("card.html").render(model=model, version=version, blocks=blocks)
    file.write_text(page, encoding="utf-8")


def inputs_table(model: Model) -> pd.DataFrame:
    """What a hospital must supply: for a derived variable, that is its sources."""
    rules = model.contract.rules
    if isinstance(rules, Rules):
        variables = [rule.variable for rule in rules.inputs]
        names, missing = {}, {rule.name: rule.missing for rule in rules.inputs}
        scales = {rule.name: rule.scale for rule in rules.inputs}
    else:  # a row for each code or test, which its first feature describes
        ordered = sorted(rules.features or (), key=lambda feature: feature.summary == "change")
        first = {feature.stem: feature.variable for feature in reversed(ordered)}
        names = {first[feature.stem].name: feature.stem for feature in rules.features or ()}
        variables, missing, scales = [one for one in model.contract.inputs if one.name in names], {}, {}
    known = model.contract.known_values
    rows = [
        {
            "Input": names.get(variable.name, variable.name),
            "Meaning": variable.label or "",
            "Unit": variable.unit or "",
            "Values": _values(model, variable, scales.get(variable.name), known.get(variable.name, ())),
            "Read as missing": ", ".join(missing.get(variable.name, ())),
            "Missing in development": _share_missing(model, variable.name),
        }
        for variable in variables
    ]
    return table_of(rows)


def _values(model: Model, variable: Variable, scale: Mapping[str, float] | None, known: tuple[str, ...]) -> str:
    contract, rules, words = model.contract, model.contract.rules, dict(variable.words)
    if scale:
        return "grades: " + ", ".join(f"{grade} = {value:g}" for grade, value in scale.items())
    if codes := tuple(dict.fromkeys([*known, *words])):
        named = [f"{code} = {words[code]}" if code in words else code for code in codes]
        return listed(named, 2 * _MOST_CODES, "or")
    if variable.name in contract.ranges:
        return "{:g} to {:g}".format(*contract.ranges[variable.name]).replace("-", "−")
    if isinstance(rules, EventRules):
        summary = next(feature.summary for feature in rules.features or () if feature.name == variable.name)
        return "number of records" if summary == "count" else "1 if recorded, else 0"
    return ""


def _share_missing(model: Model, name: str) -> str:
    profile = model.contract.profile
    if name not in profile.variables or not (counts := profile.variables[name].counts):
        return ""
    return f"{counts[-1] / max(sum(counts), 1):.0%}"


def _outcome(model: Model) -> Iterator[str]:
    rules = model.contract.rules
    yield f"The model gives the risk of “{model.outcome}”." if model.outcome else "The model gives the risk of a case."
    if isinstance(rules, Rules) and (outcome := rules.outcome) and (outcome.label or not model.outcome):
        written = outcome.model_copy(update={"positive": outcome.positive or ["1", "yes"]})
        yield f"A case was a row with {written.definition}."
    elif isinstance(rules, EventRules) and (rules.cases.label or not model.outcome):
        sources = " or ".join(f"{listed(codes, 5, 'or')} in {name}" for name, codes in rules.cases.of.items())
        yield f"A case had a record of {sources}."
    yield model.assumption
    if isinstance(rules, EventRules) and rules.matched:
        yield "That is the matched sample's share. Screening a population gives risks at the population's rate."
    yield f"Its threshold is a risk of {threshold_text(model.threshold)}."
    if bands := model.contract.bands:
        yield from [f"A risk under {threshold_text(bands.rule_out)} rules out."] if bands.rule_out is not None else []
        yield from [f"A risk of {threshold_text(bands.rule_in)} or more rules in."] if bands.rule_in is not None else []


def _population(model: Model) -> Iterator[str]:
    contract, rules = model.contract, model.contract.rules
    limits = rules if isinstance(rules, Rules) else rules.eligibility
    criteria = [f"{name} {line}" for name, line in limits.include.items()]
    criteria += [f"{name} not {line}" for name, line in limits.exclude.items()]
    yield f"It is for patients like the {contract.profile.patients:,} that it was developed on"
    yield f"({listed(criteria)})." if criteria else "(their values are under Inputs)."
    if isinstance(rules, EventRules):
        if rules.eligibility.min_history:
            yield f"Each had at least {describe_duration(rules.eligibility.min_history)} of history."
        if rules.index:
            yield f"The risk is taken at the index time, {rules.index.text}, in those not yet diagnosed."
        else:
            yield "They were cases with matched controls."
        used = {feature.source for feature in rules.features or ()}
        windows = [f"{name} {window_text(source)}" for name, source in rules.sources.items() if name in used]
        yield f"It needs dated records under the names {listed(rules.sources)}."
        yield from [f"Of the records before the index time, it reads those of {listed(windows)}."] * bool(windows)
    if update := contract.recalibration:
        yield f"It is {update.original.study} version {update.original.version} (digest {update.original.digest}),"
        yield f"recalibrated on {update.where}, so its risks are meant for patients like those."


def _performance(samples: list[dict[str, Any]], is_weighted: bool) -> Block:
    if not samples:
        return Text("No figures can be shown: none were recorded, or they rest on too few cases or controls.")
    rows = [
        {"Sample": sample["name"], "Rows": sample["rows"], "Cases": sample["cases"]}
        | {label: _estimate(sample, key) for key, label in MEASURES.items()}
        for sample in samples[:_MOST_SAMPLES]
    ]
    caption = "With 95% intervals. Sensitivity and specificity are at the threshold."
    caption += " Measures are weighted, and counts are not." * is_weighted
    caption += f" All {len(samples)} samples are in performance.json." * (len(samples) > _MOST_SAMPLES)
    return Table("performance", caption, table_of(rows), digits=2)


def _estimate(sample: Mapping[str, Any], key: str) -> Estimate | str:
    return "–" if sample[key] is None else Estimate(sample[key], *(sample[f"{key}_ci"] or ()))


def _limits(model: Model, figures: Mapping[str, Any]) -> Iterator[str]:
    contract = model.contract
    if model.holds_rows:
        yield "This model holds patients' rows, so treat this folder as patient data."
    sites = [sample for sample in figures["samples"] if sample["kind"] in ("external", "chosen_on")]
    if contract.recalibration:
        yield "The recalibration changes the level of its risks, and not which patients it ranks highest."
    elif not sites:
        yield "There are no figures from an external hospital."
    elif used := sum(site["kind"] == "chosen_on" for site in sites):
        yield f"This version was chosen on {counted(used, 'external site')}, which may flatter it there."
    if off := [site["name"].removeprefix("External: ") for site in sites if _is_off_level(site)]:
        unless = ", unless the share of cases there was set by design" * bool(figures.get("may_be_sampled"))
        yield f"Its risks were clearly too high or too low at {listed(off, 3)}{unless}."
    if interval := figures["auc_at_new_site"]:
        yield f"At a new hospital, expect an AUC of {number(interval[0])} to {number(interval[1])}."
    if figures["auc_is_across_sites"]:
        yield "The development AUC compares patients across sites, so it also rewards telling hospitals apart."
    if (needed := figures["minimum_sample_size"]) and needed > contract.profile.patients:
        yield f"It was developed on fewer patients than Riley's minimum of {needed:,}."
    yield f"Where the share of cases is not near {percent(contract.assumed_prevalence)}, its risks may be off."
    if isinstance(contract.rules, Rules):
        yield "A blank is read as a test that was not done, and an absent column as not known."
        yield "Rules for inclusion that could name a patient are not shown."
    yield "This page is no approval for clinical use. Validate the model on your own patients first."


def _is_off_level(sample: Mapping[str, Any]) -> bool:
    low, high = sample["observed_over_expected_ci"] or (1, 1)
    return bool(low > 1.1 or high < 1 / 1.1)

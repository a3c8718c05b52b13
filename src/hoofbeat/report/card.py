"""The model card: one page on what an exported model predicts, for whom, from what, how well, and its limits."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from hoofbeat.errors import counted
from hoofbeat.model.finished import Model
from hoofbeat.report.blocks import Block, Heading, Table, Text, table_of
from hoofbeat.report.card_design import CardDesign, Input, card_design
from hoofbeat.report.card_figures import MEASURES
from hoofbeat.report.page import TEMPLATES
from hoofbeat.report.wording import listed, number, percent, threshold_text
from hoofbeat.report.written.specification import specification
from hoofbeat.search.written_model import WrittenModel
from hoofbeat.validation.estimates import Estimate

INPUTS = "inputs.csv"
_MOST_INPUTS, _MOST_SAMPLES, _MOST_CODES = 18, 5, 8


def write_card(model: Model, version: int, figures: Mapping[str, Any], file: Path) -> None:
    """`figures` are those of `card_figures`."""
    inputs, design = inputs_table(model), card_design(model.contract)
    rest = f"These are {_MOST_INPUTS} of {len(inputs):,}. All are in {INPUTS}." * (len(inputs) > _MOST_INPUTS)
    shown = inputs.head(_MOST_INPUTS)
    blocks: list[Block] = [
        Heading("Outcome"),
        Text(" ".join(_outcome(model, design))),
        Heading("Intended population"),
        Text(" ".join(_population(model, design))),
        Heading("Inputs"),
        Table("inputs", rest, shown.loc[:, (shown != "").any()]),
        Heading("Performance"),
        _performance(figures["samples"], bool(figures.get("weighted"))),
        Heading("Limits"),
        Text(" ".join(_limits(model, design, figures))),
    ]
    in_full = specification(model) if isinstance(model.fitted, WrittenModel) else []
    page = TEMPLATES.get_template("card.html").render(model=model, version=version, blocks=blocks, in_full=in_full)
    file.write_text(page, encoding="utf-8")


def inputs_table(model: Model) -> pd.DataFrame:
    """What a hospital must supply: for a derived variable, that is its sources."""
    known = model.contract.known_values
    rows = [
        {
            "Input": one.name,
            "Meaning": one.variable.label or "",
            "Unit": one.variable.unit or "",
            "Values": _values(model, one, known.get(one.variable.name, ())),
            "Read as missing": ", ".join(one.missing),
            "Missing in development": _share_missing(model, one.variable.name),
        }
        for one in card_design(model.contract).inputs
    ]
    return table_of(rows)


def _values(model: Model, one: Input, known: tuple[str, ...]) -> str:
    words = dict(one.variable.words)
    if one.scale:
        return "grades: " + ", ".join(f"{grade} = {value:g}" for grade, value in one.scale.items())
    if codes := tuple(dict.fromkeys([*known, *words])):
        named = [f"{code} = {words[code]}" if code in words else code for code in codes]
        return listed(named, 2 * _MOST_CODES, "or")
    span = model.contract.ranges.get(one.variable.name)
    return "{:g} to {:g}".format(*span).replace("-", "−") if span else one.values


def _share_missing(model: Model, name: str) -> str:
    profile = model.contract.profile
    if name not in profile.variables or not (counts := profile.variables[name].counts):
        return ""
    return f"{counts[-1] / max(sum(counts), 1):.0%}"


def _outcome(model: Model, design: CardDesign) -> Iterator[str]:
    yield f"The model gives the risk of “{model.outcome}”." if model.outcome else "The model gives the risk of a case."
    yield from filter(None, [design.case, model.assumption, design.level])
    yield f"Its threshold is a risk of {threshold_text(model.threshold)}."
    if bands := model.contract.bands:
        yield from [f"A risk under {threshold_text(bands.rule_out)} rules out."] if bands.rule_out is not None else []
        yield from [f"A risk of {threshold_text(bands.rule_in)} or more rules in."] if bands.rule_in is not None else []


def _population(model: Model, design: CardDesign) -> Iterator[str]:
    contract = model.contract
    criteria = [f"{name} {line}" for name, line in design.criteria.include.items()]
    criteria += [f"{name} not {line}" for name, line in design.criteria.exclude.items()]
    like = f"the {design.patients:,}" if design.patients else "those"
    yield f"It is for patients like {like} that it was developed on"
    yield f"({listed(criteria)})." if criteria else "(their values are under Inputs)."
    yield from design.population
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
    if samples[0]["kind"] == "development":
        caption += " In development, each training set chose its own, which may differ from the model's."
    caption += " Measures are weighted, and counts are not." * is_weighted
    caption += f" All {len(samples)} samples are in performance.json." * (len(samples) > _MOST_SAMPLES)
    return Table("performance", caption, table_of(rows), digits=2)


def _estimate(sample: Mapping[str, Any], key: str) -> Estimate | str:
    return "–" if sample[key] is None else Estimate(sample[key], *(sample[f"{key}_ci"] or ()))


def _limits(model: Model, design: CardDesign, figures: Mapping[str, Any]) -> Iterator[str]:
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
    if (needed := figures["minimum_sample_size"]) and design.patients and needed > design.patients:
        yield f"It was developed on fewer patients than Riley's minimum of {needed:,}."
    yield f"Where the share of cases is not near {percent(contract.assumed_prevalence)}, its risks may be off."
    yield from design.limits
    yield "This page is no approval for clinical use. Validate the model on your own patients first."


def _is_off_level(sample: Mapping[str, Any]) -> bool:
    low, high = sample["observed_over_expected_ci"] or (1, 1)
    return bool(low > 1.1 or high < 1 / 1.1)

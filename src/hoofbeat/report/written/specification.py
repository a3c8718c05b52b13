"""Everything that a reader needs to work out a risk by hand."""

from hoofbeat.methods.written.formula import Curve, Formula
from hoofbeat.model.finished import Model
from hoofbeat.model.printed import printed_formula
from hoofbeat.report.blocks import Block, Plot, Text
from hoofbeat.report.plots.nomogram import nomogram
from hoofbeat.report.wording import listed
from hoofbeat.report.written import tables
from hoofbeat.report.written.example import worked_example
from hoofbeat.report.written.inputs import population_offsets, reading_rules
from hoofbeat.report.written.naming import Naming
from hoofbeat.search.written_model import WrittenModel

MISSING_RULE = (
    "Take the line “missing” for a value that was not measured, and for a category that is not listed. For one that is "
    "pending, impossible or not known, take the line “not known” if there is one, and otherwise “missing”."
)
_NO_BAND = "Do not rule out or in while a value that is not known could change the band."
_HELD = "A value beyond the range that it is held within counts as the nearer end."
_ONLY_COMPLETE = (
    "This model is one linear score, so it can be written out. The line “missing” is for a test that was not done. "
    "Where a variable has no such line, a result is pending or not known, or a category is not listed, the equation "
    "does not apply: use “hoofbeat predict”. For an equation that is short and covers every patient, train with "
    "“recipe: equation”."
)


def specification(model: Model) -> list[Block]:
    """Empty for a model that cannot be written down."""
    if (formula := printed_formula(model)) is None:
        return []
    naming, offsets = Naming(model.contract), population_offsets(model)
    shared = [*offsets, *reading_rules(model.contract), *tables.for_programs(formula)]
    if not isinstance(model.fitted, WrittenModel):
        return [Text(f"{_ONLY_COMPLETE} {_HELD} {model.assumption}"), tables.equation(formula, naming), *shared]
    what = "card" if formula.is_card else "equation"
    outcome = f" It gives the risk of “{model.outcome}”." if model.outcome else ""
    more = "adds only the offset for sex and age below" if offsets else "does nothing more"
    opening = f"This {what} is the whole model, and “hoofbeat predict” {more}.{outcome}"
    sentences = [MISSING_RULE, *_learned_gaps(model.fitted, naming), *[_HELD] * _has_curves(formula)]
    rule = Text(" ".join(sentences + [_NO_BAND] * bool(model.contract.bands)))
    example = worked_example(formula, naming)
    if formula.is_card:
        opening += f" {tables.cut_offs_text(formula, model.threshold, model.contract.bands)}"
        return [Text(opening), tables.card(formula, naming), tables.risks(formula, model), rule, example, *shared]
    caption = (
        "The equation as a nomogram. Read each value's points off the top scale, add them up, and read the risk under "
        "the total. An open circle marks a missing value. A variable whose effect turns has a line for each direction."
    )
    drawn = [Plot("nomogram", caption, lambda: nomogram(formula, naming))] * bool(formula.terms)
    return [Text(f"{opening} {model.assumption}"), tables.equation(formula, naming), rule, example, *drawn, *shared]


def _has_curves(formula: Formula) -> bool:
    return any(isinstance(term, Curve) for term in formula.terms)


def _learned_gaps(fitted: WrittenModel, naming: Naming) -> list[str]:
    labels = [f"“{naming.variables[name].label or name}”" for name in fitted.gap_shifts]
    learned = (
        f"For {listed(labels, 50)}, “missing” was learned from the patients who lacked a value. It reflects "
        "who was tested in development, so it may mislead where habits differ."
    )
    average = f"{'Any other such line' if labels else 'That line'} is what the average patient scores."
    return [learned] * bool(labels) + [average]

"""Sets a card or an equation against the default recipe."""

from dataclasses import replace

from hoofbeat.flows.variants import Variants, with_section
from hoofbeat.report.findings import Findings
from hoofbeat.report.sections.written import against_default
from hoofbeat.study.recipe import Recipe

_SHARED_KEYS = {"max_missing", "keep_gaps", "inner_folds", "site_effects", "seed"}


def compare_with_default(findings: Findings, variants: Variants) -> Findings:
    """To keep it cheap, the default recipe runs at quick effort, and on the first repeat alone."""
    own = findings.results.search
    assert own is not None
    splits = [split for split in variants.inputs.splits if split.repeat == 0]
    cheap = replace(
        variants, inputs=replace(variants.inputs, splits=splits), options=replace(variants.options, effort="quick")
    )
    default = cheap.search(recipe=Recipe.model_validate(own.recipe.model_dump(include=_SHARED_KEYS)), only_model=True)
    first = replace(
        own.result,
        splits=tuple(each for each in own.result.splits if each.split.repeat == 0),
        predictions=own.result.predictions.query("repeat == 0"),
    )
    return with_section(findings, against_default(replace(own, result=first), default))

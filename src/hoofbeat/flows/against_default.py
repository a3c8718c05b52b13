"""Sets a card or an equation against the default recipe."""

from dataclasses import replace

from hoofbeat.flows.variants import Variants, with_section
from hoofbeat.report.findings import Findings
from hoofbeat.report.sections.written import against_default
from hoofbeat.study.recipe import Recipe

_SHARED_KEYS = {"max_missing", "keep_gaps", "inner_folds", "site_effects", "seed"}


def compare_with_default(findings: Findings, variants: Variants) -> Findings:
    own = findings.results.search
    assert own is not None
    recipe = Recipe.model_validate(own.recipe.model_dump(include=_SHARED_KEYS))
    quick = replace(variants, options=replace(variants.options, effort="quick"))
    return with_section(findings, against_default(own, quick.search(recipe=recipe, only_model=True)))

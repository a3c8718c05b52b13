"""The search again with one thing changed, on the same rows and splits, so that differences are paired."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from hoofbeat.cohort import Cohort
from hoofbeat.errors import InputError
from hoofbeat.flows.inputs import Inputs
from hoofbeat.flows.options import Options
from hoofbeat.report.blocks import Section
from hoofbeat.report.findings import Findings
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.sections.panel_sizes import panel_sizes
from hoofbeat.report.sections.windows import windows
from hoofbeat.report.sections.written import against_default
from hoofbeat.search.nested import run_search
from hoofbeat.search.workers.progress import Progress
from hoofbeat.study.recipe import Recipe
from hoofbeat.study.schema import RecordsStudy
from hoofbeat.validation.panel_sizes import Panel, PanelSizes

_SHARED_WITH_DEFAULT = {"max_missing", "keep_gaps", "inner_folds", "site_effects", "seed"}


@dataclass(frozen=True)
class Variants:
    """Nothing that a variant finds changes the model."""

    inputs: Inputs
    options: Options
    store: Path
    progress: Progress

    def search(
        self, cohort: Cohort | None = None, recipe: Recipe | None = None, only_model: bool = False
    ) -> SearchAccount:
        """By default, of the study's own cohort or recipe. What the store already holds is not searched again."""
        study, options = self.inputs.study, self.options
        cohort, recipe = cohort or self.inputs.cohort, recipe or study.search
        splits = [split for split in self.inputs.splits if split.scheme != "site"]
        how = (options.effort, options.jobs, options.scheduler, self.store, self.progress)
        result = run_search(cohort, splits, recipe, *how, prevalence=study.prevalence, only_model=only_model)
        return SearchAccount(cohort, recipe, result)


def compare_windows(findings: Findings, variants: Variants) -> Findings:
    """A study of dated records, over each of its look-back `windows`."""
    from hoofbeat.data.records.cohort import cohorts_by_window  # it loads DuckDB

    study, own, search = cast(RecordsStudy, variants.inputs.study), variants.inputs.cohort, findings.results.search
    assert search is not None
    lengths = sorted(set(study.data.windows))
    by_window = {}
    for window, cohort in zip(lengths, cohorts_by_window(study, lengths), strict=True):
        if not cohort.rows[["patient", "outcome"]].equals(own.rows[["patient", "outcome"]]):
            raise InputError("The study's files changed while it was training. Run it again.")
        cohort = replace(cohort, rows=own.rows)  # these know which rows are kept for the gate
        by_window[window] = variants.search(cohort).held_out
    return _with_section(findings, windows(search, by_window))


def compare_with_default(findings: Findings, variants: Variants) -> Findings:
    """Sets a card or an equation against the default recipe, which runs at quick effort on the first repeat alone."""
    own = findings.results.search
    assert own is not None
    splits = [split for split in variants.inputs.splits if split.repeat == 0]
    cheap = replace(
        variants, inputs=replace(variants.inputs, splits=splits), options=replace(variants.options, effort="quick")
    )
    shared = own.recipe.model_dump(include=_SHARED_WITH_DEFAULT, exclude_none=True)
    default = cheap.search(recipe=Recipe.model_validate(shared), only_model=True)
    first = replace(
        own.result,
        splits=tuple(each for each in own.result.splits if each.split.repeat == 0),
        predictions=own.result.predictions.query("repeat == 0"),
    )
    return _with_section(findings, against_default(replace(own, result=first), default))


def compare_panel_sizes(findings: Findings, variants: Variants) -> Findings:
    """Each of `panel_sizes` gives what the study would with that `max_features`."""
    own = findings.results.search
    assert own is not None
    recipe = own.recipe
    on_offer = len(set(recipe.tests_of(own.cohort.features.names)))
    own_size = min(recipe.max_features or on_offer, on_offer)
    test_of = {name: group for group, names in recipe.ordered_together.items() for name in names}

    def search(size: int) -> SearchAccount:
        capped = recipe.model_copy(update={"max_features": size, "thresholds": None})
        return own if size == own_size else variants.search(recipe=capped, only_model=True)

    panels = {}
    for size in sorted({own_size, *(min(size, on_offer) for size in recipe.panel_sizes)}):
        found = search(size)
        panels[size] = Panel(size, found.held_out, found.result.model.inputs, test_of, recipe.costs)
    sizes = PanelSizes(list(panels.values()), panels[own_size])
    return _with_section(findings, panel_sizes(findings.results, sizes))


def _with_section(findings: Findings, section: Section) -> Findings:
    """After the sections on the model and on the records."""
    after = max(at for at, each in enumerate(findings.sections) if each.key in ("model", "records")) + 1
    return replace(findings, sections=[*findings.sections[:after], section, *findings.sections[after:]])

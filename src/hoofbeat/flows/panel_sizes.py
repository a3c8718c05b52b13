"""Repeats a study under each of its `panel_sizes`."""

from hoofbeat.flows.variants import Variants, with_section
from hoofbeat.report.findings import Findings
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.sections.panel_sizes import panel_sizes
from hoofbeat.validation.panel_sizes import Panel, PanelSizes


def compare_panel_sizes(findings: Findings, variants: Variants) -> Findings:
    """Each size gives what the study would with that `max_features`."""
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
    return with_section(findings, panel_sizes(findings.results, sizes))

"""The whole procedure again under each cap on the number of tests, on the same rows and splits."""

from typing import Any

from hoofbeat.errors import counted
from hoofbeat.report.blocks import Block, Percent, Plot, Section, Table, Text, table_of
from hoofbeat.report.plots.panel_sizes import auc_by_size
from hoofbeat.report.results import Results
from hoofbeat.report.wording import listed, number, percent, stated
from hoofbeat.validation.measures.catalogue import as_json
from hoofbeat.validation.panel_sizes import NEGLIGIBLE_AUC, Panel, PanelSizes

_MOST_NAMED = 12


def panel_sizes(results: Results, sizes: PanelSizes) -> Section:
    aucs = {panel.size: panel.measures["auc"] for panel in sizes.panels}
    rule = (
        "The whole procedure was repeated under each cap on the number of tests, on the same splits, and each training "
        "set chose its own panel. A panel counted as good as the best if its held-out AUC was lower by no more than "
        f"{NEGLIGIBLE_AUC:g}, or than one standard error of the paired difference."
    )
    if sizes.own.costs:
        rule += " Tests were chosen by their gain for their cost, so a dearer panel of the same size may do better."
    caption = "Held-out AUC by the cap on the number of tests, with 95% intervals. The dotted line is the best."
    blocks: list[Block] = [
        Text(_verdict(results, sizes)),
        Text(rule, quoted=True),
        Plot("panel_sizes", caption, lambda: auc_by_size(aucs, sizes.smallest.size, sizes.best.size)),
        _by_size(results, sizes),
        *_stability(results, sizes),
    ]
    return Section("panel_sizes", "How many tests", blocks, {"panel_sizes": _summary(sizes)})


def _summary(sizes: PanelSizes) -> dict[str, Any]:
    panels = [
        {
            "size": panel.size,
            **as_json({key: panel.measures[key] for key in ("auc", "brier")}),
            **sizes.shortfalls[panel.size].as_json("shortfall"),
            "tests": list(panel.tests),
            "features": list(panel.variables),
            "cost": panel.cost,
            "stability": panel.stability,
        }
        for panel in sizes.panels
    ]
    return {"smallest": sizes.smallest.size, "best": sizes.best.size, "own": sizes.own.size, "panels": panels}


def _verdict(results: Results, sizes: PanelSizes) -> str:
    smallest, best = sizes.smallest, sizes.best
    auc, tests = stated(smallest.measures["auc"], 3), counted(len(smallest.tests), "test")
    if smallest is best:
        text = f"The best panel has {tests}, with an AUC of {auc}."
        text += " None of the smaller ones that were tried is as good." * (best is not sizes.panels[0])
    else:
        gap = sizes.shortfalls[smallest.size]
        text = (
            f"The smallest panel that is as good as the best has {tests}. Its AUC is {auc}, against "
            f"{number(best.measures['auc'].value or 0, 3)} with up to {counted(best.size, 'test')}."
        )
        if gap.high and gap.high > NEGLIGIBLE_AUC:
            text += f" The data cannot exclude a loss of up to {number(gap.high, 3)}."
    if 0 < len(smallest.tests) <= _MOST_NAMED:
        text += f" On all development rows, it takes {_named(results, smallest)}."
        if smallest.stability is not None:
            text += f" On average, an outer training set chose {percent(smallest.stability)} of these."
    if smallest is not sizes.own and set(smallest.variables) == set(sizes.own.variables):
        text += " The registered model takes the same tests."
    elif smallest is not sizes.own:
        text += (
            f" The registered model is not that one. To train it, set max_features to {smallest.size}. A size that was "
            "picked from this curve is slightly flattered by it."
        )
    return text


def _by_size(results: Results, sizes: PanelSizes) -> Table:
    rows = [
        {
            "Most tests": f"{panel.size:,}" + " (the model)" * (panel is sizes.own),
            "AUC": panel.measures["auc"],
            "Below the best by": 0.0 if panel is sizes.best else sizes.shortfalls[panel.size],
            "Brier score": panel.measures["brier"].value,
        }
        | ({} if panel.cost is None else {"Cost": f"{panel.cost:,.10g}"})
        | {"Panel": _named(results, panel)}
        for panel in sizes.panels
    ]
    caption = "The figures are held out, and the differences paired. The panel is that chosen on all development rows."
    return Table("panel_sizes", caption, table_of(rows))


def _stability(results: Results, sizes: PanelSizes) -> list[Block]:
    asked = results.study.search.panel_sizes
    capped = [panel for panel in sizes.panels if panel is not sizes.own or panel.size in asked]
    tests = list(dict.fromkeys(test for panel in capped for test in (*panel.tests, *panel.frequency)))
    if (splits := len(sizes.own.held_out.splits)) < 2 or not tests:
        return []
    tests.sort(key=lambda test: -sum(panel.frequency[test] for panel in capped))
    rows = [
        {"Test": results.labels.get(test, test)}
        | {f"Up to {panel.size:,}": Percent(panel.share_choosing(test)) for panel in capped}
        for test in tests
    ]
    caption = f"The share of the {splits} outer training sets that chose each test, under each cap."
    return [Table("panel_stability", caption, table_of(rows), most_rows=20)]


def _named(results: Results, panel: Panel) -> str:
    if not 0 < len(panel.tests) <= _MOST_NAMED:
        return counted(len(panel.tests), "test")
    labels = results.short_labels

    def name(test: str, variables: list[str]) -> str:
        return labels[test] if variables == [test] else f"{test} ({listed(map(labels.__getitem__, variables), 6)})"

    return listed((name(*each) for each in panel.tests.items()), _MOST_NAMED)

"""The whole procedure again for each look-back window, on the same rows and splits."""

from collections.abc import Mapping
from datetime import timedelta

from hoofbeat.report.blocks import Block, Plot, Section, Table, Text, table_of
from hoofbeat.report.plots.rows import ForestRow, forest
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.study.durations import describe_duration
from hoofbeat.validation.held_out import HeldOut
from hoofbeat.validation.measures.discrimination import auc


def windows(search: SearchAccount, by_window: Mapping[timedelta, HeldOut]) -> Section:
    pairs = [candidate.name for candidate in search.pairs]
    lines, by_pair, drawn = [], [], []
    for window, held_out in by_window.items():
        name, (estimate, gain) = describe_duration(window), held_out.against(search.held_out)
        lines.append({"Window": name, "AUC": estimate, "Gain over the study's own": gain})
        by_pair += [
            {"Window": name, "Pair": pair, "AUC": auc(held_out.scored(pair))} for pair in pairs if pair in held_out
        ]
        drawn.append(ForestRow(name, estimate))
    text = (
        "The search was repeated with each window in place of that of every source that has one. The registered model "
        "keeps the study's own windows, since the best of several is flattered by having been picked."
    )
    blocks: list[Block] = [
        Text(text),
        Plot("windows", "Held-out AUC of the whole procedure, by window.", lambda: forest(drawn)),
        Table("windows", "Differences are paired, since every window scores the same people.", table_of(lines)),
        Table(
            "windows_by_pair", "Held-out AUC of each selector and learner, by window.", table_of(by_pair), folded=True
        ),
    ]
    return Section("windows", "Look-back windows", blocks if by_pair else blocks[:-1])

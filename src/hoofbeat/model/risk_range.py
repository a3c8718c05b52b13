"""How low and how high a patient's risk could be while some inputs are not known, and which would tell most.

The model scores 64 draws of the unknown inputs, and their lowest and highest risks bound about 97% of such patients.
A rare category could escape the draws, so each one that did is tried too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hoofbeat.cohort import NO_RESULT, NOT_ASKED, SAID_NOT_DONE, Features
from hoofbeat.methods.preparation.averaging import DRAWS, Averaging
from hoofbeat.model.contract import Contract
from hoofbeat.search.written_model import WrittenModel

if TYPE_CHECKING:
    from hoofbeat.model.finished import Model

_NEGLIGIBLE = 1e-3  # a standard deviation of the log-odds
_CELLS_A_BATCH = 2_000_000


@dataclass(frozen=True)
class RiskRange:
    low: float
    high: float
    most_telling: list[str]
    """The unknown inputs whose possible values move the risk, the strongest first."""


def risk_ranges(model: "Model", features: Features, risks: np.ndarray) -> list[RiskRange | None]:
    """For each row, a range that takes in its risk, or None if nothing about it is unknown."""
    averaging, ranges = model.fitted.averaging, dict[int, RiskRange]()
    if isinstance(model.fitted, WrittenModel):
        found = _from_formula(model.fitted, features)
    else:
        found = _from_copula(model, averaging, features) if averaging else _from_profile(model, features)
    for rows, ends, spreads in found:
        lows, highs = np.sort([*model.on_scale(ends), risks[rows]], axis=0)[[0, -1]].tolist()
        for row, low, high, own in zip(rows.tolist(), lows, highs, spreads, strict=True):
            telling = sorted((name for name in own if own[name] > _NEGLIGIBLE), key=own.__getitem__, reverse=True)
            ranges[row] = RiskRange(low, high, telling)
    return [ranges.get(row) for row in range(len(features))]


def meaningful_gaps(model: "Model") -> set[str]:
    """The inputs for which "not done" gives another risk than "not known"."""
    if isinstance(model.fitted, WrittenModel):
        return set(model.fitted.gap_shifts)
    preparation = model.fitted.preparation
    return set(np.array(preparation.plain_variables, dtype=object)[preparation.shown])


Possibilities = Iterator[tuple[np.ndarray, np.ndarray, list[dict[str, float]]]]
"""Some rows, their lowest and their highest log-odds (2 by rows), and how far each unknown input spreads those."""


def _from_formula(fitted: WrittenModel, features: Features) -> Possibilities:
    """A sum's ends are exact: every unknown term at its lowest, or at its highest."""
    formula, parts = fitted.formula, fitted.formula.parts(features)
    is_open, ends = np.zeros(parts.shape, dtype=bool), np.stack([parts, parts])
    for at, term in enumerate(formula.terms):
        name, (lowest, highest) = term.variable, term.span
        column, marks = features.dense[name], features.unknown.get(name, np.zeros(len(parts)))
        is_missing = ~column.isin(fitted.levels[name]) if name in fitted.levels else column.isna()
        is_not_done = (column.isna() & (marks == 0)) | (marks == SAID_NOT_DONE)
        is_open[:, at] = is_missing & ~(is_not_done & (name in fitted.gap_shifts))
        ends[:, is_open[:, at], at] = [[lowest], [highest]]
        if name in fitted.gap_shifts:  # the test may turn out not to have been done
            ends[:, marks == NOT_ASKED, at] = [[min(lowest, term.missing)], [max(highest, term.missing)]]
    rows, names = np.flatnonzero(is_open.any(axis=1)), formula.variables
    reaches = formula.scale * (ends[1] - ends[0])
    spreads = [{names[at]: reaches[row, at] for at in np.flatnonzero(is_open[row])} for row in rows]
    yield rows, formula.at_total(ends[:, rows].sum(axis=2)), spreads


def _from_copula(model: "Model", averaging: Averaging, features: Features) -> Possibilities:
    """The draws that the risk is an average over. Each is scored in full, since the ends must be right."""
    preparation, known = model.fitted.preparation, model.contract.known_values
    encoded, names = preparation.encode(features), preparation.plain_variables
    with_levels = np.intersect1d(np.flatnonzero([name in known for name in names]), averaging.copula.joined)
    is_open = np.flatnonzero(preparation.not_known(encoded.x).any(axis=1))
    step = max(1, _CELLS_A_BATCH // (DRAWS * max(1, encoded.x.shape[1])))
    for rows in (is_open[start : start + step] for start in range(0, len(is_open), step)):
        drawn, row_of_cell, variable_of_cell, effects = averaging.completions(preparation, encoded.take(rows))
        tried = [(np.arange(len(rows)).repeat(DRAWS), drawn.reshape(-1, drawn.shape[2]))]
        for variable in np.intersect1d(with_levels, variable_of_cell):
            levels = averaging.copula.margins[variable].points
            tried += _with_other_levels(drawn, row_of_cell[variable_of_cell == variable], variable, levels)
        owners, x = map(np.concatenate, zip(*tried, strict=True))
        # Draws of a few inputs repeat each other. A random sum of the columns tells which do.
        sums = np.nan_to_num(x, nan=np.pi) @ np.random.default_rng(0).random(x.shape[1])
        is_new = ~pd.MultiIndex.from_arrays([owners, sums]).duplicated()
        log_odds = model.fitted.log_odds_as_given(replace(encoded.take(rows[owners[is_new]]), x=x[is_new]))
        by_row, spreads = pd.Series(log_odds).groupby(owners[is_new]), [dict[str, float]() for _ in rows]
        for row, variable, spread in zip(row_of_cell, variable_of_cell, effects.std(axis=1).tolist(), strict=True):
            spreads[row][names[variable]] = spread
        yield rows, np.array([by_row.min(), by_row.max()]), spreads


def _with_other_levels(
    drawn: np.ndarray, rows: np.ndarray, variable: int, levels: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each level, those of the rows that never drew it, and one of their draws with that level put in."""
    for level in levels:
        lacking = rows[(drawn[rows, :, variable] != level).all(axis=1)]
        middling = drawn[lacking, DRAWS // 2]
        middling[:, variable] = level
        yield lacking, middling


def _from_profile(model: "Model", features: Features) -> Possibilities:
    """For a model that does not average, as one of format 1. It knows each input's distribution, but no correlation."""
    contract, dense = model.contract, features.dense
    names = [name for name in model.fitted.inputs if name in dense]
    gaps, rng = meaningful_gaps(model), np.random.default_rng(0)
    for row in range(len(features)):
        marked = {name for name, marks in features.unknown.items() if marks[row] in (NO_RESULT, NOT_ASKED)}
        own = dense.iloc[row].to_dict()
        marked -= {name for name, levels in contract.levels.items() if own[name] in levels}
        if not (unknown := [name for name in names if name in marked or (pd.isna(own[name]) and name not in gaps)]):
            continue
        draws = {name: _quantiles(contract, name) for name in unknown}
        shuffled = {name: rng.permutation(values) for name, values in draws.items()}
        # After the draws come the rows in which one input at a time leaves its middling value.
        alone = [(name, value) for name in unknown for value in _few_values(contract, name, draws[name])]
        table = pd.DataFrame([own | {name: values[DRAWS // 2] for name, values in draws.items()}])
        columns = {name: column.to_numpy().repeat(DRAWS + len(alone)) for name, column in table.items()}
        for name in unknown:
            columns[name][:DRAWS] = shuffled[name]
        for place, (name, value) in enumerate(alone, DRAWS):
            columns[name][place] = value
        log_odds = model.fitted.log_odds(Features(pd.DataFrame(columns)))
        spreads = pd.Series(log_odds[DRAWS:]).groupby(np.array([name for name, _ in alone])).std(ddof=0)
        ends = np.array([[log_odds.min()], [log_odds.max()]])
        yield np.array([row]), ends, [dict(zip(spreads.index, spreads, strict=True))]


def _quantiles(contract: Contract, name: str) -> np.ndarray:
    """Evenly spaced ones, from the counts in the input's bins. A category's levels take turns."""
    if levels := contract.levels.get(name):
        return np.resize(np.array(levels, dtype=object), DRAWS)
    seen, (low, high) = contract.profile.variables[name], contract.ranges[name]
    counts = np.array(seen.counts[:-1]) + 1e-9
    shares = np.r_[0, counts.cumsum()] / counts.sum()
    values = np.interp((np.arange(DRAWS) + 0.5) / DRAWS, shares, [low, *seen.cuts, high])
    return np.floor(values).clip(0, 1) if name in contract.flags else values


def _few_values(contract: Contract, name: str, quantiles: np.ndarray) -> list:
    if name in contract.flags:
        return [0.0, 1.0]
    return list(contract.levels.get(name) or quantiles[DRAWS // 16 :: DRAWS // 8])

"""How low and how high a patient's risk could be while some inputs are not known, and which would tell most.

The model scores 64 draws of the unknown inputs, and their lowest and highest risks bound about 97% of such patients.
A rare category could escape the draws, so each one that did is tried too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hoofbeat.cohort import NO_RESULT, NOT_ASKED, SAID_NOT_DONE, Features
from hoofbeat.methods.preparation.averaging import DRAWS, Averaging
from hoofbeat.methods.preparation.pipeline import Encoded
from hoofbeat.model.contract import Contract
from hoofbeat.model.finished import Model
from hoofbeat.search.written_model import WrittenModel

_NEGLIGIBLE = 1e-3  # a standard deviation of the log-odds


@dataclass(frozen=True)
class RiskRange:
    low: float
    high: float
    most_telling: list[str]
    """The unknown inputs whose possible values move the risk, the strongest first."""


def risk_ranges(model: Model, features: Features, risks: np.ndarray) -> list[RiskRange | None]:
    """For each row, a range that takes in its risk, or None if nothing about it is unknown."""
    averaging, ranges = model.fitted.averaging, dict[int, RiskRange]()
    if isinstance(model.fitted, WrittenModel):
        found = _from_formula(model.fitted, features)
    else:
        found = _from_copula(model, averaging, features) if averaging else _from_profile(model, features)
    for row, log_odds, spreads in found:
        possible = np.append(model.on_scale(log_odds), risks[row])
        telling = sorted((name for name in spreads if spreads[name] > _NEGLIGIBLE), key=lambda name: -spreads[name])
        ranges[row] = RiskRange(float(possible.min()), float(possible.max()), telling)
    return [ranges.get(row) for row in range(len(features))]


def meaningful_gaps(model: Model) -> set[str]:
    """The inputs for which "not done" gives another risk than "not known"."""
    if isinstance(model.fitted, WrittenModel):
        return set(model.fitted.gap_shifts)
    preparation = model.fitted.preparation
    return set(np.array(preparation.plain_variables, dtype=object)[preparation.shown])


Possibilities = Iterator[tuple[int, np.ndarray, dict[str, float]]]
"""A row, the log-odds that it could have, and how far each unknown input spreads them."""


def _from_formula(fitted: WrittenModel, features: Features) -> Possibilities:
    """A sum's ends are exact: every unknown term at its lowest, or at its highest."""
    formula, parts = fitted.formula, fitted.formula.parts(features)
    is_open = np.zeros(parts.shape, dtype=bool)
    for at, name in enumerate(formula.variables):
        column, marks = features.dense[name], features.unknown.get(name, 0)
        is_missing = ~column.isin(fitted.levels[name]) if name in fitted.levels else column.isna()
        is_not_done = (column.isna() & (marks == 0)) | (marks == SAID_NOT_DONE)
        is_open[:, at] = is_missing & ~(is_not_done & (name in fitted.gap_shifts))
    spans = np.array([term.span for term in formula.terms]).reshape(-1, 2).T
    reaches = formula.scale * np.ptp(spans, axis=0)
    for row in np.flatnonzero(is_open.any(axis=1)):
        ends = formula.at_total(np.where(is_open[row], spans, parts[row]).sum(axis=1))
        yield int(row), ends, {formula.variables[at]: reaches[at] for at in np.flatnonzero(is_open[row])}


def _from_copula(model: Model, averaging: Averaging, features: Features) -> Possibilities:
    """The draws that the risk is an average over. Each is scored in full, since the ends must be right."""
    preparation, known = model.fitted.preparation, model.contract.known_values
    encoded, names = preparation.encode(features), preparation.plain_variables
    has_levels = np.array([name in known for name in names])
    for row in np.flatnonzero(preparation.not_known(encoded.x).any(axis=1)):
        drawn, variables, effects = averaging.completions(preparation, encoded.take(np.array([row])))
        tried = [drawn.x]
        for variable in np.intersect1d(variables[has_levels[variables]], averaging.copula.joined):
            tried += _with_other_levels(drawn, variable, averaging.copula.margins[variable].points)
        every = replace(drawn.take(np.zeros(sum(map(len, tried)), int)), x=np.vstack(tried))
        spreads = zip(variables.tolist(), effects.std(axis=1).tolist(), strict=True)
        log_odds = model.fitted.log_odds_as_given(every)
        yield int(row), log_odds, {names[variable]: spread for variable, spread in spreads}


def _with_other_levels(drawn: Encoded, variable: int, levels: np.ndarray) -> Iterator[np.ndarray]:
    for level in set(levels.tolist()).difference(drawn.x[:, variable].tolist()):
        middling = drawn.x[[DRAWS // 2]]
        middling[0, variable] = level
        yield middling


def _from_profile(model: Model, features: Features) -> Possibilities:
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
        yield row, log_odds, dict(zip(spreads.index, spreads, strict=True))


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

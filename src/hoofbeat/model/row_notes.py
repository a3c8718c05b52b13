"""Notes on rows that the model has little ground to score. They name variables, never values."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, compress

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hoofbeat.cohort import NO_RESULT, SAID_NOT_DONE, Features, number_text
from hoofbeat.data.harmonising.number_column import NumberColumn
from hoofbeat.data.problems import listed
from hoofbeat.methods.written.formula import Bands
from hoofbeat.model.contract import Contract
from hoofbeat.search.risk_model import RiskModel
from hoofbeat.search.written_model import WrittenModel

_LARGE_SHIFT = np.log(2)  # gaps that double or halve the odds get a note, and so do those that move the risk this far:
_LARGE_CHANGE = 0.1

Findings = Iterator[tuple[np.ndarray, str]]


def row_notes(
    contract: Contract,
    fitted: RiskModel,
    features: Features,
    risk: np.ndarray | None = None,
    earlier: np.ndarray | None = None,
    absent: Sequence[str] = (),
    columns: Mapping[str, NumberColumn] | None = None,
) -> np.ndarray:
    """One text a row, after any `earlier` ones, and empty where there is nothing to say.

    With `risk`, it says where gaps moved that. An extract's blank may hide a result, which dated records cannot.
    `columns` are the numbers as they were read.
    """
    notes = np.full(len(features), "", dtype=object) if earlier is None else np.array(earlier, dtype=object)
    slope = contract.recalibration.slope if contract.recalibration else 1.0
    findings = chain(
        list(_not_known(fitted, features, notes, absent)),
        () if risk is None else _telling_gaps(fitted, features, risk, slope),
        _vague_bounds(fitted, columns or {}),
        _unusual(contract, features),
    )
    noted = notes != ""
    for rows, text in findings:
        if rows.any():
            notes[rows & noted] += f"; {text}"
            notes[rows & ~noted] = text
            noted |= rows
    return notes


def _not_known(fitted: RiskModel, features: Features, earlier: np.ndarray, absent: Sequence[str]) -> Findings:
    averaged = ", so the risk is averaged over what {} could be" * (fitted.averaging is not None)
    if absent:
        them = "it" if len(absent) == 1 else "they"
        yield np.ones(len(features), dtype=bool), f"no column for {listed(absent)}{averaged.format(them)}"
    marked = [name for name in fitted.inputs if name in features.unknown]
    lacks_results = (
        np.reshape([features.unknown[name] for name in marked], (len(marked), len(features))) == NO_RESULT
    ).any(axis=1)
    for name in compress(marked, lacks_results):
        rows = (features.unknown[name] == NO_RESULT) & ~_is_known_level(fitted, features, name)
        rows[rows] = [f"{name}: " not in note for note in earlier[rows]]  # an unreadable value has its note already
        yield rows, f"{name}: no result{averaged.format('it')}"


def _telling_gaps(fitted: RiskModel, features: Features, risk: np.ndarray, slope: float) -> Findings:
    """Where a row's gaps together move its risk far, names the strongest and any that doubles or halves the odds.

    `slope` is that of a recalibration, which multiplies every effect.
    """
    if not (by_name := fitted.gap_shifts):
        return
    is_written = isinstance(fitted, WrittenModel)  # its line for a gap also serves for a category that is not listed
    is_gap = features.columns(list(by_name)).isna().to_numpy(copy=True)
    for at, name in enumerate(by_name):
        if (marks := features.unknown.get(name)) is not None:
            said = (marks == SAID_NOT_DONE) & ~_is_known_level(fitted, features, name)
            is_gap[:, at] = (is_gap[:, at] & (marks == 0)) | said
        if is_written and name in fitted.levels:
            is_gap[:, at] = ~_is_known_level(fitted, features, name) & (features.unknown.get(name, 0) <= 0)
    shifts = slope * np.array(list(by_name.values()))
    total = is_gap @ shifts
    moved = np.flatnonzero((abs(total) > _LARGE_SHIFT) | (abs(risk - expit(logit(risk) - total)) > _LARGE_CHANGE))
    pushes = is_gap[moved] * shifts * np.sign(total[moved, None])
    named = np.zeros(is_gap.shape, dtype=bool)
    named[moved] = (pushes > _LARGE_SHIFT) | (pushes == pushes.max(axis=1, keepdims=True))
    is_shared = np.zeros(len(features), dtype=bool)  # the named gaps make up under half of the shift
    is_shared[moved] = 2 * (pushes * named[moved]).sum(axis=1) < abs(total[moved])
    for rows, (name, shift) in zip(named.T, by_name.items(), strict=True):
        how = "scored as missing" if is_written else "taken as not done"
        effect = f"{how}, which itself {'raises' if shift > 0 else 'lowers'} the risk"
        yield rows & ~is_shared, f"{name}: {effect}"
        yield rows & is_shared, f"{name} and other inputs: {effect}"


def _vague_bounds(fitted: RiskModel, columns: Mapping[str, NumberColumn]) -> Findings:
    for term in fitted.formula.terms if isinstance(fitted, WrittenModel) else ():
        if isinstance(term, Bands) and (read := columns.get(term.variable)) and read.directions is not None:
            is_vague = (read.directions == "<") & (read.values >= min(term.cuts, default=np.inf))
            is_vague |= (read.directions == ">") & (read.values < max(term.cuts, default=-np.inf))
            yield is_vague, f"{term.variable}: a result with < or > that fits several lines of the card"


def _is_known_level(fitted: RiskModel, features: Features, name: str) -> np.ndarray:
    levels = fitted.levels.get(name)
    return features.dense[name].isin(levels).to_numpy() if levels else np.zeros(len(features), dtype=bool)


def _unusual(contract: Contract, features: Features) -> Findings:
    columns = set(features.dense.columns.tolist())
    plain = [variable for variable in contract.inputs if variable.name in columns]  # codes have no gaps
    names = [variable.name for variable in plain if variable.kind == "number"]
    numbers, bounds = features.columns(names).to_numpy(float), np.reshape([contract.ranges[n] for n in names], (-1, 2))
    gaps, outside = np.isnan(numbers).sum(axis=1), (numbers < bounds[:, 0]) | (numbers > bounds[:, 1])
    strays = {names[at]: outside[:, at] for at in np.flatnonzero(outside.any(axis=0))}
    fractions = dict(zip(names, (numbers % 1 > 0).T, strict=True))
    for variable in plain:
        name = variable.name
        if variable.kind == "category":
            values, known = pd.Categorical(features.dense[name]), set(contract.levels.get(name, ()))
            gaps += values.codes < 0
            unseen = np.array([*(label not in known for label in values.categories), False])[values.codes]
            unseen &= features.unknown.get(name, 0) == 0
            yield unseen, f"{name}: a category that was unseen or rare in development"
        elif name in strays:
            low, high = contract.ranges[name]
            span = f"{number_text(low)} to {number_text(high)} {variable.unit or ''}".strip()
            yield strays[name], f"{name}: outside the development range ({span})"
        if name in contract.counts and not variable.unit:
            yield fractions[name], f"{name}: a fraction, where development had only whole numbers"
    if inputs := len(contract.inputs):
        yield gaps == inputs, "all inputs are missing"
        yield (gaps < inputs) & (gaps > inputs / 2), "most inputs are missing"

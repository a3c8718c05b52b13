"""Says in words what most raises each patient's risk. Reasons hold patients' values, so they are patient data."""

from collections.abc import Callable
from datetime import timedelta
from functools import cache

import numpy as np
import pandas as pd

from hoofbeat.cohort import SAID_NOT_DONE, Features, Variable
from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.records.features.behind import records_behind
from hoofbeat.data.records.features.table import PEOPLE_PER_BATCH
from hoofbeat.data.records.rules import AGE, SEX, EventRules, Feature
from hoofbeat.data.records.screening import Inputs, Screened
from hoofbeat.model.finished import Model
from hoofbeat.study.durations import describe_duration
from hoofbeat.study.sources import LAB_SUMMARIES, Elapsed

NO_REASON = "nothing stands out"
_MOST_REASONS = 3
_LEAST_EFFECT, _LEAST_SHARE_OF_FIRST = 0.05, 0.1
"""In log-odds, and as a share of the first reason's."""
_ROWS_AT_ONCE = 2_000


def reasons_for_rows(model: Model, features: Features) -> list[str]:
    """For the rows of an extract, such as "crp 120 mg/L; age 71"."""
    variables = {variable.name: variable for variable in model.contract.inputs}
    values_of = cache(lambda name: features.dense[name].to_numpy())

    def say(row: int, name: str) -> str:
        variable, mark = variables[name], features.unknown[name][row] if name in features.unknown else 0
        value, title = values_of(name)[row], variable.label or name
        title = split_unit(title)[0] if variable.unit else title  # the unit follows the value
        if pd.isna(value):
            return f"{title} {'not done' if mark in (0, SAID_NOT_DONE) else 'not known'}"
        return f"{title} {_value(variable, value)}"

    return [_joined(row, names, say) for row, names in enumerate(_strongest(model, features, str))]


def reasons_for_people(model: Model, screened: Screened, rows: np.ndarray, usual_offset: float) -> list[str]:
    """All the features of a code or a test make one reason. So do age and sex, with what matching took from them."""
    reasons = []
    for start in range(0, len(rows), PEOPLE_PER_BATCH):
        part = screened.take(rows[start : start + PEOPLE_PER_BATCH])
        reasons += _from_records(model, part, next(part.batches()), usual_offset)
    return reasons


def _from_records(model: Model, screened: Screened, inputs: Inputs, usual_offset: float) -> list[str]:
    rules, people = screened.rules, screened.records.people
    stems = {one.name: AGE if one.summary == "person" else one.stem for one in rules.features or ()}
    of_person = None if inputs.offsets is None else np.nan_to_num(inputs.offsets - usual_offset)
    strongest = _strongest(model, inputs.features, stems.get, of_person)
    wanted = {stem for chosen in strongest for stem in chosen}
    features = [one for one in rules.features or () if one.summary != "person" and one.stem in wanted]
    behind, ages = records_behind(screened.table, features), people.age(screened.persons, screened.index_times)
    traits = {*stems, *rules.stratified_by}

    def say(row: int, stem: str) -> str:
        if stem == AGE:
            sex = people.sex[screened.persons[row]]
            age = [f"age {int(ages[row])}"] if AGE in traits and not np.isnan(ages[row]) else []
            return (
                ", ".join(age + ([f"sex {sex}"] if SEX in traits and pd.notna(sex) else [])) or "age or sex not known"
            )
        own = [one for one in features if one.stem == stem]
        title = f"{own[0].label} [{stem}]" if own[0].label else stem
        measured = [one for one in own if one.summary in LAB_SUMMARIES]
        kind = "result" if measured else "record"
        count, last = behind.get((row, (measured or own)[0].name), (0, 0))
        if not count:
            return f"{title}: no {kind}{_window(rules, own[0])}"
        values = [_summary(one, inputs.features.dense[one.name].iloc[row]) for one in measured]
        often = f"{count:,} {kind}{'s' * (count > 1)}{_window(rules, own[0])}"
        when = f"{'last ' * (count > 1)}{_when(last, screened.records.study.data.elapsed)}"
        return f"{title}: {', '.join([*filter(None, values), often, when])}"

    return [_joined(row, stems, say) for row, stems in enumerate(strongest)]


def _strongest(
    model: Model, features: Features, group_of: Callable[[str], str | None], of_person: np.ndarray | None = None
) -> list[list[str]]:
    """For each row, the groups of inputs whose SHAP values most raise its log-odds."""
    found = []
    for start in range(0, len(features), _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(features)))
        effects = model.explain(features.take(rows))[0].T.groupby(group_of, sort=False).sum().T
        if of_person is not None:
            effects[AGE] = effects.get(AGE, 0) + of_person[rows]
        values, groups = effects.to_numpy(), effects.columns.to_numpy()
        least = np.maximum(_LEAST_EFFECT, _LEAST_SHARE_OF_FIRST * values.max(axis=1, initial=0, keepdims=True))
        first = np.argsort(-values, kind="stable")[:, :_MOST_REASONS]
        counts = (values >= least).sum(axis=1)
        found += [names[:count] for names, count in zip(groups[first].tolist(), counts, strict=True)]
    return found


def _joined(row: int, names: list[str], say: Callable[[int, str], str]) -> str:
    return "; ".join(say(row, name) for name in names) or NO_REASON


def _value(variable: Variable, value: str | float) -> str:
    if variable.unit and not isinstance(value, str):  # a conversion leaves digits that were never measured
        value = round(value) if abs(value) >= 1000 else float(f"{value:.4g}")
    return f"{variable.word_for(value)} {variable.unit or ''}".rstrip()


def _summary(feature: Feature, value: float) -> str:
    if np.isnan(value):
        return ""
    if feature.summary == "change":
        return f"change {value:+.0%}"
    if feature.part and not feature.unit:  # whether the result was this answer
        if feature.summary == "last":
            return "the last answer" if value else "not the last answer"
        return "at least once" if value else "never"
    return f"{feature.summary} {_value(feature.variable, float(f'{value:.4g}'))}"


def _window(rules: EventRules, feature: Feature) -> str:
    if not (lookback := rules.sources.get(str(feature.source))):
        return ""
    within = f" in {describe_duration(lookback.window)}" if lookback.window else ""
    return within + (f" (the last {describe_duration(lookback.gap)} aside)" if lookback.gap else "")


def _when(time: float, elapsed: Elapsed | None) -> str:
    if elapsed:
        return f"at {elapsed.unit[:-1]} {timedelta(seconds=time) / timedelta(**{elapsed.unit: 1}) + elapsed.first:g}"
    return f"on {np.datetime64(int(time), 's').astype('datetime64[D]')}"

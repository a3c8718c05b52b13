"""A study's design, in sentences for its methods. For an exported model's card, see `card_design`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from hoofbeat.cohort import Cohort
from hoofbeat.errors import counted
from hoofbeat.report.results import Results
from hoofbeat.report.wording import listed
from hoofbeat.study.durations import describe_duration
from hoofbeat.study.extracts import ExtractsDesign
from hoofbeat.study.records import Controls, RecordsDesign
from hoofbeat.study.sources import Lookback
from hoofbeat.study.variables import Criterion, VariableKeys

_MOST_CODES = 8


@dataclass(frozen=True)
class DesignText:
    text: str
    """How the outcome was defined and, for dated records, how rows and predictors were."""
    eligibility: str
    records: RecordsDesign | None = None
    weights: str | None = None
    """The column of sampling weights."""


def design_of(results: Results) -> DesignText:
    data, cohort = results.study.data, results.validation.cohort
    if isinstance(data, RecordsDesign):
        return DesignText(_records(data, cohort.code_labels), _eligibility(data, cohort), data)
    return DesignText(_extracts(data), _eligibility(data, cohort), weights=data.weights)


def matched_traits(results: Results) -> str:
    """Which of sex and age a matched design has made alike in cases and controls."""
    data = results.study.data
    if not (isinstance(data, RecordsDesign) and data.controls):
        return ""
    return listed(["sex"] * bool(data.controls.match.sex) + ["age"] * (data.controls.match.birth is not None))


def _eligibility(design: VariableKeys, cohort: Cohort) -> str:
    """The values listed for a column that is no predictor may be IDs, so they are not repeated."""
    predictors = {variable.name: variable for variable in cohort.variables}

    def condition(name: str, line: Criterion) -> str:
        if name not in predictors:
            return f"a listed value of {name}" if line.values else f"{name} {line}"
        variable = predictors[name]
        return f"{variable.label or name} {' or '.join(map(variable.word_for, line.values)) or line}"

    def conditions(lines: Mapping[str, Criterion], joint: str) -> str:
        return listed((condition(name, line) for name, line in lines.items()), len(lines), joint)

    sentences = [f"We included those with {conditions(design.include, 'and')}."] * bool(design.include)
    sentences += [f"We excluded those with {conditions(design.exclude, 'or')}."] * bool(design.exclude)
    return " ".join(sentences)


def _extracts(design: ExtractsDesign) -> str:
    outcome = design.outcome
    text = f"The outcome{f', {outcome.label},' * bool(outcome.label)} was read from the column {outcome.column}"
    for who, values in (("cases", outcome.positive), ("controls", outcome.negative)):
        text += f"; {who} had {_quoted(values)}" if values else ""
    if outcome.horizon:
        text += f". Only a diagnosis by {outcome.time} = {outcome.horizon:g} made a case"
    if outcome.competing:
        text += f", and patients with {_quoted(outcome.competing)} before it were controls"
    if outcome.comparators:
        others = _quoted(outcome.comparators)
        text += f". Patients with {others} were not trained on, and were only compared with the cases"
    return f"{text}."


def _quoted(values: Sequence[str]) -> str:
    return listed((f"“{value}”" for value in values), joint="or")


def disease_name(results: Results) -> str:
    """What the study calls the condition, or else what the data calls the codes that define a case, if anything."""
    data = results.study.data
    label = data.cases.label if isinstance(data, RecordsDesign) else data.outcome.label
    return label or listed(dict.fromkeys(results.validation.cohort.code_labels.values()), 2, "or")


def why_weighted(results: Results) -> str:
    """To follow the word "weighted"."""
    column, is_censored = design_of(results).weights, results.validation.cohort.censoring is not None
    reasons = [f"by the column {column} to stand for the population that was sampled"] * bool(column)
    return listed(reasons + ["to make up for patients who were lost before the horizon"] * is_censored)


def _records(design: RecordsDesign, labels: Mapping[str, str]) -> str:
    def spelt(codes: Sequence[str]) -> str:
        named = [f"{code}, “{labels[code]}”" if code in labels else code for code in codes[:_MOST_CODES]]
        return "; ".join(named + ["…"] * (len(codes) > _MOST_CODES))

    lists = listed(f"{name} ({spelt(codes)})" for name, codes in design.cases.of.items())
    several = f"at least {design.cases.at_least} of " * (len(design.cases.of) > 1)
    sentences = [f"The outcome was {design.cases.label}."] * bool(design.cases.label)
    sentences += [f"Cases had a defining code in {several}{lists}, and were dated by the first such record."]
    if design.controls:
        sentences.append(_matching(design.controls, design.trained_horizon))
    elif design.index and design.horizon:
        sentences.append(
            f"The index date was {design.index.text}. The outcome was a first diagnosis within "
            f"{describe_duration(design.horizon)} of it, and people diagnosed earlier were left out."
        )
    if design.min_history:
        sentences.append(f"Everyone needed {describe_duration(design.min_history)} of history.")
    standard = design.omop or design.fhir
    sources: dict[str, Lookback] = {**((standard and standard.sources) or {}), **design.events}
    windows = [f"{name} {window_text(source)}" for name, source in sources.items() if source.features != ()]
    sentences.append(
        "Predictors came from strictly before the index date, after every record with a defining code was removed"
        + (f": {listed(windows)}." if windows else ".")
    )
    return " ".join(sentences)


def _matching(controls: Controls, horizon: timedelta | None) -> str:
    match = controls.match
    within = {"birth date": match.birth, "length of history": match.history}
    keys = ["site", *["sex"] * bool(match.sex)]
    keys += [f"{name} (within {describe_duration(limit)})" for name, limit in within.items() if limit is not None]
    matched = (
        f"Each was matched on {listed(keys)} to up to {counted(controls.per_case, 'control')}, drawn without "
        "replacement from people who"
    )
    if horizon is None:
        return f"{matched} never met the definition and were alive on the case's index date, which they took."
    within_horizon = describe_duration(horizon)
    return (
        f"A case's index date was drawn at random from the {within_horizon} up to that record. {matched} were alive on "
        f"that date, which they took, and were not diagnosed within {within_horizon} of it. Later cases could be drawn."
    )


def window_text(source: Lookback) -> str:
    window = f"in the last {describe_duration(source.window)}" if source.window else "at any time"
    return window + (f", but for the last {describe_duration(source.gap)}" if source.gap else "")

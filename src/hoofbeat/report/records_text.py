"""The design of a study of dated records, in sentences for its methods paragraph."""

from hoofbeat.errors import counted
from hoofbeat.report.wording import listed
from hoofbeat.study.durations import describe_duration
from hoofbeat.study.records import Controls, Index
from hoofbeat.study.schema import RecordsStudy
from hoofbeat.study.sources import Lookback


def records_design(study: RecordsStudy) -> str:
    lists = listed(
        f"{name} ({', '.join(codes[:8])}{', …' * (len(codes) > 8)})" for name, codes in study.data.cases.of.items()
    )
    several = f"at least {study.data.cases.at_least} of " * (len(study.data.cases.of) > 1)
    sentences = [f"Cases had a defining code in {several}{lists}, and were dated by the first such record."]
    if study.data.controls:
        sentences.append(_matching(study.data.controls))
    elif study.data.index and study.data.horizon:
        sentences.append(
            f"The index date was {_index(study.data.index)}. The outcome was a first diagnosis within "
            f"{describe_duration(study.data.horizon)} of it, and people diagnosed earlier were left out."
        )
    if study.data.min_history:
        sentences.append(f"Everyone needed {describe_duration(study.data.min_history)} of history.")
    standard = study.data.omop or study.data.fhir
    sources: dict[str, Lookback] = {**((standard and standard.sources) or {}), **study.data.events}
    windows = [f"{name} {_window(source)}" for name, source in sources.items() if source.features != ()]
    sentences.append(
        "Predictors came from strictly before the index date, after every record with a defining code was removed"
        + (f": {listed(windows)}." if windows else ".")
    )
    return " ".join(sentences)


def _matching(controls: Controls) -> str:
    match = controls.match
    within = {"birth date": match.birth, "length of history": match.history}
    keys = ["site", *["sex"] * bool(match.sex)]
    keys += [f"{name} (within {describe_duration(limit)})" for name, limit in within.items() if limit is not None]
    return (
        f"Each was matched on {listed(keys)} to up to {counted(controls.per_case, 'control')}, drawn without "
        "replacement from people who never met the definition and were alive on the case's index date, which they took."
    )


def _index(index: Index) -> str:
    if index.date:
        return str(index.date)
    anchor = f"each person's first qualifying record in {listed(index.first)}" if index.first else "each person's start"
    return f"{describe_duration(index.landmark)} after {anchor}" if index.landmark else anchor


def _window(source: Lookback) -> str:
    window = f"in the last {describe_duration(source.window)}" if source.window else "at any time"
    return window + (f", but for the last {describe_duration(source.gap)}" if source.gap else "")

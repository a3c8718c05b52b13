"""When what a resource records took place, and when it could first be seen."""

from hoofbeat.data.records.formats.fhir.export import TEXT, Export, Shape
from hoofbeat.data.records.formats.fhir.resource_types import ResourceType
from hoofbeat.data.records.sql.database import new_name
from hoofbeat.data.records.sql.raw_table import Column

PERIOD = {"start": TEXT, "end": TEXT}


def date_shape(kind: ResourceType) -> Shape:
    return {place.partition(".")[0]: PERIOD if "." in place else TEXT for place in (*kind.dates, *kind.available)}


def load_encounters(export: Export) -> str:
    """A table of when each encounter `ended`. Its diagnoses are coded at discharge, so its start would be too early."""
    table, encounters = new_name("encounters"), export.current("Encounter", {"id": TEXT, "period": PERIOD})
    ended = f"max({_first('period.end', 'period.start')})"
    export.database.execute(
        f"CREATE TABLE {table} AS SELECT resource.id, {ended} AS ended FROM {encounters} GROUP BY 1"
    )
    return table


def date_fields(kind: ResourceType, encounter_end: str) -> dict[str, Column]:
    """A year or a month is a valid date. It is taken to begin on its first day, and to be known only after its last."""
    date = f"coalesce({_first(*kind.dates)}, {encounter_end})"
    first_day = f"CASE strlen({date}) WHEN 4 THEN {date} || '-01-01' WHEN 7 THEN {date} || '-01' ELSE {date} END"
    later = [_first(place) for place in kind.available]
    if "recordedDate" in kind.dates:
        later.append(f"CASE WHEN resource.recordedDate IS NULL THEN {encounter_end} END")
    known = [_last_moment(date), *(f"{_last_moment(time)} + {_clock_difference(date, time)}" for time in later)]
    return {
        "date": Column(first_day, name=kind.dates[0]),
        "known": Column(f"greatest({', '.join(known)})", "TIMESTAMP"),
    }


def _first(*places: str) -> str:
    quoted = (".".join(f'"{name}"' for name in place.split(".")) for place in places)
    return f"coalesce({', '.join(f'resource.{place}' for place in quoted)})"


def _last_moment(text: str) -> str:
    return (
        f"CASE strlen({text}) WHEN 4 THEN TRY_CAST({text} || '-12-31' AS TIMESTAMP) "
        f"WHEN 7 THEN last_day(TRY_CAST({text} || '-01' AS DATE)) ELSE TRY_CAST(left({text}, 19) AS TIMESTAMP) END"
    )


def _clock_difference(own: str, other: str) -> str:
    """Servers often write `issued` in UTC and the time of the sample in the local zone, whose clock a record keeps."""
    return f"to_minutes(coalesce({_minutes_east(own)} - {_minutes_east(other)}, 0))"


def _minutes_east(text: str) -> str:
    minutes = f"TRY_CAST(({text})[-5:-4] AS INTEGER) * 60 + TRY_CAST(({text})[-2:] AS INTEGER)"
    signed = f"CASE ({text})[-6] WHEN '+' THEN 1 WHEN '-' THEN -1 END * ({minutes})"
    return f"CASE WHEN ends_with({text}, 'Z') THEN 0 WHEN strlen({text}) > 19 THEN {signed} END"

"""Plain tables, whose columns the study file names, as people and records."""

import unicodedata

from hoofbeat.cohort import Note
from hoofbeat.data.databases.copies import Copies
from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.names import tidy
from hoofbeat.data.records.formats.mappings import FileMapping, LeftOut, RecordColumns, TableMapping, with_defaults
from hoofbeat.data.records.sql.database import Database, literal, one_row
from hoofbeat.data.records.sql.files import open_table, reading
from hoofbeat.data.records.sql.raw_table import Column, RawTable
from hoofbeat.errors import InputError
from hoofbeat.study.sources import CODE_SUMMARIES, LAB_SUMMARIES, People, RowFilter, Source, Table

ANY = "any"
"""The code of every record in a source that has no codes."""
_MOST_VALUES = 100_000
_MAY_HAVE_ZEROS = (None, "local", "icd9cm", "icd9proc", "icd", "mixed")


def map_people(database: Database, people: People, copies: Copies) -> TableMapping:
    files = []
    for position, raw in open_table(database, people, copies):
        keys = ("patient", "birth", "age", "sex", "death", "start", "end", "site")
        fields = {key: raw.column(getattr(people, key)) for key in keys if getattr(people, key)}
        fields |= {"owner": raw.column(people.person)} if people.person else {}
        fields |= {"site": Column(literal(people.sites[position]))} if people.sites else {}
        files.append(FileMapping(raw, fields, left_out=_filtered_out(database, raw, people)))
    return TableMapping(files, people.dates, notes=_notes(database, people, [file.raw for file in files]))


def map_source(database: Database, source: Source, copies: Copies) -> TableMapping:
    raws = [raw for _, raw in open_table(database, source, copies)]
    numeric = [(raw, name) for raw in raws for name in source.code if raw.column(name).stored_as_numbers]
    numeric = numeric if source.system in _MAY_HAVE_ZEROS else []
    files = []
    for raw in raws:
        records, left_out = _records(raw, source, bool(numeric)), _filtered_out(database, raw, source)
        if source.row_systems and source.row_systems.column:
            fix = f"Add each value of {source.row_systems.column!r} under `system`, or leave it out with `where`."
            unknown = (
                f"{records[0]['system']} IS NULL AND coalesce({', '.join(one['code'] for one in records)}) NOTNULL"
            )
            left_out += (LeftOut("its code system is blank or unknown", unknown, fix),)
        fields = {"patient": raw.column(source.patient), "date": raw.column(source.date)}
        files.append(FileMapping(raw, fields, records, left_out))
    return TableMapping(
        files,
        source.dates,
        source.decimal,
        with_defaults(source, LAB_SUMMARIES if source.value or source.values else CODE_SUMMARIES),
        code_columns=frozenset((raw.path.resolve(), raw.column(name).name) for raw in raws for name in source.code),
        notes=(*_notes(database, source, raws), *(_zeros_lost(*column) for column in numeric[:1])),
        icd10_from=source.row_systems.icd10_from if source.row_systems else None,
    )


def _records(raw: RawTable, source: Source, mark_numeric: bool) -> tuple[RecordColumns, ...]:
    shared = {key: raw.column(name).text for key in ("label", "value", "unit") if (name := getattr(source, key))}
    if source.value and (unit := split_unit(raw.column(source.value).name)[1]):
        shared["unit"] = f"coalesce({shared.get('unit', 'NULL')}, {literal(unit)})"
    if (systems := source.row_systems) and systems.column:
        cases = (f"WHEN {_comparable(value)} THEN {literal(system)}" for value, system in systems.values.items())
        shared["system"] = f"CASE lower({raw.column(systems.column).id}) {' '.join(cases)} END"
    records = [
        {"code": column.text} | shared | ({"numeric": str(column.stored_as_numbers)} if mark_numeric else {})
        for column in map(raw.column, source.code)
    ]
    for name in source.values:
        code, unit = split_unit(name)
        records.append(
            {"code": literal(code), "value": raw.column(name).text} | ({"unit": literal(unit)} if unit else {})
        )
    return tuple(records) or ({"code": literal(ANY)} | shared,)


def _comparable(value: str) -> str:
    """SQL for a value of the study file, as `lower(column.id)` would give it."""
    return f"lower({literal(value.strip().removesuffix('.0'))})"


def _is_among(column: Column, values: tuple[str, ...]) -> str:
    if column.type == "BOOLEAN":
        return f"{column.sql} IN ({', '.join(f'TRY_CAST({literal(value)} AS BOOLEAN)' for value in values)})"
    return f"lower(coalesce({column.id}, '')) IN ({', '.join(map(_comparable, values))})"


def _meets(column: Column, wanted: RowFilter) -> str:
    if wanted.values:
        return _is_among(column, wanted.values)
    if wanted.excluded:
        return f"({_is_among(column, wanted.excluded)}) IS NOT TRUE"
    number = f"TRY_CAST(replace({column.text}, ',', '.') AS DOUBLE)"
    bounds = ((">=", wanted.min), ("<=", wanted.max))
    return " AND ".join(f"{number} {sign} {bound}" for sign, bound in bounds if bound is not None)


def _filtered_out(database: Database, raw: RawTable, table: Table) -> tuple[LeftOut, ...]:
    reasons = []
    for name, wanted in table.where.items():
        met = _meets(raw.column(name), _in_all_spellings(database, raw, name, wanted))
        reasons.append(LeftOut(f"its {name} does not meet `where`", f"({met}) IS NOT TRUE"))
    return tuple(reasons)


def _in_all_spellings(database: Database, raw: RawTable, name: str, wanted: RowFilter) -> RowFilter:
    """With the column's other ways of typing a listed value, such as with a full stop or in full-width letters."""

    def plain(text: str) -> str:
        return unicodedata.normalize("NFKC", tidy(text)).casefold().rstrip(".")

    key, values = ("values", wanted.values) if wanted.values else ("excluded", wanted.excluded)
    if not values:
        return wanted
    with reading([raw.path]):
        query = f"SELECT DISTINCT {raw.column(name).id} FROM {raw.relation} LIMIT {_MOST_VALUES}"
        texts = [text for (text,) in database.execute(query).fetchall() if text]
    listed = set(map(plain, values))
    return wanted.model_copy(update={key: (*values, *(text for text in texts if plain(text) in listed))})


def _notes(database: Database, table: Table, raws: list[RawTable]) -> tuple[Note, ...]:
    """What the readers noticed, and values under `where` that no row has, which are often slips."""
    notes = [note for raw in raws for note in raw.notes]

    def is_found(name: str, wanted: RowFilter) -> bool:
        queries = (f"SELECT EXISTS (FROM {raw.relation} WHERE {_meets(raw.column(name), wanted)})" for raw in raws)
        with reading(raw.path for raw in raws):
            return any(one_row(database, query)[0] for query in queries)

    for name, wanted in table.where.items():
        if not is_found(name, wanted):
            raise InputError(f"No row of {raws[0].path} meets `where.{name}`. Check how that column spells its values.")
        for value in (*wanted.values, *wanted.excluded):
            if not is_found(name, RowFilter(values=(value,))):
                notes.append(Note(f"No row of {raws[0].path.name} has {value}, listed in `where.{name}`.", "warning"))
    return tuple(notes)


def _zeros_lost(raw: RawTable, column: str) -> Note:
    return Note(
        f"{raw.path.name} stores the codes in {column!r} as numbers, which lose their leading and trailing zeros. "
        "These were put back only where ICD-9-CM or the study's lists leave no doubt. If the codes have any, export "
        "the column as text.",
        "warning",
    )

"""Works out which columns of the development extracts are one variable, and what the study calls it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from hoofbeat.data.extracts.files import ExtractFile
from hoofbeat.data.harmonising.columns import Column, split_unit
from hoofbeat.data.labs.dictionary import Analyte, analytes, find_analyte
from hoofbeat.data.names import name_key
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.schema import ExtractsStudy
from hoofbeat.study.variables import VariableEntry

_NO_ENTRY = VariableEntry()


@dataclass(eq=False)
class Group:
    """One variable's columns."""

    name: str
    entry: VariableEntry = _NO_ENTRY
    is_named_by_study: bool = False
    columns: dict[ExtractFile, Column] = field(default_factory=dict)

    def analyte(self, units: Iterable[str] = ()) -> Analyte | None:
        if (named := self.entry.analyte) is None:
            return find_analyte(self.name) or find_analyte(split_unit(self.name)[0], units)
        if (found := find_analyte(named)) or named.casefold() == "none":
            return found
        raise InputError(
            f"`variables.{self.name}.analyte`: the dictionary has no {named!r}.{suggest(named, analytes())} "
            "For another analyte, give its `unit`, `molar_mass`, `min` and `max` instead."
        )

    def spellings(self) -> set[str]:
        names = [self.name, split_unit(self.name)[0], *self.entry.aliases]
        names += [name for column in self.columns.values() for name in (column.name, column.stem)]
        if analyte := self.analyte():
            names += [analyte.name, analyte.loinc, *analyte.aliases]
        return set(map(name_key, names))


def align(study: ExtractsStudy, files: list[ExtractFile]) -> list[Group]:
    """In the order in which the columns first appear."""
    groups = [Group(name, entry, is_named_by_study=True) for name, entry in study.data.variables.items()]
    ordered: dict[Group, None] = {}
    for file in files:
        by_name = {group.name: group for group in groups}
        reserved = reserved_columns(study, file)
        found = file.columns.match(aliases_of(groups), taken=reserved)
        group_of = {column: by_name[name] for name, column in found.items()}
        for column in file.columns.all:
            if column in reserved:
                continue
            if column not in group_of:
                if column.name in by_name:
                    raise InputError(f"`rename` gives two columns of {file.columns.source} the name {column.name!r}.")
                group_of[column] = by_name[column.name] = Group(column.name)
                groups.append(group_of[column])
            group = group_of[column]
            group.columns[file] = column
            ordered[group] = None
            if column.name != column.header and not group.is_named_by_study:
                group.name, group.is_named_by_study = column.name, True
    return [*ordered, *(group for group in groups if group not in ordered)]


def reserved_columns(study: ExtractsStudy, file: ExtractFile) -> set[Column]:
    """Those that say who a row is, or in what unit another column is."""
    columns, extract = file.columns, file.extract
    names = [study.data.outcome and study.data.outcome.column, study.data.patient, study.data.date, extract.site_column]
    names += [study.search.folds if isinstance(study.search.folds, str) else None]
    found = [columns.find(name) for name in names if isinstance(name, str)]
    found += map(columns.named_as_unit, extract.units.values())
    return set(filter(None, [*found, *map(columns.units_beside, columns.all)]))


def aliases_of(groups: list[Group]) -> dict[str, tuple[str, ...]]:
    """A name that two variables could have is an alias of neither, unless the study gives it to one."""
    keys = {group: group.spellings() for group in groups}
    claims = Counter(key for found in keys.values() for key in found)
    given = {group: set(map(name_key, group.entry.aliases)) for group in groups}
    return {
        group.name: tuple(sorted(key for key in found if claims[key] == 1 or key in given[group]))
        for group, found in keys.items()
    }

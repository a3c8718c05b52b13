"""Works out which columns of the development extracts are one variable, and what the study calls it."""

from dataclasses import dataclass, field

from hoofbeat.data.extracts.files import ExtractFile
from hoofbeat.data.harmonising.columns import Column
from hoofbeat.data.names import name_key
from hoofbeat.data.variables import NamedVariable, aliases_of
from hoofbeat.errors import InputError
from hoofbeat.study.schema import ExtractsStudy


@dataclass(eq=False)
class ColumnGroup(NamedVariable):
    """The columns that hold one variable, one from each extract that has it."""

    is_named_by_study: bool = False
    columns: dict[ExtractFile, Column] = field(default_factory=dict)

    def spellings(self) -> set[str]:
        headers = (name for column in self.columns.values() for name in (column.name, column.stem))
        return super().spellings().union(map(name_key, headers))


def align(study: ExtractsStudy, files: list[ExtractFile]) -> list[ColumnGroup]:
    """In the order in which the columns first appear."""
    groups = [ColumnGroup(name, entry, is_named_by_study=True) for name, entry in study.data.variables.items()]
    ordered: dict[ColumnGroup, None] = {}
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
                group_of[column] = by_name[column.name] = ColumnGroup(column.name)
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
    names = [study.data.outcome.column, study.data.patient, study.data.date, extract.site_column]
    names += [study.search.fold_column, *study.data.number_columns]
    found = [columns.find(name) for name in names if name]
    found += map(columns.named_as_unit, extract.units.values())
    return set(filter(None, [*found, *map(columns.units_beside, columns.all)]))

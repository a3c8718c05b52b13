"""A file's columns, as pieces of SQL."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from hoofbeat.cohort import Note
from hoofbeat.data.names import name_key
from hoofbeat.errors import no_column

FRACTIONAL = ("DOUBLE", "FLOAT", "DECIMAL")


@dataclass(frozen=True)
class Column:
    sql: str
    type: str = "VARCHAR"
    name: str = ""
    stored_as_numbers: bool = False

    @property
    def text(self) -> str:
        """SQL for it as text, null where blank. A whole number has no ".0", which any column with a gap gets."""
        if self.type == "VARCHAR":
            return self.sql
        if self.type.startswith(FRACTIONAL):
            return rf"nullif(regexp_replace({self.sql}::VARCHAR, '\.0+$', ''), 'nan')"
        return f"{self.sql}::{'INTEGER::' * (self.type == 'BOOLEAN')}VARCHAR"

    @property
    def id(self) -> str:
        """As `text`, but even text loses a ".0". A code must keep it."""
        text = self.text
        return (
            f"CASE WHEN ends_with({text}, '.0') THEN left({text}, -2) ELSE {text} END"
            if self.type == "VARCHAR"
            else text
        )


NO_COLUMN = Column("NULL::VARCHAR")


@dataclass(frozen=True)
class RawTable:
    """One file, and any tables joined to it. `relation` follows FROM, and `row` numbers the file's rows."""

    path: Path
    relation: str
    row: str
    columns: dict[str, Column]
    notes: tuple[Note, ...] = ()
    """What was skipped in reading it, such as title rows."""
    skipped: dict[str, int] = field(default_factory=dict)
    """How many of the file's rows are not in the relation, for each reason."""

    def get(self, name: str | None) -> Column:
        alike = (column for other, column in self.columns.items() if name and name_key(other) == name_key(name))
        return next(alike, NO_COLUMN) if name not in self.columns else self.columns[str(name)]

    def column(self, name: str | None) -> Column:
        """Whatever its letter case. It must be there, unless no name is given."""
        if name and self.get(name) is NO_COLUMN:
            raise no_column(self.path, name, self.columns)
        return self.get(name)

    def joined(self, other: Self, condition: str) -> Self:
        relation = f"{self.relation} LEFT JOIN {other.relation} ON {condition}"
        borrowed = {name: column for name, column in other.columns.items() if self.get(name) is NO_COLUMN}
        return replace(self, relation=relation, columns=self.columns | borrowed)

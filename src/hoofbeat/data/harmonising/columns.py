"""What a table's headers say: each column's name and unit, and which column a name in the study file means."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import pandas as pd

from hoofbeat.data.labs.dictionary import analyte_within, find_analyte, meanings, mimics_loinc
from hoofbeat.data.labs.units import is_unit
from hoofbeat.data.names import name_key, tidy
from hoofbeat.errors import InputError

_BRACKETED = re.compile(r"(.+?)[ ,_]*[(\[（]((?:[^()\[\]]|\([^()]*\)|\[[^\[\]]*\])+)[)\]）]")
_TRAILING = re.compile(r"(.+?)(?:[ ,_]+(?:in )?([^ ,_]+/[^ ,_]+)|[ ,_]*(%))")
_SNAKE = re.compile(r"(.+?)[_.]([mnpuµ]?(?:g|mol|eq|iu|u))[_.](?:per_)?([dm]?l|m?mol)", re.IGNORECASE)
_WORD = re.compile(r"(.+?)[ _.](?:in[ _.])?(kg|lbs?|oz|cm|in|inches|mmhg|kpa|sec|years|yrs|months|days)", re.IGNORECASE)
_FLOWS = re.compile(r"fluid|volume|time|date|check|flow", re.IGNORECASE)
"""After these words, `(in)` is the opposite of `(out)`."""
_UNIT_SUFFIXES = ("unit", "units", "uom", "einheit")


@lru_cache(maxsize=65536)
def split_unit(header: str) -> tuple[str, str | None]:
    """
    >>> split_unit("Crea (mg/dL)"), split_unit("crp_mg_l"), split_unit("ALT (SGPT)")
    (('Crea', 'mg/dL'), ('crp', 'mg/l'), ('ALT (SGPT)', None))
    """
    for form in (_BRACKETED, _TRAILING, _SNAKE, _WORD) if len(header) < 300 else ():
        if (found := form.fullmatch(header)) and is_unit(unit := "/".join(filter(None, found.groups()[1:])).strip()):
            stem = found[1]
            if unit.casefold() == "in" and _FLOWS.search(stem):
                continue
            # A letter may as well be part of the name: Lp(a), Protein (C), Creatinine (S) for serum.
            if form is _WORD or (len(unit) == 1 and unit.isalpha()):
                possible = [*filter(None, [analyte_within(stem)]), *meanings(stem)]
                fits = any(analyte.converts_from(unit) for analyte in possible)
                if not fits and (possible or form is _WORD or find_analyte(header)):
                    continue
            return stem, unit
    return header, None


@dataclass(eq=False)
class Column:
    header: str
    """As the file has it."""
    name: str
    """After `rename`."""
    cells: pd.Series = field(repr=False)
    unit: str | None = None
    """From the header."""
    is_stored_as_numbers: bool = False
    label: str | None = None
    """What a statistics package says of it."""
    codes: Mapping[str, str] = field(default_factory=dict)
    """If the cells are a statistics package's labels, the number that it stores for each."""

    @property
    def stem(self) -> str:
        return split_unit(self.name)[0]


class Columns:
    """A table's columns, found by name whatever its case, spaces, punctuation or unit."""

    def __init__(self, table: pd.DataFrame, rename: Mapping[str, str] | None = None, source: str = "The table") -> None:
        self.source = source
        self.length = len(table)
        units, numeric = table.attrs.get("units", {}), set(table.attrs.get("numeric", ()))
        bare = table.copy(deep=False)
        bare.attrs = {}  # pandas would copy them for each column
        self.all = [Column(tidy(str(name)), tidy(str(name)), cells) for name, cells in bare.items()]
        for column in self.all:
            column.unit = units.get(column.header) or split_unit(column.header)[1]
            column.is_stored_as_numbers = column.header in numeric or column.cells.dtype.kind in "iuf"
            column.label = table.attrs.get("labels", {}).get(column.header)
            column.codes = table.attrs.get("codes", {}).get(column.header, {})
        self._index()
        self.renamed: dict[str, Column] = {}
        if rename:
            self.renamed = self.match(dict.fromkeys(rename, ()))
            for old, column in self.renamed.items():
                column.name = rename[old]
            self._index()

    def _index(self) -> None:
        self._ways: list[dict[str, list[Column]]] = [defaultdict(list) for _ in range(4)]
        for column in self.all:
            self._enter(column)

    def _enter(self, column: Column) -> None:
        spellings = (column.name, column.name.casefold(), name_key(column.name), name_key(column.stem))
        for way, spelling in zip(self._ways[: 2 if mimics_loinc(column.name) else 4], spellings, strict=False):
            way[spelling].append(column)

    def add(self, name: str, cells: pd.Series) -> None:
        self.all.append(Column(name, name, cells))
        self._enter(self.all[-1])

    def find(self, name: str) -> Column | None:
        """By the name that `rename` gave it, or else by the file's own."""
        renamed = (column for old, column in self.renamed.items() if name_key(old) == name_key(name))
        return self.match({name: ()}).get(name) or next(renamed, None)

    def match(self, wanted: Mapping[str, Iterable[str]], taken: Iterable[Column] = ()) -> dict[str, Column]:
        """A column for each name that has one, given each name's aliases. Closer spellings choose first."""
        found: dict[str, Column] = {}
        used = set(taken)
        exact, folded, keyed, stemmed = self._ways
        rounds = (
            lambda name: exact.get(name, ()),
            lambda name: folded.get(tidy(name).casefold(), ()),
            lambda name: keyed.get(name_key(name), ()),
            lambda name: stemmed.get(name_key(name), ()),
            lambda name: [one for key in wanted[name] for way in (keyed, stemmed) for one in way.get(key, ())],
        )
        for candidates_of in rounds:
            for name in [name for name in wanted if name not in found]:
                candidates = [column for column in dict.fromkeys(candidates_of(name)) if column not in used]
                if len(candidates) > 1:
                    first, second = (repr(column.header) for column in candidates[:2])
                    raise InputError(
                        f"{self.source} has two columns that could be {name!r}: {first} and {second}. Keep one, or "
                        "give the other a name of its own with `rename` in its extract."
                    )
                if candidates:
                    found[name] = candidates[0]
                    used.add(candidates[0])
        return found

    def named_as_unit(self, text: str) -> Column | None:
        """The column that an entry of `units` names in place of a unit."""
        return self.find(text) if name_key(text) in _UNIT_SUFFIXES or not is_unit(text) else None

    def units_beside(self, column: Column) -> Column | None:
        """A column such as `crp_unit`, which holds each row's unit for `crp`."""
        keys = [name_key(name) for name in (column.stem, column.header)]
        spellings = (spelling for key in keys for word in _UNIT_SUFFIXES for spelling in (key + word, word + key))
        return next((other for spelling in spellings for other in self._ways[2].get(spelling, ())), None)


def entry_for(entries: Mapping[str, object], names: Iterable[str], aliases: Iterable[str] = ()) -> str | None:
    """The key of `entries` that means one of these names, or failing that one of the aliases."""
    if not entries:
        return None
    names = list(names)
    by_key = {name_key(key): key for key in entries}
    close = (by_key.get(key) for key in (*map(name_key, names), *aliases))
    return next((name for name in names if name in entries), None) or next(filter(None, close), None)

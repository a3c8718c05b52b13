"""The keys of a study of extracts: tables with one row for each patient or visit."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from hoofbeat.study.databases import FileOrDatabase, table_label
from hoofbeat.study.section import Section, Several, StudyPath, no_address
from hoofbeat.study.variables import Derivation, Unit, VariableKeys


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is no known encoding. Examples are windows-1251, gb18030, shift_jis") from None
    return name


def _name_or_frame(table: Any) -> Any:
    if isinstance(table, str):
        return no_address(table)
    import pandas as pd

    if not isinstance(table, pd.DataFrame):
        raise ValueError("should be the name of a table in the `database` or, from Python, a pandas DataFrame")
    return table


Encoding = Annotated[str, AfterValidator(_known_encoding)]
_DateHabit = Literal["day_first", "month_first", "excel", "sas", "stata", "r"]
DateOrder = _DateHabit | tuple[_DateHabit, ...]
"""Whether the day or the month comes first, which program's day numbers a file has, or both."""


class Extract(FileOrDatabase):
    path: StudyPath
    table: Annotated[Any, AfterValidator(_name_or_frame)] = Field(None, exclude=True, repr=False)
    """A table of the `database` or, from Python, a DataFrame. `path` then only names it in messages."""
    site: Annotated[str, Field(min_length=1)] | None = None
    site_column: str | None = None
    rename: dict[str, str] = Field(default_factory=dict)
    units: dict[str, Unit] = Field(default_factory=dict)
    """For each variable its unit in this file, or the column that holds each row's unit."""
    recode: dict[str, dict[str, str]] = Field(default_factory=dict)
    """For each column, what this file's values are called in the study."""
    instance: Literal["first", "last"] | PositiveInt | None = None
    """Which repeat of its instruments a REDCap record is read from."""

    # The rest is worked out from the file, and only asked for where the file is ambiguous.
    header: tuple[str, ...] | None = None
    header_row: PositiveInt | None = None
    sheet: str | None = None
    encoding: Encoding | None = None
    decimal: Literal["point", "comma"] | None = None
    dates: DateOrder | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        if isinstance(given, str | Path):
            return {"path": given}
        given = {"table": given} if hasattr(given, "columns") else given
        if isinstance(given, dict) and "table" in given and not given.get("database"):
            return {"path": given.get("site") or "table"} | given
        return given

    @model_validator(mode="after")
    def _one_site(self) -> Self:
        if self.site and self.site_column:
            raise ValueError("give either site or site_column")
        return self

    @classmethod
    def _name_of(cls, given: dict[str, Any]) -> Path:
        return table_label("", given.get("table") or f"{given.get('site') or 'extract'} query")

    @property
    def site_name(self) -> str:
        """The site of every row, unless `site_column` gives each its own."""
        if self.database:
            return self.site or (self.table or "query").rpartition(".")[2]
        return self.site or (self.path.with_suffix("") if self.path.suffix.lower() == ".gz" else self.path).stem


class Outcome(Section):
    column: str
    label: str | None = None
    """What the condition is called."""
    positive: Several[str] | None = None
    negative: Several[str] | None = None
    comparators: Several[str] = ()
    time: str | None = None
    """The column with the time until the diagnosis, a competing event or the end of follow-up."""
    horizon: PositiveFloat | None = None
    """In the unit of `time`. A case is diagnosed by then."""
    competing: Several[str] = ()
    """Events such as death, after which there can be no diagnosis."""

    @property
    def definition(self) -> str:
        """
        >>> Outcome(column="status", positive=["1"], competing=["2"], time="years", horizon=5).definition
        'status = 1, by years = 5, and before status = 2'
        """
        text = f"{self.column} = {' or '.join(self.positive)}" if self.positive else self.column
        text += f", by {self.time} = {self.horizon:g}" if self.horizon else ""
        return text + f", and before {self.column} = {' or '.join(self.competing)}" * bool(self.competing)

    @model_validator(mode="before")
    @classmethod
    def _from_column(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _apart(self) -> Self:
        lists = (self.positive or (), self.negative or (), self.comparators, self.competing)
        named = [value for values in lists for value in {value.strip().casefold() for value in values}]
        if twice := sorted(value for value in named if named.count(value) > 1):
            raise ValueError(f"{twice[0]!r} can be only one of positive, negative, comparators and competing")
        if (self.time is None) != (self.horizon is None) or (self.competing and not self.time):
            raise ValueError("follow-up needs both `time`, a column, and `horizon`, a number in that column's unit")
        return self


class ExtractsDesign(VariableKeys):
    extracts: Annotated[Several[Extract], Field(min_length=1)]
    outcome: Outcome
    patient: str | None = None
    patient_ids: Literal["shared", "per_site"] = "shared"
    """Whether one ID at two sites is one patient, or each site numbers its own."""
    allow_copies: bool = False
    """Whether many rows that repeat others in every value are different people."""
    date: str | None = None
    weights: str | None = None
    """The column that says how many people each row stands for."""
    derive: dict[str, Derivation] = Field(default_factory=dict)

    @property
    def number_columns(self) -> list[str]:
        """Those that say how a row counts, and are no variables."""
        return [name for name in (self.weights, self.outcome.time) if name]

    @model_validator(mode="before")
    @classmethod
    def _only_extracts(cls, given: Any) -> Any:
        if stray := [key for key, value in given.items() if key not in cls.model_fields and value]:
            raise ValueError(f"`{stray[0]}` belongs to a study of dated records, with `people` and `events`")
        if given.get("extracts") is None or not given.get("outcome"):
            raise ValueError("a study needs `extracts` and `outcome`")
        return {key: value for key, value in given.items() if key in cls.model_fields}

    @model_validator(mode="after")
    def _tables_are_named(self) -> Self:
        queries = [extract for extract in self.extracts if extract.query]
        if len(queries) > 1 and not all(extract.site or extract.site_column for extract in queries):
            raise ValueError("give each `query` its `site` or `site_column`")
        names = [extract.path for extract in self.extracts if extract.table is not None and not extract.database]
        if len(set(names)) < len(names):
            raise ValueError('give each DataFrame its own site, as in {"table": north, "site": "north"}')
        return self

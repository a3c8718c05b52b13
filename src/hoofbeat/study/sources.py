"""The keys that say where a study's people and dated records are, and what becomes of each source."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hoofbeat.study.databases import FileOrDatabase, Name, Variable
from hoofbeat.study.durations import Duration
from hoofbeat.study.extracts import DateOrder, Encoding
from hoofbeat.study.section import Section, Several, StudyPath


def plain_system(name: Any) -> str:
    plain = "".join(filter(str.isalnum, str(name).lower()))
    return {"icd9": "icd9cm", "icd10cm": "icd10"}.get(plain, plain)


RowSystem = Literal["atc", "icd9cm", "icd9proc", "icd10", "icd10pcs", "snomed", "loinc", "rxnorm", "omop", "local"]
System = Annotated[Literal[RowSystem, "icd", "mixed"], BeforeValidator(plain_system)]
EITHER_ICD = "icd"
"""The system of a source with both ICD-9-CM and ICD-10 diagnoses, which are told apart by their spelling."""
MIXED = "mixed"
"""The system of a source whose rows each have their own."""
Summary = Literal["presence", "count", "last", "lowest", "highest", "change"]
SourceName = Annotated[str, Field(pattern=r"^\w[\w -]*$")]
Paths = Annotated[Several[StudyPath], Field(min_length=1)]

CODE_SUMMARIES: tuple[Summary, ...] = ("presence", "count")
LAB_SUMMARIES: tuple[Summary, ...] = ("last", "lowest", "highest", "change")
ATC_LEVELS = ("1", "2", "3", "4", "5")
LEVELS: dict[str | None, tuple[str, ...]] = {
    "atc": ATC_LEVELS,
    **dict.fromkeys(("icd9cm", "icd9proc", "icd10", EITHER_ICD), ("category",)),
    "omop": ("ingredient",),
    MIXED: (*ATC_LEVELS, "category"),
}
"""Those that a system has besides `code` and `all`."""


class Lookback(Section):
    """How one source's records become features."""

    system: System | None = None
    levels: Several[str] | None = None
    features: Several[Summary] | None = None
    codes: Several[str] | None = None
    """The codes that become features, if not all."""
    window: Duration | None = None
    gap: Duration = datetime.timedelta(0)
    rename: dict[str, str] = Field(default_factory=dict)
    """The analyte that a lab's code stands for, where the dictionary does not know the code."""
    units: dict[str, str] = Field(default_factory=dict)
    """The unit of a lab's results that have none of their own."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        known = (*LEVELS.get(self.system, ()), "code", "all")
        if unknown := [level for level in self.levels or () if level not in known]:
            whose = f"system {self.system}" if self.system else "a source with no `system`"
            raise ValueError(f"{whose} has no level {unknown[0]!r}. The choices are {', '.join(known)}")
        if self.window is not None and self.window <= self.gap:
            raise ValueError("the window must be longer than the gap, since both count back from the index date")
        return self


class Join(FileOrDatabase):
    """A table with one row for each value of `on`, whose other columns a source borrows."""

    path: StudyPath
    on: Several[str]


class Elapsed(Section):
    """Times are numbers of hours or days on each person's own clock, which starts at `first`."""

    unit: Literal["minutes", "hours", "days"]
    first: float = 0

    @model_validator(mode="before")
    @classmethod
    def _from_unit(cls, value: Any) -> Any:
        return {"unit": value} if isinstance(value, str) else value


class RowFilter(Section):
    """What a row's cell must be to meet a line of `where`. Both bounds are inclusive."""

    values: Several[str] = ()
    excluded: Several[str] = Field((), alias="not")
    min: float | None = None
    max: float | None = None

    model_config = Section.model_config | {"validate_by_name": True}

    @model_validator(mode="before")
    @classmethod
    def _from_values(cls, given: Any) -> Any:
        return given if isinstance(given, dict | RowFilter) else {"values": given}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(map(bool, (self.values, self.excluded, self.min is not None or self.max is not None))) != 1:
            raise ValueError("give a list of values, `not` and such a list, or min, max or both")
        return self


class RowSystems(Section):
    """How each row's code system is told: by a column, or by the day on which ICD-10 replaced ICD-9-CM."""

    column: str | None = None
    values: dict[str, Annotated[RowSystem, BeforeValidator(plain_system)]] = Field(default_factory=dict)
    icd10_from: datetime.date | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_values(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "values" in given:
            return given
        keys = {key: value for key, value in given.items() if key in cls.model_fields}
        return keys | {"values": {str(key): value for key, value in given.items() if key not in keys}}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.column and self.values) == bool(self.icd10_from) or (self.icd10_from and self.values):
            raise ValueError("write {column: icd_version, 9: icd9cm, 10: icd10}, or {icd10_from: 2015-10-01}")
        return self


class Table(FileOrDatabase):
    path: Paths
    patient: str
    join: Several[Join] = ()
    where: dict[str, RowFilter] = Field(default_factory=dict)

    # As for an extract, these are only asked for where the files are ambiguous.
    sheet: str | None = None
    encoding: Encoding | None = None
    decimal: Literal["point", "comma"] | None = None
    dates: DateOrder | None = None

    @property
    def columns(self) -> set[str]:
        """Every column that the keys name, here or in a joined table."""
        return {self.patient, *self.where, *(key for join in self.join for key in join.on)}


class People(Table):
    person: str | None = None
    """Where `patient` names a stay or an admission, the column that says whose it is."""
    birth: str | None = None
    age: str | None = None
    """Age in years, for data with no birth dates."""
    sex: str | None = None
    death: str | None = None
    start: str | None = None
    end: str | None = None
    end_is: Literal["censored", "discharge"] | None = None
    """Whether a diagnosis after `end` would have counted, or the time at risk ends there, as it does with `elapsed`."""
    site: str | None = None
    sites: Several[str] = ()
    """The site of each file in `path`, where no column names it."""

    @property
    def columns(self) -> set[str]:
        named = (self.person, self.birth, self.age, self.sex, self.death, self.start, self.end, self.site)
        return super().columns | set(filter(None, named))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.birth and self.age:
            raise ValueError("give either birth or age")
        if self.sites and (self.site or len(self.sites) != len(self.path)):
            raise ValueError("`sites` names one site for each entry of `path`, and takes the place of `site`")
        return self


class Source(Table, Lookback):
    date: str
    code: Several[str] = ()
    """The column of codes, or several, such as a main and five secondary diagnoses."""
    label: str | None = None
    value: str | None = None
    unit: str | None = None
    values: Several[str] = ()
    """Columns of a wide table that each hold one test's results."""
    row_systems: RowSystems | None = None
    """Users write it as `system`."""

    @property
    def columns(self) -> set[str]:
        named = (self.date, self.label, self.value, self.unit, self.row_systems.column if self.row_systems else None)
        return super().columns | {*self.code, *self.values, *filter(None, named)}

    @model_validator(mode="before")
    @classmethod
    def _system_of_each_row(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("system"), dict):
            return given | {"system": MIXED, "row_systems": given["system"]}
        return given

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if (self.system == MIXED) != bool(self.row_systems):
            raise ValueError(
                "say what tells the systems apart, as in `system: {column: version, 9: icd9cm, 10: icd10}`"
            )
        if self.values and (self.code or self.value or self.unit or self.label):
            raise ValueError("give either `values` (a column for each test) or `code` and `value` (a row for each)")
        if (self.value or self.label) and len(self.code) != 1:
            raise ValueError("`value` and `label` need one `code` column")
        if self.unit and not self.value:
            raise ValueError("`unit` needs `value`, the column of results")
        if not (self.value or self.values) and set(self.features or ()) & set(LAB_SUMMARIES):
            raise ValueError(f"the features {', '.join(LAB_SUMMARIES)} need `value`, the column of results")
        return self


class Standard(Section):
    """A folder whose tables or resources follow a standard. Without `sources`, every one that it holds is used."""

    path: StudyPath
    sources: dict[SourceName, Lookback] | None = None
    site_name: str | None = None
    """What results call the one site, where no `site` tells several apart."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Standard) else {"path": value}


class Omop(Standard):
    descendants: bool = True
    """Whether a concept in a code list stands for its descendants too."""
    site: str | None = None
    """The column of `person` that names each person's site, such as care_site_id."""
    database: Variable | None = None
    """In place of `path`."""
    cdm_schema: Name | None = Field(None, alias="schema")
    vocabulary_schema: Name | None = None
    """Where the concepts are, if not with the other tables."""

    @model_validator(mode="before")
    @classmethod
    def _one_place(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if "database" not in given:
            if given.keys() & {"schema", "vocabulary_schema"}:
                raise ValueError("a schema needs `database`, the environment variable that holds the address")
            return given
        if "path" in given:
            raise ValueError("give either `path` or `database`")
        return given | {"path": "database"}


class Fhir(Standard):
    site: Literal["managingOrganization"] | None = None

"""The keys of a study of extracts: tables with one row for each patient or visit."""

from pydantic import Field

from hoofbeat.study.section import Section, Several, StudyPath


class Extract(Section):
    path: StudyPath
    site: str | None = None
    site_column: str | None = None
    header: tuple[str, ...] | None = None
    rename: dict[str, str] = Field(default_factory=dict)
    units: dict[str, str] = Field(default_factory=dict)


class Outcome(Section):
    column: str
    positive: Several[str] | None = None


class ExtractsDesign(Section):
    extracts: tuple[Extract, ...] = ()
    outcome: Outcome | None = None
    patient: str | None = None
    date: str | None = None
    ignore: Several[str] = ()

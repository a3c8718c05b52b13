"""From a study's extracts to its cohort."""

from dataclasses import dataclass, replace
from pathlib import Path

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.extracts.assembling import assemble, choose_rows
from hoofbeat.data.extracts.drafting.draft import Draft, draft_rules
from hoofbeat.data.extracts.files import open_sources, site_key
from hoofbeat.data.extracts.guards import categories, entries, leaks, outcomes, patients, units, unusable
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.problems import Problem, listed, refuse
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.extracts import Extract
from hoofbeat.study.schema import ExtractsStudy


@dataclass(frozen=True)
class Inspection:
    cohort: Cohort
    draft: Draft
    problems: list[Problem]


def read_extracts(study: ExtractsStudy) -> tuple[Cohort, Rules]:
    """Reads, harmonises and checks. It trains nothing and writes nothing.

    Besides its usual columns, `Cohort.rows` has `extract`, the place of the row's extract in the study, and `line`,
    the row's place in what `read_table` gives for that extract.
    """
    found = inspect_extracts(study)
    refuse(found.problems, study.data.ignore)
    return found.cohort, found.draft.rules


def inspect_extracts(study: ExtractsStudy) -> Inspection:
    """As `read_extracts`, but what the guards find is returned and not raised."""
    sources = open_sources(study)
    draft = draft_rules(study, sources)
    parts = [choose_rows(source, draft.rules) for source in sources]
    found = [*entries.check(study, draft, parts), *outcomes.check(study, parts)]
    cohort = assemble(study, draft.rules, parts, draft.notes)
    if not any(isinstance(one, Problem) and one.column == getattr(study.data.outcome, "column", None) for one in found):
        found += leaks.check(study, draft, parts, cohort)
    found += patients.check(study, draft, parts, cohort)
    found += units.check(study, draft.rules, parts)
    found += categories.check(cohort)
    explained = {(one.site, one.column) for one in found if isinstance(one, Problem)}
    found += [one for one in unusable.check(study, draft.rules, parts) if (one.site, one.column) not in explained]
    notes = (*cohort.notes, *(one for one in found if isinstance(one, Note)))
    return Inspection(replace(cohort, notes=notes), draft, [one for one in found if isinstance(one, Problem)])


def describe_file(study: ExtractsStudy, path: Path | str, site: str | None = None) -> Extract:
    """How to read a new file: as the named site's extract, as the extract that it is, or else as all of them agree.

    A site that the study does not know is a new hospital, whose values are taken to be in the study's own units.
    """
    path = Path(path)
    extracts = study.data.extracts
    named = [extract for extract in extracts if not extract.site_column]
    if site is not None:
        matches = [extract for extract in named if site_key(extract.site_name) == site_key(site)]
        matches = matches or [extract for extract in extracts if extract.site_column]
        names = [extract.site_name for extract in named]
        if not matches and any(extract.units or extract.recode for extract in named):
            raise InputError(
                f"The study has no site {site!r}, so its units are unknown.{suggest(site, names)} The sites are "
                f"{listed(names)}. Leave out --site if the file is in the study's own units, or add its extract."
            )
    else:
        matches = [extract for extract in extracts if extract.path.name == path.name]
    matches = [extract for extract in matches if extract.path.resolve() == path.resolve()] or matches
    if site is None and len({extract.site_name for extract in matches}) > 1:
        matches = []
    if matches:
        return _for_file(matches[0], path, site)
    shared = {
        key: getattr(extracts[0], key)
        for key in ("header", "rename", "units", "recode", "decimal", "dates")
        if extracts and all(getattr(extract, key) == getattr(extracts[0], key) for extract in extracts)
    }
    return Extract(path=path, site=site, **shared)


def _for_file(extract: Extract, path: Path, site: str | None) -> Extract:
    changes: dict[str, object] = {"path": path, "site": site if extract.site_column else extract.site_name}
    if extract.path.suffix.lower() != path.suffix.lower():  # these describe a format, and no site
        changes |= dict.fromkeys(("sheet", "header_row", "encoding"))
    return extract.model_copy(update=changes)

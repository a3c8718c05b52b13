"""Drafts a study file from the data. Whatever it is unsure of is marked CHECK, and none of it is a patient's value."""

import os
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from hoofbeat.data.cells import filled_texts
from hoofbeat.data.extracts.cohort import Inspection, inspect_extracts
from hoofbeat.data.extracts.drafting.kinds import UNFIT, is_patient_name
from hoofbeat.data.extracts.guards.outcomes import common_labels
from hoofbeat.data.extracts.roles import role_of
from hoofbeat.data.harmonising.columns import Columns, split_unit
from hoofbeat.data.harmonising.outcomes import classify
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.dictionary import analytes, meanings
from hoofbeat.data.names import category_label, name_key
from hoofbeat.data.problems import NeedsSetting, yaml_list, yaml_text
from hoofbeat.data.reading import read_table
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract
from hoofbeat.study.schema import ExtractsStudy, parse_study

_SITE_NAME = re.compile(r"(site|hospital|centre|center|clinic|facility|institution)(id|name|code)?")
_MOST_LEVELS = 20


@dataclass
class Starter:
    lines: list[str] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)
    """What must be settled before the study can run."""
    pointed_out: list[str] = field(default_factory=list)
    """What the draft decided on a column's name alone."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def comment(self, text: str, indent: str = "") -> None:
        self.lines += textwrap.wrap(text, 116, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")

    def ask(self, text: str) -> None:
        self.to_do.append(text)
        self.lines.append("")
        self.comment(f"CHECK: {text}")


def draft_study(
    files: Sequence[Path], outcome: str, folder: Path, name: str, positive: Sequence[str], external: Sequence[str]
) -> Starter:
    """`folder` is where the study file will be, since its paths are relative to that."""
    extracts = _named_sites([Extract(path=path.absolute()) for path in files])
    given = {"name": name, "outcome": {"column": outcome, "positive": positive or None}, "external": external}
    starter = Starter(["# Drafted by `hoofbeat init`. Look at each line marked CHECK, then run `hoofbeat check`."])
    try:
        surveyed = [_first_look(extract, outcome) for extract in extracts]
    except NeedsSetting as error:
        _write_design(starter, _study(given, extracts), folder, Counter())
        starter.ask(str(error))
        return starter
    extracts, patients, labels = zip(*surveyed, strict=True)  # type: ignore[assignment]
    patient = patients[0] if len({name_key(found or "") for found in patients}) == 1 else None
    study = _study(given | {"patient": patient}, extracts)
    found = inspect_extracts(study)
    tasks = [problem for problem in found.problems if not (problem.can_ignore or problem.setting)]
    counts: Counter[str] = sum(labels, Counter())
    if not positive and len(counts) == 2 and any(task.column == outcome for task in tasks):
        # A leak shows whichever of the two values means a case.
        either = {"patient": patient, "outcome": {"column": outcome, "positive": min(counts)}}
        found = inspect_extracts(_study(given | either, extracts))
    _write_design(starter, study, folder, counts)
    ignored = _write_ignore(starter, found)
    _write_variables(starter, found, ignored)
    for task in tasks:
        if task.column not in ignored:
            starter.ask(" ".join(str(task).split()))
    starter.lines += ["", "# prevalence: 0.02 # the share of cases where the model will be used, if not this sample's"]
    return starter


def _study(given: dict, extracts: Sequence[Extract]) -> ExtractsStudy:
    try:
        return parse_study(given | {"extracts": list(extracts)})
    except ValidationError:
        raise InputError("--name may hold only letters, digits, spaces and . _ -") from None


def _named_sites(extracts: list[Extract]) -> list[Extract]:
    """Hospitals often send files of one name, which then differ only in their folders."""
    names = Counter(extract.site_name for extract in extracts)
    return [
        one.model_copy(update={"site": one.site_name if names[one.site_name] == 1 else one.path.parent.name})
        for one in extracts
    ]


def _first_look(extract: Extract, outcome: str) -> tuple[Extract, str | None, Counter[str]]:
    """The extract with its site column if it has one, its patient column, and how often each outcome comes up."""
    columns = Columns(read_table(extract.path, extract), source=extract.path.name)
    patient = None
    for column in columns.all:
        if _SITE_NAME.fullmatch(name_key(column.name)) and not extract.site_column:
            sites = filled_texts(column.cells)
            if (sites.codes >= 0).all() and 1 < len(sites.texts) <= columns.length / 10:
                extract = extract.model_copy(update={"site": None, "site_column": column.name})
        elif not patient and is_patient_name(column.name) and column.cells.nunique() > min(columns.length / 2, 20):
            patient = column.name
    labels = filled_texts(found.cells).relabel(category_label) if (found := columns.find(outcome)) else None
    return extract, patient, Counter(dict(zip(labels.texts, labels.counts(), strict=True)) if labels else {})


def _write_design(starter: Starter, study: ExtractsStudy, folder: Path, labels: Counter[str]) -> None:
    lines = starter.lines
    lines += [f"name: {yaml_text(study.name)}", "", "extracts:"]
    for extract in study.data.extracts:
        path = Path(os.path.relpath(extract.path, folder))
        lines.append(f"  - path: {yaml_text((extract.path if path.parts.count('..') > 1 else path).as_posix())}")
        if extract.site_column:
            lines.append(f"    site_column: {yaml_text(extract.site_column)} # CHECK: it seems to name the hospital")
        else:
            lines.append(f"    site: {yaml_text(extract.site_name)}")
    lines.append(f"external: {yaml_list(study.external)} # sites that only ever validate the model")
    lines += ["", "outcome:", f"  column: {yaml_text(study.data.outcome.column)}"]
    values = f" The column has {common_labels(labels, study)}." if labels else ""
    if study.data.outcome.positive:
        lines.append(f"  positive: {yaml_list(study.data.outcome.positive)}")
    elif {classify(label, study.data.outcome) for label in labels} != {0, 1}:
        starter.comment(f"CHECK: list the values that mean a case, unless they are 1, yes or true.{values}", "  ")
        lines.append("  positive:")
    lines.append("")
    if study.data.patient:
        lines.append(f"patient: {yaml_text(study.data.patient)} # one patient's rows stay on one side of every split")
    else:
        lines.append("# patient: COLUMN # CHECK: name the patient's ID if anyone has more than one row")


def _write_ignore(starter: Starter, found: Inspection) -> set[str]:
    reasons = {group.name: f"it {UNFIT[kind]}" for group, kind in found.draft.unfit.items() if kind != "units"}
    for problem in found.problems:
        if problem.can_ignore and problem.column:
            reasons.setdefault(problem.column, f"CHECK: {problem.cause.rstrip('.')}")
        elif problem.column and not problem.setting:  # ignoring a column that links a patient's rows silences the guard
            reasons.pop(problem.column, None)
    for name, values in found.cohort.features.dense.items():
        if (role := role_of(name)) and values.nunique() > 2:
            reasons[name] = f"CHECK: it seems to be {role}"
            starter.pointed_out.append(f"{name} is under `ignore`: it seems to be {role}.")
    starter.lines += ["", "# CHECK: add anything that is known only after the diagnosis.", "ignore:"]
    starter.lines += [f"  - {yaml_text(name)} # {reason}" for name, reason in reasons.items()]
    for note in found.cohort.notes:
        if note.variable and note.variable not in reasons and "AUC" in note.text:
            starter.lines.append(f"  # - {yaml_text(note.variable)} # CHECK: {note.text.split('. ')[0]}")
    return set(reasons)


def _write_variables(starter: Starter, found: Inspection, ignored: set[str]) -> None:
    settled = {problem.column: problem for problem in found.problems if problem.setting}
    starter.lines += [
        "",
        "# A unit lets other sites' values be converted, and makes the check of limits stricter.",
        "variables:",
    ]
    for rule in (rule for rule in found.draft.rules.predictors if rule.name not in ignored):
        if problem := settled.get(rule.name):
            starter.lines.append(
                f"  {yaml_text(rule.name)}: {{{problem.setting}}} # CHECK: {problem.cause.rstrip('.')}"
            )
        elif rule.kind == "number":
            starter.lines += _variable_lines(rule, found.cohort.features.dense[rule.name].dropna().to_numpy())


def _variable_lines(rule: VariableRule, values: np.ndarray) -> Iterator[str]:
    name = yaml_text(rule.name)
    if rule.unit:
        yield f"  # {name}: {{unit: {yaml_text(rule.unit)}}} # as the files declare; others are converted to this"
    elif rule.analyte:
        units = " or ".join(analytes()[rule.analyte].usual_units)
        yield f"  # {name}: {{unit: ...}} # CHECK: {rule.analyte}, in {units}?"
    elif possible := meanings(split_unit(rule.name)[0]):
        yield f"  # {name}: {{analyte: ..., unit: ...}} # CHECK: is it {' or '.join(one.name for one in possible)}?"
    elif not rule.scale and 2 < len(levels := np.unique(values)) <= _MOST_LEVELS and np.isin(levels, range(100)).all():
        yield f"  # {name}: {{type: category}} # CHECK: are its {len(levels)} whole numbers codes, and no quantity?"

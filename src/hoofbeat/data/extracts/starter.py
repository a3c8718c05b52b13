"""Drafts a study file from the data. Whatever it is unsure of is marked CHECK, and none of it is a patient's value."""

import os
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hoofbeat.data.cells import filled_texts
from hoofbeat.data.extracts.cohort import Inspection, inspect_extracts
from hoofbeat.data.extracts.drafting.kinds import UNFIT, is_patient_name
from hoofbeat.data.extracts.files import open_extracts
from hoofbeat.data.extracts.guards.outcomes import common_labels
from hoofbeat.data.extracts.matching.entry import DraftedEntry, one_line
from hoofbeat.data.extracts.matching.files import align_files
from hoofbeat.data.extracts.telltale_names import telltale_meaning
from hoofbeat.data.harmonising.columns import Columns, split_unit
from hoofbeat.data.harmonising.outcomes import classify, says_no, says_yes
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.dictionary import analytes, meanings
from hoofbeat.data.labs.units import Conversion, conversion
from hoofbeat.data.names import category_label, name_key
from hoofbeat.data.problems import NeedsSetting, listed, yaml_list, yaml_text
from hoofbeat.data.reading import read_table
from hoofbeat.errors import InputError, counted
from hoofbeat.study.extracts import Extract
from hoofbeat.study.loading import CONFIRM
from hoofbeat.study.schema import NAME, ExtractsStudy, parse_study

_SITE_NAME = re.compile(r"(site|hospital|centre|center|clinic|facility|institution)(id|name|code)?")
_MOST_LEVELS = 20
_HOW_TO_CONFIRM = (
    "# A line that starts with CONFIRM is a guess, and nothing runs while one is left. If the line is right,\n"
    "# delete that word and the space after it. If not, correct the line or delete it."
)


@dataclass
class Starter:
    lines: list[str] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)
    """What must be settled before the study can run."""
    pointed_out: list[str] = field(default_factory=list)
    """What the draft decided on a column's name alone."""

    @property
    def text(self) -> str:
        how = [_HOW_TO_CONFIRM] * bool(self.guesses)
        return "\n".join([self.lines[0], *how, *self.lines[1:]]) + "\n"

    @property
    def guesses(self) -> list[str]:
        """The lines that the user must confirm."""
        return [line.strip() for line in self.lines if line.lstrip(' "').startswith(CONFIRM)]

    def comment(self, text: str, indent: str = "") -> None:
        self.lines += textwrap.wrap(one_line(text), 116, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")

    def ask(self, text: str) -> None:
        self.to_do.append(text)
        self.lines.append("")
        self.comment(f"CHECK: {text}")


@dataclass(frozen=True)
class SurveyedFile:
    extract: Extract
    """With its site column, if it has one."""
    columns: Columns
    patient: str | None


def draft_study(
    files: Sequence[Path],
    outcome: str,
    folder: Path,
    name: str,
    positive: Sequence[str],
    external: Sequence[str],
    sites: Sequence[str] = (),
) -> Starter:
    """`folder` is where the study file will be, since its paths are relative to that."""
    check_name(name)
    extracts = named_sites(files, sites)
    given: dict = {"name": name, "outcome": {"column": outcome, "positive": positive or None}, "external": external}
    starter = Starter(["# Drafted by `hoofbeat init`. Look at each line marked CHECK, then run `hoofbeat check`."])
    entries, study = [DraftedEntry(extract) for extract in extracts], _study(given, extracts)
    try:
        surveyed = [survey_file(extract) for extract in extracts]
    except NeedsSetting as error:
        _write_design(starter, study, entries, folder, Counter())
        starter.ask(str(error))
        return starter
    entries = align_files([(one.extract, one.columns) for one in surveyed], study.data.outcome, external)
    has_one_patient = len({name_key(one.patient or "") for one in surveyed}) == 1
    given["patient"] = surveyed[0].patient if has_one_patient else None
    columns, column = next((one.columns, own) for one in surveyed if (own := one.columns.find(outcome)))
    counts = outcome_counts(columns, outcome)
    if not positive and all(says_yes(code) or says_no(code) for code in counts):
        given["outcome"]["label"] = column.label  # that of a column of several diagnoses names none of them
    study = _study(given, [entry.as_guessed() for entry in entries])
    _write_design(starter, study, entries, folder, counts)
    if unsettled := [entry.extract.path.name for entry in entries if entry.lacks_outcome]:
        starter.ask(
            f"No column of {listed(unsettled)} seems to be {outcome!r}. Put its name in place of COLUMN under `rename`."
        )
        return starter
    try:
        found = inspect_extracts(study)
    except InputError as error:
        if len(files) == 1:
            raise
        open_extracts(study)  # which refuses the command's own faults. The rest are mended in the study file
        starter.ask(str(error))
        return starter
    tasks = [problem for problem in found.problems if not (problem.can_ignore or problem.setting)]
    if not positive and len(counts) == 2 and any(task.column == outcome for task in tasks):
        # A leak shows whichever of the two values means a case.
        either = {"outcome": {"column": outcome, "positive": min(counts)}}
        found = inspect_extracts(_study(given | either, study.data.extracts))
    ignored = _write_ignore(starter, found)
    _write_variables(starter, found, ignored)
    for task in tasks:
        if task.column not in ignored:
            starter.ask(" ".join(str(task).split()))
    starter.lines += [
        "",
        "# prevalence: 0.02 # the share of cases where the model will be used, if not this sample's",
        "# baselines: [{column: COLUMN, cutoff: 7}] # an existing score to compare with; it is then no predictor",
        "# recipe: points # a card for the bedside, in place of the most accurate model",
        "# gate: {fraction: 0.15} # patients to set aside from the start, if later versions are to replace the first",
    ]
    return starter


def check_name(name: str) -> None:
    if not re.fullmatch(NAME, name) or len(name) > 100:
        raise InputError("--name may hold only letters, digits, spaces and . _ -, and at most 100 of them.")


def _study(given: dict, extracts: Sequence[Extract]) -> ExtractsStudy:
    return parse_study(given | {"extracts": list(extracts)})


def named_sites(files: Sequence[Path], sites: Sequence[str]) -> list[Extract]:
    """Hospitals often send files of one name, which then differ only in their folders."""
    if sites and (len(sites) != len(files) or not all(map(str.strip, sites))):
        raise InputError(f"Give --site once for each file, in their order: there are {counted(len(files), 'file')}.")
    extracts = [Extract(path=path.absolute()) for path in files]
    names = Counter(extract.site_name for extract in extracts)
    sites = sites or [one.site_name if names[one.site_name] == 1 else one.path.parent.name for one in extracts]
    return [one.model_copy(update={"site": site}) for one, site in zip(extracts, sites, strict=True)]


def survey_file(extract: Extract) -> SurveyedFile:
    columns = Columns(read_table(extract.path, extract), source=extract.path.name)
    patient = None
    for column in columns.all:
        if _SITE_NAME.fullmatch(name_key(column.name)) and not extract.site_column:
            sites = filled_texts(column.cells)
            if (sites.codes >= 0).all() and 1 < len(sites.texts) <= columns.length / 10:
                extract = extract.model_copy(update={"site": None, "site_column": column.name})
        elif not patient and is_patient_name(column.name) and column.cells.nunique() > min(columns.length / 2, 20):
            patient = column.name
    return SurveyedFile(extract, columns, patient)


def outcome_counts(columns: Columns, outcome: str) -> Counter[str]:
    labels = filled_texts(found.cells).relabel(category_label) if (found := columns.find(outcome)) else None
    return Counter(dict(zip(labels.texts, labels.counts(), strict=True)) if labels else {})


def written_path(path: Path, folder: Path) -> str:
    relative = Path(os.path.relpath(path, folder))
    return yaml_text((path if relative.parts.count("..") > 1 else relative).as_posix())


def write_extracts(starter: Starter, entries: Sequence[DraftedEntry], folder: Path) -> None:
    lines = starter.lines
    lines.append("extracts:")
    for entry in entries:
        extract = entry.extract
        lines.append(f"  - path: {written_path(extract.path, folder)}")
        if extract.site_column:
            lines.append(f"    site_column: {yaml_text(extract.site_column)} # CHECK: it seems to name the hospital")
        else:
            lines.append(f"    site: {yaml_text(extract.site_name)}")
        lines += entry.lines()


def write_patient(starter: Starter, patient: str | None) -> None:
    if patient:
        starter.lines.append(f"patient: {yaml_text(patient)} # one patient's rows stay on one side of every split")
    else:
        starter.lines.append("# patient: COLUMN # CHECK: name the patient's ID if anyone has more than one row")


def _write_design(
    starter: Starter, study: ExtractsStudy, entries: Sequence[DraftedEntry], folder: Path, labels: Counter[str]
) -> None:
    lines = starter.lines
    lines += [f"name: {yaml_text(study.name)}", ""]
    write_extracts(starter, entries, folder)
    lines.append(f"external: {yaml_list(study.external)} # sites that only ever validate the model")
    lines += ["", "outcome:", f"  column: {yaml_text(study.data.outcome.column)}"]
    label = study.data.outcome.label
    lines.append(f"  {f'label: {yaml_text(label)}' if label else '# label: ...'} # what reports call the condition")
    values = f" The column has {common_labels(labels, study)}." if labels else ""
    if study.data.outcome.positive:
        lines.append(f"  positive: {yaml_list(study.data.outcome.positive)}")
    elif {classify(label, study.data.outcome) for label in labels} != {0, 1}:
        starter.comment(f"CHECK: list the values that mean a case, unless they are 1, yes or true.{values}", "  ")
        lines.append("  positive:")
    lines.append("")
    write_patient(starter, study.data.patient)


def _write_ignore(starter: Starter, found: Inspection) -> set[str]:
    reasons = {group.name: f"it {UNFIT[kind]}" for group, kind in found.draft.unfit.items() if kind != "units"}
    for problem in found.problems:
        if problem.can_ignore and problem.column:
            reasons.setdefault(problem.column, f"CHECK: {problem.cause.rstrip('.')}")
        elif problem.column and not problem.setting:  # ignoring a column that links a patient's rows silences the guard
            reasons.pop(problem.column, None)
    for name, values in found.cohort.features.dense.items():
        if (meaning := telltale_meaning(name)) and values.nunique() > 2:
            reasons[name] = f"CHECK: it seems to be {meaning}"
            starter.pointed_out.append(f"{name} is under `ignore`: it seems to be {meaning}.")
            if "follow-up" in meaning:
                reasons[name] += ". To use it, give `outcome` this `time` and a `horizon`"
            elif "survey" in meaning:
                reasons[name] += ". If it is the sampling weight, name it under `weights`"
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
        analyte = analytes()[rule.analyte]
        if all(conversion(unit, analyte.unit, analyte) == Conversion() for unit in analyte.also):
            yield f"  # {name}: {{unit: {yaml_text(analyte.unit)}}} # the usual unit of {analyte.name}"
        else:
            yield f"  # {name}: {{unit: ...}} # CHECK: {analyte.name}, in {' or '.join(analyte.usual_units)}?"
    elif possible := meanings(split_unit(rule.name)[0]):
        yield f"  # {name}: {{analyte: ..., unit: ...}} # CHECK: is it {' or '.join(one.name for one in possible)}?"
    elif not rule.scale and 2 < len(levels := np.unique(values)) <= _MOST_LEVELS and np.isin(levels, range(100)).all():
        yield f"  # {name}: {{type: category}} # CHECK: are its {len(levels)} whole numbers codes, and no quantity?"

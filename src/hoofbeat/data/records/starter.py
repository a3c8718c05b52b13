"""Drafts a study of dated records for an exported model: its design as the model has it, and guesses at the files."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from hoofbeat.data.extracts.drafting.kinds import is_patient_name
from hoofbeat.data.extracts.matching.described import Described
from hoofbeat.data.extracts.matching.entry import DraftedLine, offered_columns, one_line, yaml_key
from hoofbeat.data.extracts.matching.likeness import Likeness
from hoofbeat.data.extracts.matching.pairing import Pair, pair_up
from hoofbeat.data.extracts.matching.units import fit_unit
from hoofbeat.data.extracts.starter import Starter, written_path
from hoofbeat.data.harmonising.columns import Columns
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.names import is_age, is_sex, words_of
from hoofbeat.data.problems import listed, yaml_list, yaml_text
from hoofbeat.data.records.rules import AGE, SEX, EventRules, lab_name
from hoofbeat.data.records.sql.database import open_database
from hoofbeat.data.records.sql.files import files_at, open_file, reading
from hoofbeat.data.variables import NamedVariable
from hoofbeat.errors import InputError
from hoofbeat.study.durations import describe_duration
from hoofbeat.study.records import Controls
from hoofbeat.study.sources import LAB_SUMMARIES, MIXED

_SAMPLE = 2_000
_HEADERS = {
    "birth": r".*\b(dob|birth\w*|born)\b.*",
    "death": r".*\b(dod|death ?(date|time)\w*|died|date death)\b.*",
    "start": r".*\b(start|entry|enrol\w*|registered)\b.*",
    "end": r".*\b(end|exit|left|censor\w*)\b.*",
    "date": r"(?!.*(birth|dob|death)).*(date|time|day|hour|offset|when|\bdt)s?\b.*",
    "code": r".*(code|icd|atc|loinc|snomed|\btest|\bitem|\bdx|diagnosis|analyte).*",
    "value": r".*(value|result)(?!.*(unit|uom)).*",
    "unit": r".*(unit|uom).*",
}
"""How the words of a header go, for each key of a table."""
_CHECK_SITE = " # CHECK: your hospital's name, by which pooled results know it"
_PEOPLE = ("people", "patients", "persons", "demographics", "members")


def flow_style(value: Any) -> str:
    """On one line, as a study file takes it.

    >>> print(flow_style({"of": {"dx": ("M35.0", "710*")}, "window": timedelta(days=365), "min": 18.0}))
    {of: {dx: [M35.0, "710*"]}, window: 1 year, min: 18}
    """
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{yaml_text(key)}: {flow_style(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(flow_style, value))}]"
    if isinstance(value, timedelta):
        return describe_duration(value)
    return f"{value:.12g}" if isinstance(value, float) else yaml_text(str(value))


def write_records_design(
    starter: Starter, rules: EventRules, paths: Sequence[Path], folder: Path, sites: Sequence[str]
) -> None:
    paths = [path.absolute() for path in paths]
    if len(sites) > 1:
        raise InputError("Give one --site. For several, name their column as `site` in the draft.")
    if standard := _standard_of(paths):
        site = yaml_text(sites[0] if sites else paths[0].name) + _CHECK_SITE * (not sites)
        starter.lines += [f"{standard}:", f"  path: {written_path(paths[0], folder)}", f"  site_name: {site}"]
        if standard == "omop" and not any("concept_ancestor" in one.name.casefold() for one in paths[0].iterdir()):
            starter.lines.append("  descendants: false # there is no concept_ancestor, and the model's lists have them")
        starter.lines.append("  sources:")
        starter.lines += [f"    {yaml_text(name)}: {flow_style(_lookback(rules, name))}" for name in rules.sources]
    else:
        _Tables(starter, rules, [file for path in paths for file in files_at(path)], folder).write(sites)
    starter.lines += ["", "# The design is the model's own. With another, the figures would answer another question."]
    cases = rules.cases.model_dump(include={"of", "label", "at_least"}, exclude_defaults=True)
    starter.lines.append(f"cases: {flow_style(cases)} # CHECK: are these your codes for it?")
    design = {"horizon": rules.horizon or rules.risk_period, "groups": rules.groups}
    design |= rules.eligibility.model_dump(exclude_defaults=True)
    if rules.index:
        starter.lines.append(f"index: {flow_style(rules.index.model_dump(exclude_defaults=True))}")
    else:
        controls = flow_style((rules.controls or Controls()).model_dump(exclude_none=True))
        ask = "" if rules.controls else " # this model did not record how it drew them: ask its authors"
        starter.lines.append(f"{yaml_key('controls', not ask)}: {controls}{ask}")
        starter.lines += ["index: diagnosis"] * (not rules.horizon)
    starter.lines += [f"{key}: {flow_style(value)}" for key, value in design.items() if value]
    if rules.index and not design["horizon"]:
        starter.lines.append(f"{yaml_key('horizon', False)}: 1y # this model did not record its own: ask its authors")


def _standard_of(paths: Sequence[Path]) -> str | None:
    if len(paths) > 1 or not paths[0].is_dir():
        return None
    names = {file.name.casefold() for file in paths[0].iterdir()}
    kinds = Counter(name.removesuffix(".gz").rpartition(".")[2] for name in names)
    if kinds["ndjson"] or 2 * kinds["json"] > len(names):
        return "fhir"
    return "omop" if {"person", "observation_period"} <= {name.split(".")[0] for name in names} else None


def _lookback(rules: EventRules, source: str) -> dict[str, Any]:
    """Without what only says how the other hospital's files were written."""
    keys = rules.sources[source].model_dump(exclude_defaults=True, exclude={"rename", "units"})
    return {key: value for key, value in keys.items() if (key, value) != ("system", MIXED)}


def _first_rows(files: Sequence[Path]) -> dict[Path, Columns]:
    found = {}
    with TemporaryDirectory() as scratch, open_database(Path(scratch)) as database:
        for file in files:
            raw = open_file(database, file)
            query = f"SELECT {', '.join(one.text for one in raw.columns.values())} FROM {raw.relation} LIMIT {_SAMPLE}"
            with reading([file]):
                rows = pd.DataFrame(database.execute(query).fetchall(), columns=list(raw.columns), dtype="str")
            found[file] = Columns(rows, source=file.name)
    return found


class _Tables:
    """A model keeps nothing of the other hospital's files, so every path and column here is a guess."""

    def __init__(self, starter: Starter, rules: EventRules, files: list[Path], folder: Path) -> None:
        self.starter, self.rules, self.folder = starter, rules, folder
        self.tables = _first_rows(files)
        self.counts_time, self.first_time = False, 0.0

    def write(self, sites: Sequence[str]) -> None:
        lines, rules = self.starter.lines, self.rules
        people = max(self.tables, key=lambda file: (self._is_named(file, _PEOPLE), bool(self._sex(self.tables[file]))))
        lines.append("events: # the model's sources, under its names")
        for name in rules.sources:
            lines.append(f"  {yaml_text(name)}:")
            self._write_source(name)
        columns = self.tables[people]
        lines += ["", "people:"]
        self._write_table(people, "  ")
        birth = None if self.counts_time else _header(columns, "birth")
        found = {
            "birth": birth,
            "age": None if birth else next((one.name for one in columns.all if is_age(one.name)), None),
        }
        found |= {"sex": self._sex(columns)} | {key: _header(columns, key) for key in ("death", "start", "end")}
        if self.counts_time and not found["end"]:
            found["end"] = self._clock(columns)
        uses = {feature.name for feature in rules.features or ()} | set(rules.stratified_by)
        needed = {"sex": SEX in uses, "birth": AGE in uses and not found["age"]}
        for key, column in found.items():
            if column or needed.get(key):
                self._guess("  ", key, column, "when follow-up ends" * (key == "end") or "")
        site = yaml_list(sites or [people.name.split(".")[0]])
        lines.append(f"  sites: {site}" + _CHECK_SITE * (not sites))
        if self.counts_time:
            comment = "times seem to count from each person's start: give their unit, and the time of that start"
            lines.append(f"{yaml_key('elapsed', False)}: {{unit: hours, first: {self.first_time:g}}} # {comment}")

    def _write_source(self, name: str) -> None:
        rules, lines = self.rules, self.starter.lines
        lookback = rules.sources[name]
        keys = dict.fromkeys(feature.key for feature in rules.features or () if feature.source == name)
        tests = [self._test(name, key) for key in keys if key and lab_name(name, key) in rules.labs]
        has_results = bool(tests) or bool(set(lookback.features or ()) & set(LAB_SUMMARIES))
        pairs = {file: pair_up(tests, own, offered_columns(own, [])) for file, own in self.tables.items()}
        file = max(self.tables, key=lambda file: (2 * len(pairs[file]) > len(tests), self._is_named(file, [name])))
        columns = self.tables[file]
        self._write_table(file, "    ")
        named = columns.find(_header(columns, "date") or "")
        has_dates = named and pd.to_numeric(named.cells, errors="coerce").isna().all()
        date = (None if has_dates else self._clock(columns)) or _header(columns, "date")
        self._guess("    ", "date", date)
        times = pd.to_numeric(column.cells, errors="coerce") if date and (column := columns.find(date)) else None
        if times is not None and times.notna().mean() > 0.9 and times.median() < 10_000:  # day numbers are larger
            self.counts_time, self.first_time = True, float(times.min() == 1)
        if 2 * len(pairs[file]) > len(tests):
            self._write_wide(pairs[file], tests)
        else:
            codes = rules.cases.of.get(name) or ()
            closest = max(columns.all, key=lambda one: Likeness([])(name, one.name))
            code = _header(columns, "code") or (closest.name if Likeness([])(name, closest.name) else None)
            if codes or keys or lookback.features != () or code:
                self._guess(
                    "    ",
                    "code",
                    code,
                    f"the column with codes such as {listed([*codes, *filter(None, keys)], 3)}" * bool(codes or keys),
                )
            if has_results:
                self._guess("    ", "value", _header(columns, "value"))
                self._guess("    ", "unit", _header(columns, "unit"), "or give each test's under `units`")
                self.starter.comment(
                    f"CHECK: the model uses {listed([_with_unit(test) for test in tests], 200)}. Name any that you "
                    "code otherwise, as in `rename: {YOUR CODE: creatinine}`.",
                    "    ",
                )
        lines += [f"    {key}: {flow_style(value)}" for key, value in _lookback(rules, name).items()]
        if lookback.system == MIXED:
            comment = "say what tells your code systems apart"
            lines.append(f"    {yaml_key('system', False)}: {{column: COLUMN, 9: icd9cm, 10: icd10}} # {comment}")

    def _test(self, source: str, key: str) -> Described:
        rule: VariableRule = self.rules.labs[lab_name(source, key)]
        return Described(rule.model_copy(update={"name": key, "aliases": tuple(NamedVariable(key).spellings())}))

    def _write_wide(self, pairs: Sequence[Pair], tests: list[Described]) -> None:
        lines = self.starter.lines
        lines.append(f"    values: {yaml_list(pair.column.name for pair in pairs)}")
        renames = [DraftedLine(p.column.stem, p.wanted.name, p.reason, p.is_sure) for p in pairs if p.needs_renaming]
        units = [
            DraftedLine(pair.column.stem, unit, "a guess. Write your unit, and it is converted", False)
            for pair in pairs
            if pair.wanted.rule.unit
            if (unit := fit_unit(pair.wanted, pair.column).unit) and unit != pair.column.rule.unit
        ]
        for key, own in (("rename", renames), ("units", units)):
            lines += [f"    {key}:", *(f"      {line}" for line in own)] if own else []
        if lacking := [_with_unit(test) for test in tests if not any(pair.wanted is test for pair in pairs)]:
            self.starter.comment(
                f"CHECK: the model also uses {listed(lacking, 200)}, for which no column was found.", "    "
            )

    def _write_table(self, file: Path, indent: str) -> None:
        self.starter.lines.append(
            f"{indent}{yaml_key('path', len(self.tables) == 1)}: {written_path(file, self.folder)}"
        )
        ids = [one.name for one in self.tables[file].all if is_patient_name(one.name)]
        self.starter.lines.append(
            f"{indent}{yaml_key('patient', len(ids) == 1)}: {yaml_text(ids[0] if ids else 'COLUMN')}"
        )

    def _guess(self, indent: str, key: str, column: str | None, comment: str = "") -> None:
        comment = comment or "write the column's name here" * (column is None)
        line = f"{indent}{yaml_key(key, False)}: {yaml_text(column or 'COLUMN')}"
        self.starter.lines.append(line + f" # {one_line(comment)}" * bool(comment))

    @staticmethod
    def _is_named(file: Path, names: Sequence[str]) -> float:
        return max(Likeness([])(name, file.name.split(".")[0]) for name in names)

    @staticmethod
    def _sex(columns: Columns) -> str | None:
        return next((one.name for one in columns.all if is_sex(one.name)), None)

    @staticmethod
    def _clock(columns: Columns) -> str | None:
        """A column of numbers that rises through each patient's rows, as the hours of a stay do."""
        patient = next((one.cells for one in columns.all if is_patient_name(one.name)), None)
        for column in columns.all if patient is not None and patient.duplicated().any() else ():
            numbers = pd.to_numeric(column.cells, errors="coerce")
            starts_again = numbers.duplicated().any()  # a row's number does not
            if numbers.notna().all() and starts_again and (numbers.groupby(patient).diff().dropna() > 0).all():
                return column.name
        return None


def _header(columns: Columns, key: str) -> str | None:
    fitting = (one.name for one in columns.all if re.fullmatch(_HEADERS[key], " ".join(words_of(one.name))))
    return next(fitting, None)


def _with_unit(test: Described) -> str:
    return test.name + f" in {test.rule.unit}" * bool(test.rule.unit)

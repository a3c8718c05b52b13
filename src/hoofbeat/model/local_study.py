"""Drafts the study with which another hospital validates an exported model on its own files."""

from collections.abc import Sequence
from pathlib import Path

from hoofbeat.data.extracts.matching.described import Described
from hoofbeat.data.extracts.matching.entry import DraftedEntry, codes_of, offered_columns, one_line, yaml_key
from hoofbeat.data.extracts.matching.pairing import Pair, likely_outcome, pair_up
from hoofbeat.data.extracts.starter import (
    Starter,
    SurveyedFile,
    check_name,
    named_sites,
    survey_file,
    write_extracts,
    write_patient,
)
from hoofbeat.data.harmonising.outcomes import labels_of, says_no, says_yes
from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.names import name_key
from hoofbeat.data.problems import NeedsSetting, listed, yaml_list, yaml_text
from hoofbeat.data.records.rules import SEX
from hoofbeat.data.records.starter import flow_style, write_records_design
from hoofbeat.errors import InputError, counted, suggest
from hoofbeat.model.contract import Contract
from hoofbeat.study.extracts import Outcome


def draft_local_study(
    contract: Contract,
    files: Sequence[Path],
    outcome: str | None,
    folder: Path,
    name: str,
    positive: Sequence[str],
    sites: Sequence[str],
) -> Starter:
    """`folder` is where the study file will be, since its paths are relative to that."""
    check_name(name)
    starter = Starter(["# Drafted by `hoofbeat init`. Look at each line marked CHECK, then run `hoofbeat validate`."])
    predicts = f" It predicts: {contract.outcome.text}." if contract.outcome else ""
    starter.comment(f"For the model {contract.study}.{predicts}")
    starter.lines += [f"name: {yaml_text(name)}", ""]
    if isinstance(contract.rules, Rules):
        _LocalExtracts(contract, contract.rules, starter).write(files, outcome, folder, positive, sites)
    elif outcome or positive:
        raise InputError("A model of dated records finds its cases by their codes. Leave out --outcome and --positive.")
    else:
        write_records_design(starter, contract.rules, files, folder, sites)
        if any(map(str.isdecimal, sexes := contract.levels.get(SEX, ()))):
            starter.ask(f"The model knows the sexes as {listed(sexes)}. Your files must use the same number for each.")
    starter.lines += [
        "",
        "# privacy: {smallest_count: 11} # if your hospital may not send counts under 11; 5 by default",
    ]
    return starter


class _LocalExtracts:
    def __init__(self, contract: Contract, rules: Rules, starter: Starter) -> None:
        self.contract, self.rules, self.starter = contract, rules, starter
        by_name = {rule.name: rule for rule in rules.variables}
        self.inputs = [
            self._described(by_name.get(name) or VariableRule(name=name, kind="category")) for name in contract.columns
        ]
        choosing = [name for name in {**rules.include, **rules.exclude} if name not in contract.columns]
        self.criteria = [
            self._described(by_name[name]) for name in choosing if name in by_name and name not in rules.derived
        ]

    def _described(self, rule: VariableRule) -> Described:
        contract, name = self.contract, rule.name
        seen, known = contract.profile.variables.get(name), contract.known_values.get(name, ())
        return Described.of_input(rule, seen, known, contract.ranges.get(name))

    def write(
        self, files: Sequence[Path], outcome: str | None, folder: Path, positive: Sequence[str], sites: Sequence[str]
    ) -> None:
        starter, extracts = self.starter, named_sites(files, sites)
        try:
            surveyed = [survey_file(extract) for extract in extracts]
        except NeedsSetting as error:
            write_extracts(starter, [DraftedEntry(extract) for extract in extracts], folder)
            self._write_outcome(outcome or self._outcome.column, bool(outcome), None, positive)
            starter.ask(str(error))
            starter.comment(f"The model's inputs are: {'; '.join(map(_in_words, self.inputs))}.")
            return
        offered = [self._offered(file, outcome) for file in surveyed]
        pairs = [
            pair_up([*self.inputs, *self.criteria], file.columns, own)
            for file, own in zip(surveyed, offered, strict=True)
        ]
        found = [self._find_outcome(*each, outcome) for each in zip(surveyed, offered, pairs, strict=True)]
        if outcome and not any(is_named for _, is_named in found):
            names = [column.name for file in surveyed for column in file.columns.all]
            raise InputError(f"There is no column {outcome!r}, which --outcome names.{suggest(outcome, names)}")
        column, is_named = max(found, key=lambda each: (each[1], each[0] is not None))
        entries = []
        for file, own_pairs, (own, _) in zip(surveyed, pairs, found, strict=True):
            entries.append(entry := DraftedEntry(file.extract))
            own_pairs[:] = [pair for pair in own_pairs if pair.column is not own]
            if not sites and not file.extract.site_column:
                entry.checks.append(
                    "`site` should be your hospital's name, by which pooled results tell it from others."
                )
            entry.add(own_pairs, file.columns, for_model=True)
            if column and own is not column:
                entry.add_outcome(column, own, Outcome(column=column.name, positive=tuple(positive) or None))
        write_extracts(starter, entries, folder)
        self._write_outcome(column.name if column else "COLUMN", is_named, column, positive)
        self._write_follow_up(surveyed[0])
        starter.lines.append("")
        patients = {file.patient for file in surveyed}
        write_patient(starter, patients.pop() if len(patients) == 1 else None)
        starter.lines.append("# weights: COLUMN # if some of your rows stand for more people than others")
        self._write_criteria([pair for own in pairs for pair in own])
        for file, own_pairs in zip(surveyed, pairs, strict=True):
            self._write_lacking(file, own_pairs)

    @property
    def _outcome(self) -> Outcome:
        return self.rules.outcome or Outcome(column="outcome")

    def _offered(self, file: SurveyedFile, outcome: str | None) -> list[Described]:
        """Not a column that has the very name of one that the model's study had besides its inputs."""
        wanted = {one.name for one in (*self.inputs, *self.criteria)}
        others = {*self.rules.ignored} - wanted
        reserved = [outcome or self._outcome.column, self._outcome.time, file.extract.site_column]
        return [one for one in offered_columns(file.columns, reserved, wanted) if one.name not in others]

    def _find_outcome(
        self, file: SurveyedFile, offered: list[Described], pairs: list[Pair], given: str | None
    ) -> tuple[Described | None, bool]:
        """The file's outcome, and whether it has the very name."""
        if column := file.columns.find(given or self._outcome.column):
            return Described.of_column(column), True
        theirs = self._outcome
        names = [given, theirs.column, theirs.label, self.contract.study, *(theirs.positive or ())]
        free = [one for one in offered if not any(pair.column is one and pair.is_sure for pair in pairs)]
        return likely_outcome([name for name in names if name and not name.isdecimal()], free, file.columns), False

    def _write_outcome(self, name: str, is_named: bool, column: Described | None, positive: Sequence[str]) -> None:
        lines, theirs = self.starter.lines, self._outcome
        meant = f"{theirs.column} = {' or '.join(theirs.positive)}" if theirs.positive else theirs.column
        question = "" if is_named else " # is it the outcome?" if column else " # write the outcome's column here"
        lines += ["", "outcome:", f"  {yaml_key('column', is_named)}: {yaml_text(name)}{question}"]
        lines += [f"  label: {yaml_text(theirs.label)}"] if theirs.label else []
        values = set(column.known) if column else set()
        their_cases = labels_of(theirs.positive)
        # A bare 1 may be a control where the model's study named the cases otherwise.
        is_answer = values and all(says_yes(value) or says_no(value) for value in values)
        if positive:
            lines.append(f"  positive: {yaml_list(positive)}")
        elif not is_answer or any(map(says_no, their_cases)) or theirs.competing:
            same = sorted(their_cases & values) if column else sorted(their_cases)
            is_sure = bool(
                is_named and column and same and set(same) == their_cases and not any(map(str.isdecimal, same))
            )
            shares = column.shares if column else {}
            closest = sorted(shares, key=lambda code: abs(shares[code] - self.contract.case_share))
            cases = same or [code for code in closest if says_yes(code)] or closest[:1] or ["VALUE"]
            here = f"here {codes_of(column)}; " if column and shares else ""
            comment = f"the values that mean a case: {here}the model had {meant} ({self.contract.case_share:.0%})"
            lines.append(f"  {yaml_key('positive', is_sure)}: {yaml_list(cases)} # {one_line(comment)}")
        if (
            not is_answer
            and theirs.negative
            and (controls := labels_of(theirs.negative) & values - labels_of(positive))
        ):
            is_sure = not any(map(str.isdecimal, controls))
            lines.append(
                f"  {yaml_key('negative', is_sure)}: {yaml_list(sorted(controls))} # any other value is left out"
            )
        if not is_answer and theirs.comparators and (others := labels_of(theirs.comparators) & values):
            lines.append(f"  comparators: {yaml_list(sorted(others))}")

    def _write_follow_up(self, file: SurveyedFile) -> None:
        lines, theirs = self.starter.lines, self._outcome
        if not theirs.time:
            return
        column = file.columns.find(theirs.time)
        unit = one_line(f"in the unit of your `time`; this is in that of the model's {theirs.time}")
        lines += [
            f"  {yaml_key('time', bool(column))}: {yaml_text(column.name if column else 'COLUMN')} # of follow-up",
            f"  {yaml_key('horizon', False)}: {theirs.horizon:g} # {unit}",
        ]
        if theirs.competing:
            lines.append(
                f"  {yaml_key('competing', False)}: {yaml_list(theirs.competing)} # events that rule a case out"
            )

    def _write_criteria(self, pairs: list[Pair]) -> None:
        """A criterion is a guess unless its column is sure and, as far as is known, in the model's unit."""
        by_name = {pair.wanted.name: pair for pair in pairs}
        for key, criteria in (("include", self.rules.include), ("exclude", self.rules.exclude)):
            own = {name: line for name, line in criteria.items() if name in by_name}
            self.starter.lines += ["", f"{key}: # as in the model's study"] * bool(own)
            for name, line in own.items():
                pair, unit = by_name[name], by_name[name].wanted.rule.unit
                is_sure = pair.is_sure and name_key(pair.column.rule.unit or unit or "") == name_key(unit or "")
                written = flow_style(line.model_dump(exclude_defaults=True))
                comment = f" # in {one_line(unit)}" if unit else ""
                local_name = pair.wanted.stem if pair.needs_renaming else pair.column.name
                self.starter.lines.append(f"  {yaml_key(local_name, is_sure)}: {written}{comment}")
            for name in [name for name in criteria if name not in own]:
                rows = "took only" if key == "include" else "left out"
                self.starter.ask(
                    f"The model's study {rows} rows whose {name} is {criteria[name]}, and no column here seems to be "
                    f"that. Choose the same patients with `{key}`, if the file has others."
                )

    def _write_lacking(self, file: SurveyedFile, pairs: list[Pair]) -> None:
        paired = {pair.wanted: pair for pair in pairs}
        lacking = [one for one in self.inputs if one not in paired]
        guessed = sum(not paired[one].is_sure for one in self.inputs if one in paired)
        self.starter.pointed_out.append(
            f"{file.columns.source}: of the model's {counted(len(self.inputs), 'input')}, "
            f"{len(self.inputs) - len(lacking) - guessed} found, {guessed} guessed and {len(lacking)} not found"
            + f" ({listed([one_line(one.stem) for one in lacking])})" * bool(lacking)
            + "."
        )
        if lacking:
            self.starter.lines.append("")
            self.starter.comment(
                f"CHECK: no column of {file.columns.source} seems to be one of these inputs. If one is, add `ITS NAME: "
                "THE INPUT` under `rename`. An input that is absent counts as not known, and the model does worse."
            )
            self.starter.lines += [f"#   {one_line(_in_words(one))}" for one in lacking]


def _in_words(variable: Described) -> str:
    rule = variable.rule
    facts = [rule.label, rule.unit and f"in {rule.unit}", codes_of(variable)]
    return variable.stem + (f" ({said})" if (said := "; ".join(filter(None, facts))) else "")

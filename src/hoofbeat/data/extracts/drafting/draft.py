"""Makes a rule for each variable, and says which columns are left out."""

from dataclasses import dataclass

from hoofbeat.cohort import Note
from hoofbeat.data.extracts.drafting.aligning import ColumnGroup, align
from hoofbeat.data.extracts.drafting.identifying import PersonFinder
from hoofbeat.data.extracts.drafting.kinds import PERSONAL, UNFIT, Kind, kind_of
from hoofbeat.data.extracts.drafting.pressures import split_pressures
from hoofbeat.data.extracts.drafting.references import (
    Directory,
    adopt_spellings,
    ignored_groups,
    resolve_criteria,
    resolve_derivations,
    unlisted_groups,
    with_derived,
)
from hoofbeat.data.extracts.drafting.survey import Survey, survey_of, telling_words
from hoofbeat.data.extracts.files import ExtractFile
from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.labs.dictionary import meanings
from hoofbeat.data.labs.units import Conversion, conversion
from hoofbeat.data.labs.values import GRADES, NEGATIVE, POSITIVE, parse_value
from hoofbeat.data.names import category_label, code_label, name_key
from hoofbeat.data.problems import keep_line, listed, variable_line
from hoofbeat.data.variables import aliases_of, with_measurement
from hoofbeat.errors import InputError
from hoofbeat.study.schema import ExtractsStudy


@dataclass
class Draft:
    rules: Rules
    unfit: dict[ColumnGroup, Kind]
    """The columns that were left out though the study does not ignore them."""
    unlisted: dict[ColumnGroup, Kind]
    """Those that `predictors` leaves out, and that could be none. One of them may still say who a row is."""
    notes: list[Note]
    linking: str | None
    """In a study without `patient`, a column of numbers or dates which shows that people have several rows."""


def draft_rules(study: ExtractsStudy, files: list[ExtractFile]) -> Draft:
    study, pressures = split_pressures(study, files)
    development = [file for file in files if file.shapes_rules.any()]
    groups = [group for group in with_derived(study, align(study, development), files) if group.name not in pressures]
    directory = Directory(groups)
    ignored = ignored_groups(study, directory, files)
    adopt_spellings(study, directory, ignored, development)
    unlisted = unlisted_groups(study, directory, groups, ignored)
    derived = resolve_derivations(study, directory)
    include, exclude = (resolve_criteria(study, key, directory, development) for key in ("include", "exclude"))
    needed = {*include, *exclude, *study.subgroups, *study.search.baseline_variables}
    needed.update(name for how in derived.values() for name in how.sources)
    cut = {name for lines in (include, exclude) for name, line in lines.items() if not line.values}
    cut.update(study.search.cut_columns)

    finder = PersonFinder(study, development)
    finder.check_sites()
    aliases = aliases_of(groups)
    rules: dict[ColumnGroup, VariableRule] = {}
    unfit: dict[ColumnGroup, Kind] = {}
    notes, linking, quantities = [], None, set()
    for group in groups:
        if group in ignored and group.name not in needed:
            continue
        survey = survey_of(group, aliases[group.name])
        kind = kind_of(group, survey) if group.columns else "number"
        personal = finder.kind_of(group, survey, kind) if group.columns else None
        if personal and group.name in study.subgroups:
            raise InputError(
                f"`subgroups` names {group.name!r}, which {UNFIT[personal]}, and reports show every subgroup's name. "
                f"Take it out. If it is no such thing, add {keep_line(group.name)}."
            )
        if not (linking or study.data.patient or personal) and kind in ("number", "date") and group.columns:
            linking = group.name if not group.entry.keep and finder.links_rows(group, survey) else None
        is_fit = not personal and kind not in UNFIT
        if not is_fit and group not in ignored:
            unfit[group] = personal or kind
        is_predictor = is_fit and group not in ignored and group not in unlisted
        if is_predictor or group.name in needed:
            rules[group] = _rule(group, kind, survey, aliases[group.name], is_predictor)
        if group in rules and (group.name in cut or study.search.written == "points"):
            rules[group] = rules[group].model_copy(update={"meets_cutoffs": True})
        if kind == "number" and not (group.entry.words or group.entry.scale or survey.is_flag):
            quantities.add(group)
        if kind == "category" and is_predictor and group.name not in needed:  # a criterion may name any spelling
            rules[group] = rules[group].model_copy(update={"synonyms": _result_synonyms(survey)})
        if group in rules and group.entry.words:
            rules[group] = _with_words(rules[group], group.entry.words)
        if kind == "category" and survey.mixes_words_and_numbers and not group.entry.type and is_predictor:
            fix = variable_line(group.name, "type: number")
            text = f"It has words among its numbers, so all are categories. If it is a quantity, add {fix}."
            notes.append(Note(text, "warning", variable=group.name))
    _drop_stale_units(rules, needed)
    left_out = [column.name for group in groups if group not in rules for column in group.columns.values()]
    drafted = Rules(
        variables=tuple(rules.values()),
        derived=derived,
        include=include,
        exclude=exclude,
        outcome=study.data.outcome,
        patient=study.data.patient,
        date=study.data.date,
        ignored=tuple(dict.fromkeys([*left_out, *sorted(pressures), *study.data.ignore, *study.data.number_columns])),
    )
    _check_uses(study, drafted, unfit, unlisted)
    aside = {group: unfit.pop(group) for group in groups if group in unlisted and group in unfit}
    notes += [Note("Read as a systolic and a diastolic pressure.", variable=name) for name in sorted(pressures)]
    return Draft(drafted, unfit, aside, notes + _notes(rules, unfit, quantities), linking)


def _rule(group: ColumnGroup, kind: Kind, survey: Survey, aliases: tuple[str, ...], is_predictor: bool) -> VariableRule:
    entry = group.entry
    missing = tuple(map(category_label, entry.missing))
    label = entry.label or next(filter(None, (column.label for column in group.columns.values())), None)
    rule = VariableRule(name=group.name, label=label, aliases=aliases, predictor=is_predictor, missing=missing)
    if kind == "grades":
        missing += ("-",) if survey.dash_is_blank else ()
        scale = {grade: GRADES[grade] for grade in GRADES if grade not in missing}
        return rule.model_copy(update={"scale": scale, "missing": missing})
    if kind in ("number", "empty") or (kind == "id" and not survey.words and not survey.has_leading_zeros):
        return with_measurement(rule, group, survey.units, survey.row_units, survey.numbers)
    return rule.model_copy(update={"kind": "category", "is_code": kind == "code"})


def _with_words(rule: VariableRule, words: dict[str, str]) -> VariableRule:
    """A file may then have the word in place of its code, unless several codes share that word."""
    label = code_label if rule.is_code else category_label
    words = {label(code): word for code, word in words.items()}
    spelt = [label(word) for word in words.values()]
    codes = {word: code for word, code in zip(spelt, words, strict=True) if spelt.count(word) == 1}
    synonyms = {word: code for word, code in codes.items() if word not in words and not parse_value(word)}
    return rule.model_copy(update={"words": words, "synonyms": rule.synonyms | synonyms})


def _result_synonyms(survey: Survey) -> dict[str, str]:
    """In a column of nothing but positive and negative results, each of the two takes its commonest spelling."""
    seen = set(telling_words(survey))
    if len(survey.numbers) or not seen <= {*POSITIVE, *NEGATIVE}:
        return {}
    synonyms: dict[str, str] = {}
    for words in (POSITIVE, NEGATIVE):
        if usual := max(sorted(seen.intersection(words)), key=survey.words.__getitem__, default=None):
            synonyms |= {word: usual for word in words if word != usual}
    return synonyms


def _drop_stale_units(rules: dict[ColumnGroup, VariableRule], needed: set[str]) -> None:
    """A column keeps its own name, unless the unit in that name is no longer the unit of its values."""
    taken = {name_key(rule.name) for rule in rules.values()}
    for group, rule in rules.items():
        stem, unit = split_unit(rule.name)
        is_stale = unit and rule.unit and conversion(unit, rule.unit, rule.substance) != Conversion()
        if is_stale and not group.is_named_by_study and rule.name not in needed and name_key(stem) not in taken:
            taken.add(name_key(stem))
            rules[group] = rule.model_copy(update={"name": stem})
        elif is_stale and not rule.label:
            rules[group] = rule.model_copy(update={"label": stem})


def _check_uses(study: ExtractsStudy, rules: Rules, unfit: dict[ColumnGroup, Kind], unlisted: set[ColumnGroup]) -> None:
    for group, kind in unfit.items():
        keys = ["`baselines` or `expert`"] * (group.name in (*study.search.baseline_variables, *study.search.expert))
        keys += ["`predictors`"] * (bool(study.data.predictors) and group not in unlisted and kind != "empty")
        if keys:
            fix = "" if kind == "empty" else f" If it is a real predictor, add {keep_line(group.name)}."
            raise InputError(f"{keys[0]} names {group.name!r}, which {UNFIT[kind]}.{fix}")
    kinds = {rule.name: rule.kind for rule in rules.variables}
    for name, how in rules.derived.items():
        if how.part is None and (texts := [source for source in how.sources if kinds[source] != "number"]):
            fix = variable_line(texts[0], "type: number")
            raise InputError(f"`derive.{name}` needs numbers, but {texts[0]!r} is a category. If it is not, add {fix}.")
    if not rules.predictors:
        scores = [name for name in study.search.baseline_variables if name in kinds]
        causes = [f"{name!r} is kept for a baseline, unless `predictors` lists it" for name in scores]
        causes += [f"{group.name!r} {UNFIT[kind]}" for group, kind in unfit.items()]
        raise InputError(f"No column is left to predict from. {'; '.join(causes[:5])}{'.' * bool(causes)}".strip())


def _notes(
    rules: dict[ColumnGroup, VariableRule], unfit: dict[ColumnGroup, Kind], quantities: set[ColumnGroup]
) -> list[Note]:
    """`quantities` are the numbers that could have a unit."""
    notes = []
    for group, kind in unfit.items():
        fix = f" If it is a real predictor, add {keep_line(group.name)}." * (kind in ("id", "text", "form", *PERSONAL))
        notes.append(Note(f"Left out: it {UNFIT[kind]}.{fix}", variable=group.name))
    numbers = {
        group: rule for group, rule in rules.items() if rule.predictor and rule.kind == "number" and group.columns
    }
    unsure = [
        f"{rule.name} ({' or '.join(one.name for one in possible)}?)"
        for group, rule in numbers.items()
        if not rule.analyte and not group.entry.analyte and (possible := meanings(split_unit(rule.name)[0]))
    ]
    if unsure:
        fix = variable_line("NAME", "analyte: ...")
        text = f"Ambiguous names are read as ordinary variables, with no limits: {listed(unsure, 30)}."
        notes.append(Note(f"{text} {fix} says which is meant."))
    for group, rule in numbers.items():
        if rule.unit and not rule.analyte and (named := group.analyte()):
            text = f"{rule.unit} is no unit of {named.name}, so its limits were not applied. Is the unit misspelt?"
            notes.append(Note(text, "warning", variable=rule.name))
    if bare := [rule.name for group, rule in numbers.items() if group in quantities and not rule.unit]:
        notes.append(Note(f"Not harmonised, since no unit is declared: {listed(bare, 20)}. Their values are kept."))
    for group, rule in rules.items():
        if rule.is_code and any(column.is_stored_as_numbers for column in group.columns.values()):
            text = "These codes are stored as numbers, so zeros at either end may be lost. Export them as text."
            notes.append(Note(text, "warning", variable=rule.name))
    return notes

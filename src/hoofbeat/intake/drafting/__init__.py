"""Drafts a study's `Rules` from its study file and its development rows. No other row has a say."""

from dataclasses import dataclass, field

from hoofbeat.cohort import Note
from hoofbeat.errors import InputError
from hoofbeat.intake.drafting.aligning import Directory, Group, aliases_of, align, reserved_columns
from hoofbeat.intake.drafting.kinds import Kind, kind_of
from hoofbeat.intake.drafting.measuring import with_measurement
from hoofbeat.intake.drafting.survey import Survey, survey_of
from hoofbeat.intake.harmonising.columns import split_unit
from hoofbeat.intake.labs.dictionary import meanings
from hoofbeat.intake.labs.units import Conversion, conversion
from hoofbeat.intake.labs.values import GRADES
from hoofbeat.intake.names import category_label, name_key
from hoofbeat.intake.problems import keep_line, listed, variable_line
from hoofbeat.intake.rules import Rules, VariableRule
from hoofbeat.intake.sources import Source
from hoofbeat.study.schema import Study
from hoofbeat.study.variables import Criterion, Derivation

UNFIT: dict[Kind, str] = {
    "empty": "is empty at the development sites",
    "date": "holds dates or times",
    "id": "looks like an ID or a row number",
    "text": "holds free text",
    "units": "holds units",
}


@dataclass
class Draft:
    rules: Rules
    unfit: dict[Group, Kind]
    """The columns that were left out though the study does not ignore them."""
    notes: list[Note] = field(default_factory=list)


def draft_rules(study: Study, sources: list[Source]) -> Draft:
    development = [source for source in sources if source.shapes_rules.any()]
    groups = _with_calculated(study, align(study, development), sources)
    directory = Directory(groups)
    ignored = _ignored(study, directory, sources)
    _adopt_spellings(study, directory, ignored, development)
    derived = _derivations(study, directory)
    include, exclude = (_criteria(study, key, directory, development) for key in ("include", "exclude"))
    needed = {*include, *exclude, *study.subgroups, *(name for how in derived.values() for name in how.sources)}

    aliases = aliases_of(groups)
    rules: dict[Group, VariableRule] = {}
    unfit: dict[Group, Kind] = {}
    notes = []
    for group in groups:
        if group in ignored and group.name not in needed:
            continue
        survey = survey_of(group, aliases[group.name])
        kind = kind_of(group, survey) if group.columns else "number"
        if kind in UNFIT and group not in ignored:
            unfit[group] = kind
        if kind not in UNFIT or group.name in needed:
            is_predictor = kind not in UNFIT and group not in ignored
            rules[group] = _rule(group, kind, survey, aliases[group.name], is_predictor)
        if kind == "category" and survey.words and len(survey.numbers) and not group.entry.type and group in rules:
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
        outcome=study.outcome,
        patient=study.patient,
        date=study.date,
        ignored=tuple(dict.fromkeys([*left_out, *study.ignore])),
    )
    _check_uses(study, drafted, unfit)
    return Draft(drafted, unfit, notes + _notes(rules, unfit))


def _with_calculated(study: Study, groups: list[Group], sources: list[Source]) -> list[Group]:
    """The derived numbers come last. An entry in `variables` for no column at all is most likely a slip."""
    by_name = {group.name: group for group in groups}
    present = [group for group in groups if group.columns]
    for name, how in study.derive.items():
        for source in sources:
            if name in source.table.columns and source.shapes_rules.any():
                raise InputError(f"`derive` makes {name!r}, but {source.columns.source} has a column of that name.")
        if how.part is None:
            present.append(by_name.get(name) or Group(name))
            present[-1].is_named_by_study = True
    for group in groups:
        if group not in present and not any(
            source.columns.match({group.name: group.spellings()}) for source in sources
        ):
            error = Directory(present).unknown(group.name, "variables")
            raise InputError(
                f"{error} If the files call it something else, add {variable_line(group.name, 'aliases: [...]')}."
            )
    return present


def _ignored(study: Study, directory: Directory, sources: list[Source]) -> set[Group]:
    ignored = set()
    for name in study.ignore:
        ignored.update(found := directory.find(name))
        if not found and not any(source.columns.find(name) for source in sources):
            raise directory.unknown(name, "ignore")
    return ignored


def _adopt_spellings(study: Study, directory: Directory, ignored: set[Group], development: list[Source]) -> None:
    """The search and the report look these variables up by the very names that the study file uses."""
    for key in ("baselines", "expert", "subgroups"):
        for name in getattr(study, key):
            if key == "subgroups" and not directory.find(name) and _is_reserved(name, study, development):
                raise InputError(
                    f"`subgroups` names {name!r}, which is no variable. Sites are always shown one by one."
                )
            group = directory.require(name, key)
            if group in ignored and key != "subgroups":
                raise InputError(f"`{key}` names {name!r}, but `ignore` leaves it out. Take it from one of the two.")
            if group.is_named_by_study and group.name != name:
                raise InputError(f"`{key}` names {name!r}, which the study elsewhere calls {group.name!r}. Use that.")
            group.name, group.is_named_by_study = name, True


def _is_reserved(name: str, study: Study, development: list[Source]) -> bool:
    return any(source.columns.find(name) in reserved_columns(study, source) for source in development)


def _derivations(study: Study, directory: Directory) -> dict[str, Derivation]:
    derived: dict[str, Derivation] = {}
    for name, how in study.derive.items():
        if how.part is not None and not directory.find(how.part):  # a part of the patient's ID, say
            derived[name] = how
            continue
        names = tuple(directory.require(source, f"derive.{name}").name for source in how.sources)
        if later := [source for source in names if source in study.derive and source not in derived]:
            raise InputError(f"`derive.{name}` uses {later[0]!r}, which must be derived above it.")
        way = next(way for way in ("change", "difference", "ratio", "part") if getattr(how, way))
        derived[name] = how.model_copy(update={way: names[0] if how.part else names})
    return derived


def _criteria(study: Study, key: str, directory: Directory, development: list[Source]) -> dict[str, Criterion]:
    """A line may also be about the date, the site, the outcome or the patient, which are no variables."""
    return {
        name if _is_reserved(name, study, development) else directory.require(name, key).name: criterion
        for name, criterion in getattr(study, key).items()
    }


def _rule(group: Group, kind: Kind, survey: Survey, aliases: tuple[str, ...], is_predictor: bool) -> VariableRule:
    entry = group.entry
    missing = tuple(map(category_label, entry.missing))
    rule = VariableRule(name=group.name, label=entry.label, aliases=aliases, predictor=is_predictor, missing=missing)
    if kind == "grades":
        missing += ("-",) if survey.dash_is_blank else ()
        scale = {grade: GRADES[grade] for grade in GRADES if grade not in missing}
        return rule.model_copy(update={"scale": scale, "missing": missing})
    if kind in ("number", "empty") or (kind == "id" and not survey.words and not survey.has_leading_zeros):
        return with_measurement(rule, group, survey)
    return rule.model_copy(update={"kind": "category", "is_code": kind == "code"})


def _drop_stale_units(rules: dict[Group, VariableRule], needed: set[str]) -> None:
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


def _check_uses(study: Study, rules: Rules, unfit: dict[Group, Kind]) -> None:
    for group, kind in unfit.items():
        if group.name in (*study.baselines, *study.expert):
            fix = "" if kind == "empty" else f" If it is a real predictor, add {keep_line(group.name)}."
            raise InputError(f"`baselines` or `expert` names {group.name!r}, which {UNFIT[kind]}.{fix}")
    kinds = {rule.name: rule.kind for rule in rules.variables}
    for name, how in rules.derived.items():
        if how.part is None and (texts := [source for source in how.sources if kinds[source] != "number"]):
            fix = variable_line(texts[0], "type: number")
            raise InputError(f"`derive.{name}` needs numbers, but {texts[0]!r} is a category. If it is not, add {fix}.")
    if not rules.predictors:
        causes = "; ".join(f"{group.name!r} {UNFIT[kind]}" for group, kind in list(unfit.items())[:5])
        raise InputError(f"No column is left to predict from. {causes}{'.' * bool(causes)}".strip())


def _notes(rules: dict[Group, VariableRule], unfit: dict[Group, Kind]) -> list[Note]:
    notes = []
    for group, kind in unfit.items():
        fix = f" If it is a real predictor, add {keep_line(group.name)}." * (kind in ("id", "text"))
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
    if bare := [rule.name for rule in numbers.values() if not rule.unit]:
        notes.append(Note(f"Not harmonised, since no unit is declared: {listed(bare, 20)}. Their values are kept."))
    for group, rule in rules.items():
        if rule.is_code and any(column.is_stored_as_numbers for column in group.columns.values()):
            text = "These codes are stored as numbers, so zeros at either end may be lost. Export them as text."
            notes.append(Note(text, "warning", variable=rule.name))
    return notes

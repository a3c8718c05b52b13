"""The leak guard in the words of dated records, where one code or lab test gives several features."""

from collections import defaultdict
from dataclasses import replace

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.leaks import find_leaks
from hoofbeat.data.problems import Problem, keep_line, refuse, yaml_list
from hoofbeat.data.records.rules import EventRules, Feature
from hoofbeat.study.records import RecordsDesign


def check_leaks(cohort: Cohort, rules: EventRules, design: RecordsDesign) -> list[Note]:
    """Gives one finding for all the features of a code or test, and `keep` on that code or test covers them all."""
    features = {feature.name: feature for feature in rules.features or ()}
    stems = {name: feature.stem for name, feature in features.items()}
    names_of = defaultdict(list)
    for name, stem in stems.items():
        names_of[stem].append(name)
    entries = {name: design.variables[stem] for name, stem in stems.items() if stem in design.variables}

    problems: dict[str, Problem] = {}
    notes: dict[str, Note] = {}
    for found in find_leaks(cohort, entries | design.variables):
        if isinstance(found, Note):
            notes.setdefault(stems[str(found.variable)], found)
        elif (stem := stems[str(found.column)]) not in problems:
            fix = _fix(features[str(found.column)], stem, names_of[stem])
            site = found.site if cohort.rows["site"].nunique() > 1 else None
            problems[stem] = replace(found, fix=fix, site=site)
    siblings = [name for stem, problem in problems.items() for name in names_of[stem] if name != problem.column]
    refuse(list(problems.values()), [*design.ignore, *siblings])
    return list(notes.values())


def _fix(feature: Feature, stem: str, names: list[str]) -> str:
    remedies = f"add `ignore: {yaml_list(names)}`"
    if feature.source:
        remedies = f"give {feature.source} a `gap` that leaves the work-up out, or {remedies}"
    return f"If it is part of making the diagnosis, {remedies}. If it is known well before, add {keep_line(stem)}."

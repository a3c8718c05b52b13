"""The rules that a study file gives, checked against the sources that it turns out to have."""

from collections.abc import Mapping

import pandas as pd

from hoofbeat.data.records.formats.mappings import StudyMapping, check_source_names
from hoofbeat.data.records.rules import AGE, SEX, Eligibility, EventRules
from hoofbeat.data.records.sql.database import Database, register
from hoofbeat.errors import InputError
from hoofbeat.study.schema import RecordsStudy


def draft_rules(database: Database, study: RecordsStudy, mapping: StudyMapping) -> EventRules:
    """Without features and strata, which come from the data."""
    _check_keys(study, mapping)

    def complete(key: str, lists: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        check_source_names(key, lists, mapping.sources)
        return {name: _with_descendants(database, mapping, name, codes) for name, codes in lists.items()}

    index = study.data.cohort_index
    if index and index.first:
        index = index.model_copy(update={"first": complete("index.first", index.first)})
    sources = {name: table.lookback for name, table in mapping.sources.items()}
    for name, lookback in sources.items():
        if lookback.codes:
            sources[name] = lookback.model_copy(update={"codes": complete("codes", {name: lookback.codes})[name]})
    return EventRules(
        reading=2,
        sources=sources,
        cases=study.data.cases.model_copy(update={"of": complete("cases.of", study.data.cases.of)}),
        groups={name: complete(f"groups.{name}", lists) for name, lists in study.data.groups.items()},
        index=index,
        controls=study.data.controls,
        horizon=study.data.trained_horizon,
        eligibility=Eligibility.model_validate({key: getattr(study.data, key) for key in Eligibility.model_fields}),
    )


def _with_descendants(
    database: Database, mapping: StudyMapping, source: str, codes: tuple[str, ...]
) -> tuple[str, ...]:
    if not mapping.ancestors or mapping.sources[source].lookback.system != "omop":
        return codes
    listed = register(database, pd.DataFrame({"ancestor": codes}))
    query = f"SELECT DISTINCT descendant FROM {mapping.ancestors} SEMI JOIN {listed} USING (ancestor) ORDER BY 1"
    return tuple(dict.fromkeys([*codes, *(code for (code,) in database.execute(query).fetchall() if code)]))


def _check_keys(study: RecordsStudy, mapping: StudyMapping) -> None:
    """A key that would silently do nothing here is refused."""
    if study.search.fold_column:
        raise InputError("A study of dated records has no column of folds. Give a number, as in `folds: 5`.")
    if taken := {AGE, SEX} & set(study.data.groups):
        raise InputError(f"A group cannot be called {taken.pop()}, which is already a feature. Rename it.")
    stated = set(mapping.people.files[0].fields)
    for key, criteria in (("include", study.data.include), ("exclude", study.data.exclude)):
        for name, criterion in criteria.items():
            bounds = [bound for bound in (criterion.min, criterion.max) if isinstance(bound, float)]
            fits = {AGE: bounds and stated & {"birth", "age"}, SEX: criterion.values and "sex" in stated}
            if not fits.get(name):
                raise InputError(
                    f"`{key}.{name}` cannot be used. In a study of dated records it takes `age: {{min: 18}}` and "
                    "`sex: [F]`, where the people have them."
                )

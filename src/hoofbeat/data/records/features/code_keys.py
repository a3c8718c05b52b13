"""What each of a source's codes counts towards: its levels, its drug's ingredients, or its match in the other ICD."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from hoofbeat.data.records.codes import icd
from hoofbeat.data.records.codes.spelling import ALL, roll_up
from hoofbeat.data.records.loading.records import Records
from hoofbeat.study.sources import Lookback

Ingredients = Mapping[str, Mapping[str, str | None]]
"""For a drug's code, its ingredients with their labels."""


def ingredients_of(records: Records, name: str, lookback: Lookback) -> Ingredients:
    source = records.sources[name]
    found: dict[str, dict[str, str | None]] = defaultdict(dict)
    if source.mapping.ingredients and "ingredient" in (lookback.levels or ()):
        query = f"SELECT code, ingredient, label FROM {source.mapping.ingredients} SEMI JOIN {source.view} USING (code)"
        for code, ingredient, label in records.database.execute(query).fetchall():
            found[code][ingredient] = label
    return dict(found)


def keys_of(codes: pd.DataFrame, lookback: Lookback, revisions: tuple[str, ...], drugs: Ingredients) -> list[set[str]]:
    """`revisions` are those of the ICD that the model's development rows had, if a source can hold both."""
    revisions = revisions or ((lookback.system,) if lookback.system in icd.REVISIONS else ())
    other_levels = [level for level in lookback.levels or () if level != "ingredient"]

    def keys(code: str, system: str | None) -> set[str]:
        if system in icd.REVISIONS and revisions and revisions != (system,):
            return _across_revisions(code, system, lookback, revisions)
        if "ingredient" in (lookback.levels or ()):
            return set(drugs.get(code, [code])) | (roll_up(code, system, other_levels) if other_levels else set())
        return roll_up(code, system, lookback.levels)

    return list(map(keys, codes["standard"], codes["system"]))


def _across_revisions(code: str, system: str, lookback: Lookback, revisions: tuple[str, ...]) -> set[str]:
    """With both revisions, only categories by default: below them, the two eras' coders choose differently."""
    if len(revisions) == 1:
        target, revision, levels = icd.translated(code, system), revisions[0], lookback.levels
    else:
        target, revision, levels = icd.shared_code(code, system), icd.ICD10, lookback.levels or ("category",)
    if target:
        return roll_up(target, revision, levels)
    return {key if key == ALL or system == revision else f"{system}:{key}" for key in roll_up(code, system, levels)}

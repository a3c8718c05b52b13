"""Checks that the sources' codes are of their system, and that the study's lists find what they are meant to."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data import problems
from hoofbeat.data.records.codes import icd
from hoofbeat.data.records.codes.cells import pieces
from hoofbeat.data.records.codes.lists import resembling
from hoofbeat.data.records.codes.spelling import LOCAL, SHAPES, standard
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.loading.source_codes import SAY_WHICH_REVISION
from hoofbeat.errors import InputError, counted
from hoofbeat.study.sources import EITHER_ICD, MIXED

_MORE_THAN_SLIPS = 0.01
_NEARLY_ALL = 0.8


def check_codes(records: Records) -> list[Note]:
    """A code that no record has is often a slip, such as 584 for 584*."""
    study, rules = records.study, records.rules
    for name in records.sources:
        _refuse_both_revisions(records, name)
    for name, entries in rules.cases.of.items():
        _refuse_hidden_cases(records, name, entries)
    written = {"cases.of": (study.data.cases.of, rules.cases.of)}
    written |= {f"groups.{name}": (lists, rules.groups[name]) for name, lists in study.data.groups.items()}
    if study.data.index and study.data.index.first and rules.index and rules.index.first:
        written["index.first"] = (study.data.index.first, rules.index.first)
    for name, source in study.data.events.items():
        if source.codes:
            written[f"events.{name}.codes"] = ({name: source.codes}, {name: rules.sources[name].codes or ()})
    warnings = [
        warning
        for key, (lists, complete) in written.items()
        for name, entries in lists.items()
        if (warning := _near_miss(records, key, name, entries) or _absent(records, key, name, entries, complete[name]))
    ]
    if np.isnan(records.people.diagnosed).all():
        sources = counted(study.data.cases.at_least, "source")
        raise InputError(" ".join([f"No one has a code of `cases.of` in {sources}, so there are no cases.", *warnings]))
    warnings += [*_translated_cases(records), *_case_codes_elsewhere(records)]
    return [Note(warning, "warning") for warning in warnings]


def _refuse_both_revisions(records: Records, name: str) -> None:
    """Read as one system, each disease would be two features, and E850 (a poisoning) would be E85.0 (amyloidosis)."""
    source, cases = records.sources[name], records.rules.cases.of.get(name, ())
    system, codes = source.reader.system, source.codes["written"].to_numpy()
    if system not in (None, *icd.REVISIONS) or not len(codes):
        return
    shares = source.codes["records"].to_numpy(float) / source.codes["records"].sum()
    shaped = {one: np.array(list(map(re.compile(SHAPES[one]).match, codes))).astype(bool) for one in icd.REVISIONS}
    if not all((shaped[one] & ~shaped[icd.OTHER[one]]).any() for one in icd.REVISIONS if one != system):
        return
    real = {one: shaped[one] & [icd.is_whole_code(standard(code, one), one) for code in codes] for one in icd.REVISIONS}
    only = {one: shares[real[one] & ~shaped[icd.OTHER[one]]].sum() for one in icd.REVISIONS}
    if system is None:
        is_mixed = (
            min(only.values()) >= _MORE_THAN_SLIPS and shares[real[icd.ICD9] | real[icd.ICD10]].sum() > _NEARLY_ALL
        )
        cause = "both ICD-9-CM and ICD-10 codes"
    else:
        other = icd.OTHER[system]
        is_mixed = only[other] >= _MORE_THAN_SLIPS or (
            only[other] and (real[other] & records.listed(name, cases)).any()
        )
        cause = f"{icd.NAMES[other]} codes, though its `system` is {system}"
    if is_mixed:
        raise InputError(
            f"{name} has {cause}. {SAY_WHICH_REVISION}, or `system: icd` to tell them apart by their spelling. "
            "If they are a list of your own, write `system: local`."
        )


def _refuse_hidden_cases(records: Records, name: str, entries: tuple[str, ...]) -> None:
    """A code that may define a case, and does not count, would turn cases into controls."""
    source = records.sources[name]
    code_list = source.code_list(entries)
    missed = source.codes[~code_list.meant(source.codes)]
    inside = [
        (standard(piece, system), system)
        for cell, system in zip(missed["written"], missed["system"], strict=True)
        if len(found := pieces(cell)) > 1
        for piece in found
        if system or any(map(str.isdigit, piece))
    ]
    if inside and code_list.named(pd.DataFrame(inside, columns=["standard", "system"], dtype=object)).any():
        fix = "Leave" if missed["system"].notna().all() else "Give the source its `system`, or leave"
        raise InputError(
            f"{name} has cells in which a code of `cases.of` stands among other text, so it is not clear whether they "
            f"make a case. {fix} only codes in that column."
        )
    doubtful = missed[code_list.related(missed) & missed["system"].isin(code_list.revisions_left_out())]
    if len(doubtful):
        revision = doubtful["system"].iloc[0]
        lines = problems.yaml_list(f"{revision}:{code}" for code in sorted(set(doubtful["standard"])))
        raise InputError(
            f"`cases.of.{name}` lists no {icd.NAMES[revision]} code, and {name} has some that may or may not mean the "
            f"listed disease: {lines}. List the {icd.NAMES[revision]} codes that define a case too."
        )


def _translated_cases(records: Records) -> Iterator[str]:
    for name, entries in records.rules.cases.of.items():
        source = records.sources[name]
        code_list = source.code_list(entries)
        if (code_list.meant(source.codes) & ~code_list.named(source.codes)).any():
            revision = icd.NAMES[code_list.revisions_left_out()[0]]
            yield (
                f"`cases.of.{name}` lists no {revision} code, so those that translate to a listed code define a case "
                "too. To decide for yourself, list the codes of both revisions."
            )


def _near_miss(records: Records, key: str, name: str, entries: tuple[str, ...]) -> str | None:
    codes = records.sources[name].codes
    if records.rules.sources[name].system in (EITHER_ICD, MIXED):
        return None
    if not any(resembling(codes["standard"][~records.listed(name, entries)].tolist(), entries)):
        return None
    text = (
        f"Some codes of {name} differ from those in `{key}` only by a dot, letter case or a filler. If they mean the "
        "same, give the source its `system`. That of ICD-9-CM procedures, such as 87.03, is icd9proc."
    )
    if key == "cases.of" and records.rules.sources[name].system is None:
        raise InputError(f"{text} If they do not, write `system: local`.")
    return None if records.rules.sources[name].system == LOCAL else text


def _case_codes_elsewhere(records: Records) -> Iterator[str]:
    for name, lookback in records.rules.sources.items():
        for source, entries in records.rules.cases.of.items() if lookback.features else ():
            is_apart = not records.sources[name].mapping.code_columns & records.sources[source].mapping.code_columns
            alike = records.like_case_codes(name, source, entries)
            if is_apart and (alike & ~records.listed(name, records.rules.cases.of.get(name, ()))).any():
                yield (
                    f"{name} has codes like those that define a case in {source}, so they are no features. If they "
                    "mean something else, give both sources their `system`, which is `local` for a list of your own."
                )


def _absent(records: Records, key: str, name: str, entries: tuple[str, ...], complete: tuple[str, ...]) -> str | None:
    system = records.rules.sources[name].system
    if len(complete) > len(set(entries)) and records.listed(name, complete).any():
        return None  # a concept can be found through its descendants alone
    if not (absent := [entry for entry in entries if not records.listed(name, [entry]).any()]):
        return None
    stems = [entry for entry in absent if system != "omop" and records.listed(name, [f"{entry}*"]).any()]
    hint = f" Longer codes begin with {stems[0]}: to include them, write {stems[0]}*." if stems else ""
    return f"No record of {name} has {problems.listed(absent)}, listed in `{key}`.{hint}"

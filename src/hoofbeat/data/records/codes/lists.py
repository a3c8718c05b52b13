"""Lists of codes, as a study file gives them, and the codes of a source that they stand for."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, get_args

import numpy as np
import pandas as pd

from hoofbeat.data.records.codes import icd
from hoofbeat.data.records.codes.spelling import standard
from hoofbeat.errors import InputError
from hoofbeat.study.sources import EITHER_ICD, MIXED, RowSystem, plain_system


def in_list(codes: Sequence[str], entries: Iterable[str], system: str | None, keep_filler: bool = False) -> list[bool]:
    """Whether each code, in standard spelling, is in a list. An entry that ends in a star is a beginning.

    >>> in_list(["253.0", "253.1", "584.9"], ["2530", "584*"], "icd9cm")
    [True, False, True]
    """
    entries = list(entries)
    if not entries or "*" in entries:
        return [bool(entries)] * len(codes)
    whole = {standard(entry, system, keep_filler) for entry in entries if not entry.endswith("*")}
    beginnings = tuple(standard(entry[:-1], system, keep_filler) for entry in entries if entry.endswith("*"))
    return [code in whole or code.startswith(beginnings) for code in codes]


def resembling(codes: Sequence[str], entries: Iterable[str]) -> list[bool]:
    """Whether each code would be in a list if dots, letter case and a closing X did not count.

    >>> resembling(["2530", "h01cb02", "02530", "G35X"], ["253.0", "H01CB*", "G35"])
    [True, True, False, True]
    """
    return in_list(_bare(codes), _bare(list(entries)), None)


def _bare(texts: Sequence[str]) -> list[str]:
    plain = pd.Series(texts, dtype="str").str.upper().str.replace("[.,]", "", regex=True)
    return plain.str.replace(r"(\d)X$", r"\1", regex=True).tolist()


@dataclass(frozen=True)
class CodeList:
    """A list's entries, by the system that they are in. Its methods take a source's `codes`, and mark some."""

    entries: dict[str | None, list[str]]
    keep_filler: bool = False

    @classmethod
    def read(
        cls, entries: Iterable[str], system: str | None, present: Collection[str | None], keep_filler: bool = False
    ) -> Self:
        """For a source with this `system`, whose codes are from those `present`. An entry may be like icd9cm:V58*."""
        several = system in (EITHER_ICD, MIXED)
        found: dict[str | None, list[str]] = {one: [] for one in ([*present, *icd.REVISIONS] if several else [system])}
        for entry in entries:
            prefix, colon, code = entry.partition(":")
            if system and colon and plain_system(prefix) in get_args(RowSystem):
                found.setdefault(plain_system(prefix), []).append(code.strip())
            else:
                unfit = set(icd.REVISIONS) - set(_revisions(entry, present)) if several else set()
                for one in found.keys() - unfit:
                    found[one].append(entry)
        return cls(found, keep_filler)

    def named(self, codes: pd.DataFrame) -> np.ndarray:
        found = np.zeros(len(codes), dtype=bool)
        for system, entries in self.entries.items():
            own = codes["system"].to_numpy() == np.array(system, dtype=object)
            found[own] = in_list(codes["standard"][own].tolist(), entries, system, self.keep_filler)
        return found

    def meant(self, codes: pd.DataFrame) -> np.ndarray:
        """Those named and, in an ICD revision that the list leaves out, those that can only mean a listed code."""
        found = self.named(codes)
        for revision in self.revisions_left_out():
            for at, code in _of_system(codes, revision):
                found[at] = all(self._equivalents_listed(code, revision) or [False])
        return found

    def related(self, codes: pd.DataFrame) -> np.ndarray:
        """Those named, and those of the other ICD revision that may mean a listed code."""
        found = self.named(codes)
        for revision, other in icd.OTHER.items():
            if self.entries.get(other) and (own := _of_system(codes, revision)):
                whole = [standard(entry, other) for entry in self.entries[other] if not entry.endswith("*")]
                targets = {target for code in whole for target in icd.equivalents(code, other)}
                for at, code in own:
                    found[at] |= code in targets or any(self._equivalents_listed(code, revision))
        return found

    def revisions_left_out(self) -> list[str]:
        return [one for one, other in icd.OTHER.items() if self.entries.get(one) == [] and self.entries.get(other)]

    def _equivalents_listed(self, code: str, revision: str) -> list[bool]:
        other = icd.OTHER[revision]
        return in_list(icd.equivalents(code, revision), self.entries[other], other)


def _of_system(codes: pd.DataFrame, system: str) -> list[tuple[int, str]]:
    positions = np.flatnonzero(codes["system"] == system)
    return list(zip(positions.tolist(), codes["standard"].to_numpy()[positions], strict=True))


def _revisions(entry: str, present: Collection[str | None]) -> Sequence[str]:
    if entry == "*":
        return icd.REVISIONS
    revisions = icd.revisions_of(entry.removesuffix("*"), entry.endswith("*"))
    if len(revisions) < 2:
        return revisions
    if all(revision in present for revision in revisions):
        raise InputError(
            f"The study lists the code {entry}, which means one thing in ICD-9-CM and another in ICD-10, and its "
            f'source has both. Write "icd9cm:{entry}" or "icd10:{entry}".'
        )
    return [revision for revision in revisions if revision in present]

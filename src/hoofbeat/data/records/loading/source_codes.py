"""Turns a source's cells into records of one code each. Only its distinct cells are looked at."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self, get_args

import pandas as pd

from hoofbeat.data.records.codes import icd
from hoofbeat.data.records.codes.cells import before_losing_zeros, codes_in
from hoofbeat.data.records.codes.lists import CodeList
from hoofbeat.data.records.codes.spelling import LOCAL, standard
from hoofbeat.data.records.formats.mappings import TableMapping
from hoofbeat.data.records.sql.database import LONGEST_TEXT, Database, new_name, register
from hoofbeat.errors import InputError
from hoofbeat.study.schema import RecordsStudy
from hoofbeat.study.sources import EITHER_ICD, MIXED, RowSystem

MOST_CODES = 500_000
_SHORT = re.compile(r"\d\d?(\.\d+)?")
_MOST_CELLS = 4 * MOST_CODES
SAY_WHICH_REVISION = (
    "Say which each row is in: `system: {column: icd_version, 9: icd9cm, 10: icd10}` if a column tells, or "
    "`system: {icd10_from: 2015-10-01}` if the date does"
)


@dataclass(frozen=True)
class CellReader:
    name: str
    mapping: TableMapping
    system: str | None
    case_entries: tuple[str, ...]
    entries: tuple[str, ...]
    """Those of all the study's lists for this source."""
    smallest_count: int
    reading: int = 2
    """See `EventRules.reading`."""

    @classmethod
    def of(cls, name: str, mapping: TableMapping, study: RecordsStudy) -> Self:
        design = study.data
        entries = [*design.codes_named_in(name), *(mapping.lookback.codes or ())]
        cases, distinct = design.cases.of.get(name, ()), tuple(dict.fromkeys(entries))
        return cls(name, mapping, mapping.lookback.system, cases, distinct, study.privacy.smallest_count)

    def read(self, database: Database, cells: str) -> tuple[str, pd.DataFrame]:
        """A view of the relation `cells` with one code in each row, and a table of those codes."""
        keys = ", ".join(self._keys())
        found = database.execute(
            f"SELECT {keys}, count(*) AS records FROM {cells} GROUP BY ALL LIMIT {_MOST_CELLS + 1}"
        ).df()
        self._limit(len(found), _MOST_CELLS)
        found = found.sort_values(self._keys(), ignore_index=True)
        held = pd.DataFrame(self._codes(found), columns=["cell", "written", "system"], dtype=object)
        # A code stays as it is written, unless two systems write it alike.
        systems = held.drop_duplicates(["written", "system"])
        shared = held["written"].isin(systems["written"][systems["written"].duplicated()])
        held["code"] = held["written"].mask(shared, held["system"].astype(str) + ":" + held["written"].astype(str))
        cell = found.iloc[held["cell"].to_numpy(int)].reset_index(drop=True)

        view, relation = new_name("records"), cells
        if (held["code"].to_numpy() != cell["code"].to_numpy()).any():
            pairs = cell[self._keys()].assign(held=held["code"]).astype({"code": "string", "held": "string"})
            same = " AND ".join(f"cells.{key} IS NOT DISTINCT FROM pairs.{key}" for key in self._keys())
            joined = f"{cells} AS cells JOIN {register(database, pairs)} AS pairs ON {same}"
            relation = f"(SELECT cells.* REPLACE (held AS code) FROM {joined})"
        database.execute(f"CREATE VIEW {view} AS SELECT * EXCLUDE (system, numeric) FROM {relation}")

        codes = held.drop_duplicates("code").drop(columns="cell").sort_values("code", ignore_index=True)
        self._limit(len(codes), MOST_CODES)
        codes["records"] = codes["code"].map(cell["records"].groupby(held["code"]).sum())
        spelt = zip(codes["written"], codes["system"], strict=True)
        codes["standard"] = [standard(code, system, keep_filler=self.reading == 1) for code, system in spelt]
        names = self._names(database, view).reindex(codes["code"]).reset_index(drop=True)
        codes = pd.concat([codes, names], axis=1).astype(object)
        return view, codes.where(codes.notna(), None)

    def _keys(self) -> list[str]:
        """What the meaning of a cell depends on."""
        has_numbers = any("numeric" in record for record in self.mapping.files[0].records)
        return ["code", *["system"] * (self.system == MIXED), *["numeric"] * has_numbers]

    def _codes(self, cells: pd.DataFrame) -> Iterator[tuple[int, str, str | None]]:
        """The position of each cell, with each of its codes and their system."""
        texts = cells["code"].tolist()
        if self.reading == 1:
            yield from ((at, text[:LONGEST_TEXT], self.system) for at, text in enumerate(texts))
            return
        systems = [self.system] * len(texts)
        if "system" in cells:
            systems = [system if system in get_args(RowSystem) else LOCAL for system in cells["system"]]
        numeric = cells["numeric"].tolist() if "numeric" in cells else [False] * len(texts)
        numbers = [text for text in texts if text[:1].isdigit()]
        dotted = any("." in text for text in numbers) or (False if any(len(text) > 3 for text in numbers) else None)
        # No ICD-9-CM code has under three digits before its dot, unless the file has been through a spreadsheet.
        is_resaved = any(_SHORT.fullmatch(text) for text in numbers) and not any(text[0] == "0" for text in numbers)
        has_values = "value" in self.mapping.files[0].records[0]
        for at, (text, system, is_numeric) in enumerate(zip(texts, systems, numeric, strict=True)):
            for code in [text] if has_values else codes_in(text, system):
                own = self._revision(code) if system == EITHER_ICD else system
                lost_zeros = is_numeric or (own == icd.ICD9 and (is_resaved or _SHORT.fullmatch(code)))
                if lost_zeros and code[:1].isdigit():
                    code = self._with_zeros(code, own, dotted)
                yield at, code[:LONGEST_TEXT], own

    def _revision(self, code: str) -> str:
        if code[:1].isdigit():
            return icd.ICD9
        revisions = icd.revisions_of(code)
        if len(revisions) > 1:
            raise InputError(
                f"{self.name} has codes, beginning with E or V, that mean one thing in ICD-9-CM and another in ICD-10. "
                f"{SAY_WHICH_REVISION}."
            )
        return revisions[0] if revisions else icd.ICD10

    def _with_zeros(self, number: str, system: str | None, dotted: bool | None) -> str:
        """The one code that the number can have been. If there are several, none of them may decide who is a case."""
        candidates = before_losing_zeros(number, system, self.entries, dotted)
        if len(candidates) == 1:
            return candidates[0]
        codes = pd.DataFrame({"standard": [standard(code, system) for code in candidates], "system": system})
        is_case = CodeList.read(self.case_entries, self.system, {system}).meant(codes)
        if is_case.any() and not is_case.all():
            raise InputError(
                f"{self.name} has codes that lost their zeros when they were stored as numbers, so "
                f"{' cannot be told from '.join(candidates[:2])}, and only one defines a case. "
                "Export the column as text."
            )
        return candidates[0] if is_case.any() else number

    def _names(self, database: Database, view: str) -> pd.DataFrame:
        """Labels go into models and reports. Where a code's vary, they may be free text about one patient."""
        if self.mapping.code_names:
            named = f"{self.mapping.code_names} SEMI JOIN {view} USING (code)"
        elif "label" in self.mapping.files[0].records[0]:
            is_shared = f"count(*) OVER (PARTITION BY code) = 1 OR count(DISTINCT person) >= {self.smallest_count}"
            labels = f"code, CASE WHEN {is_shared} THEN label END AS label, NULL::VARCHAR AS analyte"
            named = f"(SELECT {labels} FROM {view} GROUP BY code, label)"
        else:
            return pd.DataFrame(columns=["label", "analyte"])
        query = f"SELECT code, min(label) AS label, min(analyte) AS analyte FROM {named} GROUP BY code"
        return database.execute(query).df().set_index("code")

    def _limit(self, count: int, most: int) -> None:
        if count > most:
            raise InputError(f"{self.name} has over {most:,} different codes. Check which column `code` names.")

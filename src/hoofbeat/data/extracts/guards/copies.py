"""Without IDs, a patient who was exported twice shows only as a row that repeats another in every value."""

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Note
from hoofbeat.data.extracts.assembling import CohortPart, rows_in_file
from hoofbeat.data.problems import Problem
from hoofbeat.study.schema import ExtractsStudy


def settle(study: ExtractsStudy, parts: list[CohortPart], cohort: Cohort) -> tuple[list[Problem | Note], bool]:
    """Makes a few copies harmless, and says whether that changed the parts. Many copies are a problem."""
    if not len(cohort):
        return [], False
    copies = _copies(cohort)
    sizes, found = cohort.rows["site"].value_counts(), list[Problem | Note]()
    is_told_apart = study.data.patient or study.data.allow_copies or study.search.fold_column
    for site, rows in copies.groupby("site", sort=False):
        where = rows_in_file(parts, rows)
        if len(rows) > max(sizes[site] * 0.1, 4) and not (study.data.patient or study.data.allow_copies):
            cause = f"{len(rows):,} of its {sizes[site]:,} rows repeat a development row in every value. See {where}."
            fix = "Remove the copies, or add `patient: COLUMN`. If they are different people, add `allow_copies: true`."
            found.append(Problem(cause, fix, site))
        elif is_told_apart:
            found.append(Note("The same in every value as another row.", "warning", site, None, len(rows), where))
        else:
            text = "The same in every value as a development row, and so taken for the same patient."
            found.append(Note(text, "warning", site, None, len(rows), where))
    if not found or is_told_apart or any(isinstance(one, Problem) for one in found):
        return found, False
    for index, part in enumerate(parts):
        own = copies[copies["extract"] == index]
        part.file.patients.iloc[own["line"]] = own["original"].to_numpy()
        if (copies["role"] == "external").any():
            is_copy = np.isin(np.arange(len(part.kept)), own["line"])
            part.drop(is_copy & part.file.is_external, "an external row that repeats a development row")
            part.end_step("No copy of a development row")
    return found, True


def _copies(cohort: Cohort) -> pd.DataFrame:
    """Those of `Cohort.rows` that repeat a development row of another patient, with that patient as `original`."""
    rows = cohort.rows
    prints, is_telling = _fingerprints(cohort.features.dense)
    development = pd.DataFrame({"print": prints, "patient": rows["patient"]})[rows["role"] == "development"]
    is_copy = np.isin(prints, development["print"]) & (rows["role"] == "external").to_numpy()
    is_copy[development.index] = development.duplicated("print") & ~development.duplicated()
    originals = development.drop_duplicates("print").set_index("print")["patient"]
    return rows[is_copy & is_telling].assign(original=originals[prints[is_copy & is_telling]].to_numpy())


def _fingerprints(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each row, and whether its values are too unusual for another row to have them all by chance."""
    prints = np.zeros(len(table), dtype=np.uint64)
    surprise = np.zeros(len(table))
    for place, (_, column) in enumerate(table.items()):
        if place % 8 == 0 and pd.Index(prints).is_unique:  # no further column can make two rows alike
            break
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        counts = np.bincount(codes)
        prints = prints * np.uint64(1_000_003) + pd.util.hash_array(np.arange(len(counts)))[codes]
        # Correlated flags look rarer together than they are, so only the values that few rows share count.
        surprise += np.where(counts < len(table) / 10, np.log(len(table) / counts), 0)[codes]
    return prints, surprise > 2 * np.log(len(table)) + 5

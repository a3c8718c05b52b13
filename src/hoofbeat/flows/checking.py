"""`hoofbeat.check`: the steps of a training, up to the search."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from hoofbeat.cohort import Account, Cohort, Note
from hoofbeat.data.checked_table import checked_table
from hoofbeat.data.source import source_of
from hoofbeat.flows.inputs import read_inputs
from hoofbeat.study.loading import load_study
from hoofbeat.study.schema import Study
from hoofbeat.workspace import use_workspace


@dataclass(frozen=True)
class Checked:
    """What `hoofbeat.check` returns."""

    study: Study = field(repr=False)
    cohort: Cohort = field(repr=False)

    @property
    def notes(self) -> tuple[Note, ...]:
        """What was changed or left out, and what is in doubt."""
        return self.cohort.notes

    @property
    def accounts(self) -> tuple[Account, ...]:
        """For each input, how many rows were read, used, and left out for which reason."""
        return self.cohort.accounts

    @property
    def sites(self) -> pd.DataFrame:
        """The rows, patients and cases of each site and role, and the weighted share of cases."""
        rows = self.cohort.rows
        rows = rows.assign(patient=self.cohort.patient_numbers(), of_cases=rows["weight"] * rows["outcome"])
        groups = rows.groupby(["site", "role"], sort=False)
        counts = groups.agg(rows=("outcome", "size"), patients=("patient", "nunique"), cases=("outcome", "sum"))
        return counts.assign(share=groups["of_cases"].sum() / groups["weight"].sum())

    @cached_property
    def table(self) -> pd.DataFrame:
        """Who each row is, then its harmonised variables."""
        return pd.concat(checked_table(self.cohort, source_of(self.study).row_columns), ignore_index=True)


def check(study: str | Path | Mapping[str, Any], workspace: str | Path | None = None) -> Checked:
    """Reads, harmonises and checks a study's data, and refuses whatever `train` would refuse.

    Parameters
    ----------
    study : path or dict
        A study file, or a dict of its keys. In a dict, an extract may be a DataFrame.
    workspace : path, optional
        The folder that holds `expectations/`. By default, the working directory.

    Returns
    -------
    Checked
        With `table`, `sites`, `accounts` and `notes`.

    Raises
    ------
    InputError
        With the cause and the fix.

    Examples
    --------
    >>> checked = hoofbeat.check({"name": "lupus", "extracts": patients, "outcome": "diagnosis"})  # doctest: +SKIP
    >>> checked.sites  # doctest: +SKIP
    """
    design = load_study(study)
    with use_workspace(workspace):
        return Checked(design, read_inputs(design, quick=True).cohort)

"""`hoofbeat check`: checks and harmonises, and trains nothing."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hoofbeat.cli.options import StudyArgument
from hoofbeat.cli.out_file import check_out_file
from hoofbeat.cli.output import console, print_notes, print_table
from hoofbeat.errors import counted
from hoofbeat.workspace import expectations_file, relative

if TYPE_CHECKING:
    import pandas as pd

    from hoofbeat.cohort import Account, Cohort
    from hoofbeat.study.schema import Study

OutOption = Annotated[Path | None, typer.Option(metavar="TABLE.csv", help="Write the harmonised patients' rows here.")]


def check(study_file: StudyArgument, out: OutOption = None) -> None:
    """Check and harmonise a study's data, without training."""
    from hoofbeat.flows.inputs import SearchRefused, read_inputs
    from hoofbeat.study.loading import load_study

    study = load_study(study_file)
    if out:
        check_out_file(out, study, study_file)
    suite = expectations_file(study.name)
    had_suite = suite.exists()
    try:
        cohort = read_inputs(study, quick=True).cohort
    except SearchRefused as refusal:
        _show(study, refusal.cohort, out)
        raise
    _show(study, cohort, out)
    if suite.exists() and not had_suite:
        console.print(f"Expectations were drafted in {relative(suite)}. They are yours to edit.")
    categories = sum(variable.kind == "category" for variable in cohort.variables)
    kinds = f"{counted(len(cohort.variables) - categories, 'number')}, {counted(categories, 'category', 'categories')}"
    console.print(
        f"{study.name} passed: {counted(len(cohort), 'row')}, {counted(len(cohort.variables), 'variable')} ({kinds}).",
        style="green",
    )


def _show(study: "Study", cohort: "Cohort", out: Path | None) -> None:
    from hoofbeat.data.checked_table import checked_table
    from hoofbeat.data.source import source_of
    from hoofbeat.data.writing import write_csv
    from hoofbeat.flows.checking import Checked

    _print_accounts(cohort.accounts)
    print_notes(note for note in cohort.notes if not note.repeats_account)
    _print_sites(Checked(study, cohort).sites, cohort.rows["weight"].nunique() > 1)
    if out:
        write_csv(checked_table(cohort, source_of(study).row_columns), out, private=True)
        console.print(f"The harmonised table is in {out}. It holds patients' rows.")


def _print_accounts(accounts: "Sequence[Account]") -> None:
    """A source's further accounts are of what its used rows hold, such as the components of a FHIR resource."""
    for before, account in zip([None, *accounts], accounts, strict=False):
        read = counted(account.read, account.unit)
        if not before or before.source != account.source or before.unit == account.unit:
            console.print(f"{account.source}: {read} read, {account.used:,} used.")
        elif not before.used == account.read == account.used:
            console.print(f"    In those {counted(before.used, before.unit)}: {read}, {account.used:,} used.")
        for reason, count in account.left_out.items():
            console.print(f"{count:>11,} left out: {reason}", style="dim")


def _print_sites(sites: "pd.DataFrame", is_weighted: bool) -> None:
    lines = [
        [site, role, f"{rows:,}", f"{patients:,}", f"{cases:,}", f"{share:.0%}"]
        for (site, role), rows, patients, cases, share in sites.itertuples()
    ]
    print_table(
        ["Site", "Role", "Rows", "Patients", "Cases", "Weighted share" if is_weighted else "Share"], lines, left=(0, 1)
    )

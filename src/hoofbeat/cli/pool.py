"""`hoofbeat pool`: joins the results that come back from several hospitals."""

from pathlib import Path
from typing import Annotated

import typer

from hoofbeat.cli.output import console, figure, print_places, print_table
from hoofbeat.errors import InputError
from hoofbeat.workspace import relative

Results = Annotated[
    list[Path], typer.Argument(metavar="DIR...", help="Results of `validate` or `train`.", show_default=False)
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="A folder for the pooled report.", show_default=False)]
Names = Annotated[
    list[str] | None, typer.Option("--name", metavar="DIR=NAME", help="The hospital that a result is from. Repeatable.")
]


def pool(results: Results, out: Out, name: Names = None) -> None:
    """Pool one model's results from several hospitals."""
    from hoofbeat.flows import pooling
    from hoofbeat.report.sections.pooled_sites import FEWEST_FOR_A_RANGE
    from hoofbeat.validation.measures.catalogue import LABELS
    from hoofbeat.validation.measures.pooling import SCALES

    names: dict[str | Path, str] = {}
    for given in name or ():
        folder, sign, hospital = given.rpartition("=")
        if not sign:
            raise InputError(f"--name takes a result and a name, as in --name results/north=North, not {given!r}.")
        names[folder] = hospital
    pooled = pooling.pool(results, out, names)
    found, rows = pooled.summary["all_sites"], []
    for measure in SCALES:
        sites = found[f"{measure}_sites"]
        interval = found["prediction_interval" if measure == "auc" else f"{measure}_prediction_interval"]
        expected = "{:.2f} to {:.2f}".format(*interval) if sites >= FEWEST_FOR_A_RANGE else "too few sites"
        rows.append(
            [LABELS[measure], str(sites or "–"), figure(found[measure], ".2f", found[f"{measure}_ci"]), expected]
        )
    print_table(["Measure", "Sites", "Pooled (95% interval)", "At a new hospital"], rows)
    for caution in pooled.summary["cautions"]:
        console.print("".join(letter if letter.isprintable() else " " for letter in caution), style="yellow")
    print_places({"Report": relative(pooled.report or out)})

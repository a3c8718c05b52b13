"""`hoofbeat size`."""

from typing import Annotated

import typer

from hoofbeat.cli.output import console, print_table


def size(
    prevalence: Annotated[float, typer.Option(metavar="SHARE", help="The share of the patients who will be cases.")],
    parameters: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="For development: how many candidate predictors. A category of k levels counts as k - 1."
        ),
    ] = None,
    auc: Annotated[float | None, typer.Option(metavar="X", help="The expected AUC. Validation needs it.")] = None,
    r2: Annotated[float | None, typer.Option(metavar="X", help="The expected Cox-Snell R², if it is known.")] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="RISK", help="To validate net benefit too: the risk at which one would act.")
    ] = None,
) -> None:
    """Say how many patients it takes to develop or to validate a model."""
    from hoofbeat.flows import planning

    for purpose, table in planning.size(prevalence, parameters, auc, r2, threshold).groupby("purpose"):
        patients, cases = table["patients"].max(), table["cases"].max()
        console.print(f"To {purpose} a model: at least {patients:,} patients, {cases:,} of them cases.", style="bold")
        print_table(
            ["Aim", "Patients", "Cases"], ([r.aim, f"{r.patients:,}", f"{r.cases:,}"] for r in table.itertuples())
        )
    if parameters:
        assumed = "your R²" if r2 else "the R² that your AUC implies" if auc else "15% of the largest possible R²"
        console.print(f"Development assumes logistic regression and {assumed}. Trees and stacks need more patients.")
    if auc:
        console.print("Validation assumes a well calibrated model, with log-odds that are normal in each class.")

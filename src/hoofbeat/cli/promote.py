"""`hoofbeat promote`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from hoofbeat.cli.options import StudyArgument, chosen_model
from hoofbeat.cli.output import SAID_NO, console
from hoofbeat.errors import InputError

if TYPE_CHECKING:
    from hoofbeat.registry.decisions import Decision


def promote(
    study: StudyArgument,
    model: Annotated[str, typer.Option(metavar="challenger|N", help="Which registered version.")] = "challenger",
    override: Annotated[
        str | None, typer.Option(metavar="REASON", help="Promote even if the gate says no. The reason is recorded.")
    ] = None,
) -> None:
    """Put a new version to use, if it passes the gate's checks.

    The latest version is the challenger. This makes it the champion, which predict, serve and monitor use.
    """
    from hoofbeat.registry.promotion import checked_reason
    from hoofbeat.registry.versions import aliases, resolve_version
    from hoofbeat.study.loading import load_study

    design, reason = load_study(study), None if override is None else checked_reason(override)
    if isinstance(which := chosen_model(model), Path):
        raise InputError("Only a registered version can be promoted. `hoofbeat recalibrate` registers an exported one.")
    version = resolve_version(design.name, which)
    if version == aliases(design.name).get("champion"):
        console.print(f"Version {version} is already the champion.")
        return
    from hoofbeat.flows import promoting

    decision = promoting.read_and_promote(design, version, reason)
    _print_decision(decision)
    if decision.action == "refused":
        raise typer.Exit(SAID_NO)


def _print_decision(decision: "Decision") -> None:
    against = f" against version {decision.champion_before}" if decision.champion_before else ""
    console.print(f"Version {decision.version}{against}, judged on {decision.basis}:")
    for check in decision.checks:
        mark = ("  pass  ", "green") if check["passed"] else ("  FAIL  ", "bold red")
        needed = (f"  Needed: {check['needed']}.", "dim" if check["passed"] else "")
        console.print(Text.assemble(mark, f"{check['name']}: {check['found'].rstrip('.')}.", needed))
    if decision.external_sites:
        console.print(f"The report now marks {', '.join(decision.external_sites)} as used for this choice.")
    if decision.action == "refused":
        stays = f"Version {decision.champion_before} stays the" if decision.champion_before else "There is still no"
        console.print(f"Refused. {stays} champion.", style="bold red")
        console.print('To promote it all the same, add --override "the reason".')
    else:
        how = ", by override" if decision.action == "overridden" else ""
        console.print(f"Version {decision.version} is now the champion{how}.", style="bold green")

"""`hoofbeat rollback`."""

from typing import Annotated

import typer

from hoofbeat.cli.options import StudyArgument
from hoofbeat.cli.output import console


def rollback(
    study: StudyArgument,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why. It is recorded on the version.")] = None,
) -> None:
    """Undo the latest promotion."""
    from hoofbeat.registry.promotion import checked_reason, roll_back
    from hoofbeat.study.loading import load_study

    withdrawn, restored = roll_back(load_study(study).name, checked_reason(reason) if reason else "")
    now = f"Version {restored} is the champion again." if restored else "It was the first, so there is no champion now."
    console.print(f"Version {withdrawn} is withdrawn. {now}", style="bold")

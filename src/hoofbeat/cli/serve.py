"""`hoofbeat serve`"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hoofbeat.cli.options import ModelOption, chosen_model
from hoofbeat.cli.output import console

if TYPE_CHECKING:
    from hoofbeat.serving.messages import Description


def serve(
    study_file: Annotated[
        Path | None, typer.Argument(metavar="STUDY", help="The study file, or an exported model.", show_default=False)
    ] = None,
    model: ModelOption = "champion",
    host: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS", help="Where to listen. To serve other machines, set a token in HOOFBEAT_TOKEN."
        ),
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A PEM file with a certificate and its key, for HTTPS.")
    ] = None,
) -> None:
    """Serve the risk calculator and its JSON API."""
    from hoofbeat.flows.loading import study_and_choice
    from hoofbeat.serving.access import TOKEN, is_loopback
    from hoofbeat.serving.server import run_server

    def announce(address: str, served: "Description") -> None:
        console.print(f"Serving {served.study} version {served.version} at {address}", style="bold")
        if served.outcome:
            console.print(f"The outcome is “{served.outcome}”.", end=" ")
        console.print(f"{served.assumption} The API's schema is at {address}openapi.json. Ctrl-C stops.")
        if not certificate and not is_loopback(host):
            console.print("Without --certificate, patients' values and the token travel unencrypted.", style="yellow")

    token = os.environ.get(TOKEN, "").strip() or None
    run_server(*study_and_choice(study_file, chosen_model(model)), host, port, token, certificate, announce)

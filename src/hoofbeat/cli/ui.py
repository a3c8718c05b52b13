"""`hoofbeat ui`."""

import socket
import threading
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from hoofbeat.cli.output import console, print_places
from hoofbeat.errors import InputError

Port = Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")]


def ui(
    study: Annotated[
        Path | None, typer.Argument(metavar="[STUDY]", help="Whose runs to open. By default, the last one trained.")
    ] = None,
    mlflow_port: Port = 0,
    prefect_port: Port = 0,
    browser: Annotated[bool, typer.Option(help="Open both in a browser.")] = True,
) -> None:
    """Open MLflow's and Prefect's web pages."""
    import webbrowser

    from hoofbeat.flows.orchestration.server import Server
    from hoofbeat.registry import store
    from hoofbeat.study.loading import load_study

    name = load_study(study).name if study else None
    _listen(prefect_port).close()
    with Server("pages", prefect_port) as prefect, _listen(mlflow_port) as listener:
        app, mlflow_page = None, store.tracking_uri()
        if not mlflow_page.startswith("http"):
            from hoofbeat.registry.pages import create_app

            app, mlflow_page = create_app(prefect.login), f"http://127.0.0.1:{listener.getsockname()[1]}"
        pages = {"MLflow": _without_login(mlflow_page), "Prefect": _without_login(prefect.url).removesuffix("/api")}
        pages["MLflow"] += store.runs_page(name)
        own = [name for name, is_own in (("MLflow", app), ("Prefect", not prefect.named_url)) if is_own]
        login = {"Login": f"{prefect.login} (user:password, for {' and '.join(own)})"} if own else {}
        print_places(pages | login)
        if browser:
            for page in pages.values():
                threading.Thread(target=webbrowser.open, args=(page,), daemon=True).start()
        if not own:
            return
        console.print("Ctrl-C stops them.")
        if app is None:
            threading.Event().wait()
        else:
            import uvicorn

            uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError:
        raise InputError(f"Port {port} is in use, or not yours to take. Choose another, or leave it out.") from None


def _without_login(url: str) -> str:
    parts = urlsplit(url.rstrip("/"))
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

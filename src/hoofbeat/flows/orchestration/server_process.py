"""A Prefect server that lives as long as the process that started it. `server.py` runs it with `python -m`.

It prints its port when it is ready, and stops when its standard input closes. The system closes that pipe however
the parent ends, so not even `kill -9` leaves the server behind.
"""

import asyncio
import gc
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from hoofbeat.empty_databases import make_tables

if TYPE_CHECKING:
    from uvicorn import Server

_SECONDS_TO_FLUSH = 3


def _stop_with_parent(running: "list[Server]") -> None:
    os.read(sys.stdin.fileno(), 1)
    if running:
        running[0].should_exit = True
        time.sleep(_SECONDS_TO_FLUSH)
    os._exit(0)


@contextmanager
def _migrating(home: Path) -> Iterator[None]:
    """Prefect makes or updates its database as it starts. Servers take turns, and one left half made is made again."""
    database, unfinished = home / "prefect.db", home / "database.unfinished"
    with FileLock(home / "migration.lock"):
        if unfinished.exists() or not database.exists():
            unfinished.touch()
            for file in home.glob(f"{database.name}*"):
                file.unlink()
            make_tables("prefect", database)
        yield
        unfinished.unlink(missing_ok=True)


async def _serve(server: "Server", listener: socket.socket, running: "list[Server]") -> None:
    with _migrating(Path(os.environ["PREFECT_HOME"])):
        serving = asyncio.create_task(server.serve([listener]))
        while not server.started:
            if serving.done():
                sys.exit("The server stopped while starting.")
            await asyncio.sleep(0.02)
    gc.freeze()
    gc.enable()
    running.append(server)
    print(listener.getsockname()[1], flush=True)
    await serving


def main(services: str, port: int) -> None:
    running: list[Server] = []
    threading.Thread(target=_stop_with_parent, args=(running,), daemon=True).start()
    listener = socket.create_server(("127.0.0.1", port))
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    os.environ.update(PREFECT_UI_API_URL=f"{address}/api", PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=address)

    gc.disable()  # starting makes millions of objects and hardly any garbage
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=services == "run", webserver_only=services == "pages")
    asyncio.run(_serve(uvicorn.Server(uvicorn.Config(app, log_level="error")), listener, running))
    os._exit(0)  # all is flushed, and unloading the libraries would take a second


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))

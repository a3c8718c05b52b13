"""A PostgreSQL server of the test's own, on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.conftest import ROOT, require
from tests.flows.studies import running, wait_for


@contextmanager
def postgres(settings, port):
    """What the official image does with these settings."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    programs = Path(require(initdb, "PostgreSQL's initdb")).resolve().parent
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "password").write_text(settings["POSTGRES_PASSWORD"])
        options = {"cwd": folder}
        if os.getuid() == 0:  # PostgreSQL will not run as root
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        user = f"--username={settings['POSTGRES_USER']}"
        made = [programs / "initdb", "data", user, "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "--no-sync"]
        subprocess.run(made, check=True, **options)
        with running([programs / "postgres", "-Ddata", "-h127.0.0.1", f"-p{port}", "-k."], signal.SIGINT, **options):
            address = ["-h127.0.0.1", f"-p{port}", user, "-dpostgres"]
            wait_for(lambda: subprocess.run([programs / "pg_isready", "-q", *address]).returncode == 0, "PostgreSQL")
            databases = [f"-cCREATE DATABASE {settings['POSTGRES_DB']}", f"-f{ROOT / 'docker' / 'databases.sql'}"]
            password = os.environ | {"PGPASSWORD": settings["POSTGRES_PASSWORD"]}
            subprocess.run([programs / "psql", *address, *databases], check=True, env=password)
            yield

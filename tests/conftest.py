import atexit
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import hoofbeat  # noqa: F401  (switches telemetry off before any test imports a library)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

for _name in ("MLFLOW_TRACKING_URI", "PREFECT_API_URL"):  # a developer's own servers are not for tests
    os.environ.pop(_name, None)
os.environ["PREFECT_HOME"] = tempfile.mkdtemp(prefix="prefect-")  # or importing Prefect would make ~/.prefect
atexit.register(shutil.rmtree, os.environ["PREFECT_HOME"], ignore_errors=True)

ROOT = Path(__file__).resolve().parents[1]


def require(found, what):
    """Skips a test whose outside part is absent. In CI that is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


@pytest.fixture
def empty_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("HOOFBEAT_TEST_DATA", ROOT.parent / "shared" / "data"))
    require(folder.is_dir(), f"the public data sets in {folder}")
    return folder


@pytest.fixture(scope="module")
def browser():
    """Module scope, since Playwright holds an event loop that other tests' libraries must not find running."""
    from playwright.sync_api import sync_playwright

    program = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium on the PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)

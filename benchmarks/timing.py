"""Times a command, with the peak of the memory summed over its processes (Prefect's server and the workers too).

Memory is sampled five times a second, or twice for `train`. Shared libraries are counted once where the system can
tell (PSS, on Linux).
"""

import json
import os
import resource
import runpy
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import yaml

HOOFBEAT = [sys.executable, "-m", "hoofbeat"]
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
for server in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "PREFECT_API_URL"):  # these runs belong on nobody's
    os.environ.pop(server, None)


def memory(process):
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            info = member.memory_full_info()
            total += getattr(info, "pss", info.rss)
    return total


def measure(command, workspace, every=0.2):
    started, before, peak = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN), 0
    process = psutil.Popen(command, cwd=workspace, stdout=subprocess.DEVNULL)
    while process.returncode is None:
        with suppress(psutil.TimeoutExpired):
            process.wait(every if peak else 0.05)
        peak = max(peak, memory(process))
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode not in (0, 3):
        sys.exit(f"{' '.join(command)} ended with status {process.returncode}")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return {"seconds": wall, "cpu_seconds": cpu, "peak_mb": peak / 1e6}


def example(name, data):
    """An example's study as a dict, with its files in the folder `data`."""
    study = yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text())
    for extract in study["extracts"]:
        extract["path"] = Path(data).resolve() / extract["path"].removeprefix("data/")
    return study


def simulate_mps(*arguments):
    """The simulated table of the `mps` example."""
    return runpy.run_path(str(EXAMPLES / "simulate_mps.py"))["simulate"](*arguments)


def train(study, *options):
    """The cost and the summary of `hoofbeat train` on a study, given as a dict, in a new workspace."""
    with TemporaryDirectory() as folder:
        (Path(folder) / "study.yaml").write_text(json.dumps(study, default=str))
        cost = measure([*HOOFBEAT, "train", "study.yaml", "--out", "out", *options], folder, every=0.5)
        summary = json.loads((Path(folder) / "out" / "summary.json").read_text())
    return cost | {"search_seconds": summary["seconds"]["search"]}, summary

"""Times each command on the demo's simulated hospitals, in a new workspace: python benchmarks/commands.py [--rows N]

Memory is the peak of the sum over the command's processes (Prefect's server and the workers too), sampled five times a
second. Libraries that they share are counted once where the system can tell (PSS, on Linux).
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

STUDY = "hoofbeat-demo/study.yaml"
HOOFBEAT = [sys.executable, "-m", "hoofbeat"]


def memory(process):
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            info = member.memory_full_info()
            total += getattr(info, "pss", info.rss)
    return total


def measure(label, command, workspace):
    started, before, peak = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN), 0
    process = psutil.Popen(command, cwd=workspace, stdout=subprocess.DEVNULL)
    while process.returncode is None:
        with suppress(psutil.TimeoutExpired):
            process.wait(0.2 if peak else 0.05)
        peak = max(peak, memory(process))
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode not in (0, 3):
        sys.exit(f"{label} ended with status {process.returncode}")
    cpu, outside = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, ""
    if "train" in label or label == "demo":
        summary = json.loads((workspace / "results" / "simulated-demo" / "summary.json").read_text())
        outside = f"{wall - summary['seconds']['search']:.1f}"
    print(f"| `{label}` | {wall:.2f} | {outside} | {cpu:.1f} | {peak / 1e6:,.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows in the large file to predict and monitor")
    rows = parser.parse_args().rows
    print("| Command | Wall s | of it outside the search | CPU s | Peak MB |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder)

        def run(label, *more):
            measure(label, [*HOOFBEAT, label.split()[0], *more], workspace)

        run("--help")
        run("demo")
        run("init", "hoofbeat-demo/north.csv", "--outcome", "diagnosis")
        for command in ("check", "promote", "train", "models"):
            run(command, STUDY)
        measure("hoofbeat.train", [sys.executable, "-c", f"import hoofbeat; hoofbeat.train({STUDY!r})"], workspace)
        header, *lines = (workspace / "hoofbeat-demo" / "new-patients.csv").read_text(encoding="utf-8").splitlines()
        for size in (len(lines), rows):
            numbered = (f"P{row},{lines[row % len(lines)].partition(',')[2]}" for row in range(size))
            (workspace / "new.csv").write_text("\n".join([header, *numbered]), encoding="utf-8")
            run(f"predict ({size:,} rows)", STUDY, "new.csv", "--site", "north", "--out", "risks.csv")
            run(f"monitor ({size:,} rows)", STUDY, "new.csv", "--site", "north")
        run("rollback", STUDY)


if __name__ == "__main__":
    main()

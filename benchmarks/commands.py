"""Times each command on the demo's hospitals, in a new workspace: python benchmarks/commands.py [--rows N]"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from mlflow import MlflowClient
from timing import HOOFBEAT, measure

STUDY = "hoofbeat-demo/study.yaml"
VERSIONS = 300


def print_row(label, command, workspace):
    cost, outside = measure(command, workspace), ""
    if "train" in label or label == "demo":
        summary = json.loads((workspace / "results" / "simulated-demo" / "summary.json").read_text())
        outside = f"{cost['seconds'] - summary['seconds']['search']:.1f}"
    cells = [f"`{label}`", f"{cost['seconds']:.2f}", outside, f"{cost['cpu_seconds']:.1f}", f"{cost['peak_mb']:,.0f}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def add_versions(workspace):
    """Registers the last model again and again."""
    uri = f"sqlite:///{workspace}/mlruns/mlflow.db"
    client = MlflowClient(uri, uri)
    (last,) = client.search_model_versions(max_results=1, order_by=["version_number DESC"])
    tags = {key: text for key, text in last.tags.items() if not key.startswith("decision.")}
    for _ in range(VERSIONS - int(last.version)):
        client.create_model_version(last.name, last.source, last.run_id, tags)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows in the large file to predict and monitor")
    rows = parser.parse_args().rows
    print("| Command | Wall s | of it outside the search | CPU s | Peak MB |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder)

        def run(label, *more):
            print_row(label, [*HOOFBEAT, label.split()[0], *more], workspace)

        run("--help")
        run("demo")
        run("init", "hoofbeat-demo/north.csv", "--outcome", "diagnosis")
        for command in ("check", "promote", "train", "models"):
            run(command, STUDY)
        print_row("hoofbeat.train", [sys.executable, "-c", f"import hoofbeat; hoofbeat.train({STUDY!r})"], workspace)
        header, *lines = (workspace / "hoofbeat-demo" / "new-patients.csv").read_text(encoding="utf-8").splitlines()
        for size in (len(lines), rows):
            numbered = (f"P{row},{lines[row % len(lines)].partition(',')[2]}" for row in range(size))
            (workspace / "new.csv").write_text("\n".join([header, *numbered]), encoding="utf-8")
            run(f"predict ({size:,} rows)", STUDY, "new.csv", "--site", "north", "--out", "risks.csv")
            run(f"monitor ({size:,} rows)", STUDY, "new.csv", "--site", "north")
        run("rollback", STUDY)
        add_versions(workspace)
        run(f"models ({VERSIONS} versions)", STUDY)


if __name__ == "__main__":
    main()

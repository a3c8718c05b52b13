"""How long the everyday commands take on a small job, beside importing pandas, scikit-learn and the three boosters.

    python benchmarks/start_up.py [--repeats 5] [--workspace FOLDER]

It trains the default recipe on the demo's simulated hospitals, and then runs the commands in turn. Each figure is a
median. It uses only the command line, so another version's Python can run it too. With `--workspace`, the trained
model is kept in that folder and used again by the next run.
"""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from timing import HOOFBEAT, measure

STUDY, ROWS = "hoofbeat-demo/study.yaml", 100
IMPORTS = "importing the libraries"
COMMANDS = {
    IMPORTS: [sys.executable, "-c", "import pandas, sklearn, xgboost, lightgbm, catboost"],
    "promote": [*HOOFBEAT, "promote", STUDY],
    "predict": [*HOOFBEAT, "predict", STUDY, "new.csv", "--site", "north", "--out", "risks.csv"],
    "monitor": [*HOOFBEAT, "monitor", STUDY, "new.csv", "--site", "north"],
}


def train_demo(workspace):
    workspace.mkdir(parents=True)
    measure([*HOOFBEAT, "demo"], workspace)
    lines = (workspace / "hoofbeat-demo" / "new-patients.csv").read_text(encoding="utf-8").splitlines()
    (workspace / "new.csv").write_text("\n".join(lines[: 1 + ROWS]), encoding="utf-8")


def costs(folder, repeats):
    """`promote` does its work only once, so each repeat starts from a copy of the newly trained workspace."""
    workspace, trained = folder / "workspace", folder / "trained"
    if not trained.exists():
        train_demo(workspace)
        shutil.copytree(workspace, trained)
    for _ in range(repeats):
        shutil.rmtree(workspace)
        shutil.copytree(trained, workspace)
        for name, command in COMMANDS.items():
            yield {"command": name} | measure(command, workspace)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--workspace", type=Path)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        runs = pd.DataFrame(costs(options.workspace or Path(scratch), options.repeats))
    medians = runs.groupby("command", sort=False).median()
    ratios = (medians / medians.loc[IMPORTS])[["seconds", "cpu_seconds"]].add_prefix("ratio_of_")
    print(medians.join(ratios).round(2).to_string())

"""Time and peak memory of `hoofbeat train` as the rows and the workers grow.

    python benchmarks/scale.py [--only RUN...] [--data FOLDER]

The lab and omics tables are simulated. `diabetes-130` reads diabetes-130/diabetic_data.csv.gz from FOLDER: "Diabetes
130-US hospitals" in the UCI Machine Learning Repository.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from recipes import simulate_labs, write_labs
from timing import EXAMPLES, train

# Rows, columns, recipe, and the options of `train`.
SIMULATED = {
    "default-3500": (3_500, 70, "default", []),
    "default-35000": (35_000, 70, "default", []),
    "default-35000-one-worker": (35_000, 70, "default", ["--jobs", "1"]),
    "smfif-3500": (3_500, 70, "smfif", []),
    "smfif-35000": (35_000, 70, "smfif", []),
    "nec-447": (447, 119, "nec", []),
}
# The share of the values that are missing, in 200 rows of 20,000 columns.
OMICS = {"omics": 0, "omics-with-gaps": 0.05}


def train_omics(name):
    x, y, _ = simulate_labs(200, 20_000)
    x[np.random.default_rng(1).random(x.shape) < OMICS[name]] = np.nan
    with TemporaryDirectory() as folder:
        pd.DataFrame(x).round(3).add_prefix("gene").assign(y=y).to_csv(path := Path(folder) / "omics.csv", index=False)
        study = {"name": name, "extracts": [{"path": path}], "outcome": "y", "learners": ["logistic"]}
        return train(study, "--effort", "quick", "--jobs", "1")


def run(name, data):
    if name in OMICS:
        return train_omics(name)
    if name == "diabetes-130":
        study = {
            "name": name,
            "extracts": [{"path": data.resolve() / name / "diabetic_data.csv.gz"}],
            "outcome": {"column": "readmitted", "positive": "<30"},
            "patient": "patient_nbr",
            "ignore": ["encounter_id"],
            "variables": {f"diag_{number}": {"type": "code"} for number in (1, 2, 3)},
        }
        return train(study, "--effort", "quick")
    rows, columns, recipe, options = SIMULATED[name]
    with TemporaryDirectory() as folder:
        write_labs(path := Path(folder) / "labs.csv", rows, columns)
        return train({"name": name, "extracts": [{"path": path}], "outcome": "y", "recipe": recipe}, *options)


if __name__ == "__main__":
    runs = [*SIMULATED, *OMICS, "diabetes-130"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=runs, default=runs)
    parser.add_argument("--data", type=Path, default=EXAMPLES / "data")
    arguments = parser.parse_args()
    for name in arguments.only:
        cost, summary = run(name, arguments.data)
        figures = (f"{key} {value:,.0f}" for key, value in cost.items())
        print(name, *figures, f"AUC {summary['cv']['auc']:.3f}", sep=", ", flush=True)

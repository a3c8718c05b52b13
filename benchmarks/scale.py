"""Time and peak memory of `hoofbeat train` as the rows and the workers grow.

    python benchmarks/scale.py [--only RUN...] [--data FOLDER]

The lab tables are simulated. `diabetes-130` reads diabetes-130/diabetic_data.csv.gz from FOLDER: "Diabetes 130-US
hospitals" in the UCI Machine Learning Repository.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from recipes import write_labs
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


def run(name, data):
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
    runs = [*SIMULATED, "diabetes-130"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=runs, default=runs)
    parser.add_argument("--data", type=Path, default=EXAMPLES / "data")
    arguments = parser.parse_args()
    for name in arguments.only:
        cost, summary = run(name, arguments.data)
        figures = (f"{key} {value:,.0f}" for key, value in cost.items())
        print(name, *figures, f"AUC {summary['cv']['auc']:.3f}", sep=", ", flush=True)

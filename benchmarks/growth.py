"""How each job's CPU time and memory grow with ten times the rows, the columns or the sites.

    python benchmarks/growth.py [--rows N] [--shape SHAPE...] [--only JOB...] [--keep FOLDER]

The data are simulated, with gaps, categories, sampling weights and loss to follow-up. A model is trained on N rows, and
used on five times as many from other hospitals. Each job has a process of its own, in which the large libraries are
already loaded, since their fixed cost would hide the growth. Its memory is that process's peak.

A job needs those before it, so --only is for a --keep FOLDER that has had a whole run.
"""

import argparse
import multiprocessing
import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from screening import WORK_UP, write_work_ups

import hoofbeat
from hoofbeat.cli.main import main as hoofbeat_command
from hoofbeat.flows.orchestration.server import Server

LOADED = ["hoofbeat.report.findings", "evidently", "great_expectations", "mlflow", "lightgbm", "xgboost", "catboost"]
COLUMNS, SITES = 12, 2
SHAPES = {"small": (1, 1, 1), "rows": (10, 1, 1), "columns": (1, 10, 1), "sites": (1, 1, 10)}
STUDY = {
    "outcome": {"column": "status", "positive": [1], "competing": [2], "time": "years", "horizon": 2},
    "patient": "id",
    "learners": ["logistic", "xgboost"],
    "folds": 3,
    "weights": "sampling_weight",
    "thresholds": {"rule_out": {"sensitivity": 0.9}, "rule_in": {"specificity": 0.9}},
}


def simulate(rows, columns, sites, name, seed):
    random = np.random.default_rng(seed)
    z = random.normal(size=(rows, columns))
    table = pd.DataFrame(np.exp(0.4 * z).round(3)).add_prefix("marker")
    for column in table.columns[3::6]:
        table[column] = pd.cut(table[column], [0, 0.8, 1.2, np.inf], labels=["north", "east", "west"])
    table = table.mask(random.random(z.shape) < np.resize([0, 0.05, 0.2], columns))
    # Until the last contact, the diagnosis and a competing event.
    times = random.exponential([8, 8, 20], (rows, 3))
    times[:, 1] /= np.exp(z[:, :4] @ [0.7, -0.5, 0.4, 0.3])
    return table.assign(
        id=[f"{name}-{row}" for row in range(rows)],
        hospital=[f"{name} {row % sites}" for row in range(rows)],
        sampling_weight=random.choice([1, 3], rows),
        status=times.argmin(axis=1),
        years=times.min(axis=1).round(3) + 0.001,
    )


def write_studies(rows, columns, sites):
    def write(file, **keys):
        Path(file).write_text(yaml.safe_dump(keys))

    simulate(rows, columns, sites, "centre", 0).to_csv("centre.csv", index=False)
    simulate(5 * rows, columns, sites, "other", 1).to_csv("other.csv", index=False)
    header, lines = Path("other.csv").read_text().split("\n", 1)
    Path("renamed.csv").write_text(f"{header.replace('marker', 'Mark ')}\n{lines}")
    centre, other = ({"path": f"{name}.csv", "site_column": "hospital"} for name in ("centre", "other"))
    write("centre.yaml", **STUDY, name="centre", extracts=[centre], panel_sizes=[3])
    write("other.yaml", **STUDY, name="other", extracts=[other])
    write("both.yaml", **STUDY, name="centre", extracts=[centre, other])
    equation = {key: value for key, value in STUDY.items() if key != "learners"} | {"recipe": "equation"}
    write("equation.yaml", **equation, name="equation", extracts=[centre])
    for folder in ("all", "before"):
        Path(folder).mkdir(exist_ok=True)
    write_work_ups(Path(), 5 * rows)
    paths = {"people": WORK_UP["people"] | {"path": "all/people.parquet"}}
    paths["events"] = {"records": WORK_UP["events"]["records"] | {"path": "all/records.parquet"}}
    write("records.yaml", **WORK_UP | paths, name="records")


def command(line):
    sys.argv = ["hoofbeat", *line.split()]
    try:
        hoofbeat_command()
    except SystemExit as stop:
        if stop.code not in (0, 3):
            raise


def search(recipe):
    table = pd.read_csv("centre.csv")
    x, y = table.filter(like="marker"), table["status"] == 1
    hoofbeat.NestedSearch(recipe).fit(x, y, sites=table["hospital"], weights=table["sampling_weight"])


def predict():
    hoofbeat.load_model("model").predict(pd.read_csv("other.csv"))


def scheduled_recalibration():
    """The flow that a schedule runs, with its gate."""
    command("promote centre.yaml --override benchmark")
    with Server() as server, server.connected():
        from hoofbeat.flows.scheduled import recalibrate  # Prefect reads the server's settings as it loads

        recalibrate("both.yaml")


JOBS = {
    "size": partial(command, "size --prevalence 0.1 --parameters 20 --auc 0.8 --threshold 0.1"),
    "check": partial(command, "check other.yaml"),
    "train, with panel_sizes": partial(command, "train centre.yaml --jobs 1"),
    "export": partial(command, "export centre.yaml --model challenger --out model"),
    "init --model": partial(command, "init renamed.csv --model model --outcome status --positive 1 --out draft.yaml"),
    "validate": partial(command, "validate other.yaml --model model --out validation"),
    "pool": partial(command, "pool results/centre validation --out pooled"),
    "predict": partial(command, "predict model other.csv --out risks.csv"),
    "predict --reasons": partial(command, "predict model other.csv --reasons --out risks.csv"),
    "Model.predict": predict,
    "recalibrate": partial(command, "recalibrate other.yaml --model model"),
    "a scheduled recalibration": scheduled_recalibration,
    "NestedSearch, points": partial(search, "points"),
    "NestedSearch, equation": partial(search, "equation"),
    "train, equation": partial(command, "train equation.yaml --jobs 1"),
    "export, with the calculator": partial(command, "export equation.yaml --model challenger --out equation"),
    "train, dated records": partial(command, "train records.yaml --jobs 1"),
    "predict --as-of": partial(command, "predict records.yaml --model challenger --as-of 2015-01-01 --out list.csv"),
}
# The other shapes would change nothing in these, or only repeat another job.
FEWER_SHAPES = {
    **dict.fromkeys(["size", "train, equation", "export, with the calculator"], ("small",)),
    **dict.fromkeys(["a scheduled recalibration", "train, dated records", "predict --as-of"], ("small", "rows")),
}


def cost_of(job, folder):
    def cpu_seconds():
        return sum(os.times()[:4])

    with chdir(folder), redirect_stdout(StringIO()):
        Path("draft.yaml").unlink(missing_ok=True)
        started = cpu_seconds()
        JOBS[job]()
        return cpu_seconds() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--keep", type=Path, help="A folder for the workspaces, which are otherwise removed.")
    options = parser.parse_args()
    (context := multiprocessing.get_context("forkserver")).set_forkserver_preload(LOADED)
    print(f"| CPU s (MB) | {' | '.join(options.shape)} |\n|---|{'--:|' * len(options.shape)}")
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(1, context, max_tasks_per_child=1) as processes:
        folders = [(options.keep or Path(scratch)).resolve() / shape for shape in options.shape]
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
            with chdir(folder):
                write_studies(*np.multiply(SHAPES[folder.name], (options.rows, COLUMNS, SITES)))
        for job in options.only:
            cells = (
                "{:.1f} ({:,.0f})".format(*processes.submit(cost_of, job, folder).result())
                if folder.name in FEWER_SHAPES.get(job, SHAPES)
                else ""
                for folder in folders
            )
            print(f"| {job} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

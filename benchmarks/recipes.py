"""The published recipes: `ms` beside its paper, what each selector finds, and how long the examples take.

    python benchmarks/recipes.py ms [--effort standard] [--data FOLDER]
    python benchmarks/recipes.py selectors [--draws 10]
    python benchmarks/recipes.py noise [--draws 10]
    python benchmarks/recipes.py times [--only mps nec smfif] [--data FOLDER]

FOLDER is laid out like examples/data, which is the default. `ms` reads benchmark/cis.csv.gz from it: the CIS table's
16 predictors, the outcome `y`, and the paper's `fold`. `times` runs the whole `hoofbeat train` command.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from timing import EXAMPLES, example, simulate_mps, train

from hoofbeat.cohort import Cohort, Features, describe_rows
from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.methods.catalogue import SELECTORS, method_class
from hoofbeat.methods.selectors.base import Context
from hoofbeat.search.nested import run_search
from hoofbeat.search.splits import plan_splits
from hoofbeat.study.recipe import Recipe
from hoofbeat.study.schema import parse_study

# Luu and others (2024), Table 2.
MS_PAPER = {
    "catboost": 0.9312,
    "xgboost": 0.9202,
    "lightgbm": 0.9150,
    "random_forest": 0.9097,
    "svm": 0.8985,
    "logistic": 0.8922,
}


def simulate_labs(rows, columns, seed=0):
    """Skewed values in correlated panels of five. The first of each of the first ten panels carries the outcome."""
    rng = np.random.default_rng(seed)
    z = 0.6 * rng.normal(size=(rows, columns))[:, np.arange(columns) // 5] + 0.8 * rng.normal(size=(rows, columns))
    signal = np.arange(0, 50, 5)
    outcome = z[:, signal] @ rng.choice([-0.8, 0.8], 10) + rng.logistic(size=rows) > 0.5
    return np.exp(0.4 * z), outcome.astype(int), signal


def write_labs(path, rows, columns):
    """That table as an extract, with up to 30% of each column missing."""
    x, y, _ = simulate_labs(rows, columns)
    rng = np.random.default_rng(1)
    x[rng.random(x.shape) < rng.uniform(0, 0.3, columns)] = np.nan
    pd.DataFrame(x).round(3).add_prefix("lab").assign(y=y).to_csv(path, index=False)


def aucs(cohort, recipe, effort, jobs):
    """Each candidate's AUC, pooled over the folds and as their mean."""
    held = run_search(cohort, plan_splits(cohort, recipe), recipe, effort, jobs).predictions

    def auc(rows):
        return roc_auc_score(cohort.outcome[rows["row"]], rows["risk"])

    by_fold = held.groupby(["candidate", "fold"]).apply(auc)
    return pd.DataFrame({"pooled": held.groupby("candidate").apply(auc), "mean": by_fold.groupby("candidate").mean()})


def ms(args):
    extract = args.data / "benchmark" / "cis.csv.gz"
    study = parse_study({"name": "ms", "extracts": [extract], "outcome": "y", "folds": "fold", "recipe": "ms"})
    table = aucs(read_extracts(study)[0], study.search, args.effort, args.jobs)
    table["paper"] = pd.Series({f"all + {learner}": auc for learner, auc in MS_PAPER.items()})
    print(table.sort_values("paper", ascending=False).round(4).to_string(na_rep=""))


def selectors(args):
    """Signal columns among those kept, beside the number that a random pick of as many would hold."""
    rows = []
    for seed in range(args.draws):
        flags = simulate_mps(seed)
        tables = {
            "106 x 1,186 flags, 20 signals": (
                flags.filter(like="dx").to_numpy(float),
                flags["y"].to_numpy(),
                range(20),
            ),
            "447 x 119 labs, 10 signals": simulate_labs(447, 119, seed),
        }
        for table, (x, y, signal) in tables.items():
            for name in [name for name in SELECTORS if name not in ("all", "expert")]:
                selector, started = method_class(SELECTORS[name])(), time.process_time()
                kept = selector.rank(x, y, Context())[: selector.k]
                found, chance = np.isin(kept, signal).sum(), len(kept) * len(signal) / x.shape[1]
                rows.append((table, name, len(kept), found, chance, time.process_time() - started))
    results = pd.DataFrame(rows, columns=["table", "selector", "kept", "found", "chance", "cpu_seconds"])
    print(results.groupby(["table", "selector"], sort=False).mean().round(2).to_string())


def noise(args):
    recipe, means = Recipe(selectors=["rqbso", "bat", "genetic", "consensus"], learners=["logistic"]), []
    for seed in range(args.draws):
        x = pd.DataFrame(np.random.default_rng(seed).normal(size=(120, 800))).add_prefix("x")
        cohort = Cohort(Features(x), (), describe_rows(np.arange(120) % 2))
        means.append(aucs(cohort, recipe, "quick", args.jobs)["mean"])
    print(pd.DataFrame(means).agg(["mean", "min", "max"]).T.round(3).to_string())


def times(args):
    for name in args.only:
        with TemporaryDirectory() as folder:
            simulate_mps().to_csv(Path(folder) / "mps.csv", index=False)
            cost, summary = train(example(name, folder if name == "mps" else args.data), "--effort", "quick")
        external = "".join(f", at {site} {figures['auc']:.3f}" for site, figures in summary["external"].items())
        spent = f"{cost['seconds']:.0f} s, {cost['peak_mb']:,.0f} MB"
        print(f"{name}: {spent}; AUC {summary['cv']['auc']:.3f}{external}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ms, selectors, noise, times)}
    runs = ["mps", "nec", "smfif"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, default=EXAMPLES / "data")
    parser.add_argument("--effort", choices=["quick", "standard", "thorough"], default="standard")
    parser.add_argument("--only", nargs="+", choices=runs, default=runs)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)

"""Five-variable cards of points on the given folds of each table, beside FasterRisk's recorded results.

    python benchmarks/points.py TABLE.csv... [--recipe points]

A table has numbers, the outcome `y` and the outer `fold`. The time is that of the whole procedure for the five folds
and the final model, inner folds included. It leaves out reading, the baselines and the report, as FasterRisk's does.
"""

import argparse
import time
from pathlib import Path

import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from hoofbeat.cohort import Cohort, Features, describe_rows
from hoofbeat.search.nested import run_search
from hoofbeat.search.splits import plan_splits
from hoofbeat.study.recipe import Recipe

# FasterRisk 0.1.10 with five variables, ten terms, cuts at five percentiles, and medians for missing values.
FASTERRISK = pd.DataFrame(
    {
        "FasterRisk AUC": [0.8691, 0.8534, 0.8832, 0.8422, 0.7584, 0.6738],
        "FasterRisk CPU seconds": [4.9, 7.2, 13.3, 12.8, 15.1, 81.0],
    },
    index=["cis", "heart", "ovarian", "covid", "infarction", "sepsis"],
)


def race(table, recipe):
    rows = describe_rows(table["y"], fold=table["fold"].astype(str))
    cohort = Cohort(Features(table.drop(columns=["y", "fold"]).astype(float)), (), rows)
    recipe = Recipe.model_validate({"recipe": recipe, "folds": "fold", "max_features": 5})
    started = time.process_time()
    result = run_search(cohort, plan_splits(cohort, recipe), recipe, jobs=1, only_model=True)
    seconds = time.process_time() - started
    folds = [(cohort.outcome[held["row"]], held["risk"]) for _, held in result.predictions.groupby("fold")]
    measures = pd.DataFrame({"AUC": roc_auc_score(*fold), "log loss": log_loss(*fold)} for fold in folds).mean()
    return {**measures, "CPU seconds": seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--recipe", choices=["points", "equation"], default="points")
    options = parser.parse_args()
    with threadpool_limits(1):
        results = {path.name.partition(".")[0]: race(pd.read_csv(path), options.recipe) for path in options.tables}
    results = pd.DataFrame(results).T.join(FASTERRISK)
    print(pd.concat([results, results.mean().to_frame("mean").T]).round(4).to_string())

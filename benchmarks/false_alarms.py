"""How often the drift test raises an alarm on unchanged batches, and how often it catches a real change.

    python benchmarks/false_alarms.py [--batches 200] [--models 5]

The patients are simulated: 30 variables, among them correlated, skewed, rounded and often missing labs, rare flags
and categories. Each model is trained by the default recipe, so the test of predicted risks is measured too. A model's
reference is itself a sample, so the batches are shared among several models.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

from hoofbeat.cohort import Cohort, Features, Variable, describe_rows
from hoofbeat.search.nested import run_search
from hoofbeat.study.recipe import Recipe
from hoofbeat.validation.drift.comparison import compare, profile


def simulate(rng, rows, visits=1):
    """Features, outcomes and each row's patient. One patient's visits are much alike."""
    patients = np.arange(rows) // visits
    own = 0.5 * rng.normal(size=(rows, 1)) + 0.866 * rng.normal(size=(rows, 30))
    z = own if visits == 1 else 0.95 * own[patients] + 0.312 * rng.normal(size=(rows, 30))
    columns = {f"normal {i}": z[:, i] for i in range(8)}
    columns |= {f"skewed {i}": np.exp(z[:, i]).round(1) for i in range(8, 14)}
    columns |= {f"gappy {i}": np.where(rng.random(rows) < (i - 13) / 10, np.nan, z[:, i]) for i in range(14, 20)}
    columns |= {f"flag {i}": (z[:, i] > (i - 19) / 2).astype(float) for i in range(20, 26)}
    for i in range(26, 30):
        columns[f"category {i}"] = pd.Categorical(np.digitize(z[:, i], [0, 0.8, 1.5, 2, 2.6]).astype(str))
    outcome = rng.random(rows) < expit(-1.2 + z[:, 0] + 0.7 * z[:, 8] - 0.7 * z[:, 14] + (z[:, 20] > 0.5))
    return pd.DataFrame(columns), outcome, patients


def train(rng, rows, visits):
    table, outcome, patients = simulate(rng, rows, visits)
    features = Features(table)
    variables = tuple(Variable(name, "category" if name.startswith("category") else "number") for name in table)
    cohort = Cohort(features, variables, describe_rows(outcome, patient=patients.astype(str)))
    result = run_search(cohort, [], Recipe.model_validate({}), "quick", jobs=1)
    return result.model, profile(features, variables, result.development_risk, patients, result.model.risk(features))


def drifted(rng, trained, rows, visits, **changes):
    model, reference = trained
    table, _, patients = simulate(rng, rows, visits)
    features = Features(table.assign(**changes))
    return compare(reference, features, model.risk(features), patients).drifted


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--batches", type=int, default=200)
    parser.add_argument("--models", type=int, default=5)
    options = parser.parse_args()
    rng, results = np.random.default_rng(0), {}
    shift, absence = {"normal 3": lambda table: table["normal 3"] + 0.5}, {"skewed 9": np.nan}
    for rows, visits in ((300, 1), (3000, 1), (1500, 3)):
        models = [train(rng, rows, visits) for _ in range(options.models)]
        turns = [models[batch % len(models)] for batch in range(options.batches)]
        shares = results[f"{rows:,} rows, {visits} a patient"] = {}
        for size in (50, 100, 1000):
            shares[f"false alarms, {size:,} rows"] = np.mean([bool(drifted(rng, m, size, visits)) for m in turns])
        for label, size, change in (("half an SD", 500, shift), ("a lab gone", 50, absence)):
            caught = [next(iter(change)) in drifted(rng, model, size, visits, **change) for model in turns]
            shares[f"caught: {label}, {size} rows"] = np.mean(caught)
    print(pd.DataFrame(results).rename_axis(columns="Development data").to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main()

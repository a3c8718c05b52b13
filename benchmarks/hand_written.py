"""Hoofbeat's own learners and imputers against scikit-learn's, in CPU seconds, on one inner fold of a recipe.

    python benchmarks/hand_written.py FOLDER

FOLDER holds sepsis.csv.gz and infarction.csv.gz, from the race for accuracy. Both sides fit and score the same
settings, drawn from the recipe's space, on the same prepared rows. scikit-learn gets its own shortcuts: its checks
are off, and it works on as few rows and trees as Hoofbeat does.
"""

import runpy
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import set_config
from sklearn.ensemble import AdaBoostClassifier, RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import SelectKBest
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import minmax_scale, scale
from threadpoolctl import threadpool_limits
from timing import EXAMPLES

from hoofbeat.methods.catalogue import IMPUTERS, method_class
from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.preparation.resampling import interpolate, smaller_class
from hoofbeat.search.tuning.choices import learner_choice
from hoofbeat.study.recipe import Recipe

LEARNERS = {
    "adaboost": lambda ours: AdaBoostClassifier(**ours.get_params()),
    "mlp": lambda ours: MLPClassifier(
        ours.hidden_layer_sizes, alpha=ours.alpha, learning_rate_init=ours.learning_rate_init, max_iter=ours.max_iter
    ),
    "naive_bayes": lambda ours: GaussianNB(**ours.get_params()),
    "knn": lambda ours: KNeighborsClassifier(ours.n_neighbors, weights=ours.weights, p=ours.p, algorithm="brute"),
}
THEIR_IMPUTERS = {
    "median": lambda rows: SimpleImputer(strategy="median"),
    "knn": lambda rows: KNNImputer(weights="distance"),
    "forest": lambda rows: IterativeImputer(
        RandomForestRegressor(12, max_leaf_nodes=24, max_features=0.7, max_samples=int(0.632 * min(rows, 3000))),
        max_iter=1,
        n_nearest_features=12,
        initial_strategy="median",
    ),
}


def draw_settings(choice, trials):
    rng = np.random.default_rng(0)

    def draw(span):
        if span.choice:
            return span.choice[rng.integers(len(span.choice))]
        if span.integer:
            return int(rng.integers(*span.integer, endpoint=True))
        return float(np.exp(rng.uniform(*np.log(span.log))))

    drawn = [{name: draw(span) for name, span in choice.sampled.items()} for _ in range(trials)]
    path = [{choice.path.setting: value} for value in choice.path.values] if choice.path else [{}]
    distinct = {str(settings): settings for settings in drawn}.values()
    return [settings | point for settings in distinct for point in path]


def race_learner(name, recipe, x, y, held, trials):
    more_x, _ = interpolate(x[~held], y[~held], recipe.resample.method, 5, recipe.resample.ratio, 0)
    sample = Sample(more_x, np.append(y[~held], np.full(len(more_x) - (~held).sum(), smaller_class(y))))
    scored, choice = np.vstack([x[held], x[~held][:400]]), learner_choice(name, recipe)
    learners = [choice.build(settings, 0) for settings in draw_settings(choice, trials)]
    precision = np.float32 if name == "mlp" else float

    def theirs():
        for learner in learners:
            fitted = LEARNERS[name](learner).fit(more_x.astype(precision, copy=False), sample.y)
            fitted.predict_proba(scored)

    return cpu_seconds(lambda: [learner.score_rows(sample, scored) for learner in learners]), cpu_seconds(theirs)


def race_imputer(name, x, held, repeats):
    def fill(imputer):
        return [imputer.fit(x[~held]).transform(x) for _ in range(repeats)]

    ours, theirs = method_class(IMPUTERS[name])(), THEIR_IMPUTERS[name]((~held).sum())
    return cpu_seconds(lambda: fill(ours)), cpu_seconds(lambda: fill(theirs))


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def numbers(table, most_missing=1.0):
    x = table.drop(columns=["y", "fold"]).select_dtypes("number")
    return x.loc[:, (x.isna().mean() <= most_missing) & (x.nunique() > 1)].to_numpy(float), table["y"].to_numpy(int)


def races(folder):
    """Each table is one outer training set, of which one inner fold is held out."""
    x, y = numbers(runpy.run_path(str(EXAMPLES / "simulate_mps.py"))["simulate"](0, 1).query("fold != 0"))
    held = np.arange(len(y)) % 5 == 0
    for panel in (x, SelectKBest(k=40).fit_transform(x, y)):
        for name in LEARNERS:
            trials = 5 if name in ("adaboost", "mlp") else 100
            yield name, "mps", panel.shape, race_learner(name, Recipe(recipe="mps"), panel, y, held, trials)

    x, y = numbers(pd.read_csv(folder / "sepsis.csv.gz").query("fold != 0"), 0.8)
    x, held = minmax_scale(x), np.arange(len(y)) % 3 == 0
    yield "impute: median", "default", x.shape, race_imputer("median", x, held, 3)
    yield "impute: forest", "smfif", x.shape, race_imputer("forest", x, held, 1)
    panel = SelectKBest(k=16).fit_transform(SimpleImputer().fit_transform(x), y)
    for name in ("naive_bayes", "knn"):
        yield name, "smfif", panel.shape, race_learner(name, Recipe(recipe="smfif"), panel, y, held, 3)

    for rows in (400, 1530):
        x, y = numbers(pd.read_csv(folder / "infarction.csv.gz").sample(rows, random_state=0), 0.3)
        yield "impute: knn", "nec", x.shape, race_imputer("knn", scale(x), np.arange(rows) % 5 == 0, 3)
        yield "impute: median", "default", x.shape, race_imputer("median", x, np.arange(rows) % 5 == 0, 20)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    set_config(assume_finite=True, skip_parameter_validation=True)
    with threadpool_limits(1):
        for method, recipe, (rows, columns), (ours, theirs) in races(Path(sys.argv[1])):
            cells = [method, recipe, f"{rows:,} x {columns:,}", f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / ours:.1f}"]
            print("|", " | ".join(cells), "|", flush=True)

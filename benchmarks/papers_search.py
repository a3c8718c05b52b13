"""The `mps` recipe at `--effort thorough` against the same search written the ordinary way, in CPU seconds.

    python benchmarks/papers_search.py speed [--sample 4]
    python benchmarks/papers_search.py auc [--draws 1 2 3 4] [--learners svm tree]

The ordinary way is an imbalanced-learn pipeline in `cross_val_score` in hyperopt's `fmin`. Its whole grid takes
hours, so `speed` times a few trials of each pair and scales them up to 100 trials on five outer folds. Hoofbeat runs
in full, and its time includes the final model and the baselines.

`auc` runs both in full on draws of 106 patients, with one selector a draw. Both get the same inner folds, whose luck
would otherwise outweigh any difference. Each tuned pair is scored on 4,240 fresh patients of that population.
"""

import argparse
import time
import warnings
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from hyperopt import fmin, hp, space_eval, tpe
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectFpr, SelectFromModel, SelectKBest, chi2, mutual_info_classif
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import PredefinedSplit, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits
from timing import simulate_mps
from xgboost import XGBClassifier

from hoofbeat.cohort import Cohort, Features, describe_rows
from hoofbeat.search.nested import run_search
from hoofbeat.search.procedure import TaskRunner, run_procedure
from hoofbeat.search.risk_model import pair_name
from hoofbeat.search.splits import plan_splits
from hoofbeat.search.training_sets import Rows
from hoofbeat.search.tuning.choices import learner_choice, selector_choice
from hoofbeat.study.recipe import Recipe

TRIALS, FRESH_COHORTS = 100, 40
FIVE_FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
EXPERT = [f"dx{code}" for code in range(10, 40)]
MPS = Recipe(recipe="mps", expert=EXPERT)
# Each plain selector, and its name for the number of columns that it keeps.
SELECTORS = {
    "all": ("passthrough", None),
    "expert": (make_column_transformer(("passthrough", list(range(10, 40)))), None),
    "chi2": (SelectFpr(chi2), None),
    "lasso": (SelectFromModel(LassoCV(cv=5, alphas=30)), None),
    "logistic": (SelectFromModel(LogisticRegression(), threshold=-np.inf), "max_features"),
    "mutual_info": (SelectKBest(partial(mutual_info_classif, discrete_features=True)), "k"),
}
LEARNERS = {
    "adaboost": AdaBoostClassifier(),
    "tree": DecisionTreeClassifier(),
    "naive_bayes": GaussianNB(),
    "xgboost": XGBClassifier(n_jobs=1),
    "knn": KNeighborsClassifier(),
    "logistic": LogisticRegression(max_iter=500),
    "mlp": MLPClassifier(max_iter=300),
    "random_forest": RandomForestClassifier(),
    "svm": SVC(),
}


def expression(name, span):
    if span.choice:
        return hp.choice(name, span.choice)
    if span.integer:
        return hp.uniformint(name, *span.integer)
    return hp.loguniform(name, *np.log(span.log)) if span.log else hp.uniform(name, *span.uniform)


def tune_plainly(selector, learner, x, y, trials, folds=FIVE_FOLDS):
    (select, size), ranges = SELECTORS[selector], learner_choice(learner, MPS).sampled
    ranges = {f"learn__{name}": span for name, span in ranges.items()}
    if size:
        ranges[f"select__{size}"] = selector_choice(selector, MPS).sampled["k"]
    space = {name: expression(name, span) for name, span in ranges.items()}
    pipeline = Pipeline([("select", select), ("smote", SMOTE(random_state=0)), ("learn", LEARNERS[learner])])

    def loss(settings):
        pipeline.set_params(**settings)
        return -cross_val_score(pipeline, x, y, cv=folds, scoring="roc_auc", error_score="raise").mean()

    best = fmin(loss, space, tpe.suggest, trials, rstate=np.random.default_rng(0), verbose=False)
    return pipeline.set_params(**space_eval(space, best))


def draw(seed, copies=1):
    table = simulate_mps(seed, copies)
    y, fold = table.pop("y").to_numpy(), table.pop("fold").to_numpy()
    return table.astype(float), y, fold


def search(table, y, fold, selector, learners):
    cohort = Cohort(Features(table), (), describe_rows(y, fold=fold.astype(str)))
    recipe = Recipe(recipe="mps", expert=EXPERT, folds="fold", selectors=[selector], learners=learners)
    return run_search(cohort, plan_splits(cohort, recipe), recipe, "thorough", jobs=1)


def cpu_seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def speed(options):
    table, y, fold = draw(0)
    x, learners, seconds = table.to_numpy()[fold != 0], options.learners, {}
    for selector in options.selectors or SELECTORS:
        sampled = sum(cpu_seconds(tune_plainly, selector, name, x, y[fold != 0], options.sample) for name in learners)
        ours = cpu_seconds(search, table, y, fold, selector, learners)
        seconds[selector] = {"ordinary": sampled * 5 * TRIALS / options.sample, "hoofbeat": ours}
        print(selector, seconds[selector], flush=True)
    seconds = pd.DataFrame(seconds).T
    totals = {"without mutual_info": seconds.drop("mutual_info", errors="ignore").sum(), "whole grid": seconds.sum()}
    seconds = pd.concat([seconds, pd.DataFrame(totals).T])
    print(seconds.assign(ratio=seconds["ordinary"] / seconds["hoofbeat"]).round(1))


def auc(options):
    rows, selectors = [], cycle(options.selectors or ["chi2", "expert", "all", "logistic"])
    for seed, selector in zip(options.draws, selectors, strict=False):
        table, y, _ = draw(seed, copies=1 + FRESH_COHORTS)
        cohort, x = Cohort(Features(table), (), describe_rows(y)), table.to_numpy()
        train, fresh = np.split(np.arange(len(y)), [len(y) // (1 + FRESH_COHORTS)])
        recipe = Recipe(recipe="mps", expert=EXPERT, selectors=[selector], learners=options.learners)
        learned, scored = Rows.of(cohort.take(train)), cohort.features.take(fresh)
        ours = run_procedure(learned, scored, recipe, TRIALS, seed, TaskRunner()).candidates
        folds = PredefinedSplit(learned.inner_folds(recipe, seed))
        for learner in options.learners:
            plain = tune_plainly(selector, learner, x[train], y[train], TRIALS, folds).fit(x[train], y[train])
            risk = ours[pair_name(selector, learner)].outer_risk
            aucs = get_scorer("roc_auc")(plain, x[fresh], y[fresh]), roc_auc_score(y[fresh], risk)
            rows.append((f"{seed} {selector}", learner, *aucs))
            print(*rows[-1], flush=True)
    aucs = pd.DataFrame(rows, columns=["draw", "learner", "ordinary", "hoofbeat"])
    aucs["difference"] = aucs["hoofbeat"] - aucs["ordinary"]
    by_learner, by_draw = (aucs.groupby(key).mean(numeric_only=True) for key in ("learner", "draw"))
    print(by_learner.round(3), by_draw.round(3), by_draw.agg(["mean", "sem"]).round(4), sep="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["speed", "auc"])
    parser.add_argument("--selectors", nargs="+", choices=list(SELECTORS))
    parser.add_argument("--learners", nargs="+", choices=list(LEARNERS), default=list(LEARNERS))
    parser.add_argument("--sample", type=int, default=4, help="trials timed for each pair, the ordinary way")
    parser.add_argument("--draws", type=int, nargs="+", default=[1, 2, 3, 4], help="the seed of each")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        {"speed": speed, "auc": auc}[options.part](options)

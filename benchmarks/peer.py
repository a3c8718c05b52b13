"""One peer on one table. It runs in the peers' own environment, and prints JSON.

python peer.py PEER TABLE        the given folds: AUC, log loss, and seconds with one more fit counted as the final
python peer.py PEER TABLE NEW    one fit: the risks of the rows in NEW
"""

import json
import sys
import time
import warnings
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score


def autogluon(train, test, **options):
    from autogluon.tabular import TabularPredictor

    with TemporaryDirectory() as folder:
        predictor = TabularPredictor("y", eval_metric="roc_auc", path=folder, verbosity=0).fit(train, **options)
        return predictor.predict_proba(test, as_multiclass=False)


def flaml(train, test):
    from flaml import AutoML

    search = AutoML(task="classification", metric="roc_auc", time_budget=10, verbose=0, seed=0)
    search.fit(dataframe=train, label="y")
    return search.predict_proba(test)[:, 1]


def catboost(train, test):
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(verbose=0, allow_writing_files=False)
    return model.fit(train[test.columns], train["y"]).predict_proba(test)[:, 1]


PEERS = {
    "autogluon-best": lambda *rows: autogluon(*rows, presets="best_quality", time_limit=30, dynamic_stacking=False),
    "autogluon": autogluon,
    "flaml": flaml,
    "catboost": catboost,
}


def cross_validate(peer, path):
    table = pd.read_csv(path)
    fold, risk, started = table.pop("fold"), np.zeros(len(table)), time.perf_counter()
    folds = [(fold == label).to_numpy() for label in fold.unique()]
    for held in folds:
        risk[held] = PEERS[peer](table[~held], table[held].drop(columns="y"))
    seconds = (time.perf_counter() - started) * (len(folds) + 1) / len(folds)  # the final fit counts as one more fold
    auc = np.mean([roc_auc_score(table["y"][held], risk[held]) for held in folds])
    return {"auc": auc, "log_loss": log_loss(table["y"], risk), "seconds": seconds}


def predict(peer, path, new):
    return PEERS[peer](pd.read_csv(path), pd.read_csv(new)).tolist()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps((cross_validate if len(sys.argv) == 3 else predict)(*sys.argv[1:])))

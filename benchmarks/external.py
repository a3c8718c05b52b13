"""The default recipe and its peers at hospitals that they did not learn from: the heart and sepsis examples.

    python benchmarks/external.py [--data FOLDER] [--peers autogluon-best catboost]

FOLDER is laid out like examples/data. The peers get the table that Hoofbeat harmonised, with categories as flags.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import peers
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from timing import EXAMPLES, example

from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.search.nested import run_search
from hoofbeat.search.results import PLAIN_LOGISTIC
from hoofbeat.study.schema import parse_study


def risks(cohort, study, options):
    development, external = (cohort.take(cohort.positions(role)) for role in ("development", "external"))
    result = run_search(cohort, [], study.search)
    yield "hoofbeat", result.model.risk(external.features)
    yield PLAIN_LOGISTIC, result.baselines[PLAIN_LOGISTIC].risk(external.features)
    with TemporaryDirectory() as folder:
        tables = Path(folder) / "development.csv", Path(folder) / "external.csv"
        pd.get_dummies(development.features.dense, dtype=int).assign(y=development.outcome).to_csv(
            tables[0], index=False
        )
        pd.get_dummies(external.features.dense, dtype=int).to_csv(tables[1], index=False)
        for name in options.peers:
            yield name, np.array(peers.run(options, name, *tables))


def figures(y, risk):
    slope = LogisticRegression(C=np.inf).fit(logit(risk.clip(1e-6, 1 - 1e-6))[:, None], y).coef_.item()
    return {"auc": roc_auc_score(y, risk), "log_loss": log_loss(y, risk), "slope": slope, "o/e": y.sum() / risk.sum()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=EXAMPLES / "data")
    peers.add_options(parser, default=["autogluon-best", "catboost"])
    options, results = parser.parse_args(), {}
    for name in ("heart", "smfif"):
        study = parse_study(example(name, options.data) | {"recipe": "default"})
        cohort = read_extracts(study)[0]
        rows = cohort.take(cohort.positions("external")).rows
        for tool, risk in risks(cohort, study, options):
            for site, at in rows.groupby("site").indices.items():
                results[site, tool] = figures(rows["outcome"].to_numpy()[at], risk[at])
    print(pd.DataFrame(results).T.sort_index().round(3).to_string())

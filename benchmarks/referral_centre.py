"""What allowing for sites is worth at a new hospital, on simulated data with a referral centre.

    python benchmarks/referral_centre.py [--seeds 10] [--designs referral ...]

Four of twelve markers are raised by the disease. Every hospital's assays read a little high or low, and the referral
centre orders one useless test far more often than the others do. The figure is the mean AUC within new hospitals.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import Cohort, Features, describe_rows
from hoofbeat.search.nested import run_search
from hoofbeat.study.recipe import Recipe

EFFECTS = np.r_[0.8, 0.6, 0.4, 0.3, np.zeros(8)]
# Each site's rows and share of cases. The first is the referral centre, if there is one.
DESIGNS = {
    "referral": [(400, 0.7), (400, 0.1), (400, 0.1)],
    "nearly all cases referred": [(200, 0.9), (1000, 0.02), (1000, 0.02)],
    "a site with cases alone": [(150, 1.0), (400, 0.1), (400, 0.1)],
    "many tiny sites": [(150, 0.7), *[(12, 0.1)] * 100],
    "like sites": [(400, 0.2)] * 3,
}


def hospital(rng, rows, share):
    outcome = rng.random(rows) < share
    markers = rng.normal(size=(rows, len(EFFECTS))) + rng.normal(0, 0.5, len(EFFECTS)) + np.outer(outcome, EFFECTS)
    markers[rng.random(rows) > (0.9 if share > 0.5 else 0.3), -1] = np.nan
    return pd.DataFrame(markers).add_prefix("marker_"), outcome


def hospitals(rng, sites):
    tables, outcomes = zip(*(hospital(rng, *site) for site in sites), strict=True)
    site = np.repeat(np.arange(len(sites)), [len(table) for table in tables]).astype(str)
    return pd.concat(tables, ignore_index=True), np.concatenate(outcomes), site


def fit(table, outcome, site, **keys):
    cohort = Cohort(Features(table), (), describe_rows(outcome, site=site))
    return run_search(cohort, [], Recipe.model_validate(keys), "quick", jobs=1).model


def scores(table, outcome, site, new):
    yield "site_effects: ignore", fit(table, outcome, site, site_effects="ignore").risk(Features(new))
    model = fit(table.assign(site=pd.Categorical(site)), outcome, site, site_effects="ignore")
    names, sizes = np.unique(site, return_counts=True)
    risks = [model.risk(Features(new.assign(site=pd.Categorical([name] * len(new))))) for name in names]
    yield "site as a category", np.average(risks, axis=0, weights=sizes)
    yield "site_effects: adjust", fit(table, outcome, site).risk(Features(new))
    yield "best possible", new.fillna(0).to_numpy() @ EFFECTS


def aucs(design, seed):
    rng = np.random.default_rng(seed)
    development, (new, outcome, site) = hospitals(rng, design), hospitals(rng, [(500, 0.2)] * 8)
    return {
        name: np.mean([roc_auc_score(outcome[site == each], score[site == each]) for each in np.unique(site)])
        for name, score in scores(*development, new)
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--designs", nargs="*", choices=list(DESIGNS), default=list(DESIGNS))
    options = parser.parse_args()
    means = {
        name: pd.DataFrame([aucs(DESIGNS[name], seed) for seed in range(options.seeds)]).mean()
        for name in options.designs
    }
    print(pd.DataFrame(means).T.round(3).to_string())

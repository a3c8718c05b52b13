"""Recalibration on a few of a new hospital's patients, beside no update and a free refit of intercept and slope.

    python benchmarks/recalibration.py TABLE.csv... [--cache FOLDER]

Each site of a table is left out in turn, and the default recipe is trained on the others at quick effort. A random
sample of the site's patients then fits the update, and the rest are scored. Figures are log losses, as means over the
samples and then over the sites. A sample that lacks cases or controls gets no update, as the command refuses it.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from between_hospitals import hoofbeat
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from hoofbeat.validation.measures.calibration import log_odds
from hoofbeat.validation.shrunk_line import LocalRows, fit_line

SIZES, SAMPLES = (50, 100), 200


def left_out_risks(path, cache, jobs):
    kept = cache and cache / f"{path.name.partition('.')[0]}.csv"
    if kept and kept.exists():
        return pd.read_csv(kept, dtype={"site": str})
    sites = {
        site: hoofbeat("quick", jobs, path, site) for site in pd.read_csv(path, dtype={"site": str})["site"].unique()
    }
    risks = pd.concat(pd.DataFrame({"site": site, "y": y, "risk": risk}) for site, (y, risk) in sites.items())
    if kept:
        cache.mkdir(parents=True, exist_ok=True)
        risks.to_csv(kept, index=False)
    return risks


def free_refit(rows):
    fit = LogisticRegression(C=np.inf).fit(rows.log_odds[:, None], rows.outcome)
    return fit.intercept_[0], fit.coef_[0, 0]


def log_losses(site, size, random):
    order = random.permutation(len(site.outcome))
    local, rest = site.take(order[:size]), site.take(order[size:])
    for name, fit in {"no update": None, "free refit": free_refit, "recalibrate": fit_line}.items():
        intercept, slope = fit(local) if fit and np.ptp(local.outcome) else (0, 1)
        risk = expit(intercept + slope * rest.log_odds)
        yield name, np.logaddexp(0, (1 - 2.0 * rest.outcome) * log_odds(risk)).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--cache", type=Path, help="a folder that keeps the left-out sites' risks between runs")
    parser.add_argument("--jobs", type=int)
    options, random, results = parser.parse_args(), np.random.default_rng(1), []
    for path in options.tables:
        for _, risks in left_out_risks(path, options.cache, options.jobs).groupby("site"):
            site = LocalRows.of(risks["y"].to_numpy(), log_odds(risks["risk"].to_numpy()))
            for size in np.repeat(SIZES, SAMPLES):
                results.append(
                    {"patients": size, "table": path.name.partition(".")[0]} | dict(log_losses(site, size, random))
                )
    for size, own in pd.DataFrame(results).groupby("patients"):
        table = own.drop(columns="patients").groupby("table").mean()
        table.loc["mean"] = table.mean()
        print(f"\nWith {size} local patients\n{table.round(4)}")

"""How often the cross-validated AUC's 95% interval holds the finished model's true AUC, in small simulated cohorts.

    python benchmarks/interval_coverage.py [--cohorts 200] [--design weak ...]

Each cohort goes through the real nested search with logistic regression. The truth is the finished model's AUC in
20,000 fresh rows of one site. The usual interval, from influence functions with no correction, is shown beside ours.
"""

import argparse
from dataclasses import dataclass, replace

import hoofbeat  # noqa: F401  (switches the libraries' telemetry off)

# isort: split
import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import Cohort, Features, Variable, describe_rows
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.search.nested import run_search
from hoofbeat.search.splits import plan_splits
from hoofbeat.study.recipe import Recipe
from hoofbeat.validation.estimates import Z
from hoofbeat.validation.measures.discrimination import auc


@dataclass(frozen=True)
class Design:
    patients: int
    case_share: float
    variables: int
    best_auc: float
    """What a model that knew the three informative variables' weights would reach."""
    rows_each: int = 1
    sites: int = 1
    """They differ in their share of cases and, in step with it, in the level of one useless variable."""


DESIGNS = {
    "typical": Design(120, 0.3, 10, 0.82),
    "noise": Design(80, 0.4, 20, 0.5),
    "weak": Design(80, 0.4, 20, 0.72),
    "strong": Design(70, 0.4, 6, 0.97),
    "rare": Design(150, 0.08, 8, 0.85),
    "repeated": Design(60, 0.4, 8, 0.82, rows_each=3),
    "2-sites": Design(160, 0.4, 10, 0.82, sites=2),
    "20-sites": Design(700, 0.3, 10, 0.82, sites=20),
}


def simulate(design: Design, rng: np.random.Generator) -> Cohort:
    patient = np.repeat(np.arange(design.patients), design.rows_each)
    outcome = patient < round(design.patients * design.case_share)
    values = rng.normal(size=(design.patients, design.variables))[patient]
    values = 0.9 * values + np.sqrt(1 - 0.9**2) * rng.normal(size=values.shape)
    values[outcome, :3] += np.sqrt(2 / 3) * ndtri(design.best_auc)
    site = np.zeros(len(patient), dtype=int)
    if design.sites > 1:
        level = np.linspace(-1, 1, design.sites)
        odds = (np.exp(sign * 0.8 * level) for sign in (-1, 1))
        as_control, as_case = (rng.choice(design.sites, design.patients, p=each / each.sum()) for each in odds)
        site = np.where(outcome, as_case[patient], as_control[patient])
        values[:, -1] += level[site]
    table = pd.DataFrame(values).add_prefix("x")
    variables = tuple(Variable(name, "number") for name in table)
    return Cohort(
        Features(table), variables, describe_rows(outcome, patient=patient.astype(str), site=site.astype(str))
    )


def one_cohort(design: Design, seed: int, fresh: Cohort) -> dict[str, float]:
    cohort = simulate(design, np.random.default_rng(seed))
    recipe = Recipe.model_validate({"learners": ["logistic"], "seed": seed, "leave_one_site_out": False})
    search = run_search(cohort, plan_splits(cohort, recipe), recipe, "quick", jobs=1)
    truth = roc_auc_score(fresh.outcome, search.model.risk(fresh.features))
    scored = SearchAccount(cohort, recipe, search).held_out.model_scored
    ours, usual = auc(scored), auc(replace(scored, inflation=1.0))
    return {
        "true AUC": truth,
        "bias": ours.value - truth,
        "coverage": ours.low <= truth <= ours.high,
        "width": ours.high - ours.low,
        "variance factor": scored.inflation,
        "usual coverage": abs(usual.value - truth) <= Z * usual.se,
        "usual width": 2 * Z * usual.se,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cohorts", type=int, default=200)
    parser.add_argument("--design", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    arguments = parser.parse_args()
    for name in arguments.design:
        design = DESIGNS[name]
        fresh = simulate(replace(design, patients=20_000, rows_each=1, sites=1), np.random.default_rng(10**6))
        means = pd.DataFrame([one_cohort(design, seed, fresh) for seed in range(arguments.cohorts)]).mean()
        print(f"{name:14}", "  ".join(f"{key} {value:.3f}" for key, value in means.items()), flush=True)


if __name__ == "__main__":
    main()

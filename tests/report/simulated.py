"""Simulated cohorts, and their findings from the real search."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import Cohort, Features, FlowStep, Variable, describe_rows
from hoofbeat.report.findings import gather
from hoofbeat.report.page import lay_out
from hoofbeat.search.nested import run_search
from hoofbeat.search.splits import plan_splits
from hoofbeat.study.schema import parse_study
from hoofbeat.validation.drift.comparison import compare, profile
from hoofbeat.validation.measures.population import shift_risk

UNITS = {"age": "years", "creatinine": "umol/L", "globulin": "g/L"}


def cohort_of(table, outcome, codes=None, **rows):
    names = () if codes is None else tuple(f"code:{number:04}" for number in range(codes.shape[1]))
    kinds = {name: "category" if values.dtype == "category" else "number" for name, values in table.items()}
    variables = [Variable(name, kinds.get(name, "number"), UNITS.get(name)) for name in [*table, *names]]
    described = describe_rows(outcome, **rows)
    flow = tuple(FlowStep("Rows read", site, size) for site, size in described["site"].value_counts(sort=False).items())
    return Cohort(Features(table, codes, names), tuple(variables), described, flow)


def hospitals(sizes=None, external=("east",), seed=0):
    """Risk rises with globulin and age, and in women. `noise` has no effect. East's patients are older and sicker."""
    sizes = sizes or {"north": 260, "south": 200, "east": 180}
    rng, site = np.random.default_rng(seed), np.repeat(list(sizes), list(sizes.values()))
    size = len(site)
    table = pd.DataFrame(
        {
            "age": rng.normal(52 + 9 * (site == "east"), 12),
            "sex": pd.Categorical(rng.choice(["F", "M"], size, p=[0.6, 0.4])),
            "globulin": rng.normal(30, 5, size),
            "creatinine": rng.lognormal(4.3, 0.3, size),
            "noise": rng.normal(size=size),
        }
    )
    log_odds = 0.33 * (table["globulin"] - 30) + 0.04 * (table["age"] - 52) + 1.0 * (table["sex"] == "F") - 1.6
    outcome = rng.random(size) < expit(log_odds + 1.0 * (site == "east"))
    table.loc[rng.random(size) < np.where(site == "east", 0.4, 0.1), "creatinine"] = np.nan
    return cohort_of(table, outcome, site=site, role=np.where(np.isin(site, external), "external", "development"))


def flags(rows=90, columns=1186, as_codes=False, seed=0):
    """Rare diagnosis flags, of which the first five are commoner in cases."""
    rng = np.random.default_rng(seed)
    outcome = np.arange(rows) % 3 == 0
    rates = np.tile(rng.uniform(0.002, 0.15, columns), (2, 1))
    rates[:, :5] = [[0.15], [0.6]]
    values = np.column_stack([rng.random(rows) < rate[outcome.astype(int)] for rate in rates.T])
    if as_codes:
        return cohort_of(
            pd.DataFrame({"age": rng.normal(50, 10, rows)}), outcome, sparse.csr_array(values, dtype=float)
        )
    names = [f"Disorder of an organ with a long name, unspecified ({number})" for number in range(columns)]
    return cohort_of(pd.DataFrame(values.astype(float), columns=names), outcome)


def auc_within_sites(table):
    """scikit-learn's AUC at each site, weighted by the site's pairs of a case and a control."""
    sites = [site for _, site in table.groupby("site") if site["outcome"].nunique() == 2]
    aucs = [roc_auc_score(site["outcome"], site["risk"]) for site in sites]
    return np.average(aucs, weights=[site["outcome"].value_counts().prod() for site in sites])


def with_rows(cohort, **columns):
    return replace(cohort, rows=cohort.rows.assign(**columns))


def study_of(cohort, **keys):
    external = cohort.rows["site"].iloc[cohort.positions("external")].unique().tolist()
    design = {"name": "Simulated", "extracts": ["simulated.csv"], "outcome": "diagnosis", "external": external}
    return parse_study(design | {"learners": ["logistic"], "folds": 3, "inner_folds": 3} | keys)


def searched(cohort, study):
    return run_search(cohort, plan_splits(cohort, study.search), study.search, "quick", jobs=1)


def findings_of(cohort, search=None, **keys):
    study = study_of(cohort, **keys)
    search = search or searched(cohort, study)
    model, development = search.model, cohort.features.take(cohort.positions("development"))

    def risk_of(features):
        return shift_risk(model.risk(features), model.case_share, study.prevalence or model.case_share)

    sites = {site: cohort.features.take((cohort.rows["site"] == site).to_numpy()) for site in study.external}
    reference = sites and profile(development, cohort.variables, search.development_risk)
    drift = {site: compare(reference, features, model.risk(features)) for site, features in sites.items()}
    return gather(study, cohort, search, risk_of, drift)


def page_of(findings):
    """The report's page, with blank figures."""
    return lay_out(findings, dict.fromkeys(findings.figures, b""), findings.results.study.name, findings.subtitle(1))

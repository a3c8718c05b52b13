"""Existing scores, published risks and published equations as baselines. All data here is simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError
from hoofbeat.search.existing_scores import read_scores
from hoofbeat.search.splits import plan_splits
from hoofbeat.validation.existing_scores import Training
from hoofbeat.validation.scored import Scored
from tests.data.extracts import studies
from tests.data.records.studies import RISK_FACTORS, simulated_claims
from tests.search.cohorts import recipe_of, simulate

ROWS = np.arange(1000)


@pytest.fixture(scope="module")
def cohort():
    simulated = simulate(len(ROWS))
    x = simulated.features.dense
    chance = expit(-1.5 * x["x0"] - 1).round(2).where(ROWS % 10 > 0)
    extras = {"points": (2 * x["x0"]).round(), "alive": chance, "alive_%": 100 * chance, "dead": 1 - chance}
    return replace(simulated, extras=pd.DataFrame(extras | {"ward": pd.Categorical(["icu", "day", "er", None] * 250)}))


def read(cohort, **entry):
    return read_scores(cohort, recipe_of(baselines=[entry]))[0]


def judged(cohort, score, **options):
    """The model knows what the scores do not. Without `trainings` it is frozen."""
    risk = expit(cohort.features.dense[["x1", "x2"]] @ [-1.0, 0.7]).to_numpy()
    if options.pop("trained", False):
        options["trainings"] = [Training(ROWS[:600], risk[:600])]
    return score.judge(cohort, ROWS[600:], Scored.of(cohort.outcome[600:], risk[600:]), **options), risk


@pytest.mark.parametrize("trained", [True, False])
@pytest.mark.parametrize(
    "entry",
    [
        {"column": "alive", "as": "survival", "cutoff": 0.25},
        {"column": "alive_%", "as": "survival", "cutoff": 25},
        {"column": "dead", "as": "risk", "cutoff": 0.75},
    ],
)
def test_a_published_risk_is_used_as_written_where_it_is_known(cohort, entry, trained):
    found, _ = judged(cohort, read(cohort, **entry), trained=trained)
    alive = cohort.extras["alive"][600:]
    assert found.known.tolist() == alive.notna().tolist()
    assert found.alone.risk[found.known] == pytest.approx(1 - alive.dropna())
    assert found.alone.flagged.tolist() == (alive <= 0.25).tolist()
    assert found.as_written


def test_an_equation_gives_its_own_risks(cohort):
    score = read(cohort, name="older", intercept=-1, coefficients={"x0": 2, "ward": {"ICU": 0.5, "er": -0.25}})
    levels = np.tile([0.5, 0, -0.25, np.nan], 250)
    assert score.values == pytest.approx(expit(-1 + 2 * cohort.features.dense["x0"] + levels), nan_ok=True)


def test_a_score_gets_its_risks_and_the_models_addition_from_the_training_rows(cohort):
    found, risk = judged(cohort, read(cohort, column="points", cutoff=1), trained=True)
    terms = np.c_[cohort.extras["points"], logit(risk)]
    for scored, x in ((found.alone, terms[:, :1]), (found.with_model, terms)):
        twin = LogisticRegression(C=1e6).fit(x[:600], cohort.outcome[:600])
        assert scored.risk == pytest.approx(twin.predict_proba(x[600:])[:, 1], abs=0.01)
    assert found.alone.flagged.tolist() == (terms[600:, 0] >= 1).tolist()


@pytest.mark.parametrize("baseline", ["x1", {"column": "x1", "worse": "lower"}])
def test_beside_a_frozen_model_a_score_keeps_its_own_auc_and_claims_no_risks(cohort, baseline):
    found, _ = judged(cohort, read_scores(cohort, recipe_of(baselines=[baseline]), frozen=True)[0])
    right = roc_auc_score(cohort.outcome[600:], -cohort.features.dense["x1"][600:])
    assert roc_auc_score(found.alone.outcome, found.alone.risk) == pytest.approx(right)
    assert not found.gives_risks


def test_a_score_that_only_an_external_site_has_is_judged_there(cohort):
    only_there = replace(cohort, extras=cohort.extras.assign(points=cohort.extras["points"].where(ROWS >= 600)))
    found, _ = judged(only_there, read(only_there, column="points"), trained=True)
    aucs = [roc_auc_score(each.outcome, each.risk) for each in (found.alone, found.with_model)]
    assert aucs[1] > aucs[0] + 0.03 > 0.75


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"column": "alive", "as": "risk"}, "Write `as: survival`"),
        ({"column": "x1"}, "Write `worse: lower`"),
        ({"column": "points", "as": "risk"}, "outside 0 to 100"),
        ({"column": "alive_%", "as": "survival", "percent": False}, "outside 0 to 1\\."),
        ({"column": "alive_%", "as": "survival", "cutoff": 0.25}, "looks like a fraction"),
        ({"column": "alive", "as": "survival", "cutoff": 25}, "`cutoff` is outside 0 to 1"),
        ({"column": "ward"}, "is a category"),
        ({"column": "pionts"}, "no variable.*points"),
        ({"name": "older", "intercept": 0, "coefficients": {"ward": 1}}, "each level a coefficient"),
        ({"name": "older", "intercept": 0, "coefficients": {"ward": {"icuu": 1}}}, "no row has.*icu"),
        ({"name": "older", "coefficients": {"x0": 1}}, "`intercept`"),
        ({"column": "points", "intercept": 1}, "give either"),
    ],
)
def test_a_baseline_that_would_mislead_is_refused(cohort, entry, message):
    with pytest.raises((InputError, ValidationError), match=message):
        plan_splits(cohort, recipe_of(baselines=[entry]))


def test_percentages_at_one_site_and_fractions_at_another_are_refused(cohort):
    mixed = cohort.extras["alive_%"].where(ROWS < 800, cohort.extras["alive"])
    both = replace(cohort, rows=cohort.rows.assign(site=ROWS < 800), extras=pd.DataFrame({"alive": mixed}))
    with pytest.raises(InputError, match="mix percentages with fractions"):
        read(both, column="alive", **{"as": "survival"})


@pytest.mark.parametrize(
    ("keys", "predictors"),
    [
        ("baselines: [score]", ["age", "score"]),
        ("baselines: [{column: score}]", ["age"]),
        ("baselines: [{column: score}]\npredictors: [age, score]", ["age", "score"]),
        ("baselines: [score]\npredictors: [age]", ["age"]),
        ("baselines: [{name: older, intercept: 0, coefficients: {age: 1, score: 1}}]\nignore: [score]", ["age"]),
    ],
)
def test_which_baselines_are_predictors(tmp_path, keys, predictors):
    cohort = studies.cohort_of(tmp_path, keys, north=studies.table(Score=[1, 4, 2, 5, 3]))
    assert cohort.features.names == predictors
    assert ("score" in cohort.extras) == ("score" not in predictors)


def test_a_published_risk_is_no_leak_however_good(tmp_path):
    table = studies.table(200)
    table["published"] = [f"{risk:.1f}%" for risk in 80 * table["y"] + np.random.default_rng(0).uniform(2, 15, 200)]
    cohort = studies.cohort_of(tmp_path, "baselines: [{column: published, as: risk}]", north=table)
    assert not [note for note in cohort.notes if note.level == "warning"]
    assert read(cohort, column="published", **{"as": "risk"}).values.max() == pytest.approx(0.95, abs=0.01)


def test_dated_records_take_a_score_and_an_equation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = simulated_claims(1500, rate=0.1, effect=6)[0]
    drug = next(
        name
        for name in source_of(study).cohort(tmp_path / "a.json", True)[0].features.names
        if RISK_FACTORS[0][:3] in name
    )
    baselines = [
        {"column": drug, "cutoff": 1},
        {"name": "older", "intercept": -2, "coefficients": {drug: 1, "age": 0.01}},
    ]
    study = replace(study, search=recipe_of(baselines=baselines))
    cohort = source_of(study).cohort(tmp_path / "b.json", True)[0]
    assert drug not in cohort.features.names
    score, equation = read_scores(cohort, study.search)
    assert 0 < score.positive.mean() < 0.5
    assert equation.values == pytest.approx(expit(-2 + score.values + 0.01 * cohort.features.dense["age"]))

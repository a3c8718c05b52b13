import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.learners.conditional import ConditionalLogistic
from hoofbeat.methods.learners.linear import LassoLogistic
from tests.conftest import ROOT

EXPECTED = json.loads((ROOT / "tests/oracles/expected.json").read_text())["matched"]
TABLE = pd.read_csv(ROOT / "tests/oracles/matched.csv").sample(frac=1, random_state=0)
X, Y, SETS = TABLE.filter(like="x").to_numpy(float), TABLE["case"].to_numpy(), TABLE["set"].to_numpy()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_without_a_penalty_it_is_rs_clogit(container):
    fitted = ConditionalLogistic(C=np.inf).fit(container(X), Y, SETS)
    assert fitted.coef_ == pytest.approx(EXPECTED["clogit_coefficients"], abs=1e-4)


@pytest.mark.parametrize("penalty", ["5", "20"])
def test_the_lasso_is_rs(penalty):
    fitted = ConditionalLogistic(C=1 / int(penalty)).fit(X, Y, SETS)
    assert fitted.coef_ == pytest.approx(EXPECTED["clogit_lasso"][penalty], abs=1e-3)
    assert ((fitted.coef_ == 0) == (np.array(EXPECTED["clogit_lasso"][penalty]) == 0)).all()


def test_a_path_scores_as_separate_fits_do():
    wide = sparse.hstack([X, sparse.random_array((len(Y), 200), density=0.05, rng=0)], format="csr")
    strengths = [0.01, 0.1, 1.0]
    path = ConditionalLogistic().score_path(Sample(wide, Y, sets=SETS), wide, strengths)
    alone = [ConditionalLogistic(C=C).fit(wide, Y, SETS).decision_function(wide) for C in strengths]
    assert np.array(list(path)) == pytest.approx(np.array(alone), abs=2e-3)


def test_what_a_set_shares_has_no_effect_and_risks_average_to_the_share_of_cases():
    fitted = ConditionalLogistic().fit(np.column_stack([X, SETS]), Y, SETS)
    assert fitted.coef_[-1] == 0
    assert fitted.predict_proba(np.column_stack([X, SETS]))[:, 1].mean() == pytest.approx(Y.mean())


def test_without_sets_it_is_the_ordinary_lasso():
    assert ConditionalLogistic().fit(X, Y).coef_ == pytest.approx(LassoLogistic().fit(X, Y).coef_)

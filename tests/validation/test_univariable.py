import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse, stats
from statsmodels.discrete.conditional_models import ConditionalLogit

from hoofbeat.validation.matched.univariable import univariable_table
from tests.conftest import ROOT

EXPECTED = json.loads((ROOT / "tests/oracles/expected.json").read_text())["matched"]
TABLE = pd.read_csv(ROOT / "tests/oracles/matched.csv")
Y, SETS = TABLE["case"].to_numpy(), TABLE["set"].to_numpy()


def table_of(columns, is_count):
    return univariable_table(sparse.csr_array(np.column_stack(columns)), np.array(is_count), Y, SETS)


def test_ratios_and_intervals_are_rs():
    counts, presence = table_of([TABLE["x3"], TABLE["x1"]], [True, False]).itertuples()
    assert presence.ratio == pytest.approx(EXPECTED["x1_odds_ratio"], abs=1e-4)
    assert [presence.low, presence.high] == pytest.approx(EXPECTED["x1_odds_ratio_ci"], abs=1e-4)
    assert counts.ratio == pytest.approx(EXPECTED["x3_mean_ratio_among_users"], abs=1e-4)
    assert [counts.low, counts.high] == pytest.approx(EXPECTED["x3_mean_ratio_ci"], abs=1e-4)
    assert presence.cases == TABLE["x1"][Y == 1].sum()


def test_p_values_are_statsmodels_and_bonferroni_counts_the_tests_made():
    table = table_of([TABLE["x4"], TABLE["x3"], np.zeros(len(Y))], [False, True, False])
    model = ConditionalLogit(Y, TABLE[["x4"]], groups=SETS)
    gain = model.fit(disp=False).llf - model.loglike(np.zeros(1))
    users = TABLE[TABLE["x3"] > 0]
    poisson = sm.GLM(users["x3"], sm.add_constant(users["case"]), sm.families.Poisson()).fit(scale="X2", use_t=True)
    assert table["p"][:2].tolist() == pytest.approx([stats.chi2.sf(2 * gain, 1), poisson.pvalues["case"]], rel=1e-3)
    assert table["p_bonferroni"][:2].tolist() == pytest.approx(np.minimum(2 * table["p"][:2], 1))
    assert table.loc[2, ["ratio", "p"]].isna().all()


def test_a_code_that_only_cases_have_gets_a_p_value_but_no_ratio():
    only_cases = (Y == 1) & (SETS <= 6)
    (line,) = table_of([only_cases], [False]).itertuples()
    assert np.isnan(line.ratio)
    assert line.p == pytest.approx(stats.chi2.sf(2 * np.log(np.bincount(SETS)[1:7]).sum(), 1))

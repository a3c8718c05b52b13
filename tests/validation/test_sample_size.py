import numpy as np
import pandas as pd
import pytest

from hoofbeat.cohort import Features
from hoofbeat.validation.measures.sample_size import needed_size, riley_sizes


def test_rileys_worked_example():
    assert riley_sizes(24, prevalence=0.174, r2=0.288) == {"shrinkage": 623, "optimism": 662, "overall_risk": 221}


def test_a_leak_only_adds_a_parameter():
    outcome = np.arange(200) % 2
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 9)))
    honest, leaking = (needed_size(Features(each), outcome) for each in (table, table.assign(leak=outcome)))
    assert honest.r2 == leaking.r2 == pytest.approx(0.15 * 0.75)  # with half cases, R² is at most 0.75
    assert leaking.minimum == pytest.approx(honest.minimum * 10 / 9, abs=2)

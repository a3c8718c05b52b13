import numpy as np
import pytest

from hoofbeat.validation.measures.reference_standard import Table, correct_accuracy, population_table


def test_the_published_example():
    corrected = correct_accuracy(Table(107, 104, 43, 346), 0.85, 0.90)
    assert (corrected.sensitivity, corrected.specificity) == pytest.approx((0.95, 0.80), abs=0.01)


def test_a_case_control_sample_gives_the_truth_only_once_reweighted():
    random = np.random.default_rng(0)
    ill = random.random(1_000_000) < 0.01
    defined = random.random(len(ill)) < np.where(ill, 0.8, 0.002)
    positive = random.random(len(ill)) < np.where(ill, 0.7, 0.1)
    drawn = defined | (random.random(len(ill)) < 0.05)
    sample = defined[drawn], positive[drawn]

    weighted = correct_accuracy(population_table(*sample, np.where(sample[0], 1, 20)), 0.8, 0.998)
    assert (weighted.sensitivity, weighted.specificity) == pytest.approx((0.7, 0.9), abs=0.02)
    assert correct_accuracy(population_table(*sample, np.ones(drawn.sum())), 0.8, 0.998).sensitivity < 0.62


def test_a_specificity_that_the_population_rules_out_gives_no_figure():
    corrected = correct_accuracy(Table(7, 1000, 3, 99_000), 0.9, 0.99)
    assert corrected.sensitivity is None
    assert "must be higher" in corrected.doubt

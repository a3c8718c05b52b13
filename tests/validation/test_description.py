import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from hoofbeat.cohort import Features
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.variables.description import by_group, columns_of, contrast

POLICY = DisclosurePolicy()
IS_CASE = np.arange(100) < 40


def described(values, is_case=IS_CASE, weight=None):
    ((_, column),) = columns_of(Features(pd.DataFrame({"x": values})), ["x"], POLICY)
    return contrast(column, is_case, np.ones(len(is_case)) if weight is None else weight, POLICY)


def test_a_number_has_quartiles_and_mann_whitneys_test():
    values = np.r_[np.arange(1.0, 39), np.nan, np.nan, np.arange(21.0, 81)]
    compared = described(values)
    assert compared.lines == [
        ("median (IQR)", "19.5 (10.2–28.8)", "50.5 (35.8–65.2)", "35 (23–55.8)"),
        ("missing", "<5", "<5", "<9"),
    ]
    assert compared.p_value == pytest.approx(stats.mannwhitneyu(values[:38], values[40:]).pvalue)


def test_a_category_has_counts_and_the_chi_square_test():
    compared = described(pd.Categorical(np.repeat(["f", "m", "f", "m"], [30, 10, 25, 35])))
    assert compared.lines == [("f", "30 (75%)", "25 (42%)", "55 (55%)"), ("m", "10 (25%)", "35 (58%)", "45 (45%)")]
    assert (compared.test, compared.masked) == ("chi-square", False)
    assert compared.p_value == pytest.approx(stats.chi2_contingency([[30, 10], [25, 35]]).pvalue)


def test_a_rare_flag_has_fishers_test_and_is_masked():
    compared = described(np.repeat([1.0, 0, 1, 0], [7, 33, 1, 59]))
    assert (compared.lines, compared.test, compared.masked) == ([("is 1", "7 (18%)", "<5", "7–11")], "Fisher", True)
    assert compared.p_value == pytest.approx(stats.fisher_exact([[7, 33], [1, 59]]).pvalue)


@pytest.mark.parametrize("size", [100, 100_000])
def test_a_sparse_table_of_any_size_gets_a_simulated_test(size):
    values = np.where(np.arange(size) % 2, "a", "b")
    values[:6] = "c"
    compared = described(pd.Categorical(values), np.arange(size) < 0.4 * size)
    assert compared.test == "Fisher (simulated)"
    assert compared.p_value < 0.05


def test_a_flags_unlisted_zeros_hide_its_few_gaps_unless_they_are_few_themselves():
    compared = described(np.repeat([1.0, 0, np.nan, 1, 0], [30, 9, 1, 58, 2]))
    assert compared.lines == [("is 1", "30 (75%)", "≥52", "≥82"), ("missing", "<5", "<5", "<9")]


def test_a_few_gaps_cannot_be_found_from_the_levels_counts():
    compared = described(pd.Categorical(np.repeat(["f", "m", None, "f", "m", "odd"], [28, 10, 2, 25, 34, 1])))
    assert [line[:2] for line in compared.lines] == [
        ("f", "≥22"),
        ("m", "10 (25%)"),
        ("(rarer values)", "<5"),
        ("missing", "<5"),
    ]
    assert compared.test == "Fisher (simulated)"


@pytest.mark.parametrize("values", [np.full(100, np.nan), np.full(100, 7.5), np.r_[123.456, np.full(99, 7.5)]])
def test_an_empty_or_nearly_constant_number_shows_no_odd_value(values):
    compared = described(values)
    assert compared.lines
    assert "123" not in str(compared.lines)


def test_the_overall_column_is_the_same_whatever_a_masked_count_is():
    tables = [described(np.repeat([1.0, 0, 1, 0], [few, 40 - few, 20, 40])).lines for few in range(5)]
    assert all(lines == [("is 1", "<5", "20 (33%)", "20–24")] for lines in tables)


def test_counts_are_of_patients_and_shares_and_quartiles_are_weighted():
    weight = np.repeat([1.0, 9, 1, 1], [30, 10, 25, 35])
    compared = described(pd.Categorical(np.repeat(["f", "m", "f", "m"], [30, 10, 25, 35])), weight=weight)
    assert compared.lines[0] == ("f", "30 (25%)", "25 (42%)", "55 (31%)")
    copied = np.arange(40).repeat(weight[:40].astype(int))
    assert np.quantile(copied, [0.5, 0.25, 0.75], method="inverted_cdf").tolist() == [33, 29, 36]
    assert described(np.arange(100.0), weight=weight).lines[0][1] == "33"  # only four cases lie at 36 or above


def test_a_heavy_patients_value_is_no_quartile():
    compared = described(np.r_[987.0, np.arange(99)], weight=np.r_[500.0, np.ones(99)])
    assert "987" not in str(compared.lines)


def test_nearly_equal_weights_give_the_usual_tests():
    rng = np.random.default_rng(0)
    values, weight = rng.normal(0.4 * IS_CASE), 1 + 1e-9 * rng.random(100)
    assert described(values, weight=weight).p_value == pytest.approx(
        stats.kruskal(values[:40], values[40:])[1], rel=0.1
    )
    levels = pd.cut(values, [-9, -0.3, 0.5, 9], labels=list("abc"))
    assert described(levels, weight=weight).p_value == pytest.approx(described(levels).p_value)


@pytest.mark.parametrize("as_levels", [False, True])
def test_weighted_tests_keep_their_level_where_sampling_makes_the_classes_differ(as_levels):
    rng, is_case, found = np.random.default_rng(0), np.arange(300) < 100, []
    for _ in range(200):
        values = rng.normal(0.6 * is_case)  # cases were sampled by their value; in the population both are N(0, 1)
        weight = np.exp(-0.6 * is_case * values + 0.3 * rng.normal(size=300))
        column = pd.cut(values, [-9, -0.5, 0.5, 9], labels=list("abc")) if as_levels else values
        found.append(described(column, is_case, weight).p_value < 0.05)
    assert 0.02 <= np.mean(found) <= 0.1


def test_a_code_is_described_by_whether_it_is_there():
    codes = sparse.csr_array(np.repeat([3.0, 0, 1, 0], [21, 19, 2, 58])[:, None])
    ((_, column),) = columns_of(Features(pd.DataFrame(index=range(100)), codes, ("E11",)), ["E11"], POLICY)
    assert by_group(column, [np.arange(40), np.arange(40, 100), np.arange(9)], np.ones(100), POLICY) == [
        ("any record", ["50%", "≤12%", "hidden"])
    ]


@pytest.mark.parametrize("cases", [6, 9, 50])
@pytest.mark.parametrize("digits", [0, 9])
def test_mann_whitneys_test_is_scipys_with_ties_and_in_small_groups(cases, digits):
    is_case = np.arange(100) < cases
    values = (2 * np.random.default_rng(cases).normal(size=100) + is_case).round(digits)
    expected = stats.mannwhitneyu(values[is_case], values[~is_case]).pvalue
    assert described(values, is_case).p_value == pytest.approx(expected)

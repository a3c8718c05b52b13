import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from hoofbeat.cohort import Features
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.variables.description import by_group, columns_of, contrast

POLICY = DisclosurePolicy()
IS_CASE = np.arange(100) < 40


def described(values, is_case=IS_CASE):
    ((_, column),) = columns_of(Features(pd.DataFrame({"x": values})), ["x"], POLICY)
    return contrast(column, is_case, POLICY)


def test_a_number_has_quartiles_and_mann_whitneys_test():
    values = np.r_[np.arange(1.0, 39), np.nan, np.nan, np.arange(21.0, 81)]
    compared = described(values)
    assert compared.lines == [("median (IQR)", "19.5 (10.2–28.8)", "50.5 (35.8–65.2)"), ("missing", "<5", "<5")]
    assert compared.p_value == pytest.approx(stats.mannwhitneyu(values[:38], values[40:]).pvalue)


def test_a_category_has_counts_and_the_chi_square_test():
    compared = described(pd.Categorical(np.repeat(["f", "m", "f", "m"], [30, 10, 25, 35])))
    assert compared.lines == [("f", "30 (75%)", "25 (42%)"), ("m", "10 (25%)", "35 (58%)")]
    assert (compared.test, compared.masked) == ("chi-square", False)
    assert compared.p_value == pytest.approx(stats.chi2_contingency([[30, 10], [25, 35]]).pvalue)


def test_a_rare_flag_has_fishers_test_and_is_masked():
    compared = described(np.repeat([1.0, 0, 1, 0], [7, 33, 1, 59]))
    assert (compared.lines, compared.test, compared.masked) == ([("is 1", "7 (18%)", "<5")], "Fisher", True)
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
    assert compared.lines == [("is 1", "30 (75%)", "≥52"), ("missing", "<5", "<5")]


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


def test_a_code_is_described_by_whether_it_is_there():
    codes = sparse.csr_array(np.repeat([3.0, 0, 1, 0], [21, 19, 2, 58])[:, None])
    ((_, column),) = columns_of(Features(pd.DataFrame(index=range(100)), codes, ("E11",)), ["E11"], POLICY)
    assert by_group(column, [np.arange(40), np.arange(40, 100), np.arange(9)], POLICY) == [
        ("any record", ["50%", "≤12%", "hidden"])
    ]

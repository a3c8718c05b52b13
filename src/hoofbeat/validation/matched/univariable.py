"""Each code alone against the outcome, in matched sets of one case each. All codes are fitted at once."""

import numpy as np
import pandas as pd
from scipy import sparse, stats

from hoofbeat.cohort import Cohort
from hoofbeat.privacy.nested_codes import telltale_codes
from hoofbeat.privacy.policy import HIDDEN, DisclosurePolicy
from hoofbeat.validation.estimates import Z
from hoofbeat.validation.matched.meta_score import COUNT_SUFFIX


def common_codes_alone(cohort: Cohort, policy: DisclosurePolicy) -> tuple[pd.DataFrame, int]:
    """The univariable table of the codes that may be named, clearest first, and the number of tests made.

    Its counts are masked. Where `is_masked`, an exact ratio or p-value would give them away.
    """
    features, outcome = cohort.features, cohort.outcome
    assert features.codes is not None
    names = pd.Index(features.code_names)
    is_count = np.asarray(names.str.endswith(COUNT_SUFFIX))
    table = univariable_table(features.codes, is_count, outcome, cohort.rows["matched_set"].to_numpy())
    table = table.assign(name=names, is_count=is_count)
    tests, totals = int(table["p"].count()), {"cases": int(outcome.sum()), "controls": int((outcome == 0).sum())}
    counts, is_telltale = table[list(totals)], names.isin(telltale_codes(features, outcome == 1, policy))
    table["is_masked"] = is_telltale | policy.is_small(np.minimum(counts, tuple(totals.values()) - counts)).any(axis=1)
    p_as_shown = table["p"].mask(table["is_masked"], np.where(table["p_bonferroni"] < 0.05, 0.05 / max(tests, 1), 1))
    for side, total in totals.items():
        masked = [policy.masked_parts([count, total - count])[0] for count in counts[side].tolist()]
        table[side] = pd.Series(masked, dtype=object).mask(is_telltale, HIDDEN)
    return table.loc[p_as_shown[~policy.is_small(counts.sum(axis=1))].sort_values(kind="stable").index], tests


def univariable_table(
    codes: sparse.csr_array, is_count: np.ndarray, outcome: np.ndarray, sets: np.ndarray
) -> pd.DataFrame:
    """A row for each column: cases and controls who have the code, ratio, low, high, p and p_bonferroni.

    The ratio is the odds ratio of presence or, for a count, the ratio of its means among those who have the code.
    """
    parts = [
        odds_ratios(codes[:, ~is_count], outcome, sets).set_axis(np.flatnonzero(~is_count)),
        mean_ratios(codes[:, is_count], outcome).set_axis(np.flatnonzero(is_count)),
    ]
    table = pd.concat(parts).sort_index()
    present = (codes != 0).astype(np.int64)
    table.insert(0, "cases", present[outcome == 1].sum(axis=0))
    table.insert(1, "controls", present[outcome == 0].sum(axis=0))
    return table.assign(p_bonferroni=np.minimum(table["p"] * table["p"].count(), 1))


def odds_ratios(codes: sparse.csr_array, outcome: np.ndarray, sets: np.ndarray) -> pd.DataFrame:
    """Conditional logistic regression on presence, with Wald's interval.

    The p-value is the likelihood ratio's, which also exists when only cases, or only controls, have a code.
    """
    sets, width = pd.factorize(sets)[0], codes.shape[1]
    present, sizes = (codes != 0).astype(float), np.bincount(sets)
    exposed = sparse.coo_array(sparse.csr_array((np.ones(len(sets)), (sets, np.arange(len(sets))))) @ present)
    share = exposed.data / sizes[exposed.row]
    # A set in which all or none have the code says nothing about it.
    column, mixed = exposed.col[share < 1], share[share < 1]
    exposed_cases = present[outcome == 1].sum(axis=0) - np.bincount(exposed.col[share == 1], minlength=width)
    telling = np.bincount(column, minlength=width)

    beta = np.zeros(width)
    finite = (exposed_cases > 0) & (exposed_cases < telling)
    for _ in range(60):
        odds = mixed * np.exp(beta)[column]
        expected = odds / (odds + 1 - mixed)
        information = np.bincount(column, expected * (1 - expected), minlength=width)
        score = exposed_cases - np.bincount(column, expected, minlength=width)
        step = np.where(finite, np.clip(score / np.maximum(information, 1e-12), -1, 1), 0)
        beta += step
        if np.abs(step).max(initial=0) < 1e-9:
            break

    beta[~finite] = np.where(exposed_cases[~finite] > 0, 40, -40)  # infinite, as far as the likelihood can tell
    gain = exposed_cases * beta - np.bincount(column, np.log(mixed * np.exp(beta)[column] + 1 - mixed), minlength=width)
    p = np.where(telling > 0, stats.chi2.sf(2 * gain, 1), np.nan)
    return _ratios(np.where(finite, beta, np.nan), 1 / np.sqrt(np.where(finite, information, np.nan)), p)


def mean_ratios(counts: sparse.csr_array, outcome: np.ndarray) -> pd.DataFrame:
    """Quasi-Poisson regression of a count on the outcome, among people with the code. It has a closed form."""
    groups = [counts[outcome == value].astype(float) for value in (1, 0)]
    users = np.array([(group != 0).sum(axis=0) for group in groups])
    totals = np.array([group.sum(axis=0) for group in groups])
    squares = np.array([(group**2).sum(axis=0) for group in groups])
    freedom = users.sum(axis=0) - 2
    with np.errstate(divide="ignore", invalid="ignore"):
        means = totals / users
        dispersion = (squares / means - totals).sum(axis=0) / freedom
        error = np.sqrt(np.where((freedom > 0) & (dispersion > 1e-12), dispersion, np.nan) * (1 / totals).sum(axis=0))
        log_ratio = np.log(means[0] / means[1])
        return _ratios(log_ratio, error, 2 * stats.t.sf(np.abs(log_ratio) / error, freedom))


def _ratios(log_ratio: np.ndarray, error: np.ndarray, p: np.ndarray) -> pd.DataFrame:
    low, high = np.exp(log_ratio - Z * error), np.exp(log_ratio + Z * error)
    return pd.DataFrame({"ratio": np.exp(log_ratio), "low": low, "high": high, "p": p})

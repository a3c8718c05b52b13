import re

import numpy as np
import pytest
from scipy.special import expit

from hoofbeat.registry.gate import judge
from hoofbeat.study.gate import Gate
from hoofbeat.validation.scored import Scored

DIFFERENCE = "AUC less the champion's"


def patients(count, seed=0):
    """The true log-odds, the outcome drawn from them, and two kinds of noise."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(0, 2, count)
    return log_odds, rng.random(count) < expit(log_odds), rng.normal(size=(2, count))


def failed(outcome, challenger, champion=None, cluster=None, **settings):
    first, second = (x if x is None else Scored.of(outcome, expit(x), cluster=cluster) for x in (challenger, champion))
    return {check.name: check for check in judge(Gate(**settings), first, second) if not check.passed}


def blurred(log_odds, noise, spread):
    """A worse model that is still calibrated."""
    kept = 4 / (4 + spread**2)
    return kept * (log_odds + spread * noise) / np.sqrt(1 + np.pi / 8 * 4 * (1 - kept))


def test_a_better_or_equal_model_passes_and_a_worse_one_does_not():
    truth, outcome, noise = patients(3000)
    worse = blurred(truth, noise[0], 1.5)
    assert not failed(outcome, truth, worse)
    assert not failed(outcome, truth, truth)
    assert list(failed(outcome, worse, truth)) == [DIFFERENCE]
    assert not failed(outcome, worse, truth, margin=0.2)


def test_not_significantly_worse_is_not_enough_and_the_refusal_says_what_would_be():
    def trial(count, seed):
        truth, outcome, noise = patients(count, seed)
        return failed(outcome, blurred(truth, noise[0], 1), blurred(truth, noise[1], 1)).get(DIFFERENCE)

    refusals = [check for seed in range(20) if (check := trial(100, seed))]
    assert len(refusals) >= 16
    asked = [re.search(r"about ([\d,]+) patients", check.needed) for check in refusals]
    assert all(int(found[1].replace(",", "")) > 100 for found in asked if found)
    assert any(asked)
    assert trial(10_000, 0) is None


@pytest.mark.parametrize(("stretch", "passes"), [(1, True), (1.2, True), (2, False), (0.5, False)])
def test_the_slope_must_not_be_clearly_outside_its_range(stretch, passes):
    truth, outcome, _ = patients(2000)
    assert list(failed(outcome, truth * stretch)) == ([] if passes else ["Calibration slope"])


def test_a_low_auc_fails_and_so_does_what_cannot_be_measured():
    truth, outcome, noise = patients(2000)
    assert list(failed(outcome, blurred(truth, noise[0], 6))) == ["AUC"]
    assert list(failed(outcome, truth * 0)) == ["AUC", "Calibration slope"]


def test_too_few_patients_are_refused_however_many_rows_they_have():
    truth, outcome, _ = patients(30)
    repeated = np.repeat(np.arange(30), 20)
    check = failed(outcome[repeated], truth[repeated], cluster=repeated)["Patients"]
    assert check.found == f"{outcome.sum()} cases, {30 - outcome.sum()} controls"
    assert check.needed == "at least 20 of each"
    assert list(failed(outcome[:0], truth[:0], truth[:0])) == ["Patients"]

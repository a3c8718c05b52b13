import numpy as np
import pytest

from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.bands import RiskBands
from hoofbeat.validation.disclosed_bands import DisclosedBands
from hoofbeat.validation.scored import Scored

BANDS = RiskBands(0.2, 0.8)


def shown(cases, controls, smallest_count=5):
    """Counts of those ruled out, intermediate below and above the threshold, and ruled in."""
    risk = np.repeat([0.1, 0.3, 0.7, 0.9] * 2, [*cases, *controls])
    scored = Scored.of(np.arange(len(risk)) < sum(cases), risk)
    return DisclosedBands(scored, DisclosurePolicy(smallest_count)).of(BANDS.of(risk), BANDS.names)


def test_a_band_of_a_few_can_neither_be_read_nor_subtracted():
    found = shown([2, 30, 44, 2], [100, 60, 38, 1])
    assert found == shown([2, 30, 46, 0], [100, 60, 38, 1])
    assert {each.reason for each in found["rule_in"].measures.values()} == {"under 5 patients"}
    assert [(band.rows, band.cases) for band in found.values()] == [(102, 2), (None, None), (None, None)]


def test_under_a_strict_policy_no_figure_tells_how_few_cases_were_missed():
    found = shown([3, 30, 44, 50], [108, 60, 38, 12], 11)
    for missed in range(1, 11):
        assert found == shown([missed, 33 - missed, 44, 50], [108, 60, 38, 12], 11)
    assert found["rule_out"].measures["share_of_cases"].reason == "under 11 cases"
    assert found["rule_out"].measures["share"].value == pytest.approx(111 / 345, abs=11 / 345)
    assert (found["rule_in"].rows, found["rule_in"].cases) == (62, 50)


def test_under_a_strict_policy_the_confusion_matrix_gives_no_part_of_a_band_away():
    found = shown([20, 30, 2, 56], [108, 60, 38, 12], 11)
    assert found == shown([20, 30, 9, 49], [108, 60, 38, 12], 11)
    ruled_in = found["rule_in"].measures
    assert ruled_in["likelihood_ratio"].value == pytest.approx(56 / 108 / (12 / 218), rel=0.3)
    assert ruled_in["observed_risk"].value == pytest.approx(56 / 68, abs=0.05)

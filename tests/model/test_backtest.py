"""Lists keep their promises in later years and in the report's backtest, though a work-up precedes every diagnosis."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

from hoofbeat.data.records import backtest as past
from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.model.backtest import backtest
from hoofbeat.model.finished import Model
from hoofbeat.model.screening import screen
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.registry.evidence import gather_evidence
from hoofbeat.registry.holdout import set_gate_aside
from hoofbeat.report.sections.backtest import backtest_answer, backtest_section
from hoofbeat.search.nested import run_search
from hoofbeat.search.splits import plan_splits
from hoofbeat.validation.screening_yield import yields_by_size
from tests.data.records.work_ups import MATCHED, REFERRED, WorkUps
from tests.model.hospital import register

WORLD = WorkUps(8000)
pytestmark = pytest.mark.usefixtures("empty_workspace")


def train(study, with_splits=True):
    cohort, rules = build_cohort(study)
    cohort = set_gate_aside(cohort, study)
    result = run_search(cohort, plan_splits(cohort, study.search) if with_splits else [], study.search, "quick", jobs=1)
    return study, cohort, rules, result, Model.build(study, cohort, rules, result)


def later_lists(world, model, design, size=300):
    """The cases promised, and found, in the four years after training."""
    study, promised, found = world.study(**design), 0, 0
    for year in range(2009, 2013):
        listed = screen(model, study, date(year, 1, 1), reasons=False).ranking.head(size)
        promised, found = promised + listed["risk"].sum(), found + world.found(listed["patient"], f"{year}-01-01")
    return promised, found


def is_in_range(promised, found):
    low, high = poisson.interval(0.95, promised)
    return low <= found <= high


@pytest.mark.parametrize(("design", "fewest", "lead"), [(MATCHED, 50, (3, 7)), (REFERRED, 20, (0.3, 2))])
def test_lists_find_what_they_promise(design, fewest, lead):
    world = WorkUps(24_000)  # the range allows for chance in what is found, so the training must add little
    trained = train(world.study("2009", **design))
    tested = backtest(*trained)
    assert all(one.is_as_promised for one in tested.lists)
    assert lead[0] < [one.lead_months[1] for one in tested.lists if one.lead_months[1]][-1] < lead[1]
    promised, found = later_lists(world, trained[-1], design)
    assert found >= fewest
    assert is_in_range(promised, found)


def test_the_design_of_the_day_of_diagnosis_promises_nothing_and_its_backtest_warns():
    study, *_, model = trained = train(WORLD.study("2009", **MATCHED, index="diagnosis"))
    screening = screen(model, study, date(2009, 1, 1), reasons=False)
    assert screening.ranking[["expected_cases", "number_needed_to_screen"]].isna().all(axis=None)
    assert "promise no yield" in screening.assumption
    tested = backtest(*trained)
    assert backtest_answer(tested, study.policy).warns
    assert "no" in backtest_section(tested, study.policy).blocks[1].frame["As promised"].tolist()


def test_those_who_leave_are_made_up_for_and_a_sample_stands_for_a_large_population(monkeypatch):
    world, design = WorkUps(20_000, leaving=0.25), MATCHED | {"horizon": "2y", "holdout": {"fraction": 0.5}}
    monkeypatch.setattr(past, "_PEOPLE_A_YEAR", 10_000)
    study, *_, model = trained = train(world.study(**design))
    assert backtest(*trained).lists[-1].is_as_promised
    ranking = screen(model, study, date(2005, 1, 1), reasons=False).ranking
    truth = world.found(ranking["patient"], "2005-01-01") + world.found(ranking["patient"], "2006-01-02")
    assert ranking["risk"].sum() == pytest.approx(truth, rel=0.15)


def test_the_backtest_uses_nothing_that_was_learned_from_all_rows():
    study, cohort, rules, result, model = train(WORLD.study("2009", **MATCHED, holdout={"fraction": 0.4}))
    honest = backtest(study, cohort, rules, result, model)
    spoilt = rules.model_copy(update={"strata": tuple(one.model_copy(update={"offset": 0}) for one in rules.strata)})
    result = replace(result, model=None, development_risk=None)
    assert backtest(study, cohort, spoilt, result, replace(model, fitted=None)) == honest


def test_the_gate_compares_designs_on_one_backtest():
    gate = {"gate": {"fraction": 0.4}}
    for design in ({"controls": MATCHED["controls"]}, REFERRED, MATCHED):
        study, cohort, *_, model = train(WORLD.study(**design, **gate), with_splits=False)
        register(study, model, cohort)
    for worse in (1, 2):
        evidence = gather_evidence(study, cohort, challenger=3, champion=worse)
        assert [check.passed for check in evidence.checks] == [True] * 4
        assert "past dates" in evidence.basis
        assert "less" not in evidence.basis
    assert not gather_evidence(study, cohort, challenger=2, champion=3).checks[-1].passed


def test_a_few_cases_are_not_given_away():
    outcome = np.isin(np.arange(2000), [3, 8, 15, *range(40, 52), 200])
    rows = pd.DataFrame({"time": 0, "risk": np.linspace(0.1, 0, 2000), "outcome": outcome, "lead": 1e7})
    lists = yields_by_size(rows.assign(stands_for=1.0, weight=1.0), 1, True, DisclosurePolicy())
    assert [(one.size, one.found) for one in lists[:3]] == [(30, None), (100, 15), (300, 15)]
    assert [one.lead_months[1] for one in lists[:3]] == [None, 3.8, None]

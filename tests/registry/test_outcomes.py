"""Which edits to a study make it a study of another outcome."""

from types import SimpleNamespace

import pytest

from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.source import source_of
from hoofbeat.registry.lookup import outcome_conflict
from hoofbeat.study.loading import load_study

OUTCOME = {"column": "status", "positive": [1], "competing": [2, 3], "time": "years", "horizon": 5, "label": "lupus"}


def extracts(**keys):
    return load_study({"name": "a", "extracts": "a.csv", "outcome": OUTCOME | keys})


def records(**keys):
    people = {"path": "people.csv", "patient": "id", "start": "start", "end": "end"} | keys
    events = {"dx": {"path": "dx.csv", "patient": "id", "date": "date", "code": "code"}}
    design = {"cases": {"of": {"dx": ["M32"]}}, "index": "2020-01-01", "horizon": "1y"}
    return load_study({"name": "a", "people": people, "events": events} | design)


def conflict(trained_on, study):
    model = SimpleNamespace(contract=SimpleNamespace(outcome=source_of(trained_on).outcome()))
    return outcome_conflict(study, model, 1)


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        ({"competing": []}, "years = 5”"),
        ({"competing": [2]}, "before status = 2”"),
        ({"time": "days"}, "days = 5"),
        ({"horizon": 2}, "years = 2"),
    ],
)
def test_another_time_at_risk_is_another_outcome_and_the_refusal_shows_it(keys, shown):
    then, now = conflict(extracts(), extracts(**keys)).split("but")
    assert shown in now
    assert shown not in then


@pytest.mark.parametrize(
    "keys",
    [{"competing": ["3.0", 2]}, {"time": "Years"}, {"positive": ["yes"]}, {"label": "SLE"}, {"comparators": [4]}],
)
def test_spelling_and_the_choice_of_patients_make_no_other_outcome(keys):
    assert conflict(extracts(), extracts(**keys)) is None


def test_a_discharge_competes_in_dated_records():
    assert conflict(records(), records(end_is="censored")) is None
    assert "before discharge" in conflict(records(), records(end_is="discharge"))


@pytest.mark.parametrize(
    ("keys", "warnings"),
    [
        ({}, 0),
        ({"competing": [2]}, 1),
        ({"column": "state", "competing": ["dead"]}, 0),
        ({"column": "state", "competing": []}, 1),
    ],
)
def test_a_validation_is_warned_of_other_competing_events(keys, warnings):
    rules = Rules(variables=(), outcome=extracts().data.outcome)
    assert len(list(source_of(extracts(**keys)).differences_from(rules, None))) == warnings

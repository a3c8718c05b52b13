import json

import numpy as np
import pytest

from hoofbeat.data.expectations import apply_expectations, check_expectations
from hoofbeat.data.expectations.drafting import WIDE, draft_suite
from hoofbeat.data.expectations.engine import validate
from hoofbeat.data.expectations.suite import BETWEEN, read_suite
from hoofbeat.errors import InputError
from hoofbeat.privacy.policy import DisclosurePolicy
from tests.data.extracts.studies import read, table

POLICY = DisclosurePolicy()
HOME = table(creatinine=np.linspace(61.37, 143.91, 60), sex=["m", "f"] * 29 + ["m", "zebra"], ward=["a", "b"])
AWAY = table(seed=1, creatinine=[None], sex=["x", "y", "f"], ward=["a"], age=[50, 104.5])


@pytest.fixture
def suite(tmp_path):
    assert check_expectations(*read(tmp_path, home=HOME), tmp_path / "suite.json", POLICY) == []
    return tmp_path / "suite.json"


def edit(path, change):
    content = json.loads(path.read_text())
    change(content["expectations"])
    path.write_text(json.dumps(content))


def test_the_draft_is_a_great_expectations_suite_without_patients_values(suite):
    import great_expectations as gx

    text = suite.read_text()
    assert len(gx.ExpectationSuite(**json.loads(text)).expectations) == len(read_suite(suite))
    assert not any(value in text for value in ("61.37", "143.9", "zebra", str(HOME["age"].max())))


def test_the_draft_follows_the_studys_smallest_count(tmp_path):
    study = read(tmp_path, home=table(ward=["common"] * 53 + ["seven"] * 7))
    assert "seven" in json.dumps(draft_suite(*study, "usual", POLICY))
    assert "seven" not in json.dumps(draft_suite(*study, "strict", DisclosurePolicy(11)))


def test_a_new_hospital_is_reported_and_has_no_say_in_the_draft(tmp_path, suite):
    other = tmp_path / "other" / "suite.json"
    notes = check_expectations(*read(tmp_path, "external: away", home=HOME, away=AWAY), other, POLICY)
    assert {(note.site, note.variable, note.count) for note in notes} == {
        ("away", "creatinine", 60),  # all missing, which a range check alone would pass
        ("away", "sex", 40),
        ("away", "age", 30),
    }
    assert other.read_text() == suite.read_text()


def test_trying_the_hardest_values_first_misses_nothing(tmp_path, suite):
    third = table(seed=2, creatinine=[80, None, None, 900], sex=["m"] * 29 + ["x"], ward=["a", "b", "c"])
    cohort, rules = read(tmp_path, "external: [away, third]", home=HOME, away=AWAY, third=third)
    expectations, expected = read_suite(suite), set()
    for site, rows in cohort.features.dense.groupby(cohort.rows["site"]):
        verdicts = zip(expectations, validate(rows, expectations, "suite"), strict=True)
        expected |= {(site, one.columns[0], verdict.unexpected) for one, verdict in verdicts if not verdict.success}
    assert len(expected) > 5
    assert {
        (note.site, note.variable, note.count) for note in check_expectations(cohort, rules, suite, POLICY)
    } == expected


@pytest.mark.parametrize(("gaps", "is_reported"), [(150, False), (151, True)])
def test_completeness_is_judged_to_the_row(tmp_path, suite, gaps, is_reported):
    away = table(1000, creatinine=[None] * gaps + [90] * (1000 - gaps), sex=["m", "f"], ward=["a"], age=[50])
    notes = check_expectations(*read(tmp_path, "external: away", home=HOME, away=away), suite, POLICY)
    assert [(note.variable, note.count) for note in notes] == [("creatinine", gaps)] * is_reported


def test_a_wide_table_gets_ranges_only_for_what_has_limits(tmp_path):
    wide = table(12, creatinine=[80.5, 91], **{f"peak_{place}": [1.5, 2, 6.5] for place in range(WIDE)})
    entries = draft_suite(*read(tmp_path, home=wide), "wide", POLICY)["expectations"]
    assert len({entry["kwargs"]["column"] for entry in entries}) == WIDE + 2
    assert {entry["kwargs"]["column"] for entry in entries if entry["type"] == BETWEEN} == {"age", "creatinine"}


def test_an_edited_expectation_stops_and_is_never_overwritten(tmp_path, suite):
    edit(suite, lambda found: next(one for one in found if one["type"] == BETWEEN)["kwargs"].update(max_value=60))
    before = suite.read_text()
    cohort, rules = read(tmp_path, home=HOME)
    message = f"(?i)column 'age': {(HOME['age'] > 60).sum()} rows fail"
    with pytest.raises(InputError, match=message):
        check_expectations(cohort, rules, suite, POLICY)
    with pytest.raises(InputError, match=message):
        apply_expectations(cohort.features, suite, rules)
    assert suite.read_text() == before


def test_a_users_own_expectation_stops_unless_it_is_a_warning(tmp_path, suite):
    own = {"type": "expect_column_mean_to_be_between", "kwargs": {"column": "Crea", "max_value": 70}}
    edit(suite, lambda found: found.append(own))
    study = read(tmp_path, home=HOME)
    with pytest.raises(InputError, match="column 'creatinine': it fails") as raised:
        check_expectations(*study, suite, POLICY)
    assert "102" not in str(raised.value)  # the observed mean
    edit(suite, lambda found: found[-1].update(severity="warning"))
    assert [note.variable for note in check_expectations(*study, suite, POLICY)] == ["creatinine"]


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"type": "expect_miracles", "kwargs": {}}, "expect_miracles"),
        ({"type": BETWEEN, "kwargs": {"column": "age", "minimum": 1}}, "kwargs"),
        ({"type": BETWEEN, "kwargs": {"column": "sex", "min_value": 1}}, "cannot be applied"),
        ({"type": BETWEEN, "kwargs": {"column": "agee", "min_value": 1}}, "none of that name"),
        ({"type": BETWEEN}, "needs a"),
    ],
)
def test_malformed_expectations(tmp_path, suite, own, message):
    edit(suite, lambda found: found.append(own))
    with pytest.raises(InputError, match=message):
        check_expectations(*read(tmp_path, home=HOME), suite, POLICY)


def test_broken_json(tmp_path, suite):
    suite.write_text('{\n"expectations": [,]}')
    with pytest.raises(InputError, match="line 2"):
        check_expectations(*read(tmp_path, home=HOME), suite, POLICY)


def test_a_lost_column_stops_but_edits_to_the_study_do_not(tmp_path, suite):
    with pytest.raises(InputError, match="'ward'"):
        check_expectations(*read(tmp_path, home=HOME.drop(columns="ward")), suite, POLICY)
    keys = "ignore: ward\nvariables: {Crea: {unit: mg/dL}}"
    notes = check_expectations(*read(tmp_path, keys, {"home": "units: {crea: umol/L}"}, home=HOME), suite, POLICY)
    assert [note.variable for note in notes] == ["Crea"]

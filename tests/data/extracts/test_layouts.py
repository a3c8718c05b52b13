"""Exports whose columns or rows are not yet one variable and one patient each. All data is simulated."""

import numpy as np
import pandas as pd
import pytest

from hoofbeat.data.harmonising import harmonise
from tests.data.extracts.studies import cohort_of, read, refusal, table


def redcap(events=False):
    """A base row with the outcome, then two rows of labs: 100 and 200 plus a little."""
    base = table(30).assign(record_id=range(30), baseline_complete=2)
    labs = [pd.DataFrame({"record_id": range(30), "ferritin": 100 * n + np.arange(30) % 7, "n": n}) for n in (1, 2)]
    rows = pd.concat([base, *labs]).sort_values("record_id", kind="stable").reset_index(drop=True)
    own = {"redcap_repeat_instrument": rows["n"].map({1: "labs", 2: "labs"}), "redcap_repeat_instance": rows["n"]}
    own = {"redcap_event_name": "visit_" + rows["n"].fillna(0).astype(str)} if events else own
    return pd.DataFrame({"record_id": rows.pop("record_id"), **own}).join(rows.drop(columns="n"))


@pytest.mark.parametrize(("events", "instance", "first"), [(False, "first", 100), (False, 2, 200), (True, "last", 200)])
def test_redcap_repeats(tmp_path, events, instance, first):
    message = refusal(tmp_path, "patient: record_id", a=redcap(events))
    assert all(words in message for words in ("REDCap", "ferritin", "instance: first", "dated records"))
    cohort = cohort_of(tmp_path, "patient: record_id", {"a": f"instance: {instance}"}, a=redcap(events))
    assert cohort.features.names == ["age", "ferritin"]
    assert cohort.features.dense["ferritin"].tolist() == (first + np.arange(30) % 7).tolist()
    assert list(cohort.accounts[0].left_out.values()) == [30, 30]


def test_a_gap_at_the_first_event_is_not_filled_from_a_later_one(tmp_path):
    rows = redcap(events=True).drop(index=1)
    assert np.isnan(
        cohort_of(tmp_path, "patient: record_id", {"a": "instance: first"}, a=rows).features.dense["ferritin"][0]
    )


def test_the_same_layout_from_another_system(tmp_path):
    rows = redcap().filter(regex="^(?!redcap)")
    assert "ferritin only on others" in refusal(tmp_path, "patient: record_id", a=rows)


def test_a_completed_treatment_is_a_predictor(tmp_path):
    rows = table(chemo_complete=[0, 1], labs_complete=[0, 2, 2])
    assert cohort_of(tmp_path, a=rows).features.names == ["age", "chemo_complete"]


@pytest.mark.parametrize("form", ["{}/{}", "{} / {} mmHg", "{}-{}"])
@pytest.mark.parametrize("step", [1, 10])
def test_blood_pressures(tmp_path, form, step):
    upper, lower = 100 + np.arange(59) // step * step, 60 + np.arange(59) // step * step // 2
    rows = table(BP=[*map(form.format, upper, lower), "not done"], vision=["20/40", "20/20"])
    cohort, rules = read(tmp_path, a=rows)
    assert cohort.features.names == ["age", "vision", "BP systolic", "BP diastolic"]
    np.testing.assert_array_equal(cohort.features.dense.iloc[:, 2:].T, [[*upper, np.nan], [*lower, np.nan]])
    for new in ({"BP": [form.format(120, 80)]}, {"BP systolic": [120], "DBP": [80]}):
        assert harmonise(pd.DataFrame(new), rules).features.dense.iloc[0, 2:].tolist() == [120, 80]


def test_blood_pressures_line_up_with_a_site_that_has_two_columns(tmp_path):
    sites = {"a": table(seed=1, SBP=[130, 118], DBP=[85, 76]), "b": table(RR=["120/80", "135/90"])}
    found = cohort_of(tmp_path, "predictors: RR", **sites).features.dense
    assert found.iloc[[0, 60]].to_numpy().tolist() == [[130, 85], [120, 80]]


def test_predictors_are_the_only_variables(tmp_path):
    rows = table(crp=[1, 5, 9], score=[2, 3, 5], sex=["f", "m"], junk=[0, 1, 999]).assign(leak=lambda rows: rows["y"])
    cohort = cohort_of(tmp_path, "predictors: [CRP, age]\nbaselines: score\nsubgroups: sex", a=rows)
    assert (cohort.features.names, list(cohort.extras)) == (["age", "crp"], ["sex", "score"])
    assert "Did you mean 'crp'" in refusal(tmp_path, "predictors: [crpp]", a=rows)
    assert "one of the two" in refusal(tmp_path, "predictors: [crp]\nignore: crp", a=rows)


def test_predictors_do_not_hide_repeated_patients(tmp_path):
    assert "patient: patient_id" in refusal(tmp_path, "predictors: age", a=table(patient_id=range(30)))


@pytest.mark.parametrize("key", [lambda n: 1000 + n * 7919 % 8999, lambda n: f"19{40 + n % 50}-0{1 + n % 7}-11"])
def test_a_number_or_a_birth_that_links_a_patients_rows(tmp_path, key):
    people = table(sex=["f", "m"], key=map(key, range(60)))
    rows = people.loc[people.index.repeat(3)].assign(crp=np.random.default_rng(0).gamma(2, 5, 180))
    assert "people seem to have several" in refusal(tmp_path, a=rows)

import numpy as np
import pandas as pd
import pytest

from hoofbeat.cohort import Cohort, Features, Variable, describe_rows
from hoofbeat.errors import InputError
from hoofbeat.registry.fingerprints import data_fingerprint, settings_fingerprint
from hoofbeat.registry.holdout import set_gate_aside
from hoofbeat.registry.trained_on import recognised, record_training_patients
from hoofbeat.study.schema import parse_study


def study(**keys):
    return parse_study({"name": "trial", "extracts": [{"path": "a.csv"}], "outcome": {"column": "y"}} | keys)


def cohort(ids, values=None, outcome=None, **columns):
    values = np.zeros(len(ids)) if values is None else values
    outcome = np.arange(len(ids)) % 2 if outcome is None else outcome
    rows = describe_rows(outcome, patient=[f"P{number}" for number in ids], **columns)
    return Cohort(Features(pd.DataFrame({"x": values})), (Variable("x", "number"),), rows)


def in_gate(data, **keys):
    return set(set_gate_aside(data, study(**keys)).rows.query("role == 'gate'")["patient"])


def test_the_gates_patients_stay_the_same_as_the_data_grows_and_the_seed_changes():
    first = in_gate(cohort(range(2000)), gate={"fraction": 0.2})
    grown = np.random.default_rng(0).permutation([*range(5000), *range(1000)])
    later = in_gate(cohort(grown), gate={"fraction": 0.2}, seed=7)
    assert {patient for patient in later if int(patient[1:]) < 2000} == first
    assert len(later) == pytest.approx(1000, abs=85)
    assert first < in_gate(cohort(range(2000)), gate={"fraction": 0.3})


def test_the_choice_is_the_same_in_every_release():
    assert in_gate(cohort(range(20)), gate={"fraction": 0.25}) == {"P11", "P2", "P18", "P14", "P6", "P12", "P1", "P7"}


def test_a_gate_site_takes_its_patients_rows_at_other_sites_and_leaves_external_rows():
    data = cohort([1, 2, 2, 3, 4], site=["a", "a", "b", "b", "c"], role=["development"] * 4 + ["external"])
    roles = set_gate_aside(data, study(gate={"sites": ["b"], "fraction": 1e-9})).rows["role"]
    assert roles.tolist() == ["development", "gate", "gate", "gate", "external"]


def test_a_matched_set_goes_with_its_case():
    data = cohort(range(3000), outcome=np.arange(3000) % 5 == 0, matched_set=np.arange(3000) // 5)
    taken = (set_gate_aside(data, study(gate={"fraction": 0.2})).rows["role"] == "gate").to_numpy().reshape(-1, 5)
    assert (taken.all(axis=1) == taken.any(axis=1)).all()
    assert taken.mean() == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize(("external", "site", "message"), [([], "nort", "Did you mean"), (["north"], "north", "both")])
def test_a_gate_site_that_cannot_be_meant_is_refused(external, site, message):
    with pytest.raises(InputError, match=message):
        in_gate(cohort([1], site="north"), gate={"sites": [site]}, external=external)


def test_a_version_knows_its_patients_without_storing_their_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    design, trained = study(patient="id"), cohort([111111, 222222, 333333], role=["development"] * 2 + ["gate"])
    record = record_training_patients(design, trained, "run")
    assert recognised(record, design, cohort([333333, 222222, 4])).tolist() == [False, True, False]
    assert list(tmp_path.rglob("*.npz")) == [record]
    assert "patients" in record.parts
    assert b"222222" not in record.read_bytes()


def test_a_new_patient_whose_values_match_by_chance_is_new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record = record_training_patients(study(patient="id"), cohort(range(100), np.arange(100.0)), "run")
    assert not recognised(record, study(patient="id"), cohort(range(100, 200), np.arange(98.0, 198))).any()


def test_an_id_is_known_in_either_case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record = record_training_patients(study(patient="id"), cohort(["a", "b"]), "run")
    assert recognised(record, study(patient="id"), cohort(["A", "C"])).tolist() == [True, False]


@pytest.mark.parametrize("keys", [{}, {"patient": "id"}])
def test_a_row_is_known_after_the_file_is_sorted_or_gets_new_pseudonyms(tmp_path, monkeypatch, keys):
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).normal(size=200)
    record = record_training_patients(study(**keys), cohort(range(100), values[:100]), "run")
    seen = recognised(record, study(**keys), cohort(range(100, 300), values[::-1]))
    assert seen.tolist() == [False] * 100 + [True] * 100


def test_fingerprints_follow_values_and_settings_but_not_paths():
    values = np.arange(4.0)
    assert data_fingerprint(cohort(range(4), values)) == data_fingerprint(cohort(range(4), values.copy()))
    changed = [cohort(range(4), values), cohort(range(4), values * (1 + 1e-9)), cohort(range(4), values, [1] * 4)]
    assert len({data_fingerprint(one) for one in changed}) == 3
    plain = settings_fingerprint(study(), "quick")
    assert plain == settings_fingerprint(study(extracts=[{"path": "moved/a.csv"}]), "quick")
    assert plain not in (settings_fingerprint(study(seed=1), "quick"), settings_fingerprint(study(), "standard"))

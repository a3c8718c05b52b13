import numpy as np

from tests.data.extracts.studies import cohort_of, refusal, table


def test_a_patient_at_a_development_and_an_external_site(tmp_path):
    sites = {
        "a": table(id=[f"p{n}" for n in range(900, 960)]),
        "b": table(seed=1, id=[f"P{n}" for n in range(959, 1019)]),
    }
    message = refusal(tmp_path, "patient: id\nexternal: b", **sites)
    assert "Site b, column 'id': 1 patient" in message
    assert "row 2 of b.csv" in message
    assert "959" not in message
    assert cohort_of(tmp_path, "patient: id\nexternal: b\npatient_ids: per_site", **sites).rows["patient"].is_unique


def test_one_id_in_two_letter_cases_is_one_patient(tmp_path):
    assert cohort_of(tmp_path, "patient: id", a=table(id=["ab1", "AB1", "7", "7.0"])).rows["patient"].nunique() == 2


def test_repeated_ids_must_be_declared(tmp_path):
    rows = table(patient_id=range(30))
    assert "`patient: patient_id`" in refusal(tmp_path, a=rows)
    assert cohort_of(tmp_path, "patient: patient_id", a=rows).rows["patient"].nunique() == 30


def test_copied_rows(tmp_path):
    rows = table(**{name: np.random.default_rng(seed).normal(size=60) for seed, name in enumerate("uvw")})
    assert "60 of its 60 rows repeat" in refusal(tmp_path, "external: b", a=rows, b=rows)
    assert len(cohort_of(tmp_path, "external: b\nallow_copies: true", a=rows, b=rows)) == 120
    assert "Site b" in refusal(tmp_path, a=rows, b=rows)
    flags = table(400, **{name: np.random.default_rng(seed).integers(0, 2, 400) for seed, name in enumerate("uvw")})
    assert len(cohort_of(tmp_path, "external: b\nignore: age", a=flags, b=flags)) == 800

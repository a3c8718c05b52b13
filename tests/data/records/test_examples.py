"""The example studies on their public data, against their suites and against counts made another way."""

import shutil

import pandas as pd
import pytest

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.study.loading import load_study
from tests.conftest import ROOT
from tests.data.records.studies import table_of


@pytest.fixture
def example(workspace, public_data):
    def build(name):
        if not (workspace / "data").exists():
            (workspace / "data").symlink_to(public_data)
        (workspace / name).write_bytes((ROOT / "examples" / name).read_bytes())
        study = load_study(name)
        suite = shutil.copy(ROOT / "expectations" / f"{study.name}.json", workspace / "suite.json")
        cohort, _ = build_cohort(study, suite, quick=True)
        assert not [note for note in cohort.notes if note.text.startswith("Over 5%") or "AUC" in note.text]
        return cohort

    return build


def test_eunomia(example):
    cohort = example("gi_bleed.yaml")
    notes = {note.text.split()[0]: note.count for note in cohort.notes}
    assert notes["People"] == 479
    assert cohort.outcome.sum() > 470
    assert not [name for name in cohort.features.names if "192671" in name]


def test_the_sepsis_landmark_is_the_table_derived_from_the_same_hours(example, public_data, workspace):
    published, folder = public_data / "physionet2019-sepsis", workspace / "data/physionet2019-sepsis"
    folder.mkdir(parents=True)
    patients = []
    for name in ("hourly_A.csv.gz", "hourly_B.csv.gz"):  # the first 500 or so patients of each hospital
        hours = pd.read_csv(published / name, nrows=20_000, dtype=str)
        hours = hours[hours["patient_id"] != hours["patient_id"].iloc[-1]]
        hours.to_csv(folder / name, index=False, compression={"method": "gzip", "compresslevel": 1})
        patients += hours["patient_id"].unique().tolist()
    derived = pd.read_csv(published / "landmark24_derived.csv.gz", index_col="patient_id").query("index in @patients")
    cohort = example("sepsis_landmark.yaml")
    # That table lacks the few patients who have no row at all in their first 24 hours.
    unrecorded = ~cohort.rows["patient"].isin(derived.index).to_numpy()
    assert table_of(cohort)[unrecorded].filter(like="hourly").isna().all(axis=None)
    cohort = cohort.take(~unrecorded)
    assert cohort.rows["patient"].tolist() == derived.index.tolist()
    assert cohort.outcome.tolist() == derived["sepsis_after_24h"].tolist()
    assert (cohort.rows["role"] == "external").tolist() == (derived["hospital"] == "B").tolist()
    for name in ("Creatinine", "Lactate", "WBC"):
        pd.testing.assert_series_equal(table_of(cohort)[f"hourly:{name}:last"], derived[name], check_names=False)


def test_mimic(example, public_data):
    cohort, folder = example("mimic_labs.yaml"), public_data / "mimic-iii-demo"
    index = cohort.rows.set_index("patient")["date"]
    labs = pd.read_csv(folder / "labevents.csv.gz", dtype={"subject_id": str}, parse_dates=["charttime"])
    before = labs["subject_id"].map(index) - labs["charttime"]
    creatinine = labs[(labs["itemid"] == 50912) & before.between("1s", "7D")].groupby("subject_id")["valuenum"].max()
    assert table_of(cohort)["labs:2160-0:highest"].dropna().to_dict() == creatinine.to_dict()
    assert 25 < cohort.outcome.sum() <= 38


def test_synthea(example):
    cohort = example("synthea_fhir.yaml")
    assert (len(cohort), cohort.outcome.sum()) == (6, 3)
    assert table_of(cohort)["Observation:8480-6:last"].agg(["min", "max"]).between(90, 200).all()

"""Simulated OMOP and FHIR studies that were once read wrongly, and public data sets against counts made another way."""

import gzip
import json
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd
import pytest

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.study.loading import load_study
from tests.conftest import ROOT
from tests.data.records.studies import table_of, write_study

CASES = Path(__file__).parent / "standard_cases"


def case(name):
    cohort = build_cohort(load_study(CASES / name / "study.yaml"))[0]
    return cohort, table_of(cohort)


def resources_in(folder):
    found = defaultdict(list)
    for path in folder.glob("*.ndjson*"):
        with (gzip.open if path.suffix == ".gz" else open)(path) as lines:
            for resource in map(json.loads, lines):
                found[resource["resourceType"]].append(resource)
    return found


def rows_read(cohort, people):
    """A source's first account is that of its rows. A second is of the records that they hold."""
    return {one.source.replace("people", people): one.read for one in reversed(cohort.accounts)}


def test_omop_coded_results():
    _, table = case("omop-coded-results")
    for source, concept, yes in (("measurement", 9100, 9191), ("observation", 9201, 4188539)):
        rows = pd.read_csv(CASES / f"omop-coded-results/cdm/{source}.csv").query(f"{source}_concept_id == {concept}")
        assert table[f"{source}:{concept}:last"].tolist() == (rows["value_as_concept_id"] == yes).tolist()
    assert table["observation:9200:last"].tolist()[:4] == [23, 21, 11, 13]


def test_omop_small_vocabulary():
    _, table = case("omop-small-vocabulary")
    assert table["measurement:3016723:last"].tolist()[:2] == pytest.approx([1.01 * 88.4, 87.23], rel=0.001)


def test_fhir_coded_results():
    _, table = case("fhir-coded-results")
    assert Counter(table["Observation:8093-7:last"]) == {0: 60, 1: 20}
    assert {40, 80} < set(table["Observation:5048-4:last"])
    assert (table["Observation:1988-5:last"] == 200).sum() == 10
    assert table.notna().all(axis=None)


def test_fhir_not_done():
    cohort, table = case("fhir-not-done")
    assert cohort.outcome.sum() == 50
    assert table.filter(regex="MedicationRequest.*count").sum().tolist() == [100]
    assert table["Encounter:IMP"].sum() == 200


@pytest.mark.parametrize("name", ["fhir-oid", "fhir-partial-date"])
def test_no_case_or_person_is_lost(name):
    cohort, _ = case(name)
    assert (len(cohort), cohort.outcome.sum()) == (200, 50)


def test_fhir_pure_numbers():
    _, table = case("fhir-pure-numbers")
    assert table["Observation:6301-6:last"].between(0.5, 5).all()
    assert table["Observation:4544-3:last"].between(0.2, 0.6).all()  # in L/L


def test_fhir_issued():
    cohort, table = case("fhir-issued")
    assert cohort.outcome.sum() == 20
    assert table.filter(like="Observation").columns.empty


def test_mimic_on_fhir_as_published(workspace, public_data):
    (workspace / "data").symlink_to(public_data)
    cohort = build_cohort(load_study(shutil.copy(ROOT / "examples/mimic_fhir.yaml", workspace)))[0]
    found = resources_in(public_data / "mimic-iv-fhir-demo")
    assert rows_read(cohort, "Patient") == {name: len(resources) for name, resources in found.items()}
    assert not [
        reason for one in cohort.accounts for reason in one.left_out if "no code" in reason or "blank" in reason
    ]

    stays = pd.json_normalize(found["Encounter"]).set_index("id")
    start, end = (pd.to_datetime(stays[f"period.{side}"].str[:19]) for side in ("start", "end"))
    index = start.groupby(stays["subject.reference"]).min() + pd.Timedelta(hours=24)
    failures = pd.json_normalize(
        [one for one in found["Condition"] if one["code"]["coding"][0]["code"][:3] in ("N17", "584")]
    )
    coded = failures["encounter.reference"].str.removeprefix("Encounter/").map(end)
    wait = coded.groupby(failures["subject.reference"]).min().sub(index).dropna()
    cases = wait.index[wait.between("0D", "90D")].str.removeprefix("Patient/")
    assert set(cohort.rows["patient"][cohort.outcome == 1]) == set(cases)


def test_eunomia_by_ingredient(public_data):
    folder = public_data / "eunomia-gibleed"
    design = {"cases": {"of": {"condition_occurrence": 192671}}, "index": "2000-01-01", "horizon": "10y"}
    cohort = build_cohort(write_study(omop=str(folder), **design))[0]
    tables = {
        path.name.partition(".")[0]: pd.read_csv(path).rename(columns=str.lower) for path in folder.glob("*.csv*")
    }
    concepts, links = tables.pop("concept"), tables.pop("concept_ancestor")
    assert rows_read(cohort, "person") == {name: len(table) for name, table in tables.items()}

    ingredients = concepts["concept_id"][concepts["concept_class_id"] == "Ingredient"]
    links = links[links["ancestor_concept_id"].isin(ingredients)].drop_duplicates(
        ["ancestor_concept_id", "descendant_concept_id"]
    )
    drugs = tables["drug_exposure"].query("drug_exposure_start_date < '2000'")
    born = drugs["person_id"].map(tables["person"].set_index("person_id")["year_of_birth"])
    drugs = drugs[drugs["drug_exposure_start_date"].str[:4].astype(int) >= born - 1]  # one is from years before birth
    drugs = drugs[drugs["person_id"].astype(str).isin(cohort.rows["patient"])]
    drugs = drugs.merge(links, how="left", left_on="drug_concept_id", right_on="descendant_concept_id")
    counts = drugs["ancestor_concept_id"].fillna(drugs["drug_concept_id"]).astype(int).value_counts()
    expected = {f"drug_exposure:{concept}:count": count for concept, count in counts.items()}
    found = table_of(cohort).filter(regex="drug_exposure.*count").sum()
    assert found[found > 0].to_dict() == expected  # a drug that only those lost to follow-up had keeps its column

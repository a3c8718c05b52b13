"""Extracts as a finished model reads them again. All data here is simulated."""

from types import SimpleNamespace

import pytest

from hoofbeat.data.extracts import new_files
from hoofbeat.data.source import source_of
from hoofbeat.registry.gate_patients import set_aside
from hoofbeat.study.loading import load_study
from tests.data.extracts.studies import table, write_study


def test_a_new_file_names_its_sites_and_patients_as_training_does(tmp_path):
    rows = table(id=range(60), centre=["1.0", "2.0"])
    entries = {"all": "site_column: centre, recode: {centre: {1: North}}"}
    source = source_of(load_study(write_study(tmp_path, "patient: id\npatient_ids: per_site", entries, all=rows)))
    cohort, rules = source.cohort(tmp_path / "suite.json", quick=True)
    rows.to_csv(tmp_path / "new.csv", index=False)
    batch, _ = source.read_file(rules, tmp_path / "new.csv", None)
    assert batch.cohort.rows["site"].tolist() == ["North", "2"] * 30
    assert batch.cohort.rows["patient"].tolist() == cohort.rows["patient"].tolist()


def test_a_file_of_an_unknown_site_is_read_once_for_all_sites(tmp_path, monkeypatch):
    sites = {site: table(seed=seed, **{site: [1.5, 2.5, 4]}) for seed, site in enumerate("abc")}
    entries = {site: f"rename: {{{site}: marker}}" for site in sites}
    source = source_of(load_study(write_study(tmp_path, "", entries, **sites)))
    rules = source.cohort(tmp_path / "suite.json", quick=True)[1]
    sites["b"].to_csv(tmp_path / "new.csv", index=False)
    reads, read_table = [], new_files.read_table
    monkeypatch.setattr(new_files, "read_table", lambda *given: reads.append(given) or read_table(*given))
    batch, _ = source.read_file(rules, tmp_path / "new.csv", None)
    assert batch.cohort.features.dense["marker"].tolist() == [1.5, 2.5, 4] * 20
    assert len(reads) == 1


@pytest.mark.parametrize("is_recalibrated", [False, True])
def test_the_gate_reads_the_same_patients_for_every_version(tmp_path, is_recalibrated):
    home, away = table(id=range(60)), table(seed=1, id=range(100, 160))
    home.loc[60] = {"y": 2, "age": 50, "id": 0}  # a training drops this comparator, who also has a development row
    outcome = "{column: y, positive: [1], comparators: [2]}"
    study = load_study(write_study(tmp_path, "patient: id\nexternal: away", outcome=outcome, home=home, away=away))
    cohort, rules = source_of(study).cohort(tmp_path / "suite.json", quick=True)
    model = SimpleNamespace(contract=SimpleNamespace(rules=rules, recalibration=is_recalibrated))
    read = set_aside(study, cohort).read_by(study, 1, model)
    assert read.features.dense["age"].tolist() == away["age"].tolist()

"""The suites in expectations/. Those of dated records are applied in tests/data/records/test_examples.py."""

import runpy
import shutil

import pytest

from hoofbeat.data.expectations import check_expectations
from hoofbeat.data.expectations.suite import BETWEEN, IN_SET, read_suite
from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.study.loading import load_study
from hoofbeat.workspace import expectations_file
from tests.conftest import ROOT

EXAMPLES = sorted((ROOT / "examples").glob("*.yaml"))


def test_each_example_finds_its_suite_from_the_top_of_the_repository(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert all(read_suite(expectations_file(load_study(example).name)) for example in EXAMPLES)


@pytest.mark.parametrize("name", [path.stem for path in EXAMPLES if "\nextracts:" in path.read_text("utf-8")])
def test_an_example_meets_its_suite_which_holds_no_patients_value(name, tmp_path, request):
    if name == "mps":
        (tmp_path / "data").mkdir()
        simulate = runpy.run_path(str(ROOT / "examples" / "simulate_mps.py"))["simulate"]
        simulate().to_csv(tmp_path / "data" / "mps.csv", index=False)
    else:
        (tmp_path / "data").symlink_to(request.getfixturevalue("public_data"))
    cohort, rules = read_extracts(load_study(shutil.copy(ROOT / "examples" / f"{name}.yaml", tmp_path)))
    development = cohort.take(cohort.positions("development"))
    suite = shutil.copy(ROOT / "expectations" / f"{name}.json", tmp_path / "suite.json")
    notes = check_expectations(development, rules, suite, DisclosurePolicy(), quick=True)
    assert [note for note in notes if note.text != "Missing in every row."] == []

    for one in read_suite(suite):
        values = development.features.dense[one.columns[0]]
        if one.type == IN_SET or (one.type == BETWEEN and not one.stops):
            stated = one.kwargs.get("value_set") or [one.kwargs["min_value"], one.kwargs["max_value"]]
            assert not [value for value in stated if 0 < (values == value).sum() < 5], one.columns

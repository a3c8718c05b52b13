"""The recipes' example studies read their data and can start. benchmarks/recipes.py runs them to the end."""

import runpy
import shutil

import pytest

from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.search.splits import plan_splits
from hoofbeat.study.loading import load_study
from tests.conftest import ROOT


def sizes(name, folder):
    """Rows, cases, variables and outer splits."""
    shutil.copy(ROOT / "examples" / f"{name}.yaml", folder)
    study = load_study(folder / f"{name}.yaml")
    assert study.search.recipe == name
    cohort, _ = read_extracts(study)
    development = cohort.take(cohort.positions("development"))
    return len(development), development.outcome.sum(), len(cohort.variables), len(plan_splits(cohort, study.search))


@pytest.mark.parametrize(
    ("name", "expected"), [("ms", (273, 125, 16, 5)), ("nec", (1700, 271, 102, 10)), ("smfif", (15_596, 965, 38, 5))]
)
def test_examples_on_public_data(name, expected, public_data, tmp_path):
    (tmp_path / "data").symlink_to(public_data)
    assert sizes(name, tmp_path) == expected


def test_the_example_on_simulated_flags(tmp_path):
    (tmp_path / "data").mkdir()
    table = runpy.run_path(str(ROOT / "examples" / "simulate_mps.py"))["simulate"]()
    table.to_csv(tmp_path / "data" / "mps.csv", index=False)
    assert sizes("mps", tmp_path) == (106, 37, 1186, 5)

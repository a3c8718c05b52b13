"""A simulated hospital, and a quick way to a trained and registered model of it."""

import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit

from hoofbeat.data.source import source_of
from hoofbeat.model.finished import Model
from hoofbeat.search.nested import run_search
from hoofbeat.study.loading import load_study
from hoofbeat.workspace import expectations_file

CREATININE_FACTOR = 88.4017  # µmol/L in 1 mg/dL, at 113.12 g/mol
STUDY = {
    "name": "kidney",
    "extracts": [{"path": "north.csv"}],
    "outcome": {"column": "diagnosis", "positive": ["ill"]},
    "patient": "id",
    "variables": {"creatinine": {"unit": "umol/L"}, "albumin": {"unit": "g/L"}},
    "learners": ["logistic"],
}


def simulate(rows, seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 3))
    ward, smoker = rng.choice(["general", "renal", "surgical"], rows), rng.integers(0, 2, rows)
    ill = rng.random(rows) < expit(-1.3 + z @ [0.6, 1.3, -0.8] + 0.7 * (ward == "renal") + 0.4 * smoker)
    return pd.DataFrame(
        {
            "id": [f"P{seed}-{row}" for row in range(rows)],
            "age": (55 + 10 * z[:, 0]).round().astype(int),
            "creatinine": (85 * np.exp(0.3 * z[:, 1])).round(1),
            "albumin": np.where(rng.random(rows) < 0.1, np.nan, 40 + 4 * z[:, 2]).round(1),
            "ward": ward,
            "smoker": smoker,
            "diagnosis": np.where(ill, "ill", "well"),
        }
    )


def write_study(table=None, **keys):
    """In the working directory."""
    (simulate(500, seed=0) if table is None else table).to_csv("north.csv", index=False)
    Path("study.yaml").write_text(yaml.safe_dump(STUDY | keys), encoding="utf-8")
    return load_study(Path("study.yaml"))


def fit(study):
    """The final model alone, without the cross-validation that judges it."""
    cohort, rules = source_of(study).cohort(expectations_file(study.name))
    return Model.build(study, cohort, rules, run_search(cohort, [], study.search, "quick", jobs=1)), cohort


def register(study, model, cohort, alias="champion"):
    from hoofbeat.registry.tracking import tracked
    from hoofbeat.registry.trained_on import record_training_patients

    with tracked(study.name, {}) as run:
        record_training_patients(study, cohort, run.info.run_id)
        version = run.register(model)
        run.client.set_registered_model_alias(study.name, alias, str(version))
    return version


def make_champion():
    study = write_study()
    model, cohort = fit(study)
    register(study, model, cohort)
    return model


@contextmanager
def workspace(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder


def run(capsys, *arguments):
    """A command's exit status and all that it printed."""
    from hoofbeat.cli.main import main

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["hoofbeat", *map(str, arguments)])
        patch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as ended:
            main()
    return ended.value.code, "".join(capsys.readouterr())

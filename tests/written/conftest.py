"""A card and an equation of one simulated hospital."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from hoofbeat.model.recalibration import Original, Recalibration
from tests.model.hospital import fit, workspace, write_study

KEYS = {
    "variables": {
        "age": {"unit": "years", "label": "Age"},
        "crp": {"unit": "mg/L", "label": "CRP", "censored": "half"},
        "sodium": {"unit": "mmol/L", "label": "Sodium"},
        "smoker": {"label": "Smoking", "words": {0: "Never", 1: "Current"}},
        "ward": {"label": "Ward </script><b>", "words": {"renal": "Renal Unit"}},
        "left": {"label": "Left"},
        "right": {"label": "Right"},
    },
    "derive": {"balance": {"ratio": ["left", "right"]}},
    "predictors": ["age", "crp", "sodium", "smoker", "ward", "balance", "noise"],
    "max_features": 6,
    "thresholds": {"rule_out": {"sensitivity": 0.95}, "rule_in": {"specificity": 0.9}},
}


def simulate(rows, seed):
    """CRP acts through its logarithm and is seldom measured in the well, and sodium matters at both ends."""
    rng = np.random.default_rng(seed)
    z, smoker = rng.normal(size=(5, rows)), rng.integers(0, 2, rows)
    ward, right = rng.choice(["general", "renal", "surgical"], rows), rng.uniform(5, 15, rows)
    log_odds = -2.5 + 0.7 * z[0] + z[1] + 1.5 * abs(z[2]) + 0.7 * z[3] + 1.2 * smoker + 1.2 * (ward == "renal")
    ill = rng.random(rows) < expit(log_odds)
    columns = {
        "id": [f"P{seed}-{row}" for row in range(rows)],
        "age": (55 + 10 * z[0]).round(),
        "crp": np.where(rng.random(rows) < np.where(ill, 0.05, 0.25), np.nan, 10 * np.exp(z[1])),
        "sodium": 140 + 4 * z[2],
        "left": right * (2 + 0.3 * z[3]),
        "right": right,
        "noise": z[4],
        "smoker": smoker,
        "ward": ward,
        "diagnosis": np.where(ill, "ill", "well"),
    }
    return pd.DataFrame(columns)


def recalibrated(model, slope=0.8198765):
    update = Recalibration(
        intercept=-0.7312345,
        slope=slope,
        original=Original(
            study="kidney",
            version=1,
            digest=model.digest,
            threshold=model.threshold,
            bands=model.contract.bands,
            is_imported=False,
        ),
        sites=("south",),
        patients=300,
        assumed_prevalence=0.2,
        is_stated_prevalence=False,
        profile=model.contract.profile,
    )
    return replace(model, contract=model.contract.model_copy(update={"recalibration": update}))


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """The equation is corrected to a prevalence."""
    with workspace(tmp_path_factory.mktemp("written")):
        return {
            recipe: fit(write_study(simulate(1500, 0), **KEYS, recipe=recipe, **keys))[0]
            for recipe, keys in (("points", {}), ("equation", {"prevalence": 0.07}))
        }

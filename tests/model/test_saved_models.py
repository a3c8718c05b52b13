"""Models saved by earlier releases must open and give the same risks. If one does not, fix the code, not the model."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from scipy import sparse

from hoofbeat.cohort import Features
from hoofbeat.errors import InputError
from hoofbeat.model.contract import FORMAT
from hoofbeat.model.finished import Model

SAVED = Path(__file__).parent / "saved"


def test_every_format_has_its_models():
    assert {folder.name for folder in SAVED.glob("format-*")} == {f"format-{n}" for n in range(1, FORMAT + 1)}


@pytest.mark.parametrize("folder", sorted(SAVED.glob("format-*/*")), ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_saved_model_gives_the_risks_that_it_gave(folder):
    model, rows = Model.load(folder), pd.read_csv(folder / "risks.csv")
    expected = rows.pop("risk").to_numpy()
    if model.takes_tables:
        features = model.harmonise(rows).features
    else:
        codes = rows.drop(columns=["age", "sex"], errors="ignore")
        features = Features(rows.drop(columns=codes.columns), sparse.csr_array(codes.to_numpy()), tuple(codes))
    assert model.risk(features) == pytest.approx(expected, rel=1e-5)
    effects, base = model.fitted.explain(features)
    assert model.on_scale(base + effects.sum(axis=1).to_numpy()) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("file", ["risk_model.json", "risk_model.npz", "classifier_0.skops"])
@pytest.mark.parametrize("share_left", [0, 0.6, None])
def test_a_damaged_or_absent_file_gets_one_message(tmp_path, file, share_left):
    folder = shutil.copytree(SAVED / "format-2" / "classifier", tmp_path / "model")
    whole = (path := folder / "fitted" / file).read_bytes()
    path.unlink()
    if share_left is not None:
        path.write_bytes(whole[: int(share_left * len(whole))])
    with pytest.raises(InputError, match="damaged or incomplete"):
        Model.load(folder)

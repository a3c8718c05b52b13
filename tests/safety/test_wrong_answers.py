"""No other study's model answers, no column is scored in the wrong unit or coding, and no model carries IDs."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from hoofbeat import InputError
from tests.model.hospital import fit, register, run, workspace, write_study

MRNS = ["884120937", "771203948"]
KEYS = {
    "variables": {"crp": {"unit": "mg/L"}},
    "exclude": {"mrn": MRNS, "pregnant": ["yes"]},
    "outcome": {"column": "lupus"},
}


def patients(rows, seed):
    rng = np.random.default_rng(seed)
    crp, marker, smoker = rng.normal(size=rows), rng.normal(size=rows), rng.random(rows) < 0.4
    return pd.DataFrame(
        {
            "id": [f"P{seed}-{row}" for row in range(rows)],
            "mrn": [*MRNS, *map(str, rng.integers(10**8, 10**9, rows - 2))],
            "crp": (12 * np.exp(1.1 * crp)).round(1),
            "marker": (300 * np.exp(0.8 * marker)).round(),
            "smoker": np.where(smoker, "Yes", "No"),
            "diabetic": rng.integers(0, 2, rows),
            "sex": rng.choice(["F", "M"], rows),
            "pregnant": rng.choice(["no", "yes", "unsure"], rows, p=[0.8, 0.05, 0.15]),
            "lupus": (rng.random(rows) < expit(-2.5 + 1.6 * crp + marker + smoker)).astype(int),
        }
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with workspace(tmp_path_factory.mktemp("workspace")):
        study = write_study(patients(600, 0), **KEYS)
        model, cohort = fit(study)
        register(study, model, cohort)
        yield model


@pytest.fixture
def new(model):
    write_study(patients(600, 0), **KEYS)
    return patients(200, 1).drop(columns="lupus")


def predict(capsys, table, *options, name="new.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    table.to_csv(name, index=False)
    Path("risks.csv").unlink(missing_ok=True)
    status, printed = run(capsys, "predict", "study.yaml", name, "--out", "risks.csv", *options)
    return (pd.read_csv("risks.csv")["risk"].to_numpy() if status == 0 else None), " ".join(printed.split())


def test_excluded_ids_are_in_no_model_and_no_answer(model):
    from hoofbeat.serving.calculator import Calculator

    stored = b"".join(file.read_bytes() for file in Path("mlruns").rglob("*") if file.is_file()).decode("latin-1")
    described = Calculator(model, 1).description
    assert not re.search("|".join(MRNS), stored + described.model_dump_json())
    assert described.patients == ["pregnant not yes"]


def test_a_study_of_another_outcome_is_refused_unless_it_names_the_version(new, capsys):
    risks, printed = predict(capsys, new)
    write_study(patients(600, 0).rename(columns={"lupus": "gout"}), **KEYS | {"outcome": {"column": "gout"}})
    refused, message = predict(capsys, new)
    assert refused is None
    assert all(word in message for word in ("lupus", "gout", "`name`", "--model 1"))
    assert "lupus" in printed
    assert run(capsys, "monitor", "study.yaml", "new.csv")[0] == 2
    assert run(capsys, "serve", "study.yaml", "--port", "0")[0] == 2
    assert predict(capsys, new, "--model", "1")[0] == pytest.approx(risks)
    assert set(pd.read_csv("risks.csv")["risk_of"]) == {"lupus"}


def test_the_same_outcome_in_other_words_still_answers(new, capsys):
    write_study(patients(600, 0), **KEYS | {"outcome": {"column": "Lupus", "positive": ["1.0"], "negative": ["0"]}})
    assert predict(capsys, new)[0] is not None


@pytest.mark.parametrize(("name", "factor"), [("crp", 0.1), ("crp", 9.52), ("marker", 0.1), ("marker", 1000)])
def test_a_column_in_another_unit_is_refused(model, new, capsys, name, factor):
    theirs = new.assign(**{name: new[name] * factor})
    risks, printed = predict(capsys, theirs)
    assert risks is None
    assert name in printed
    with pytest.raises(InputError, match=name):
        model.predict(theirs)


def test_a_stated_unit_or_a_real_difference_settles_it(new, capsys):
    risks, _ = predict(capsys, new)
    theirs = new.assign(crp=new["crp"] / 10)
    assert predict(capsys, theirs.rename(columns={"crp": "crp (mg/dL)"}))[0] == pytest.approx(risks)
    assert predict(capsys, theirs.rename(columns={"crp": "crp (mg/L)"}))[0].mean() < risks.mean()
    write_study(patients(600, 0), **KEYS | {"variables": {"crp": {"unit": "mg/L", "sites_differ": True}}})
    assert predict(capsys, theirs)[0].mean() < risks.mean()


@pytest.mark.parametrize("seed", range(8))
def test_sicker_and_healthier_batches_of_any_size_pass(model, seed):
    many = patients(3000, seed + 2)
    for batch in (many[many["lupus"] == 1], many[many["lupus"] == 0], many.assign(crp=many["crp"] * 2.5)):
        for size in (1, 4, 12, 40, 400):
            assert model.predict(batch.head(size))["risk"].notna().all()


@pytest.mark.parametrize("words", [("1", "0"), ("TRUE", "FALSE"), ("y", "n"), ("Yes", "No")])
def test_other_words_for_yes_and_no_give_the_same_risks(new, capsys, words):
    risks, _ = predict(capsys, new)
    theirs = new.assign(smoker=np.where(new["smoker"] == "Yes", *words), diabetic=np.where(new["diabetic"], *words))
    assert predict(capsys, theirs)[0] == pytest.approx(risks)
    assert predict(capsys, theirs.head(1))[0] == pytest.approx(risks[:1])


@pytest.mark.parametrize(
    ("name", "codes"), [("smoker", {"No": 1, "Yes": 2}), ("diabetic", {0: 1, 1: 2}), ("sex", {"F": "W", "M": "M"})]
)
def test_another_coding_is_refused(new, capsys, name, codes):
    risks, printed = predict(capsys, new.assign(**{name: new[name].map(codes)}))
    assert risks is None
    assert name in printed


def test_counts_codes_and_labs_with_many_zeros(tmp_path):
    def table(rows, seed):
        rng, base = np.random.default_rng(seed), patients(rows, seed)
        vessels = rng.binomial(3, np.where(base["lupus"], 0.8, 0.25))
        eosinophils = np.where(rng.random(rows) < 0.4, 0, np.exp(rng.normal(base["lupus"], 0.6))).round(1)
        return base.assign(
            vessels=vessels, marker=eosinophils, grade=rng.choice([1, 2, 3, 4], rows, p=[0.1, 0.2, 0.2, 0.5])
        )

    with workspace(tmp_path):
        model, new = fit(write_study(table(800, 0), **KEYS))[0], table(400, 1)
    for kind in (0, 1):
        assert model.predict(new[new["lupus"] == kind])["risk"].notna().all()
    assert model.predict(table(800, 0).nlargest(15, "crp"))["risk"].notna().all()
    for name, misread in (("grade", new["grade"] - 1), ("marker", new["marker"] / 10)):
        with pytest.raises(InputError, match=name):
            model.predict(new.assign(**{name: misread}))


def test_a_files_name_does_not_say_which_site_it_is_from(new, capsys):
    extracts = [{"path": "north.csv"}, {"path": "east.csv", "recode": {"smoker": {"Yes": "No", "No": "Yes"}}}]
    write_study(patients(600, 0), extracts=extracts, **KEYS)
    for name in ("march/east.csv", "march/new.csv"):
        risks, printed = predict(capsys, new, name=name)
        assert risks is None
        assert "--site" in printed


def test_a_truncated_model_gets_one_message(new, capsys):
    (arrays,) = (file for file in Path("mlruns").rglob("*.npz") if "baselines" not in file.parts)
    whole = arrays.read_bytes()
    try:
        for length in (0, len(whole) // 2):
            arrays.write_bytes(whole[:length])
            risks, printed = predict(capsys, new)
            assert risks is None
            assert "damaged" in printed
    finally:
        arrays.write_bytes(whole)

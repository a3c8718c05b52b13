"""The saved format: what it holds, what it never holds, and what opening it may run."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hoofbeat.errors import InputError
from hoofbeat.methods.catalogue import IMPUTERS, LEARNERS, SELECTORS, method_class
from hoofbeat.methods.learners.base import Sample
from hoofbeat.methods.learners.classifier import Classifier
from hoofbeat.methods.learners.linear import Logistic
from hoofbeat.model.fitted_format import load_fitted, save_fitted
from hoofbeat.model.fitted_layout import ATTRIBUTES, CLASSES
from hoofbeat.search.tuning.choices import learner_choice
from hoofbeat.study.recipe import Recipe

RNG = np.random.default_rng(0)
X = RNG.uniform(0.1, 0.6, (60, 3))
Y = (X[:, 0] + RNG.normal(0, 0.1, 60) > 0.4).astype(int)
EXTREMES = X[:2, 0] = 0.8765432, 0.0123456
Y[:2] = 1


def fitted_learner(name, gaps=False):
    choice = learner_choice(name, Recipe())
    learner = choice.build(choice.start(), 0)
    learner.set_params(**{"n_estimators": 20} if "n_estimators" in learner.get_params() else {})
    x = X.copy()
    if gaps and learner.takes_gaps:  # cases with a gap, whom a tree would gladly join to the extreme cases
        x[np.flatnonzero(Y)[2:], 0] = np.nan
    learner.learn(Sample(x, Y))
    return learner


def holds(value, number):
    """Whether a fitted method's arrays, text or bytes hold this number."""
    if isinstance(value, bytes):
        return any(np.array(number, dtype).tobytes() in value for dtype in ("<f4", ">f4", "<f8", ">f8"))
    if isinstance(value, str):
        return f"{number:.7f}"[:8] in value
    if isinstance(value, list | tuple):
        return any(holds(item, number) for item in value)
    if hasattr(value, "get_params"):
        return holds(list(vars(value).values()), number)
    return isinstance(value, float | np.ndarray) and bool((np.abs(value - number) < 1e-6).any())


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("name", LEARNERS)
def test_only_a_learner_that_says_so_holds_a_patients_extreme_value(name, gaps):
    learner = fitted_learner(name, gaps)
    assert learner.holds_rows or not any(holds(learner, extreme) for extreme in EXTREMES)
    assert name != "knn" or holds(learner, EXTREMES[0])


@pytest.mark.parametrize("name", IMPUTERS)
def test_only_an_imputer_that_says_so_holds_a_patients_extreme_value(name):
    imputer = method_class(IMPUTERS[name])().fit(X)
    assert holds(imputer, EXTREMES[0]) == imputer.holds_rows


@pytest.mark.parametrize("name", LEARNERS)
def test_the_layout_lists_all_that_a_learner_learns(name, tmp_path):
    save_fitted(learner := fitted_learner(name), tmp_path)
    loaded = load_fitted(tmp_path)
    assert (set(vars(loaded)), loaded.get_params()) == (set(vars(learner)), learner.get_params())


@pytest.mark.parametrize("catalogue", [LEARNERS, SELECTORS, IMPUTERS])
def test_every_method_has_a_sentence_of_its_own(catalogue):
    assert all(vars(method_class(entry))["summary"].endswith(".") for entry in catalogue.values())


def test_a_saved_model_opens_after_an_attribute_is_renamed(tmp_path, monkeypatch):
    save_fitted(learner := Logistic().fit(X, Y), tmp_path)
    monkeypatch.setitem(ATTRIBUTES, "learner:logistic", ATTRIBUTES["learner:logistic"] | {"coef": "weights_"})
    np.testing.assert_array_equal(load_fitted(tmp_path).weights_, learner.coef_)
    assert set(ATTRIBUTES) == set(CLASSES)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "risk_model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="later Hoofbeat"):
        load_fitted(tmp_path)


def test_a_users_class_is_imported_only_once_the_user_trusts_it(tmp_path, monkeypatch):
    (tmp_path / "their_lab.py").write_text("from sklearn.svm import SVC\nclass Theirs(SVC): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    learner = Classifier(__import__("their_lab").Theirs()).fit(X, Y)
    save_fitted(learner, folder := tmp_path / "model")
    structure = json.loads((folder / "risk_model.json").read_text())
    (folder / "risk_model.json").write_text(json.dumps(structure | {"trust": ["their_lab.Theirs"]}))
    del sys.modules["their_lab"]

    with pytest.raises(InputError, match=r"HOOFBEAT_TRUST=their_lab\.Theirs"):
        load_fitted(folder, trust="their_lab.Other")
    assert "their_lab" not in sys.modules
    np.testing.assert_array_equal(load_fitted(folder, trust=["their_lab.Theirs"]).log_odds(X), learner.log_odds(X))
    monkeypatch.setenv("HOOFBEAT_TRUST", "another.Class,their_lab.Theirs")
    assert load_fitted(folder).holds_rows

    del sys.modules["their_lab"]
    (tmp_path / "their_lab.py").unlink()
    with pytest.raises(InputError, match="cannot be imported here"):
        load_fitted(folder)


def test_opening_a_model_imports_only_what_it_needs():
    folder = Path(__file__).parent / "saved/format-1/logistic-boost/fitted"
    script = (
        "import sys, pathlib; from hoofbeat.model.fitted_format import load_fitted;"
        "load_fitted(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True, check=True)
    assert {"lightgbm", "xgboost", "catboost", "hyperopt", "shap", "skops"} & set(loaded.stdout.split()) == {"lightgbm"}

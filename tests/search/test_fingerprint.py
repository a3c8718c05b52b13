"""The fingerprint follows a user's estimator to its libraries and to its own source."""

from importlib import import_module
from importlib.metadata import version

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hoofbeat.search.workers.fingerprint import code_fingerprint, modules_of
from tests.search.cohorts import search, simulate


def test_it_has_the_searchs_libraries_and_theirs_but_not_the_servers():
    found = code_fingerprint()
    for library in ("catboost", "hyperopt", "imbalanced-learn", "lightgbm", "numpy", "scikit-learn", "networkx"):
        assert found[library] == version(library)
    assert not {"mlflow", "prefect", "fastapi", "pytest"} & set(found)


def test_it_follows_a_step_of_a_users_pipeline_to_its_source_and_its_imports(tmp_path, monkeypatch):
    (tmp_path / "ward_model.py").write_text(
        "import ward_helper\n\nclass Model:\n    def fit(self):\n        import duckdb\n"
    )
    (tmp_path / "ward_helper.py").write_text("PENALTY = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    modules = modules_of({"learners": [make_pipeline(StandardScaler(), import_module("ward_model").Model())]})
    before = code_fingerprint(modules)
    assert before == code_fingerprint(modules)
    assert before["duckdb"] == version("duckdb")
    assert "duckdb" not in code_fingerprint()

    (tmp_path / "ward_helper.py").write_text("PENALTY = 2\n")
    assert {name for name, _ in before.items() ^ code_fingerprint(modules).items()} == {"ward_helper"}


def test_a_class_from_a_notebook_never_matches_since_its_source_is_unknown(monkeypatch):
    monkeypatch.delattr("__main__.__file__", raising=False)
    assert code_fingerprint({"__main__"}) != code_fingerprint({"__main__"})


def test_a_search_with_a_users_classifier_resumes_until_its_source_changes(tmp_path, monkeypatch):
    source = "from sklearn.naive_bayes import GaussianNB\nclass Own(GaussianNB): ...\n"
    (tmp_path / "own_bayes.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)

    def resumes():
        result = search(simulate(60), options={"store": tmp_path / "kept"}, learners=[import_module("own_bayes").Own()])
        return any("Resumed" in note.text for note in result.notes)

    assert [resumes(), resumes()] == [False, True]
    (tmp_path / "own_bayes.py").write_text(source + "# edited\n")
    assert not resumes()

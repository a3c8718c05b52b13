import pandas as pd
import pytest

from hoofbeat.errors import InputError
from hoofbeat.search.tuning.choices import learner_choice
from hoofbeat.study.loading import load_study

START = "name: s\nextracts:\n  - path: a.csv\noutcome: y\n"


def load(tmp_path, text):
    (tmp_path / "s.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
    return load_study(tmp_path / "s.yaml")


def test_values_stay_as_typed_and_paths_lie_beside_the_file(tmp_path):
    study = load(
        tmp_path, START.replace("y\n", "{column: y, positive: [no, 0117, 250.00]}\nignore:\n").encode("utf-16")
    )
    assert study.data.outcome.positive == ("no", "0117", "250.00")
    assert study.data.extracts[0].path == tmp_path / "a.csv"
    assert study.data.ignore == ()


def test_anchors_and_merges(tmp_path):
    study = load(
        tmp_path, "name: s\noutcome: y\nextracts:\n- &a {path: a.csv, decimal: comma}\n- {<<: *a, path: b.csv.gz}"
    )
    assert [(extract.site_name, extract.decimal) for extract in study.data.extracts] == [("a", "comma"), ("b", "comma")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + "lerners: [logistic]", "line 5: `lerners` is no known key. Did you mean 'learners'?"),
        (
            START.replace("a.csv", "a.csv\n    unit: {}"),
            "line 4: `extracts.unit` is no known key. Did you mean 'units'?",
        ),
        (
            START + "variables:\n  age: {mising: [0]}",
            "line 6: `variables.age.mising` is no known key. Did you mean 'missing'?",
        ),
        (
            START + "variables:\n  age: {type: text}",
            "line 6: `variables.age.type` should be 'number', 'category' or 'code'.",
        ),
        (START + "variables: {age: {unit: ...}}", "put the unit in"),
        (START + "prevalence: 2%", "line 5: `prevalence` should be a number"),
        (START + "learners: [logistik]", "line 5: `learners`: 'logistik' is unknown. Did you mean 'logistic'?"),
        (START + "include: {age: {}}", "line 5: `include.age`: give either"),
        (START + "derive: {x: {ratio: [a]}}", "line 5: `derive.x.ratio`"),
        (START + "ignore: [a]\nignore: [b]", "line 6: `ignore` is given twice"),
        (START + "ignore: [a, b\nseed: 1", "line 5: this is not valid YAML"),
        (START + "ignore: [Unnamed: 0]", "line 5: `ignore` should be a single value. Put it in quotes"),
        (START + "ignore: &a [*a]", "refers to itself"),
        (START.replace("name: s\n", ""), "`name` is missing"),
        (START.replace("name: s", "name: ../s"), "line 1: `name` may hold only"),
        ("name: s", "needs `extracts` and `outcome`"),
        ("age,y\n1,0\n", "no study file"),
        ("", "no study file"),
        (b"name: \xb5", "UTF-8"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_errors_name_the_file_the_line_and_the_key(tmp_path, text, message):
    with pytest.raises(InputError, match=r"s\.yaml") as raised:
        load(tmp_path, text)
    assert message in str(raised.value)


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match="Cannot read the study file"):
        load_study(tmp_path / "absent.yaml")


def test_a_dict_may_hold_data_frames_which_no_dump_or_repr_shows():
    table = pd.DataFrame({"name": ["Planted"], "y": [1]})
    for extracts in (table, [table], [{"table": table, "site": "table"}]):
        study = load_study({"name": "s", "extracts": extracts, "outcome": "y", "patient": None})
        assert study.data.extracts[0].table is table
        assert study.data.extracts[0].site_name == "table"
        assert "Planted" not in repr(study) + study.data.model_dump_json()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"lerners": ["logistic"]}, "The study: `lerners` is no known key. Did you mean 'learners'?"),
        ({"extracts": [pd.DataFrame(), pd.DataFrame()]}, "its own site"),
        ({"extracts": [{"table": "a.csv"}]}, "`table` needs `database`"),
        ({"horizon": "1y"}, "`horizon` belongs to a study of dated records"),
    ],
)
def test_a_dict_gets_the_errors_that_a_file_does(keys, message):
    with pytest.raises(InputError) as raised:
        load_study({"name": "s", "extracts": "a.csv", "outcome": "y"} | keys)
    assert message in str(raised.value)


def test_null_is_a_value_among_a_learners_settings(tmp_path):
    forest = "{name: f, class: sklearn.ensemble.RandomForestClassifier, settings: {max_features: null}}"
    recipe = load(tmp_path, f"{START}max_features: null\nlearners: [{forest}]").search
    assert recipe.max_features is None
    assert learner_choice("f", recipe).build({}, 0).get_params()["estimator__max_features"] is None

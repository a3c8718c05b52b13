import subprocess
import sys

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from hoofbeat.data.expectations import check_expectations
from hoofbeat.data.expectations.engine import validate
from hoofbeat.data.expectations.quick_verdicts import quick_verdict
from hoofbeat.data.expectations.suite import BETWEEN, EXISTS, IN_SET, MATCHES, NOT_NULL, Expectation
from tests.data.expectations.test_applying import AWAY, HOME, POLICY
from tests.data.extracts.studies import read

NUMBERS = st.sampled_from([np.nan, -np.inf, -1.0, -0.0, 0.1 + 0.2, 0.3, 1.0, 2.0, 1e300, np.inf])
BOUNDS = st.sampled_from([-1, 0, 0.3, 1.0, 2])
TEXTS = st.sampled_from(["a", "A", "", "1", "1.0", "253.0", "nan", "é", "12\n"])
SHARES = st.sampled_from([0, 1e-6, 0.2, 0.5, 0.6, 0.75, 0.95, 1])


@given(
    rows=st.lists(st.tuples(NUMBERS, st.none() | TEXTS), max_size=10),
    bounds=st.lists(BOUNDS, min_size=2, max_size=2).map(sorted),
    value_set=st.lists(TEXTS, min_size=1),
    mostly=SHARES,
    text_type=st.sampled_from(["category", "str"]),
)
def test_counting_agrees_with_great_expectations(rows, bounds, value_set, mostly, text_type):
    table = pd.DataFrame(rows, columns=["number", "text"]).astype({"number": float, "text": "str"})
    table = table.astype({"text": text_type})
    low, high = {"min_value": bounds[0]}, {"max_value": bounds[1]}
    settings = [
        (EXISTS, "number", {}),
        (NOT_NULL, "number", {"mostly": mostly}),
        (NOT_NULL, "text", {"mostly": mostly}),
        *((BETWEEN, "number", limits) for limits in (low, high, low | high)),
        (IN_SET, "text", {"value_set": value_set}),
        (IN_SET, "text", {"value_set": value_set, "mostly": mostly}),
        (MATCHES, "text", {"regex": r"^\d+$", "mostly": mostly}),
        (MATCHES, "text", {"regex": r"(?i)^(?!a$)", "mostly": mostly}),
    ]
    drafted = [Expectation(kind, {"column": name, **kwargs}, is_drafted=True) for kind, name, kwargs in settings]
    assert [quick_verdict(table, one) for one in drafted] == validate(table, drafted, "suite")


def test_anything_else_is_left_to_great_expectations():
    table = pd.DataFrame({"text": pd.Categorical(["a"]), "number": [1.0]})
    for one in (
        Expectation(BETWEEN, {"column": "number", "min_value": 1}),  # a user's own
        Expectation(BETWEEN, {"column": "text", "min_value": 1}, is_drafted=True),
        Expectation(IN_SET, {"column": "number", "value_set": ["1"]}, is_drafted=True),
        Expectation(EXISTS, {"column": "gone"}, is_drafted=True),
    ):
        assert quick_verdict(table, one) is None


def test_a_new_batch_gets_the_warnings_of_training_without_loading_great_expectations(tmp_path):
    cohort, rules = read(tmp_path, "external: away", home=HOME, away=AWAY)
    notes = check_expectations(cohort, rules, tmp_path / "suite.json", POLICY)
    assert len(notes) == 3
    assert check_expectations(cohort, rules, tmp_path / "suite.json", POLICY, quick=True) == notes
    cohort.take(cohort.positions("external")).features.dense.to_parquet(tmp_path / "batch.parquet")
    script = """
import sys, pathlib, pandas
from hoofbeat.cohort import Features
from hoofbeat.data.expectations import apply_expectations
notes = apply_expectations(Features(pandas.read_parquet("batch.parquet")), pathlib.Path("suite.json"))
print([note.count for note in notes], "great_expectations" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.strip() == f"{[note.count for note in notes]} False"

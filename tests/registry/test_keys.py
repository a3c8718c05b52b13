from hypothesis import example, given
from hypothesis import strategies as st

from hoofbeat.registry.keys import safe_key


@given(st.text(max_size=300), st.text(max_size=300))
@example("Na, serum", "Na: serum")
@example("../a", "a/")
@example("x" * 300, "x" * 301)
def test_mlflow_takes_every_key_and_no_two_names_share_one(one, other):
    from mlflow.utils.validation import _validate_metric_name

    _validate_metric_name(f"external.{safe_key(one)}.calibration_intercept_high")
    assert (safe_key(one) == safe_key(other)) == (one == other)

"""The one place that touches Great Expectations. Only counts come out of it, never a value."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from hoofbeat.data.expectations.suite import Expectation
from hoofbeat.errors import InputError


class Verdict(NamedTuple):
    success: bool
    unexpected: int | None = None
    """How many rows fail, where the expectation is about rows."""
    applies: bool = True
    """False if it could not be evaluated, as a range cannot on text."""


def validate(
    table: pd.DataFrame, expectations: Sequence[Expectation], source: str, counting: bool = True
) -> list[Verdict]:
    """A verdict for each, in order. `source` names the suite in the message about a malformed one.

    It is quicker without `counting` the rows that fail.
    """
    if not expectations:
        return []
    import great_expectations as gx

    batches = _batches()
    suite = gx.ExpectationSuite("hoofbeat", [_build(one, index, source) for index, one in enumerate(expectations)])
    texts = {name: object for name, dtype in table.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)}
    batch = batches.get_batch({"dataframe": (table.astype(texts) if texts else table).reset_index(drop=True)})
    detail = "BASIC" if counting else "BOOLEAN_ONLY"
    found = batch.validate(suite, result_format={"result_format": detail, "partial_unexpected_count": 0})
    verdicts = {
        result.expectation_config.meta["index"]: Verdict(
            bool(result.success), result.result.get("unexpected_count"), not _raised(result.exception_info)
        )
        for result in found.results
    }
    return [verdicts[index] for index in range(len(expectations))]


@cache
def _batches() -> Any:
    import great_expectations as gx

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}  # type: ignore[assignment]
    asset = context.data_sources.add_pandas("hoofbeat").add_dataframe_asset("table")
    return asset.add_batch_definition_whole_dataframe("whole")


def _build(expectation: Expectation, index: int, source: str) -> Any:
    from great_expectations.exceptions import GreatExpectationsError
    from great_expectations.expectations.registry import get_expectation_impl

    kwargs = {key: value for key, value in expectation.kwargs.items() if key not in ("result_format", "batch_id")}
    try:
        return get_expectation_impl(expectation.type)(**kwargs, meta={"index": index})
    except GreatExpectationsError:
        raise InputError(f"{source}: Great Expectations has no {expectation.type!r}, or refuses its kwargs.") from None
    except (ValueError, TypeError) as error:
        cause = " ".join(str(error).split("\n", 1)[-1].split())
        raise InputError(f"{source}: the kwargs of a {expectation.type} are wrong: {cause}") from None


def _raised(info: dict[str, Any] | None) -> bool:
    """An error in a metric is nested under that metric's name."""
    return bool(info and info.get("raised_exception", True))

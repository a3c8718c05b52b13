"""How the search reports a method that broke."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
_NUMBER = re.compile(r"(?<![A-Za-z\d_])[-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?")


class SearchFailed(RuntimeError):
    """Every selector x learner pair failed, so there is no model."""


@dataclass(frozen=True)
class Failure:
    reason: str


def attempt(work: Callable[[], T]) -> T | Failure:
    """Returns a `Failure` in place of raising, so that one broken method does not stop the others."""
    try:
        return work()
    except Exception as error:  # noqa: BLE001
        return Failure(_without_values(error))


def _without_values(error: Exception) -> str:
    """An error's first line with every number masked, since it goes to MLflow and could quote a patient's values.

    >>> _without_values(ValueError("float32 cannot hold array([ 1.5e+40, -61., .25]) in row 7\\nand so on"))
    'ValueError: float32 cannot hold array([ #, #, #]) in row #'
    """
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {_NUMBER.sub('#', first_line)[:200]}"

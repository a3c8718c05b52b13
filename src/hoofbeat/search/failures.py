"""How the search reports a method that broke."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


class SearchFailed(RuntimeError):
    """Every selector x learner pair failed, so there is no model."""


@dataclass(frozen=True)
class Failure:
    reason: str


def attempt(work: Callable[[], T]) -> T | Failure:
    """One method's fault must not cost the others' work, nor pass for a result."""
    try:
        return work()
    except Exception as error:  # noqa: BLE001
        return Failure(f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}")

"""A study's Great Expectations suite: drafted once, edited by its users, and applied to every later extract.

`applying` (start here) reads the `suite`, or has `drafting` make one. `judging` words what fails, with verdicts from
Great Expectations, through `engine`, or for commands that must start quickly from `quick_verdicts`.
"""

from hoofbeat.data.expectations.applying import apply_expectations, check_expectations

__all__ = ["apply_expectations", "check_expectations"]

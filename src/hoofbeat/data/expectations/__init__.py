"""A study's Great Expectations suite: drafted once, edited by its users, and applied to every later extract."""

from hoofbeat.data.expectations.applying import apply_expectations, check_expectations

__all__ = ["apply_expectations", "check_expectations"]

"""Measures of a set of risks, with their intervals."""

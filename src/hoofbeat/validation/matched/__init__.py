"""Analyses of matched case-control sets."""

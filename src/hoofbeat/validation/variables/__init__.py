"""Descriptions and explanations of single variables."""

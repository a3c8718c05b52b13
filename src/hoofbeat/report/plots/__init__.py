"""Figures from plain numbers. Nothing here knows of a study."""

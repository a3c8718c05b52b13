"""The study file and the recipes."""

"""Nested cross-validation: folds, tuning, stacking, calibration, workers and resume."""

"""Tunes one selector and learner pair on a training set's inner folds."""

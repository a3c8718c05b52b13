"""Learners. Each keeps its fitted state in plain arrays, so a saved model outlives library upgrades."""

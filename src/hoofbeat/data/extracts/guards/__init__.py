"""Checks on whole extracts. Each module's `check` yields problems, which stop the run, and notes, which do not."""

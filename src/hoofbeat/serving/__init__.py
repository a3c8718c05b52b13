"""The calculator page and its API."""

"""Goes once its caller has moved."""

from hoofbeat.report.used_sites import mark_sites_used

__all__ = ["mark_sites_used"]

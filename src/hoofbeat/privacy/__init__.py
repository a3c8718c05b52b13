"""What may be said about a few patients in anything that is shared."""

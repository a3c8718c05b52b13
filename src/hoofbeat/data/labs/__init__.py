"""What laboratories write: `values` and `answers`, `units` and their `unit_spelling`, and the `dictionary`."""

"""Pure functions of predictions: measures, tests, tables and drift."""

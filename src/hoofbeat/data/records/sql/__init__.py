"""Files and their dates as relations in DuckDB."""

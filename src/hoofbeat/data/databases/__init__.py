"""Reads tables and queries of a database by copying them to private Parquet files, which the file readers then take.

`copies` decides what is fetched and how long it is kept. `fetching` streams it from one of the read-only `snapshots`,
and `columns` gives the driver's values their types.
"""

"""From hospitals' files to a checked, harmonised cohort.

A study has one of two kinds of data, and `source` gives both one interface:

    extracts/       tables with one row for each patient or visit
    records/        dated records, from which such a table is built

Both use:

    reading/        reads a file of any format into a table of the cells that the hospital wrote
    databases/      copies a database's tables and queries to private files, for those readers
    labs/           knows lab results, units and analytes
    harmonising/    turns a table into values by the study's `Rules`, row by row, in training and in prediction
    expectations/   drafts and applies the study's Great Expectations suite

The single modules are shared too:

    cells, dates, names             what a column, a date or a name says
    variables, patients             what a variable is, and who a row is
    leaks, pure_groups              variables that give the outcome away
    site_units, mixed_units         units that nobody declared
    follow_up                       those who were lost before the horizon
    problems                        the message that stops a run
    checked_table, writing          what `check --out` writes, and CSV files
"""

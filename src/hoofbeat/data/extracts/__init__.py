"""Makes a cohort from tables with one row for each patient or visit. `cohort.read_extracts` runs these in turn:

    files           opens each extract, and finds each row's site, patient and role
    drafting/       decides what the variables are, from the study file and the development rows
    assembling      harmonises each extract, chooses its rows and joins them
    guards/         checks the whole for leaks, lost cases, undeclared units and codes, and shared patients

`people` recognises names and person keys, and `starter` drafts a study file for `hoofbeat init`, for which
`matching/` lines up hospitals' columns.
"""

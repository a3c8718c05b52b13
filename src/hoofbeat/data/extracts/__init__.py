"""Makes a cohort from tables with one row for each patient or visit. `cohort.read_extracts` runs these in turn:

    files           opens each extract, and finds each row's site, patient and role
    drafting/       decides what the variables are, from the study file and the development rows
    assembling      harmonises each extract, chooses its rows and joins them
    guards/         checks the whole for leaks, lost cases, undeclared units and codes, and shared patients

`weights_and_times` reads each row's weight and follow-up, and `people` recognises names and person keys.

`source` is what the rest of Hoofbeat calls. For a finished model, `for_model` reads a study and `new_files` one file.
`starter` drafts a study file for `hoofbeat init`: `matching/` lines up hospitals' columns, and `telltale_names` finds
those that should be no predictors.
"""

"""From hospitals' files to a checked, harmonised cohort. Start at `extracts.read_extracts`, which runs these in turn:

    reading/        a file, however it was saved, to a table of the cells that the hospital wrote
    sources         each row's site, patient and role
    drafting/       the `Rules`: what the variables are, from the study file and the development rows
    harmonising/    a table and the `Rules` to values, row by row. `predict` and the calculator use it too
    assembling      the chosen rows of all extracts, as one cohort
    guards/         checks on the whole: leaks, undeclared units, shared patients

`expectations/` then applies the study's Great Expectations suite. `labs/` knows results, units and analytes, and
`starter` drafts a study file. The other modules are small tools that these share.
"""

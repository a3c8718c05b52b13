"""Drafts a study's `Rules` from its study file and its development rows, and from no other row.

`draft` runs the steps: `aligning` groups the extracts' columns into variables, `references` finds those that the study
file names, `survey` describes their cells, and `kinds` and `identifying` decide what each one is.
Before that, `pressures` splits columns such as 120/80.
"""

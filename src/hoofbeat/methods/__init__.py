"""scikit-learn estimators, in the order in which a fit uses them: `preparation/`, `selectors/` and `learners/`.

`catalogue` lists them under the names that study files use, and `space` describes the settings to search. `ragged`
lets them work on thousands of columns at once.
"""

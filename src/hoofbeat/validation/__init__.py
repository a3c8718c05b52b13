"""Scored rows in, tables and estimates out. Nothing here knows of a search, so a frozen model gets the same analysis.

- `analysis`: a `Validation` holds a cohort and its risks, and divides them into `samples`. Start here.
- `scored`, `estimates`, `measures/`: rows with their risks, and what is measured on them. To add a measure, write a
  function of `Scored` in `measures/` and list it in `measures/catalogue.py`.
- `held_out`: the risks of cross-validation, and what they say about the candidates.
- `site_results`: several runs' summaries, read back and checked for pooling.
- `subgroups`, `cohort_tables`, `variables/`, `matched/`, `drift/`, `screening_yield`: the other analyses.
- `bands`, `disclosed_bands`: the thresholds for ruling out and in, and what may be said of the patients in each band.
"""

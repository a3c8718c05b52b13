"""The report. `findings.gather` works it out, and `writing.write_report` saves it.

- `analysis`, `setting`, `held_out`: the run's predictions, as rows that can be measured.
- `results/`: what the first screen, the summary and the sections work out from them.
- `verdict`, `summary`, `methods_text`: the first screen, summary.json and the methods.
- `sections/`: a function for each section, listed in `contents`. Each returns `blocks`, and draws with `plots/`.
- `page`, `templates/`, `wording`: blocks as HTML, and numbers as text.
"""

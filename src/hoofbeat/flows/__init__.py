"""Whole jobs, from a study to its results, and everything that touches Prefect.

- What users call: `planning`, `checking`, `training`, `promoting`, `loading`, `exporting`, `validating`, `pooling`,
  `recalibrating`, `screening`, `monitoring`. A Prefect server calls the flows in `scheduled`.
- `unseen` finds the rows that are new to a model.
- A training, in order: `options` and `destinations` (what `--out` may name), `inputs`, `stages` (start here),
  `variants` (the search again, with one thing changed), `backtesting`, `saving`, `publishing`.
  A `watcher` hears of its progress.
- `interruptions/` makes a run take effect whole or not at all, and `orchestration/` records it in Prefect. After a
  kill, the next command's `recovery` tidies up after both.
"""

"""Whole jobs, from a study to its results, and everything that touches Prefect.

- What users call: `checking`, `training`, `promoting`, `loading`, `validating`, `monitoring`.
- A training, in order: `options` and `destinations` (what `--out` may name), `inputs`, `stages` (start here),
  `windows`, `saving`. A `watcher` hears of its progress.
- All or nothing: an `attempt` writes a draft, and `publishing` moves it in while `signals` wait. After a kill,
  `recovery` finishes or undoes what the `journal` lists.
- Prefect: `server` starts `server_process`, and `train_flow` records the stages as `tasks`. `scheduling` deploys the
  flows in `scheduled`.
"""

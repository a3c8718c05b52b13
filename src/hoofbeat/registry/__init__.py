"""Everything that touches MLflow: tracking, versions and the promotion gate.

- The store: `store` opens it (start here). `database` and `older_models` keep a moved or older one usable, `failures`
  words its errors, and `pages` serves it behind a login.
- Training: `holdout` sets the gate's patients aside. `tracking` logs the run, with its `fingerprints`, under safe
  `keys`. `pyfunc` stores the model with its `wheel`, and `trained_on` remembers its patients.
- Using a model: `versions` finds and loads one, and `lookup` checks it against the study. `monitoring` logs a batch.
- Promotion: `evidence` chooses between `gate_patients` and a run's `recorded_figures`, `gate` has the checks,
  `promotion` moves the alias, and `decisions` records why. For dated records, `gate_backtest` screens those patients.
"""

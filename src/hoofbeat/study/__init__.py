"""The study file and the recipes. `loading` reads a file, and `schema` (start here) gives each key to its part.

- The data: `extracts`, or `records` with their `sources` and `durations`. Both have `variables`.
- The search: `recipe`, with `baselines`, `classifiers` and `thresholds`, laid over one of the `named_recipes`.
- `gate` and `privacy`. `section` is what all parts share.
"""

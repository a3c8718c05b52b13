"""Nested cross-validation: from a cohort and a recipe to a model, and to held-out risks that judge it honestly.

1. `splits` plans the outer folds, once `feasibility` has checked the recipe against the data.
2. `nested` runs `procedure` on each outer training set, and once more on all development rows. The procedure:
   a. prepares each inner fold (`training_sets`), allows for its sites (`site_effects`), and ranks its columns;
   b. tunes each selector x learner pair (`tuning/`), and fits the `baselines`;
   c. calibrates and stacks the pairs (`stacking`), and chooses the model (`candidates`).
   For a card of points or an equation, `written` does all of that but the baselines.
3. `gathering` joins what the folds gave into one `results.SearchResult`.

`workers/` runs the procedure's tasks and keeps their checkpoints. docs/search.md explains the terms.
"""

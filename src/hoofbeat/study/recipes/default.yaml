# A varied portfolio, each learner starting from known-good settings, then stacked.
selectors: [all]
learners: [logistic, additive, logistic_boost, xgboost, lightgbm_extra, lightgbm_pairs]
trials: {quick: 1, standard: 3, thorough: 25}
keep_gaps: true
# This stack gains nothing from picking among trials or from more inner folds, and a little from averaging trials. A
# study that gives its own selectors, learners, spaces or stack may need tuning, and keeps the usual trials and folds.
if_portfolio_unchanged:
  trials: {quick: 1, standard: 1, thorough: 6}
  averaged_trials: 4
  inner_folds: 3

# A varied portfolio, each learner tuned from known-good settings, then stacked.
selectors: [all]
learners: [logistic, logistic_boost, xgboost, lightgbm, lightgbm_extra, catboost]
trials: {quick: 1, standard: 3, thorough: 25}
keep_gaps: true

# Sjögren disease from routine lab tests: six selectors vote on a short panel, and five learners on it are stacked.
selectors: [mutual_info, mrmr, relieff, lasso, ridge, rfe, consensus]
choose_from: [consensus]
learners: [naive_bayes, knn, lightgbm, logistic, random_forest, svm, xgboost]
trials: {quick: 1, standard: 3, thorough: 25}
stack: 5
max_missing: {row: 0.5, column: 0.8}
impute: forest
scale: min_max
resample: {method: adasyn, ratio: 0.5}
# Each of the 49 pairs is fitted in every inner fold of tens of thousands of rows, so the ensembles are small.
inner_folds: 3
spaces:
  learners:
    lightgbm:
      n_estimators: {path: [25, 50, 75, 100, 150]}
      learning_rate: {log: [0.04, 0.2], start: 0.08}
      num_leaves: {integer: [4, 24]}
      reg_lambda: {log: [0.1, 30]}
    xgboost:
      n_estimators: {path: [25, 50, 75, 100, 150]}
      learning_rate: {log: [0.05, 0.25], start: 0.1}
      max_depth: {integer: [1, 5], start: 3}
      min_child_weight: {log: [0.5, 10]}
    random_forest:
      n_estimators: 60
      max_leaf_nodes: 64
      max_depth: {integer: [4, 12]}
      min_samples_leaf: {integer: [3, 30], start: 5}

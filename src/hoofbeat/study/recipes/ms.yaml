# Conversion to multiple sclerosis: six learners on all variables, each tuned, on five folds.
selectors: [all]
learners: [catboost, xgboost, lightgbm, random_forest, svm, logistic]
trials: {quick: 2, standard: 15, thorough: 100}
stack: 0
folds: 5
# The boosters get wider spaces than in the default portfolio, where the stack makes up for little tuning.
spaces:
  learners:
    catboost:
      n_estimators: &rounds {path: [25, 50, 75, 100, 150, 200, 300]}
      learning_rate: &rate {log: [0.02, 0.2], start: 0.05}
      depth: {integer: [2, 6], start: 4}
      l2_leaf_reg: {log: [1, 30]}
      rsm: 0.5
    xgboost:
      n_estimators: *rounds
      learning_rate: *rate
      max_depth: {integer: [1, 6]}
      colsample_bytree: {uniform: [0.3, 1]}
      min_child_weight: {log: [0.5, 10]}
    lightgbm:
      n_estimators: *rounds
      learning_rate: *rate
      num_leaves: {integer: [3, 31]}
      colsample_bytree: {uniform: [0.3, 1]}
      reg_lambda: {log: [0.1, 30]}

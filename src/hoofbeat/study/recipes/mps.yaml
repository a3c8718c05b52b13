# Mucopolysaccharidosis from diagnosis flags: nine learners by eight selectors, with SMOTE.
selectors: [all, expert, chi2, lasso, mutual_info, logistic, bat, genetic]
learners: [adaboost, tree, naive_bayes, xgboost, knn, logistic, mlp, random_forest, svm]
trials: {quick: 1, standard: 10, thorough: 100}
objective: auc
stack: 0
resample: {method: smote, neighbours: 5}
folds: 5
inner_folds: 5
spaces:
  selectors:
    mutual_info: {k: {choice: [10, 20, 40, 80]}}
    logistic: {k: {choice: [10, 20, 40, 80]}}
  learners:
    adaboost:
      n_estimators: {integer: [25, 200]}
      learning_rate: {log: [0.01, 1]}
    tree:
      max_depth: {integer: [2, 12], start: 4}
      min_samples_leaf: {integer: [1, 10]}
      criterion: {choice: [gini, entropy]}
    naive_bayes:
      var_smoothing: {log: [1.0e-9, 1], start: 0.01}
    xgboost:
      n_estimators: {integer: [50, 400]}
      max_depth: {integer: [2, 8]}
      learning_rate: {log: [0.01, 0.3]}
      subsample: {uniform: [0.5, 1]}
      colsample_bytree: 1.0
    knn:
      n_neighbors: {integer: [1, 25]}
      p: {choice: [1, 2]}
      weights: {choice: [uniform, distance]}
    logistic:
      C: {log: [0.001, 100]}
    mlp:
      hidden_layer_sizes: {choice: [16, 32, 64]}
      alpha: {log: [1.0e-5, 1], start: 0.1}
      learning_rate_init: {log: [0.001, 0.03]}
      max_iter: 300
    random_forest:
      n_estimators: {integer: [50, 400]}
      max_depth: {integer: [2, 16]}
      min_samples_leaf: {integer: [1, 10]}
    svm:
      C: {log: [0.01, 100]}
      gamma: {log: [1.0e-4, 1], start: 0.03}
      kernel: {choice: [rbf, linear]}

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
      n_estimators: {path: [25, 35, 50, 75, 100, 125, 150, 175, 200]}
      learning_rate: {log: [0.01, 1]}
    tree:
      max_depth: {integer: [2, 12], start: 4}
      min_samples_leaf: {integer: [1, 10]}
      criterion: {choice: [gini, entropy]}
    naive_bayes:
      var_smoothing: {path: [1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 1.0e-4, 1.0e-5, 1.0e-6, 1.0e-7, 1.0e-8, 1.0e-9]}
    xgboost:
      n_estimators: {path: [50, 75, 100, 150, 200, 250, 300, 400]}
      max_depth: {integer: [2, 8]}
      learning_rate: {log: [0.01, 0.3]}
      subsample: {uniform: [0.5, 1]}
      colsample_bytree: 1.0
    knn:
      n_neighbors: {path: [25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]}
      p: {choice: [1, 2]}
      weights: {choice: [uniform, distance]}
    logistic:
      C: {path: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]}
    mlp:
      hidden_layer_sizes: {choice: [16, 32, 64]}
      alpha: {log: [1.0e-5, 1], start: 0.1}
      learning_rate_init: {log: [0.001, 0.03]}
      max_iter: 300
    random_forest:
      n_estimators: {path: [400, 300, 200, 150, 100, 50]}
      max_depth: {integer: [2, 16]}
      min_samples_leaf: {integer: [1, 10]}
    svm:
      C: {log: [0.01, 100]}
      gamma: {log: [1.0e-4, 1], start: 0.03}
      kernel: {choice: [rbf, linear]}

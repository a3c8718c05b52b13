# Rare diseases in claims data: five learners on matched sets, judged on three tenths of the sets.
selectors: [all]
learners: [conditional_logistic, lasso_logistic, tree, random_forest, svm]
trials: {quick: 2, standard: 8, thorough: 40}
stack: 0
resample: {method: class_weights, learners: [tree, random_forest, svm]}
holdout: {fraction: 0.3}
spaces:
  learners:
    tree:
      max_depth: 30
      min_samples_leaf: {integer: [5, 40], start: 10}
      ccp_alpha: {log: [0.0005, 0.02], start: 0.004}

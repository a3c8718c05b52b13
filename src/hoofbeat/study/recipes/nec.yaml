# Necrotising enterocolitis: a bee swarm with Q-learning beside seven other selectors, all before a linear SVM.
selectors: [rqbso, mrmr, relieff, genetic, bee_swarm, rfe, lasso, ridge]
choose_from: [rqbso]
learners: [linear_svm]
trials: {quick: 1, standard: 4, thorough: 4}
objective: auc
stack: 0
max_missing: {column: 0.3}
impute: knn
scale: z_score
folds: 10
spaces:
  learners:
    linear_svm: {C: 1.0}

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

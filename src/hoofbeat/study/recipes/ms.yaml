# Conversion to multiple sclerosis: six learners on all variables, each tuned, on five folds.
selectors: [all]
learners: [catboost, xgboost, lightgbm, random_forest, svm, logistic]
trials: {quick: 2, standard: 15, thorough: 100}
stack: 0
folds: 5

"""Every method that a study can name. Classes load on first use, so checking a name costs no heavy import."""

from importlib import import_module
from typing import Any

LEARNERS = {
    "logistic": "learners.linear.Logistic",
    "lasso_logistic": "learners.linear.LassoLogistic",
    "hinge_logistic": "learners.linear.HingeLogistic",
    "additive": "learners.additive.Additive",
    "conditional_logistic": "learners.conditional.ConditionalLogistic",
    "naive_bayes": "learners.naive_bayes.NaiveBayes",
    "knn": "learners.neighbours.Neighbours",
    "tree": "learners.tree.Tree",
    "random_forest": "learners.lightgbm.RandomForest",
    "extra_trees": "learners.lightgbm.ExtraTrees",
    "adaboost": "learners.adaboost.AdaBoost",
    "xgboost": "learners.xgboost.XGBoost",
    "lightgbm": "learners.lightgbm.LightGBM",
    "lightgbm_extra": "learners.lightgbm.LightGBMExtra",
    "lightgbm_deep": "learners.lightgbm.LightGBMDeep",
    "lightgbm_pairs": "learners.paired_trees.PairedTrees",
    "logistic_boost": "learners.logistic_boost.LogisticBoost",
    "catboost": "learners.catboost.CatBoost",
    "svm": "learners.svm.SVM",
    "linear_svm": "learners.linear.LinearSVM",
    "mlp": "learners.mlp.MLP",
}
SELECTORS = {
    "all": "selectors.given.All",
    "expert": "selectors.given.Expert",
    "chi2": "selectors.univariate.ChiSquared",
    "mutual_info": "selectors.univariate.MutualInformation",
    "lasso": "selectors.linear.LassoSelector",
    "ridge": "selectors.linear.RidgeSelector",
    "logistic": "selectors.linear.LogisticSelector",
    "rfe": "selectors.linear.RecursiveElimination",
    "mrmr": "selectors.mrmr.MRMR",
    "relieff": "selectors.relieff.ReliefF",
    "genetic": "selectors.genetic.Genetic",
    "bat": "selectors.bat.Bat",
    "bee_swarm": "selectors.bees.BeeSwarm",
    "rqbso": "selectors.bees.RQBSO",
    "consensus": "selectors.consensus.Consensus",
}
IMPUTERS = {
    "median": "preparation.imputers.MedianImputer",
    "forest": "preparation.forest_imputer.ForestImputer",
    "knn": "preparation.neighbour_imputer.NeighbourImputer",
}


def method_class(entry: str) -> Any:
    """The class behind an entry of one of the catalogues above."""
    module, _, name = entry.rpartition(".")
    return getattr(import_module(f"hoofbeat.methods.{module}"), name)

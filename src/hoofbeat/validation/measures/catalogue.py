"""Every measure of one set of risks, under the names that summary.json and MLflow use.

To add one, give it a label here and a line in `measure`. The report's tables, summary.json and MLflow then have it.
"""

from collections.abc import Mapping
from typing import Any

from hoofbeat.validation.estimates import Estimate, undefined
from hoofbeat.validation.measures import calibration, classification, discrimination
from hoofbeat.validation.scored import Scored

Measures = dict[str, Estimate]

LABELS = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "calibration_intercept": "Calibration intercept",
    "calibration_slope": "Calibration slope",
    "observed_over_expected": "Observed ÷ expected cases",
    "ici": "Mean calibration error (ICI)",
    "e90": "90th percentile of that error (E90)",
    "emax": "Largest calibration error (Emax)",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Accuracy",
    "f1": "F1",
    "mcc": "MCC",
}
AT_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "f1", "mcc")


def measure(scored: Scored) -> Measures:
    """
    >>> measures = measure(Scored.of([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]))
    >>> measures["auc"].value, measures["sensitivity"].value
    (0.75, 0.5)
    """
    return {
        "auc": discrimination.auc(scored),
        "average_precision": discrimination.average_precision(scored),
        "brier": calibration.brier(scored),
        "log_loss": calibration.log_loss(scored),
        "calibration_intercept": calibration.calibration_intercept(scored),
        "calibration_slope": calibration.calibration_slope(scored),
        "observed_over_expected": calibration.observed_over_expected(scored),
        **calibration.smoothed_errors(scored),
        **classification.threshold_measures(scored),
    }


def unmeasured(reason: str) -> Measures:
    return dict.fromkeys(LABELS, undefined(reason))


def as_json(measures: Mapping[str, Estimate]) -> dict[str, Any]:
    """`auc`, `auc_ci` and so on. An undefined measure is None, with `auc_reason` beside it."""
    return {name: entry for key, estimate in measures.items() for name, entry in estimate.as_json(key).items()}

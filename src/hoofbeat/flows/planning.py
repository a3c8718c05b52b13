"""`hoofbeat.size`: how many patients a study needs, before there are data."""

from math import ceil

import pandas as pd

from hoofbeat.errors import InputError
from hoofbeat.validation.measures.sample_size import USUAL_SHARE, largest_r2, riley_sizes
from hoofbeat.validation.measures.validation_size import WIDTHS, r2_of_auc, validation_sizes

_AIMS = {
    "shrinkage": "Coefficients need shrinking by under 10%",
    "optimism": "Nagelkerke's R² is too high by under 0.05",
    "overall_risk": "The overall risk to within 5 percentage points",
    "observed_over_expected": "Observed over expected",
    "calibration_slope": "The calibration slope",
    "auc": "The AUC",
    "net_benefit": "Standardised net benefit",
}


def size(
    prevalence: float,
    parameters: int | None = None,
    auc: float | None = None,
    r2: float | None = None,
    threshold: float | None = None,
) -> pd.DataFrame:
    """How many patients it takes to develop a model, and to validate one, by Riley's criteria.

    Parameters
    ----------
    prevalence : float
        The share of the study's patients who will be cases.
    parameters : int, optional
        To develop a model: the candidate predictors, with a category counted once for each level but one.
    auc : float, optional
        The AUC that is expected. Validation needs it.
    r2 : float, optional
        The Cox-Snell R² that is expected. By default it follows from `auc`, or is 15% of the largest possible.
    threshold : float, optional
        The risk at which one would act, to size a validation for net benefit too.

    Returns
    -------
    DataFrame
        A row for each criterion: `purpose`, `criterion`, `aim`, `patients` and `cases`. The largest of a purpose is
        its minimum.

    Examples
    --------
    >>> int(size(0.174, parameters=24, r2=0.288)["patients"].max())
    662
    """
    _check_range("prevalence", prevalence, 0, 1)
    _check_range("auc", auc, 0.5, 1)
    _check_range("threshold", threshold, 0, 1)
    _check_range("r2", r2, 0, largest_r2(prevalence))
    if parameters is None and (auc is None or r2 is not None):
        raise InputError("Give the number of `parameters` to develop a model, or the expected `auc` to validate one.")
    if parameters is not None and not parameters >= 1:
        raise InputError("`parameters` must be at least 1.")
    if threshold is not None and auc is None:
        raise InputError("`threshold` is for sizing a validation, which needs the expected `auc` too.")
    sizes = {}
    if parameters:
        r2 = r2 or (r2_of_auc(prevalence, auc) if auc else USUAL_SHARE * largest_r2(prevalence))
        sizes["develop"] = riley_sizes(parameters, prevalence, r2)
    if auc:
        sizes["validate"] = validation_sizes(prevalence, auc, threshold=threshold)
    rows = [
        (purpose, name, _aim(name), patients, ceil(round(patients * prevalence, 6)))
        for purpose, by_criterion in sizes.items()
        for name, patients in by_criterion.items()
    ]
    return pd.DataFrame(rows, columns=["purpose", "criterion", "aim", "patients", "cases"])


def _aim(criterion: str) -> str:
    return _AIMS[criterion] + (f", with a 95% interval {WIDTHS[criterion]:g} wide" if criterion in WIDTHS else "")


def _check_range(name: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low + 1e-6 <= value <= high - 1e-6:
        hint = f" For {value:g}%, write {value / 100:g}." if 1 <= value < 100 else ""
        raise InputError(f"`{name}` must lie between {low:g} and {high:.3g}.{hint}")

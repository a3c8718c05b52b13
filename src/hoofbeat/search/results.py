"""What the search returns."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.search.risk_model import RiskModel
from hoofbeat.search.splits import Split

Kind = Literal["model", "stack", "pair", "baseline"]

MODEL = "model"
"""The candidate that the whole procedure chose in each split. Its figures are the headline."""
STACK = "stack"
PLAIN_LOGISTIC = "plain logistic regression"
BEST_VARIABLE = "best single variable"
TESTS_DONE = "which tests were done"


@dataclass(frozen=True)
class Candidate:
    """One row of the table of candidates. `settings`, `trials` and `features` are those of the final fit."""

    name: str
    kind: Kind
    selector: str | None
    learner: str
    settings: dict[str, Any]
    trials: int
    features: tuple[str, ...]
    failure: str | None = None
    """Why it failed in some split. It then has no predictions and is not ranked."""


@dataclass(frozen=True)
class SplitResult:
    """What the procedure made of one split's training rows."""

    split: Split
    model: RiskModel
    candidates: dict[str, RiskModel]
    """The best pair of each learner, each as a model of its own, by the candidate's name."""
    features: dict[str, tuple[str, ...]]
    """The variables that each candidate used."""
    thresholds: dict[str, float]
    inner_risk: np.ndarray
    """The model's out-of-fold risks of the training rows."""


@dataclass(frozen=True)
class SearchResult:
    model: RiskModel
    """Fitted on all development rows."""
    baselines: dict[str, RiskModel]
    """Fitted on all development rows, to be scored beside the model at external sites."""
    candidates: tuple[Candidate, ...]
    predictions: pd.DataFrame
    """Held-out risks: scheme, repeat, fold, row (a position in the cohort), candidate, risk."""
    splits: tuple[SplitResult, ...]
    development_risk: np.ndarray
    """The final fit's calibrated inner out-of-fold risks: what risks look like in rows that a model has not seen."""
    notes: tuple[Note, ...]
    seconds: float

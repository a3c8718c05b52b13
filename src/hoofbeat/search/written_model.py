"""The product of `recipe: points` and `recipe: equation`: a model that is nothing but its printed formula."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hoofbeat.cohort import Features
from hoofbeat.methods.written.formula import Formula, Levels
from hoofbeat.search.risk_model import RiskModel


@dataclass(frozen=True)
class WrittenModel(RiskModel):
    """It prepares nothing and averages over nothing. Its one member only names it, and `typical` is by term."""

    preparation: None  # type: ignore[assignment]
    formula: Formula = field(kw_only=True)
    learned_gaps: dict[str, float] = field(kw_only=True)

    @property
    def inputs(self) -> list[str]:
        return self.formula.variables

    @property
    def levels(self) -> dict[str, list[str]]:
        return {term.variable: list(term.levels) for term in self.formula.terms if isinstance(term, Levels)}

    @property
    def holds_rows(self) -> bool:
        return False

    @property
    def gap_shifts(self) -> dict[str, float]:
        return self.learned_gaps

    def log_odds(self, features: Features) -> np.ndarray:
        return self.formula.log_odds(features)

    def averaged_over(self, features: Features) -> pd.DataFrame:
        return pd.DataFrame(False, range(len(features)), self.inputs)

    def explain(self, features: Features) -> tuple[pd.DataFrame, float]:
        """The SHAP value of a term in a sum is its distance from its mean."""
        values = self.formula.scale * (self.formula.parts(features) - self.typical)
        return pd.DataFrame(values, columns=self.inputs), float(self.formula.at_total(self.typical.sum()))

    def interactions(self, features: Features) -> None:
        return None

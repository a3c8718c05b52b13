"""Sensitivity and specificity against the true diagnosis, when the case definition itself makes mistakes.

The formulas are those of Habibzadeh (2023, doi:10.11613/BM.2023.010101). They assume that the model and the
definition err independently, and that the table is a cross-section of the population.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Table(NamedTuple):
    """Against the case definition."""

    true_positives: float
    false_positives: float
    false_negatives: float
    true_negatives: float

    @property
    def sensitivity(self) -> float:
        return self.true_positives / (self.true_positives + self.false_negatives)

    @property
    def specificity(self) -> float:
        return self.true_negatives / (self.true_negatives + self.false_positives)


@dataclass(frozen=True)
class Corrected:
    sensitivity: float | None
    specificity: float | None
    doubt: str | None = None
    """Why a value is undefined, or was cut to lie between 0 and 1."""


def population_table(outcome: np.ndarray, positive: np.ndarray, weight: np.ndarray) -> Table:
    """Each row counts for the people that it stands for. A matched sample's own table has far too many cases."""
    case = outcome == 1
    cells = (positive & case, positive & ~case, ~positive & case, ~positive & ~case)
    return Table(*(float(weight[cell].sum()) for cell in cells))


def correct_accuracy(table: Table, reference_sensitivity: float, reference_specificity: float) -> Corrected:
    true_positives, false_positives, false_negatives, true_negatives = table
    everyone, defined = sum(table), true_positives + false_negatives
    # These are the true cases and the true non-cases, each times the definition's Youden index.
    ill, well = defined - everyone * (1 - reference_specificity), everyone * reference_sensitivity - defined
    if ill <= 0:
        return Corrected(
            None,
            None,
            f"A definition with specificity {reference_specificity:g} would by error alone mark more people than "
            "meet it here. Its specificity in this population must be higher.",
        )
    if well <= 0:
        return Corrected(None, None, "More people meet the definition than its stated sensitivity allows.")
    sensitivity = ((true_positives + false_positives) * reference_specificity - false_positives) / ill
    specificity = ((false_negatives + true_negatives) * reference_sensitivity - false_negatives) / well
    inside = np.clip([sensitivity, specificity], 0, 1).tolist()
    doubt = "The formula gave a value outside 0 to 1, by chance or because the two do not err independently."
    return Corrected(inside[0], inside[1], None if np.allclose(inside, [sensitivity, specificity]) else doubt)

"""Riley's minimum sample size for this study."""

from dataclasses import dataclass

from hoofbeat.cohort import SMALLEST_COUNT
from hoofbeat.report.analysis import Analysis
from hoofbeat.validation.measures.sample_size import largest_r2, r2_from_auc, riley_sizes

_CAUTIOUS_SHARE = 0.15
"""Of the largest possible R²: what Riley advises taking when nothing better is known."""


@dataclass(frozen=True)
class NeededSize:
    patients: int
    parameters: int
    r2: float
    r2_from_auc: bool
    by_criterion: dict[str, int]

    @property
    def minimum(self) -> int:
        return max(self.by_criterion.values())


def needed_size(analysis: Analysis) -> NeededSize:
    """Every variable on offer counts, selected or not, and a category counts once for each level but one."""
    features = analysis.cohort.features.take(analysis.development)
    categories = features.dense.select_dtypes("category")
    levels = [(column.value_counts() >= SMALLEST_COUNT).sum() for _, column in categories.items()]
    parameters = features.dense.shape[1] - len(levels) + sum(max(count - 1, 1) for count in levels)
    if features.codes is not None:
        parameters += ((features.codes != 0).sum(axis=0) >= SMALLEST_COUNT).sum()
    share = float(analysis.cohort.outcome[analysis.development].mean())
    implied = r2_from_auc(max(analysis.internal.measures["auc"].value or 0.5, 0.5), share)
    r2 = max(implied, _CAUTIOUS_SHARE * largest_r2(share))
    sizes = riley_sizes(int(parameters), share, r2)
    return NeededSize(analysis.count_patients(analysis.development), int(parameters), r2, r2 == implied, sizes)

"""Held-out performance against the number of tests, and the smallest panel that is as good as the best."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from hoofbeat.validation.estimates import Estimate
from hoofbeat.validation.held_out import MODEL, HeldOut
from hoofbeat.validation.measures.catalogue import Measures
from hoofbeat.validation.measures.discrimination import auc_difference

NEGLIGIBLE_AUC = 0.01


@dataclass(frozen=True)
class Panel:
    """The whole procedure under one cap on the number of tests."""

    size: int
    held_out: HeldOut
    variables: Sequence[str]
    """Those chosen on all development rows."""
    test_of: Mapping[str, str]
    """The group of each variable that is ordered together with others."""
    costs: Mapping[str, float]

    @cached_property
    def measures(self) -> Measures:
        return self.held_out.measures(MODEL)

    @property
    def tests(self) -> dict[str, list[str]]:
        """Each of the panel's tests, with its variables."""
        tests: dict[str, list[str]] = {}
        for name in self.variables:
            tests.setdefault(self.test_of.get(name, name), []).append(name)
        return tests

    @property
    def cost(self) -> float | None:
        return sum(self.costs.get(test, 1.0) for test in self.tests) if self.costs else None

    @cached_property
    def frequency(self) -> Counter[str]:
        """How many of the outer training sets chose each test."""
        panels = (fold.variables[MODEL] for fold in self.held_out.splits)
        return Counter(test for panel in panels for test in dict.fromkeys(self.test_of.get(n, n) for n in panel))

    def share_choosing(self, test: str) -> float:
        return self.frequency[test] / len(self.held_out.splits)

    @property
    def stability(self) -> float | None:
        """The share of the panel's tests that an outer training set chose too, on average."""
        shares = [self.share_choosing(test) for test in self.tests]
        return sum(shares) / len(shares) if shares and len(self.held_out.splits) > 1 else None


@dataclass(frozen=True)
class PanelSizes:
    panels: Sequence[Panel]
    """From the smallest up, on the same rows and splits."""
    own: Panel
    """The one among them that is the study's model."""

    @cached_property
    def best(self) -> Panel:
        return max(self.panels, key=lambda panel: panel.measures["auc"].value or 0)

    @cached_property
    def shortfalls(self) -> dict[int, Estimate]:
        """By size, how far the AUC lies below the best's."""
        best = self.best.held_out.scored()
        return {panel.size: auc_difference(best, panel.held_out.scored()) for panel in self.panels}

    @cached_property
    def smallest(self) -> Panel:
        """Within one standard error of the best (after Breiman et al. 1984), or so near that it cannot matter."""
        gaps = ((panel, self.shortfalls[panel.size]) for panel in self.panels)
        return next(panel for panel, gap in gaps if (gap.value or 0) <= max(NEGLIGIBLE_AUC, gap.se or 0))

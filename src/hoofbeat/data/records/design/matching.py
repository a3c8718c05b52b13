"""Draws controls for cases, at random and without replacement.

The draws come from each person's ticket, as in consistent hashing (Karger 1997). So when people or cases are added,
only the few sets that they compete with change.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hoofbeat.data.records.design.lots import scrambled, uniform

Suits = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Whether each control suits the case beside it. Both are given as positions."""

_RANDOM_TRIES = 40


class Entrants(NamedTuple):
    births: np.ndarray
    tickets: np.ndarray


def draw_controls(
    cases: Entrants, pool: Entrants, tolerance: float, per_case: int, suits: Suits
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a case and a control, as positions among the cases and in the pool.

    Every case gets its first control before any gets a second, so that scarce controls are shared. A case is left
    short only if no free control suits it. Of two cases that draw the same control, the one listed first gets it.
    """
    draws = _Draws(cases, pool, tolerance, suits)
    wanting = np.arange(len(cases.births) if len(pool.births) else 0)
    pairs = [np.empty((2, 0), dtype=np.int64)]
    for turn in range(per_case):
        drawn = draws.one_control_each(wanting, turn)
        wanting = wanting[drawn >= 0]
        pairs.append(np.stack([wanting, drawn[drawn >= 0]]))
    matched, controls = np.concatenate(pairs, axis=1)
    return matched, controls


class _Draws:
    """The pool stands in a line: by period of birth, and within each period by ticket."""

    def __init__(self, cases: Entrants, pool: Entrants, tolerance: float, suits: Suits) -> None:
        self.cases, self.pool, self.tolerance, self.suits = cases, pool, tolerance, suits
        self.free = np.ones(len(pool.births), dtype=bool)
        places = self._period(pool.births) + uniform(pool.tickets)
        self.line = np.argsort(places, kind="stable")
        self.places = places[self.line]

    def one_control_each(self, cases: np.ndarray, turn: int) -> np.ndarray:
        """A free control for each case, or -1.

        Trying controls at random until one suits is as fair as listing all who suit, and its cost does not grow with
        the population. They are listed only for the cases that are still without a control after that.
        """
        drawn, waiting = np.full(len(cases), -1), np.arange(len(cases))
        for attempt in range(turn * _RANDOM_TRIES, (turn + 1) * _RANDOM_TRIES):
            if not len(waiting):
                break
            tried = self._try(cases[waiting], attempt)
            good = np.flatnonzero(self._may_serve(cases[waiting], tried))
            good = good[np.unique(tried[good], return_index=True)[1]]
            drawn[waiting[good]] = tried[good]
            self.free[tried[good]] = False
            waiting = np.delete(waiting, good)
        for position in waiting:
            case = cases[position]
            periods = self._period(self.cases.births[case] + np.array([-self.tolerance, self.tolerance]))
            options = self.line[slice(*np.searchsorted(self.places, periods + np.array([0, 1])))]
            options = options[self.free[options]]
            options = options[self._may_serve(np.full(len(options), case), options)]
            if len(options):
                drawn[position] = options[scrambled(self.pool.tickets[options], self.cases.tickets[case]).argmin()]
                self.free[drawn[position]] = False
        return drawn

    def _try(self, cases: np.ndarray, attempt: int) -> np.ndarray:
        """For each case, whoever stands next after a random place in a period of birth near its own."""
        when, where = (uniform(scrambled(self.cases.tickets[cases], 2 * attempt + salt)) for salt in (1, 2))
        places = self._period(self.cases.births[cases] + (2 * when - 1) * self.tolerance) + where
        return self.line[np.searchsorted(self.places, places) % len(self.line)]

    def _may_serve(self, cases: np.ndarray, controls: np.ndarray) -> np.ndarray:
        is_near = np.abs(self.cases.births[cases] - self.pool.births[controls]) <= self.tolerance
        return self.free[controls] & is_near & self.suits(cases, controls)

    def _period(self, births: np.ndarray) -> np.ndarray:
        return births // max(self.tolerance / 2, 3600)

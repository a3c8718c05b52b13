"""Draws controls for cases, at random and without replacement."""

from collections.abc import Callable

import numpy as np

Suits = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Whether each control suits the case beside it. Both are given as positions."""

_RANDOM_TRIES = 40


def draw_controls(
    case_births: np.ndarray,
    pool_births: np.ndarray,
    tolerance: float,
    per_case: int,
    suits: Suits,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a case and a control, as positions among the cases and in the pool.

    Every case gets its first control before any gets a second, so that scarce controls are shared. A case is left
    short only if no free control suits it.
    """
    by_birth = np.argsort(pool_births, kind="stable")
    free = np.ones(len(pool_births), dtype=bool)
    wanting = random.permutation(len(case_births))
    pairs = [np.empty((2, 0), dtype=np.int64)]
    for _ in range(per_case):
        pool = by_birth[free[by_birth]]
        births = pool_births[pool]
        first = np.searchsorted(births, case_births[wanting] - tolerance, side="left")
        last = np.searchsorted(births, case_births[wanting] + tolerance, side="right")
        drawn = _one_control_each(wanting, pool, first, last, free, suits, random)
        wanting = wanting[drawn >= 0]
        pairs.append(np.stack([wanting, drawn[drawn >= 0]]))
    cases, controls = np.concatenate(pairs, axis=1)
    return cases, controls


def _one_control_each(
    cases: np.ndarray,
    pool: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    free: np.ndarray,
    suits: Suits,
    random: np.random.Generator,
) -> np.ndarray:
    """One free control from `pool[first:last]` for each case, or -1. Takes them out of `free`.

    Trying controls at random until one suits is as fair as listing all who suit, and its cost does not grow with the
    population. They are listed only for the cases that are still without a control after that.
    """
    drawn = np.full(len(cases), -1)
    waiting = np.flatnonzero(last > first)
    for _ in range(_RANDOM_TRIES):
        if not len(waiting):
            break
        tried = pool[random.integers(first[waiting], last[waiting])]
        good = np.flatnonzero(free[tried] & suits(cases[waiting], tried))
        good = good[np.unique(tried[good], return_index=True)[1]]
        drawn[waiting[good]] = tried[good]
        free[tried[good]] = False
        waiting = np.delete(waiting, good)
    for position in waiting:
        options = pool[first[position] : last[position]]
        options = options[free[options]]
        options = options[suits(np.full(len(options), cases[position]), options)]
        if len(options):
            drawn[position] = random.choice(options)
            free[drawn[position]] = False
    return drawn

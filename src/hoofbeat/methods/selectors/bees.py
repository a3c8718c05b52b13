"""Bee swarm optimisation (Sadeg and others 2015), and the form with a ridge screen and Q-learning of the NEC study."""

from math import ceil
from typing import Any

import numpy as np

from hoofbeat.methods.selectors.base import Context
from hoofbeat.methods.selectors.fitness import Fitness
from hoofbeat.methods.selectors.linear import RidgeSelector
from hoofbeat.methods.selectors.wrapper import WIDEST, SubsetSearch, random_subsets
from hoofbeat.methods.space import Chance, Count, Fraction, Seed

TIE = 1e-12
"""Scores closer than this differ by rounding alone."""


def search_area(reference: np.ndarray, flip: int, bees: int, random: np.random.Generator) -> np.ndarray:
    """Where the bees start: the reference with every `flip`-th column flipped, then with one of `flip` runs flipped.

    Any further bees flip as many columns at random.
    """
    column, turn = np.arange(len(reference)), np.arange(flip)[:, None]
    spaced, runs = column % flip == turn, column * flip // len(reference) == turn
    further = random.random((max(bees - 2 * flip, 0), len(reference))) < 1 / flip
    return reference ^ np.vstack([spaced, runs, further])[:bees]


def flipped(subset: np.ndarray, column: int) -> np.ndarray:
    subset = subset.copy()
    subset[column] = not subset[column]
    return subset


class BeeSwarm(SubsetSearch):
    """Bees spread out from a reference subset and climb. The best find that is not taboo is the next reference.

    After `chances` rounds without a new best, the find furthest from all earlier references is taken instead.
    """

    summary = (
        "The selector bee_swarm used bee swarm optimisation to seek the subset of at most 150 screened columns with "
        "the lowest cross-validated squared error of a linear least-squares SVM, plus a price for each column."
    )

    def __init__(
        self,
        k: Count | None = None,
        flip: Count = 5,
        bees: Count = 10,
        iterations: Count = 10,
        local_iterations: Count = 2,
        chances: Count = 3,
        random_state: Seed | None = 0,
    ) -> None:
        self.k = k
        self.flip = flip
        self.bees = bees
        self.iterations = iterations
        self.local_iterations = local_iterations
        self.chances = chances
        self.random_state = random_state

    def search(self, fitness: Fitness, random: np.random.Generator) -> np.ndarray:
        best = reference = random_subsets(1, fitness.width, random)[0]
        taboo, chances = [], self.chances
        for _ in range(self.iterations):
            taboo.append(reference)
            area = search_area(reference, self.flip, self.bees, random)
            finds = np.array([self._climb(fitness, start) for start in area])
            scores = fitness.of_each(finds)
            distances = (finds[:, None] != np.array(taboo)).sum(axis=2).min(axis=1)
            chances -= 1
            if scores.max() > fitness(best) + TIE:
                best, chances = finds[scores.argmax()], self.chances
            if not distances.any():
                reference = random_subsets(1, fitness.width, random)[0]
            elif chances > 0:
                reference = finds[np.where(distances > 0, scores, -np.inf).argmax()]
            else:
                reference, chances = finds[distances.argmax()], self.chances
        return best

    def _climb(self, fitness: Fitness, subset: np.ndarray) -> np.ndarray:
        """Each pass tries the flips that promise a gain, the largest first, and keeps those that still bring one."""
        for _ in range(self.local_iterations):
            gains = fitness.of_neighbours(subset) - fitness(subset)
            for column in np.argsort(-gains, kind="stable")[: (gains > TIE).sum()]:
                subset = max(subset, flipped(subset, column), key=fitness)
        return subset


class RQBSO(SubsetSearch):
    """A ridge screen keeps the share `keep` of the columns; then each bee follows the flips with the highest Q-value.

    The find with the highest Q-value is the next reference, unless it is worse than the last round's, when the swarm
    starts afresh. The defaults are the study's.
    """

    summary = (
        "The selector rqbso screened columns by ridge regression, then used a bee swarm with Q-learning to seek the "
        "subset with the lowest cross-validated squared error of a linear least-squares SVM, plus a price for each "
        "column."
    )

    def __init__(
        self,
        k: Count | None = None,
        keep: Fraction = 0.5,
        flip: Count = 5,
        bees: Count = 10,
        iterations: Count = 10,
        local_iterations: Count = 10,
        discount: Chance = 0.1,
        random_state: Seed | None = 0,
    ) -> None:
        self.k = k
        self.keep = keep
        self.flip = flip
        self.bees = bees
        self.iterations = iterations
        self.local_iterations = local_iterations
        self.discount = discount
        self.random_state = random_state

    def screen(self, x: Any, y: np.ndarray, context: Context) -> np.ndarray:
        ranking = RidgeSelector().rank(x, y, context)
        return np.sort(ranking[: ceil(self.keep * min(len(ranking), WIDEST))])

    def search(self, fitness: Fitness, random: np.random.Generator) -> np.ndarray:
        reference = random_subsets(1, fitness.width, random)[0]
        rounds = [(-np.inf, reference)]
        for _ in range(self.iterations):
            area = search_area(reference, self.flip, self.bees, random)
            value, find = _highest([self._learn(fitness, start) for start in area])
            reference = find if value >= rounds[-1][0] else random_subsets(1, fitness.width, random)[0]
            rounds.append((value, find))
        return _highest(rounds)[1]

    def _learn(self, fitness: Fitness, subset: np.ndarray) -> tuple[float, np.ndarray]:
        """The highest Q-value on one bee's path, and the subset that has it."""
        value, path = 0.0, []
        for _ in range(self.local_iterations):
            after = fitness.of_neighbours(subset)
            values = rewards(fitness(subset), after, shrinks=subset) + self.discount * value
            value, subset = values.max(), flipped(subset, values.argmax())
            path.append((value, subset))
        return _highest(path)


def rewards(before: float, after: np.ndarray, shrinks: np.ndarray) -> np.ndarray:
    """A gain earns the new score, and a loss costs its size. A tie earns or costs half the score: fewer is better.

    >>> rewards(0.5, np.array([0.75, 0.25, 0.5, 0.5]), shrinks=np.array([False, False, True, False])).tolist()
    [0.75, -0.25, 0.25, -0.25]
    """
    change = after - before
    return np.where(np.abs(change) <= TIE, np.where(shrinks, after, -after) / 2, np.where(change > 0, after, change))


def _highest(valued: list[tuple[float, np.ndarray]]) -> tuple[float, np.ndarray]:
    return max(valued, key=lambda pair: pair[0])

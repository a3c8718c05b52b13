"""The bat algorithm (Yang 2010), in the binary form of Mirjalili, Mirjalili and Yang (2014)."""

import numpy as np

from hoofbeat.methods.selectors.fitness import Fitness
from hoofbeat.methods.selectors.wrapper import SubsetSearch, random_subsets
from hoofbeat.methods.space import Chance, Count, Seed

HIGHEST_FREQUENCY = 2.0


class Bat(SubsetSearch):
    """Each bat is a subset. Its velocity grows where it differs from the best, and sets its chance of a flip there.

    Between pulses a bat copies columns from the best subset. It moves to a subset that is no worse with a chance that
    is its loudness.
    """

    summary = (
        "The selector bat used the binary bat algorithm to seek the subset of at most 150 screened columns with the "
        "lowest cross-validated squared error of a linear least-squares SVM, plus a price for each column."
    )

    def __init__(
        self,
        k: Count | None = None,
        bats: Count = 30,
        iterations: Count = 50,
        loudness: Chance = 0.25,
        pulse_rate: Chance = 0.1,
        random_state: Seed | None = 0,
    ) -> None:
        self.k = k
        self.bats = bats
        self.iterations = iterations
        self.loudness = loudness
        self.pulse_rate = pulse_rate
        self.random_state = random_state

    def search(self, fitness: Fitness, random: np.random.Generator) -> np.ndarray:
        positions = random_subsets(self.bats, fitness.width, random)
        velocities = np.zeros(positions.shape)
        best = max(positions, key=fitness).copy()
        for _ in range(self.iterations):
            for position, velocity in zip(positions, velocities, strict=True):
                velocity += (position.astype(float) - best) * random.uniform(0, HIGHEST_FREQUENCY)
                flips = random.random(fitness.width) < np.abs(np.arctan(np.pi / 2 * velocity)) * 2 / np.pi
                tried = np.where(random.random(fitness.width) > self.pulse_rate, best, position ^ flips)
                if fitness(tried) >= fitness(position) and random.random() < self.loudness:
                    position[:] = tried
                best = max(best, tried, key=fitness)
        return best

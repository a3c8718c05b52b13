"""The genetic algorithm."""

import numpy as np

from hoofbeat.methods.selectors.fitness import Fitness
from hoofbeat.methods.selectors.wrapper import SubsetSearch, random_subsets
from hoofbeat.methods.space import Chance, Count, Seed


class Genetic(SubsetSearch):
    """Breeds subsets by roulette-wheel selection, uniform crossover and mutation of one column in each, on average.

    The wheel is cut by each subset's lead over the generation's worst, since raw scores differ too little to select on.
    The best subset always survives.
    """

    summary = (
        "The selector genetic used a genetic algorithm to seek the subset of at most 150 screened columns with the "
        "lowest cross-validated squared error of a linear least-squares SVM, plus a price for each column."
    )

    def __init__(
        self,
        k: Count | None = None,
        population: Count = 30,
        generations: Count = 50,
        crossover: Chance = 0.9,
        random_state: Seed | None = 0,
    ) -> None:
        self.k = k
        self.population = population
        self.generations = generations
        self.crossover = crossover
        self.random_state = random_state

    def search(self, fitness: Fitness, random: np.random.Generator) -> np.ndarray:
        subsets = random_subsets(self.population, fitness.width, random)
        for _ in range(self.generations):
            scores = fitness.of_each(subsets)
            lead = scores - scores.min() + 1e-12
            mothers, fathers = subsets[random.choice(self.population, (2, self.population), p=lead / lead.sum())]
            crossed = (random.random((self.population, 1)) < self.crossover) & (random.random(subsets.shape) < 0.5)
            children = np.where(crossed, fathers, mothers) ^ (random.random(subsets.shape) < 1 / fitness.width)
            children[0] = subsets[scores.argmax()]
            subsets = children
        return subsets[fitness.of_each(subsets).argmax()]

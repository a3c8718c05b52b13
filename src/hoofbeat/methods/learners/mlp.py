"""A neural network with one hidden layer."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from hoofbeat.methods.learners.base import Sample, StagedLearner
from hoofbeat.methods.learners.design import Shape
from hoofbeat.methods.learners.linear import DesignLearner
from hoofbeat.methods.space import Count, NotNegative, Positive, Range, Seed, Space

_BATCH, _MOST_BATCHES = 200, 12
_TOLERANCE, _PATIENCE = 1e-4, 10


class MLP(StagedLearner, DesignLearner):
    """scikit-learn's `MLPClassifier` with its defaults, less the overhead that is most of its time on a small table.

    `alpha` is its penalty on each batch. Without it, the penalty is `prior_precision` for the whole sample.
    """

    title = "a neural network"
    summary = (
        "The neural network had one hidden layer of rectified linear units and an L2 penalty, and was trained by Adam "
        "on at most 12 fixed batches."
    )
    space: ClassVar[Space] = {
        "inputs": "ranks",
        "max_iter": 60,
        "prior_precision": Range(log=(10, 300)),
        "hidden_layer_sizes": Range(choice=(16, 32, 64)),
    }
    cost = 2.0
    overfits_with = "max_iter"

    def __init__(
        self,
        hidden_layer_sizes: Count = 32,
        alpha: NotNegative | None = None,
        prior_precision: NotNegative = 50.0,
        learning_rate_init: Positive = 0.01,
        max_iter: Count = 300,
        inputs: Shape = "given",
        random_state: Seed = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.alpha = alpha
        self.prior_precision = prior_precision
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.inputs = inputs
        self.random_state = random_state

    def learn_in_stages(self, sample: Sample, sizes: Sequence[int]) -> Iterator[None]:
        x, rng = self._design(sample).astype(np.float32), np.random.RandomState(self.random_state)
        network, rows = _Network(x.shape[1], self.hidden_layer_sizes, rng), len(sample.y)
        weight = np.ones(rows) if sample.weight is None else sample.weight
        count = min(_MOST_BATCHES, -(-rows // _BATCH))
        # Batches are equal, since a short last one adds noise, and are drawn once, since copying rows is slow.
        members = np.array_split(rng.permutation(rows), count)
        batches = [(x[some], 1 - 2 * sample.y[some].astype("f4"), _shares(weight[some])) for some in members]
        penalty = min(self.prior_precision / rows, 0.1) if self.alpha is None else self.alpha * count / weight.sum()

        best, stalled, self.n_iter_ = np.inf, 0, 0
        for epochs in sizes:
            while self.n_iter_ < epochs and stalled <= _PATIENCE:
                loss = sum(network.step(*batch, float(penalty), self.learning_rate_init) for batch in batches) / count
                best, stalled = min(best, loss), stalled + 1 if loss > best - _TOLERANCE else 0
                self.n_iter_ += 1
            self.layers_ = [layer.astype(float) for layer in network.layers]
            yield

    def log_odds(self, x: Any) -> np.ndarray:
        inward, outward, hidden_bias, bias = self.layers_
        return np.maximum(self.design_.transform(x) @ inward + hidden_bias, 0) @ outward + bias


def _shares(weight: np.ndarray) -> np.ndarray:
    return (weight / weight.sum()).astype(np.float32)


class _Network:
    """All parameters lie in one vector, the penalised ones first, so that a step of Adam is a few operations."""

    def __init__(self, inputs: int, units: int, rng: np.random.RandomState) -> None:
        inner, outer = np.sqrt(6 / (inputs + units)), np.sqrt(6 / (units + 1))
        inward, hidden_bias = rng.uniform(-inner, inner, inputs * units), rng.uniform(-inner, inner, units)
        outward, bias = rng.uniform(-outer, outer, units), rng.uniform(-outer, outer, 1)
        self.values = np.concatenate([inward, outward, hidden_bias, bias], dtype=np.float32)
        self.gradient, self.mean, self.square = np.zeros((3, len(self.values)), np.float32)
        self.layers, self.gradients = (_layers(vector, inputs, units) for vector in (self.values, self.gradient))
        self.penalised, self.steps = (inputs + 1) * units, 0

    def step(self, x: Any, sign: np.ndarray, share: np.ndarray, penalty: float, rate: float) -> float:
        """One update from a batch, whose `sign` is -1 for a case. Returns the loss before it."""
        inward, outward, hidden_bias, bias = self.layers
        hidden = np.maximum(x @ inward + hidden_bias, 0)
        wrongness = (hidden @ outward + bias) * sign
        weights = self.values[: self.penalised]
        loss = share @ np.logaddexp(0, wrongness) + penalty / 2 * (weights @ weights)

        residual = expit(wrongness) * sign * share
        backward = np.sign(hidden) * outward * residual[:, None]
        for gradient, value in zip(
            self.gradients, (x.T @ backward, residual @ hidden, backward.sum(axis=0), residual.sum()), strict=True
        ):
            gradient[...] = value
        self.gradient[: self.penalised] += penalty * weights

        self.steps += 1
        self.mean += 0.1 * (self.gradient - self.mean)
        self.square += 0.001 * (self.gradient**2 - self.square)
        size = rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        self.values -= size * self.mean / (np.sqrt(self.square) + 1e-8)
        if self.steps % 16 == 0:  # a dead unit's weights decay into subnormal numbers, on which processors crawl
            for vector in (self.values, self.mean):
                vector[np.abs(vector) < 1e-12] = 0
        return float(loss)


def _layers(vector: np.ndarray, inputs: int, units: int) -> list[np.ndarray]:
    inward, *others = np.split(vector, np.cumsum([inputs * units, units, units]))
    return [inward.reshape(inputs, units), *others]

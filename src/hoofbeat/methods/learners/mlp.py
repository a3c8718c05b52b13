"""A neural network with one hidden layer."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import expit

from hoofbeat.methods.learners.base import Sample, StagedLearner
from hoofbeat.methods.learners.design import Shape
from hoofbeat.methods.learners.linear import DesignLearner
from hoofbeat.methods.space import Count, NotNegative, Positive, Range, Seed, Space

_BATCH, _MOST_BATCHES = 200, 12
_LEAST_SPARSE_COLUMNS = 300
_TOLERANCE, _PATIENCE = 1e-4, 10
_MEAN_DECAY, _SQUARE_DECAY = float(np.float32(0.9)), float(np.float32(0.999))  # as they are rounded when applied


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
        batches = [_Batch(x[some], sample.y[some], weight[some]) for some in members]
        penalty = min(self.prior_precision / rows, 0.1) if self.alpha is None else self.alpha * count / weight.sum()

        best, stalled, self.n_iter_ = np.inf, 0, 0
        for epochs in sizes:
            while self.n_iter_ < epochs and stalled <= _PATIENCE:
                loss = sum(network.step(batch, float(penalty), self.learning_rate_init) for batch in batches) / count
                best, stalled = min(best, loss), stalled + 1 if loss > best - _TOLERANCE else 0
                self.n_iter_ += 1
            inward, outward, bias = (layer.astype(float) for layer in network.layers)
            self.layers_ = [inward[1:], outward, inward[0], bias]
            yield

    def log_odds(self, x: Any) -> np.ndarray:
        inward, outward, hidden_bias, bias = self.layers_
        return np.maximum(self.design_.transform(x) @ inward + hidden_bias, 0) @ outward + bias


class _Batch:
    def __init__(self, x: Any, y: np.ndarray, weight: np.ndarray) -> None:
        if not sparse.issparse(x) and x.shape[1] >= _LEAST_SPARSE_COLUMNS and np.count_nonzero(x) < x.size / 10:
            x = sparse.csr_array(x)  # many rare flags are quicker to multiply this way
        ones = np.ones((len(y), 1), np.float32)  # its weights are the hidden units' biases
        self.x = sparse.hstack([ones, x], format="csr") if sparse.issparse(x) else np.hstack([ones, x])
        self.transposed = self.x.T
        self.sign = 1 - 2 * y.astype(np.float32)
        self.share = (weight / weight.sum()).astype(np.float32)
        self.signed_share = self.sign * self.share


class _Network:
    """All parameters lie in one vector, the penalised ones together, so that a step of Adam is a few operations."""

    def __init__(self, inputs: int, units: int, rng: np.random.RandomState) -> None:
        inner, outer = np.sqrt(6 / (inputs + units)), np.sqrt(6 / (units + 1))
        inward, hidden_bias = rng.uniform(-inner, inner, inputs * units), rng.uniform(-inner, inner, units)
        outward, bias = rng.uniform(-outer, outer, units), rng.uniform(-outer, outer, 1)
        self.values = np.concatenate([hidden_bias, inward, outward, bias], dtype=np.float32)
        self.gradient, self.mean, self.square = np.zeros((3, len(self.values)), np.float32)
        self.layers, self.gradients = (_layers(vector, units) for vector in (self.values, self.gradient))
        self.penalised, self.penalised_gradient = self.values[units:-1], self.gradient[units:-1]
        self.steps = 0

    def step(self, batch: _Batch, penalty: float, rate: float) -> float:
        """One update from a batch. Returns the loss before it."""
        (inward, outward, bias), (of_inward, of_outward, of_bias) = self.layers, self.gradients
        hidden = np.maximum(batch.x @ inward, 0)
        wrongness = (hidden @ outward + bias) * batch.sign
        loss = batch.share @ np.logaddexp(0, wrongness) + penalty / 2 * (self.penalised @ self.penalised)

        residual = expit(wrongness) * batch.signed_share
        backward = (hidden > 0).astype(np.float32) * np.dot(residual[:, None], outward[None])
        of_inward[...] = batch.transposed @ backward
        of_outward[...], of_bias[...] = residual @ hidden, residual.sum()
        self.penalised_gradient += penalty * self.penalised
        self._adam(rate)
        return float(loss)

    def _adam(self, rate: float) -> None:
        """Works in place, over the gradient. `mean` and `square` are decaying sums, made averages by the last step."""
        self.steps += 1
        work = self.gradient
        self.mean *= _MEAN_DECAY
        self.mean += work
        self.square *= _SQUARE_DECAY
        self.square += np.square(work, out=work)
        np.sqrt(self.square, out=work)
        work += 1e-8 / (1 - _SQUARE_DECAY) ** 0.5
        np.divide(self.mean, work, out=work)
        work *= rate * _summed_decay(_SQUARE_DECAY, self.steps) ** 0.5 / _summed_decay(_MEAN_DECAY, self.steps)
        self.values -= work
        if self.steps % 16 == 0:  # a dead unit's weights decay into subnormal numbers, on which processors crawl
            for vector in (self.values, self.mean):
                vector[np.abs(vector) < 1e-12] = 0


def _summed_decay(decay: float, steps: int) -> float:
    return (1 - decay**steps) / (1 - decay)


def _layers(vector: np.ndarray, units: int) -> list[np.ndarray]:
    """Views of the inward weights, with the hidden biases as their first row, the outward weights, and the bias."""
    inward, *others = np.split(vector, [-units - 1, -1])
    return [inward.reshape(-1, units), *others]

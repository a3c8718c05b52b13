"""A neural network with one hidden layer."""

from typing import Any, ClassVar

import numpy as np
from sklearn.neural_network import MLPClassifier

from hoofbeat.methods.learners.base import Sample, fit_quietly
from hoofbeat.methods.learners.design import Shape
from hoofbeat.methods.learners.linear import DesignLearner
from hoofbeat.methods.space import Range, Space

_MOST_BATCHES_AN_EPOCH = 12


class MLP(DesignLearner):
    """`alpha` is scikit-learn's penalty on each batch. By default it is set so that more rows mean less penalty."""

    space: ClassVar[Space] = {
        "inputs": "ranks",
        "max_iter": 60,
        "prior_precision": Range(log=(10, 300)),
        "hidden_layer_sizes": Range(choice=(16, 32, 64)),
    }
    cost = 3.0

    def __init__(
        self,
        hidden_layer_sizes: int = 32,
        alpha: float | None = None,
        prior_precision: float = 50.0,
        learning_rate_init: float = 0.01,
        max_iter: int = 300,
        inputs: Shape = "given",
        random_state: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.alpha = alpha
        self.prior_precision = prior_precision
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.inputs = inputs
        self.random_state = random_state

    def learn(self, sample: Sample) -> None:
        rows = len(sample.y)
        batch = -(-rows // min(_MOST_BATCHES_AN_EPOCH, -(-rows // 200)))  # equal batches: a short last one adds noise
        network = MLPClassifier(
            (self.hidden_layer_sizes,),
            alpha=min(self.prior_precision, rows / 10) * batch / rows if self.alpha is None else self.alpha,
            batch_size=batch,
            learning_rate_init=self.learning_rate_init,
            max_iter=self.max_iter,
            random_state=self.random_state,
        )
        fit_quietly(network, self._design(sample).astype(np.float32), sample)
        self.weights_ = [layer.astype(float) for layer in network.coefs_]
        self.biases_ = [layer.astype(float) for layer in network.intercepts_]
        self.n_iter_ = network.n_iter_

    def log_odds(self, x: Any) -> np.ndarray:
        hidden = np.maximum(self.design_.transform(x) @ self.weights_[0] + self.biases_[0], 0)
        return hidden @ self.weights_[1][:, 0] + self.biases_[1][0]

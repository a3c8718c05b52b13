"""Chooses each trial's settings with hyperopt's TPE."""

import logging
from collections.abc import Callable, Mapping
from math import log
from typing import Any

import numpy as np
from hyperopt import fmin, hp, rand, tpe

from hoofbeat.methods.space import Range

_MOST_RANDOM_TRIALS = 20
# It logs the text of a failed trial's error before raising it, and that text can quote a patient's values.
logging.getLogger("hyperopt.fmin").disabled = True


def minimise(
    loss: Callable[[dict[str, Any]], float], ranges: Mapping[str, Range], first: dict[str, Any], trials: int, seed: int
) -> None:
    """Calls `loss` once a trial: with `first`, then with a few random settings, and then with those that TPE picks."""
    random_trials = min(_MOST_RANDOM_TRIALS, max(2, trials // 4))

    def suggest(ids: list[int], *arguments: Any) -> Any:
        if ids[0] < random_trials:  # TPE would do the same, but only after building its model
            return rand.suggest(ids, *arguments)
        return tpe.suggest(ids, *arguments, n_startup_jobs=0, verbose=False)

    start = {name: span.choice.index(first[name]) if span.choice else first[name] for name, span in ranges.items()}
    fmin(
        lambda drawn: loss({name: _value(span, drawn[name]) for name, span in ranges.items()}),
        {name: _expression(name, span) for name, span in ranges.items()},
        algo=suggest,
        points_to_evaluate=[start],
        max_evals=trials - 1,  # hyperopt does not count the given point
        rstate=np.random.default_rng(seed),
        verbose=False,
    )


def _expression(name: str, span: Range) -> Any:
    if span.choice:
        return hp.choice(name, range(len(span.choice)))
    if span.integer:  # half a step beyond each end makes the ends as likely as the rest; `quniform` slows TPE down
        return hp.uniform(name, span.integer[0] - 0.499, span.integer[1] + 0.499)
    if span.log:
        return hp.loguniform(name, log(span.log[0]), log(span.log[1]))
    return hp.uniform(name, *(span.uniform or ()))


def _value(span: Range, drawn: Any) -> Any:
    if span.choice:
        return span.choice[int(drawn)]
    return round(drawn) if span.integer else float(drawn)

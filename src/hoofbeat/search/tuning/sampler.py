"""Asks hyperopt's TPE for one trial at a time."""

from collections.abc import Mapping
from math import log
from typing import Any

import numpy as np
from hyperopt import JOB_STATE_DONE, Trials, base, hp, rand, tpe

from hoofbeat.methods.space import Range

_MOST_RANDOM_TRIALS = 20


class Sampler:
    """Settings go in and come out as values, never as hyperopt's positions and floats."""

    def __init__(self, ranges: Mapping[str, Range], trials: int, seed: int) -> None:
        self._ranges = ranges
        self._domain = base.Domain(lambda _: 0, {name: _expression(name, span) for name, span in ranges.items()})
        self._trials = Trials()
        self._rng = np.random.default_rng(seed)
        self._random_trials = min(_MOST_RANDOM_TRIALS, max(2, trials // 4))

    def ask(self) -> dict[str, Any]:
        ids, seed = [len(self._trials)], int(self._rng.integers(2**31 - 1))
        if len(self._trials) < self._random_trials:
            (trial,) = rand.suggest(ids, self._domain, self._trials, seed)
        else:
            (trial,) = tpe.suggest(ids, self._domain, self._trials, seed, n_startup_jobs=0, verbose=False)
        return {name: _value(span, trial["misc"]["vals"][name][0]) for name, span in self._ranges.items()}

    def tell(self, settings: Mapping[str, Any], loss: float) -> None:
        number = len(self._trials)
        values = {
            name: [span.choice.index(settings[name]) if span.choice else settings[name]]
            for name, span in self._ranges.items()
        }
        misc = {"tid": number, "cmd": self._domain.cmd, "idxs": {name: [number] for name in values}, "vals": values}
        (trial,) = self._trials.new_trial_docs([number], [None], [{"loss": loss, "status": "ok"}], [misc])
        self._trials.insert_trial_docs([trial | {"state": JOB_STATE_DONE}])
        self._trials.refresh()


def _expression(name: str, span: Range) -> Any:
    if span.choice:
        return hp.choice(name, range(len(span.choice)))
    if span.integer:  # half a step beyond each end, so that the ends are as likely as the rest
        return hp.quniform(name, span.integer[0] - 0.499, span.integer[1] + 0.499, 1)
    if span.log:
        return hp.loguniform(name, log(span.log[0]), log(span.log[1]))
    return hp.uniform(name, *(span.uniform or ()))


def _value(span: Range, drawn: Any) -> Any:
    if span.choice:
        return span.choice[int(drawn)]
    return int(drawn) if span.integer else float(drawn)

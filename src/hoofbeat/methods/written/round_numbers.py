"""Cut-offs, knots and limits that are easy to remember, and that no single patient's value decides."""

from collections.abc import Sequence
from math import ceil, floor, log10

import numpy as np

from hoofbeat.methods.preparation.encoding import LEAST_PATIENTS
from hoofbeat.methods.written.formula import significant

_LEEWAY = 0.075  # a cut-off may move by this share of the patients to reach a round number
_TAIL = 0.01


def roundest(low: float, high: float, near: float) -> float:
    """The number from `low` to `high` with the fewest digits, in steps of 1, 2 or 5. Of several, the nearest to `near`.

    >>> roundest(43, 57, 44), roundest(0.31, 0.38, 0.32), roundest(-3, 12, 9), roundest(131, 134.5, 133.9)
    (50.0, 0.35, 0.0, 134.0)
    """
    if low <= 0 <= high:
        return 0.0
    near, exponent = min(max(near, low), high), floor(log10(max(abs(low), abs(high))))
    for power in range(exponent, exponent - 12, -1):
        for step in (10.0 ** (power + 1), 5 * 10.0**power, 2 * 10.0**power, 10.0**power):
            beside = (significant(step * whole(near / step), 14) for whole in (round, floor, ceil))
            if within := [number for number in beside if low <= number <= high]:
                return within[0]
    return float(near)


def cut_offs(ordered: np.ndarray, shares: Sequence[float]) -> list[float]:
    """Round numbers near these quantiles of the sorted values, each with enough patients on both sides.

    >>> cut_offs(np.arange(18.0, 88), [0.25, 0.5, 0.75]), cut_offs(np.repeat([0.0, 1.0], [990, 10]), [0.5])
    ([40.0, 50.0, 70.0], [1.0])
    """
    count, cuts = len(ordered), set()
    if count < 2 * LEAST_PATIENTS:
        return []
    least, most = ordered[LEAST_PATIENTS - 1], ordered[-LEAST_PATIENTS]
    if least == most:
        return []
    for share in shares:
        leeway = min(_LEEWAY, share / 2, (1 - share) / 2)
        places = (int(count * at) for at in (share - leeway, share, share + leeway))
        low, near, high = (min(max(ordered[at], least), most) for at in places)
        if low == high:  # many share this value, so the cut-off goes beside them
            if (high > least and share < 0.5) or high == most:
                low = ordered[ordered.searchsorted(low) - 1]
            else:
                high = ordered[ordered.searchsorted(high, "right")]
        cuts.add(roundest(low + 1e-6 * (high - low), high, near))
    # Two cut-offs with nobody between them are one.
    return sorted({int(ordered.searchsorted(cut)): cut for cut in sorted(cuts)}.values())


def limits(ordered: np.ndarray, log: bool = False) -> tuple[float, float] | None:
    """Round numbers just beyond the 1st and 99th percentiles, if those differ. A logarithm needs a positive one.

    >>> limits(np.arange(18.0, 88)), limits(np.arange(0.0, 300), log=True)
    ((20.0, 85.0), (4.0, 300.0))
    """
    if len(ordered) < 2 * LEAST_PATIENTS:
        return None
    for beyond in (max(LEAST_PATIENTS, int(_TAIL * len(ordered))), LEAST_PATIENTS):
        low, high = ordered[beyond - 1], ordered[-beyond]
        if log and low <= 0:
            positive = ordered[ordered > 0]
            low = positive[LEAST_PATIENTS - 1] if len(positive) >= LEAST_PATIENTS else high
        if low < high:
            room = (high - low) / 10
            return roundest(low / 1.5 if log else low - room, low, low), roundest(high, high + room, high)
    return None

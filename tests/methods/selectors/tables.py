"""Simulated tables whose signal columns are known."""

import numpy as np


def labs(rows=300, columns=60, signals=6, seed=0):
    """Skewed values scaled to 0 to 1, the outcome, and the positions of the columns that carry it."""
    random = np.random.default_rng(seed)
    latent = random.normal(size=(rows, columns))
    signal = random.choice(columns, signals, replace=False)
    y = (latent[:, signal] @ random.choice([-1.5, 1.5], signals) + random.logistic(size=rows) > 1).astype(int)
    x = np.exp(0.3 * latent)
    return (x - x.min(axis=0)) / np.ptp(x, axis=0), y, signal


def flags(rows=106, columns=1186, signals=20, seed=0):
    """Rare diagnosis flags, some of them never set, at the shape of the MPS study."""
    random = np.random.default_rng(seed)
    y = (np.arange(rows) < 0.35 * rows).astype(int)
    signal = random.choice(columns, signals, replace=False)
    rate = np.tile(random.beta(0.5, 12, columns), (rows, 1))
    rate[np.ix_(y == 1, signal)] += 0.2
    return (random.random(rate.shape) < rate).astype(float), y, signal

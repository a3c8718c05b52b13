"""Writes a simulated table at the shape of the MPS study, whose own data are not public.

    python examples/simulate_mps.py [examples/data/mps.csv]

It has 37 cases, 69 controls and 1,186 rare diagnosis flags. Only dx0 to dx19 are commoner among the cases.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

CASES, CONTROLS, FLAGS, SIGNALS = 37, 69, 1186, 20


def simulate(seed=0, copies=1):
    """With more `copies`, further cohorts from the same population follow the first."""
    random = np.random.default_rng(seed)
    is_case = np.tile(np.arange(CASES + CONTROLS) < CASES, copies)
    chance = random.beta(0.5, 12, FLAGS) + 0.2 * np.outer(is_case, np.arange(FLAGS) < SIGNALS)
    flags = pd.DataFrame(random.random(chance.shape) < chance).add_prefix("dx")
    fold = np.zeros(len(flags), dtype=int)
    for number, (_, rows) in enumerate(StratifiedKFold(5, shuffle=True, random_state=42).split(flags, is_case)):
        fold[rows] = number
    return pd.concat([flags, pd.DataFrame({"y": is_case, "fold": fold})], axis=1).astype(int)


if __name__ == "__main__":
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "data" / "mps.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    simulate().to_csv(path, index=False)

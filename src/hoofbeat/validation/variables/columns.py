"""Reads variables one at a time, so that a sparse table never becomes dense as a whole."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from hoofbeat.cohort import Features


def each_column(features: Features, names: Iterable[str]) -> Iterator[tuple[str, pd.Series]]:
    position = {name: index for index, name in enumerate(features.code_names)}
    codes = None if features.codes is None else features.codes.tocsc()
    for name in names:
        if codes is not None and name in position:
            entries = slice(*codes.indptr[position[name] : position[name] + 2])
            yield name, pd.Series(np.bincount(codes.indices[entries], codes.data[entries], len(features)), dtype=float)
        else:
            yield name, features.dense[name]

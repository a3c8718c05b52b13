"""Says who each row is, and whose lot it is to be kept for the gate."""

from hashlib import blake2b

import numpy as np
import pandas as pd


def label_patients(ids: pd.Series, sites: pd.Series, per_site: bool) -> pd.Series:
    """A row without an ID is called after its site and its place there, so no other site's rows affect it."""
    labels = sites + "/" + ids if per_site else ids
    if labels.isna().any():
        labels = labels.fillna(sites + " #" + (sites.groupby(sites).cumcount() + 1).astype("str"))
    return labels


def in_one_case(labels: pd.Series) -> pd.Series:
    """As two patients, ab1 and AB1 could land on both sides of a split."""
    return labels.groupby(pd.factorize(labels.str.lower())[0]).transform("first")


def keyed_hashes(ids: pd.Series, key: bytes) -> np.ndarray:
    """A 64-bit number for each ID, the same on every machine."""
    position, distinct = pd.factorize(ids)
    digests = b"".join(blake2b(text.encode(), digest_size=8, key=key).digest() for text in distinct.tolist())
    return np.frombuffer(digests, dtype="<u8")[position]


def drawn_by_lot(patients: pd.Series, fraction: float, study_name: str) -> np.ndarray:
    """A patient's lot depends on the ID and the study's name alone: not on the seed, nor on who else is in the data."""
    return keyed_hashes(patients, key=blake2b(study_name.encode()).digest()) / 2.0**64 < fraction

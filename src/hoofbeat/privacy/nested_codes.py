"""Codes lie within categories and groups, so two large counts can give a small one away by their difference."""

from collections import defaultdict

import numpy as np
from scipy import sparse

from hoofbeat.cohort import Features
from hoofbeat.privacy.policy import DisclosurePolicy

_AT_ONCE = 500


def telltale_codes(features: Features, is_case: np.ndarray, policy: DisclosurePolicy) -> set[str]:
    """The codes whose exact counts a shared report must not give. Each row is one patient.

    Without them, no count of cases or of controls is only a few away from that of a code within it, nor from
    the sum of those. The wider code keeps its count, since it says more.
    """
    if features.codes is None:
        return set()
    holders, names = _distinct_codes(features.codes, features.code_names, policy)
    within = _within(holders)
    below = {wider: _named_below(wider, inner, names) for wider, inner in within.items()}
    sides = [holders[rows].sum(axis=0) for rows in (is_case, ~is_case)]
    hidden: set[int] = set()
    is_settled = False
    while not is_settled:  # hiding one code changes the sums that it was in
        is_settled = True
        for wider, counts in ((wider, counts) for wider in within if wider not in hidden for counts in sides):
            shown = {code for code in within[wider] - hidden if not policy.is_small(counts[code])}
            parts = shown & below[wider]
            parts -= set().union(*(within[part] for part in parts))
            telling = {code for code in shown if policy.is_a_few(counts[wider] - counts[code])}
            if not telling and parts and policy.is_a_few(counts[wider] - counts[list(parts)].sum()):
                telling = {min(parts, key=lambda code: (counts[code], code))}
            hidden |= telling
            is_settled &= not telling
    return {name for code in hidden for name in names[code]}


def _distinct_codes(
    codes: sparse.csr_array, names: tuple[str, ...], policy: DisclosurePolicy
) -> tuple[sparse.csc_array, list[tuple[str, ...]]]:
    """Who has each common code, widest first, and its names. Columns that the same people have are one code."""
    holders = sparse.csc_array(codes != 0, dtype=np.int32)
    sizes, alike = np.diff(holders.indptr), defaultdict(list)
    for at in np.argsort(-sizes, kind="stable")[: np.count_nonzero(~policy.is_small(sizes))]:
        alike[holders.indices[holders.indptr[at] : holders.indptr[at + 1]].tobytes()].append(at)
    return holders[:, [same[0] for same in alike.values()]], [
        tuple(names[at] for at in same) for same in alike.values()
    ]


def _within(holders: sparse.csc_array) -> dict[int, set[int]]:
    """For each code, the others that nobody has without it."""
    sizes, by_row = np.diff(holders.indptr), holders.tocsr()
    within: dict[int, set[int]] = {code: set() for code in range(len(sizes))}
    for start in range(0, len(sizes), _AT_ONCE):
        shared = sparse.coo_array(holders[:, start : start + _AT_ONCE].T @ by_row)
        is_inside = (shared.data == sizes[shared.row + start]) & (shared.row + start != shared.col)
        for inner, wider in zip((shared.row[is_inside] + start).tolist(), shared.col[is_inside].tolist(), strict=True):
            within[wider].add(inner)
    return within


def _named_below(wider: int, inner: set[int], names: list[tuple[str, ...]]) -> set[int]:
    """A category's codes begin with its name, and others lie within it by chance. A group's have any name."""
    return {code for code in inner if any(name.startswith(names[wider]) for name in names[code])} or inner

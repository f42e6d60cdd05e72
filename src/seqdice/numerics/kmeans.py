"""Weighted k-means, to start EM from. SciPy's takes no weights."""

from typing import Any

import numpy as np

from seqdice.arrays import Floats


def kmeans(profiles: Floats, weights: Floats, groups: int, rng: np.random.Generator) -> Any:
    """A start for EM: each row's group by weighted k-means, from k-means++ seeds."""
    squares = np.einsum("ij,ij->i", profiles, profiles)

    def distances(centres: Floats) -> Floats:
        products = np.einsum("ij,kj->ik", profiles, centres)
        return np.maximum(squares[:, None] - 2 * products + (centres**2).sum(axis=1), 0)

    centres = np.empty((groups, profiles.shape[1]))
    for group in range(groups):
        odds = weights * (distances(centres[:group]).min(axis=1) if group else 1) + 1e-300
        centres[group] = profiles[rng.choice(len(profiles), p=odds / odds.sum())]
    for _ in range(5):
        members = np.eye(groups)[distances(centres).argmin(axis=1)] * weights[:, None]
        sizes = members.sum(axis=0)[:, None]
        np.divide(np.einsum("ik,ij->kj", members, profiles), sizes, centres, where=sizes > 0)
    return distances(centres).argmin(axis=1)

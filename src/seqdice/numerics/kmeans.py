"""Weighted k-means, to start EM from. It is written here because SciPy's takes no weights."""

from typing import Any

import numpy as np

from seqdice.arrays import Floats


def kmeans(points: Floats, weights: Floats, groups: int, rng: np.random.Generator) -> Any:
    """The group of each row of `points`, after k-means++ seeding and five of Lloyd's rounds."""
    squares = np.einsum("ij,ij->i", points, points)

    def distances(centres: Floats) -> Floats:
        """The squared distance from each point to each centre: |x|² − 2 x·c + |c|²."""
        products = np.einsum("ij,kj->ik", points, centres)
        return np.maximum(squares[:, None] - 2 * products + (centres**2).sum(axis=1), 0)

    centres = np.empty((groups, points.shape[1]))
    for group in range(groups):
        # The tiny term leaves something to draw if every point already lies on a centre.
        odds = weights * (distances(centres[:group]).min(axis=1) if group else 1) + 1e-300
        centres[group] = points[rng.choice(len(points), p=odds / odds.sum())]
    for _ in range(5):
        members = np.eye(groups)[distances(centres).argmin(axis=1)] * weights[:, None]
        sizes = members.sum(axis=0)[:, None]
        np.divide(np.einsum("ik,ij->kj", members, points), sizes, out=centres, where=sizes > 0)
    return distances(centres).argmin(axis=1)

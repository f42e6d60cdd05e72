"""How alike two motifs are: the cosine of the angle between their departures from even letters.

A column that carries nothing is then a vector of zeros, like those beyond a motif's ends.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.motifs.offsets import best_products
from seqdice.arrays import Floats
from seqdice.motifs.profile import Profile

TINY = 1e-12  # added to a divisor that is 0 if a column or a motif carries nothing


def departures(profile: Profile) -> Floats:
    """The probabilities less those of even letters."""
    return np.ascontiguousarray(profile.probabilities - 1 / profile.alphabet.size)


class Targets:
    """Motifs to compare others with. A *target* is one motif on one strand.

    Target i is motif i as written. After those come the reverse complements of the motifs that
    `has_minus` marks. Target t has ``columns[starts[t] : starts[t + 1]]``.
    """

    def __init__(self, profiles: Sequence[Profile], has_minus: Sequence[bool]) -> None:
        turned = np.flatnonzero(has_minus)
        matrices = list(map(departures, profiles))
        matrices += [matrices[motif][::-1, ::-1] for motif in turned]
        self.motifs = np.r_[np.arange(len(profiles)), turned]
        self.widths = np.array(list(map(len, matrices)), np.int64)
        self.starts = np.r_[0, self.widths.cumsum()]
        self.columns = np.ascontiguousarray(np.concatenate(matrices))
        self._norms = np.sqrt(np.add.reduceat((self.columns**2).sum(axis=1), self.starts[:-1]))

    def similarities(
        self, query: Floats, targets: NDArray[np.int64], offsets: NDArray[np.int64] | None = None
    ) -> Floats:
        """Of a query's departures to some targets: at these offsets, or else at the best ones."""
        ranges = np.empty((len(targets), 2), np.int64)
        ranges[:, 0] = 1 - len(query) if offsets is None else offsets
        ranges[:, 1] = self.widths[targets] - 1 if offsets is None else offsets
        products = np.empty(len(targets))
        best_products(query, self.columns, self.starts, targets, ranges, products)
        return products / (self._norms[targets] * np.linalg.norm(query) + TINY)

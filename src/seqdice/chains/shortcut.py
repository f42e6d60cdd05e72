"""Power iteration that skips ahead along the likeliest letters, for models that mix slowly.

A model of repeats mixes slowly because most contexts have one letter that nearly always follows:
mass runs round a satellite, or sits in poly-A, for thousands of steps. Split the matrix as
P = D + R, where D has each context's likeliest step and R the rest. Then

    K = (I − D)⁻¹ R

is the same chain, looked at only just after a step of R. It is stochastic too, so power iteration
and its probe apply as they are, and if yK = y then y(I − D)⁻¹ is in proportion to the stationary
state of P. D has one entry a row, so one sweep applies its inverse, with no subtraction.

Krylov methods do less well here: a satellite puts eigenvalues all round the unit circle, and no
polynomial of a degree below its period is small on all of them.
"""

from functools import partial

import numpy as np

from seqdice._kernels.chains import paths
from seqdice.arrays import Floats, row_totals
from seqdice.errors import ConvergenceError

# K could have a period where P has none. It has not if R keeps a little of the likeliest step too:
# so much, as a fraction of the row's other steps.
_LEFT_TO_THE_REST = 1 / 16


class Shortcut:
    """The transitions of an order-k model, split into the likeliest steps and the `rest`."""

    def __init__(self, transitions: Floats) -> None:
        contexts, size = transitions.shape
        rows, letters = np.arange(contexts), transitions.argmax(axis=1)  # the likeliest cells
        likeliest = transitions[rows, letters]
        self.rest = transitions.copy()
        self.rest[rows, letters] = 0
        others = row_totals(self.rest)
        left = np.minimum(likeliest, _LEFT_TO_THE_REST * others)
        self.rest[rows, letters] = left

        successors = ((rows * size + letters) % contexts).astype(np.int32)
        order = np.empty(contexts, np.int32)
        in_trees = paths.sweep_order(successors, np.zeros(contexts, np.int32), order)
        kept, lost = (likeliest - left)[order], (others + left)[order]  # the row sums of D and R
        self._follow = partial(paths.follow, order, successors[order], kept, lost, in_trees)

        self._visits = np.empty((contexts, 2))
        if not np.isfinite(self.visits(np.ones((contexts, 2)))).all():
            raise ConvergenceError("The likeliest letters lead round a cycle that is never left.")

    def visits(self, pair: Floats) -> Floats:
        """y(I − D)⁻¹ for both columns of `pair`, in a buffer that the next call reuses."""
        self._visits[:] = pair
        self._follow(self._visits)
        return self._visits

    def distribution(self, pair: Floats) -> Floats:
        """The distribution of P's contexts that the first column of `pair` stands for."""
        visits = self.visits(pair)[:, 0]
        return visits / visits.sum()

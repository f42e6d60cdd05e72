"""The stationary distribution of an irreducible chain by subtraction-free (GTH) elimination.

Grassmann, Taksar and Heyman, Operations Research 33 (1985). Each component has a small relative
error, however weakly the states of the chain are coupled.

No transition lies farther than `reach` from the diagonal, and elimination keeps it so. Entry (i, j)
is stored at i · pitch + j. With a pitch of 2 · reach, the rows of the band follow each other with
no gap. For a reach of 1:

    a b . .
    c d e .        is stored as  a b c d e f g h i j
    . f g h
    . . i j

A band that is wider than the matrix has the matrix's own pitch.
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.errors import ConvergenceError, InputError
from seqdice.machine import require_memory
from seqdice.parallel import Workers, slices

_MOST_OPERATIONS = 2e11  # a dense matrix of 8,400 states
_STATES_AT_ONCE = 32
_ABOVE_UNDERFLOW = 1e-290


class UnderflowError(ConvergenceError):
    """The chain is beyond floating point, so no other method need be tried."""


def eliminate(chain: csr_array, workers: Workers, max_memory: int | None) -> Floats:
    """Renumber the states to bring transitions near the diagonal, and eliminate in that band."""
    states = chain.shape[0]
    is_sparse = 4 * chain.nnz < states**2
    new_number = np.argsort(reverse_cuthill_mckee(chain)) if is_sparse else np.arange(states)
    rows, columns = np.repeat(new_number, np.diff(chain.indptr)), new_number[chain.indices]
    reach = int(np.abs(rows - columns).max())
    pitch = min(states, 2 * reach)
    cells = states * (pitch + 1)
    too_large = f"The chain is too large for elimination: {states:,} states in a band of {reach:,}."
    if reach**2 * (states - 2 * reach / 3) > _MOST_OPERATIONS:
        raise ConvergenceError(too_large)
    try:
        require_memory(16 * cells, "That", max_memory)
    except InputError as error:
        raise ConvergenceError(f"{too_large} {error}") from None

    def solve(band: Floats) -> tuple[Floats, bool]:
        band[rows * pitch + columns] += chain.data
        return _solve_band(band, states, pitch, reach, workers)

    distribution, underflowed = solve(np.zeros(cells))
    if underflowed:
        # Usually harmless. Make sure, by disturbing every entry by more than was lost.
        disturbed, _ = solve(np.random.default_rng(0).random(cells) * _ABOVE_UNDERFLOW)
        if not np.abs(distribution - disturbed).sum() <= 1e-13:  # or is NaN
            raise UnderflowError(
                f"The stationary state depends on probabilities below {_ABOVE_UNDERFLOW:g}, "
                "which floating point cannot hold."
            )
    return distribution[new_number]


def _solve_band(
    band: Floats, states: int, pitch: int, reach: int, workers: Workers
) -> tuple[Floats, bool]:
    """The distribution, and whether anything underflowed on the way. It overwrites `band`."""
    gth = _kernels.gth
    leaving = np.empty(states)  # each state's chance of a step to a lower one, when it is removed
    underflowed = False

    def update(first: int, last: int, above: slice) -> bool:
        """Reroute the rows that lie so far above the removed states, first to last − 1."""
        start, stop = first - above.stop, first - above.start
        return gth.update_rows(band, pitch, reach, first, last, start, stop)

    # States are removed from the last, a batch at a time. Only the `reach` rows above a batch lead
    # into it, and they do not depend on each other, so threads share them.
    at_once = max(_STATES_AT_ONCE, (1 << 20) // (reach**2 + 1))
    for last in range(states, 0, -at_once):
        first = max(0, last - at_once)
        underflowed |= gth.remove_states(band, pitch, reach, first, last, leaving)
        parts = slices(min(first, reach), 256)
        underflowed |= any(list(workers.map(partial(update, first, last), parts)))
    if not leaving[1:].all():  # the chain is irreducible, so only underflow can close a way out
        return np.full(states, np.nan), True

    mantissas, exponents = np.empty(states), np.empty(states, np.int64)
    gth.restore_states(band, pitch, reach, leaving, mantissas, exponents)
    weights = np.ldexp(mantissas, np.maximum(exponents - exponents.max(), -2000))
    return weights / weights.sum(), underflowed

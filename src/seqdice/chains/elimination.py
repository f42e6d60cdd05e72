"""The stationary distribution of an irreducible chain by subtraction-free (GTH) elimination.

Grassmann, Taksar and Heyman, Operations Research 33 (1985). Each component has a small relative
error, however weakly the parts of the chain are coupled.
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.errors import ConvergenceError
from seqdice.machine import usable_memory
from seqdice.parallel import Workers, slices

_MOST_OPERATIONS = 2e11  # a dense matrix of 8,400 states
_STATES_AT_ONCE = 32
_ABOVE_UNDERFLOW = 1e-290


def eliminate(chain: csr_array, workers: Workers) -> Floats:
    """Renumber the states to bring transitions near the diagonal, and eliminate in that band."""
    states = chain.shape[0]
    is_sparse = 4 * chain.nnz < states**2
    place = np.argsort(reverse_cuthill_mckee(chain)) if is_sparse else np.arange(states)
    rows, columns = np.repeat(place, np.diff(chain.indptr)), place[chain.indices]
    reach = int(np.abs(rows - columns).max())
    pitch = min(states, 2 * reach)
    size = states * (pitch + 1)
    if reach**2 * (states - 2 * reach / 3) > _MOST_OPERATIONS or 16 * size > usable_memory():
        raise ConvergenceError(
            f"The chain is too large for elimination: {states:,} states in a band of {reach:,}."
        )

    def solve(band: Floats) -> tuple[Floats, bool]:
        band[rows * pitch + columns] += chain.data
        return _solve_band(band, states, pitch, reach, workers)

    distribution, underflowed = solve(np.zeros(size))
    if underflowed:
        # Usually harmless. Make sure, by disturbing every entry by more than was lost.
        disturbed, _ = solve(np.random.default_rng(0).random(size) * _ABOVE_UNDERFLOW)
        if not np.abs(distribution - disturbed).sum() <= 1e-13:
            raise ConvergenceError(
                f"The stationary state depends on probabilities below {_ABOVE_UNDERFLOW:g}, "
                "which floating point cannot hold."
            )
    return distribution[place]


def _solve_band(
    band: Floats, states: int, pitch: int, reach: int, workers: Workers
) -> tuple[Floats, bool]:
    gth = _kernels.gth
    leaving = np.empty(states)
    underflowed = False

    def update(first: int, last: int, rows: slice) -> bool:
        return gth.update_rows(
            band, pitch, reach, first, last, first - rows.stop, first - rows.start
        )

    at_once = max(_STATES_AT_ONCE, (1 << 20) // (reach**2 + 1))
    for last in range(states, 0, -at_once):
        first = max(0, last - at_once)
        underflowed |= gth.remove_states(band, pitch, reach, first, last, leaving)
        above = slices(min(first, reach), 256)
        underflowed |= any(list(workers.map(partial(update, first, last), above)))
    if not leaving[1:].all():
        return np.full(states, np.nan), True

    mantissas, exponents = np.empty(states), np.empty(states, np.int64)
    gth.restore_states(band, pitch, reach, leaving, mantissas, exponents)
    weights = np.ldexp(mantissas, np.maximum(exponents - exponents.max(), -2000))
    return weights / weights.sum(), underflowed

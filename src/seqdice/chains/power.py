"""Power iteration that does not mistake slow mixing for convergence.

A small step proves nothing: two blocks that barely communicate look settled at once. So a *probe*,
the difference between two random starts, steps beside the distribution. It vanishes only if the
chain forgets where it started. If that took t steps, the distribution's later steps add up to less
than t times its last one, and that product is held below the tolerance.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.errors import ConvergenceError
from seqdice.parallel import Workers, slices

Advance = Callable[[Floats, Floats, slice, int], None]
"""advance(state, out, part, steps) fills out[part] with so many steps from `state`."""

TOLERANCE = 1e-11  # on the L1 error
MAX_ITERATIONS = 20_000
_FIRST_FORECAST = 200


def power_iteration(
    advance: Advance,
    state: Floats,
    part_size: int,
    workers: Workers,
    max_iterations: int,
    leaps: Sequence[int] = (1, 1, 1, 1, 1),
    stands_for: Callable[[Floats], Floats] | None = None,
) -> tuple[Floats, int, float]:
    """From a `starting_pair`: the distribution, the steps taken, and the L1 size of the last.

    Each round takes the `leaps`, of so many steps each, and then one step that is measured. Where
    the chain stands in for another, `stands_for` gives the other's distribution from a pair of
    columns. That distribution is then the result, and the one whose last step must be small.
    """
    out, parts = np.empty_like(state), slices(len(state), part_size)
    # A trap of a single state holds about 1/states of the probe; miss it once in a million.
    forgotten = min(TOLERANCE, 1e-6 / len(state))
    steps, earlier_steps, earlier_probe = 0, _FIRST_FORECAST // 2, math.inf

    def step(state: Floats, out: Floats, leap: int | None, part: slice) -> tuple[float, float]:
        advance(state, out, part, leap or 1)
        return (0, 0) if leap else _kernels.chain.progress(state[part], out[part])

    while steps < max_iterations:
        for leap in (*leaps, None) if steps + sum(leaps) < max_iterations else [None]:
            measures = list(workers.map(partial(step, state, out, leap), parts))
            state, out, steps = out, state, steps + (leap or 1)
            parts.reverse()  # begin with what is still in cache
        moved = sum(moved for moved, _ in measures)
        probe = sum(probe for _, probe in measures)
        if probe <= forgotten:
            distribution = stands_for(state) if stands_for else state[:, 0] / state[:, 0].sum()
            if stands_for:
                moved = float(np.abs(distribution - stands_for(out)).sum())
            if moved * steps <= TOLERANCE:
                return distribution, steps, moved
        if steps >= 2 * earlier_steps:
            # Stop early if the probe's decay over the last half cannot get there in time.
            decay = probe / earlier_probe if probe < earlier_probe else 1
            if probe * decay ** ((max_iterations - steps) / (steps - earlier_steps)) > forgotten:
                break
            earlier_steps, earlier_probe = steps, probe
    raise ConvergenceError(
        f"The chain mixes too slowly for power iteration: after {steps:,} steps, two starts "
        f"are still {probe:.1e} apart and a step moves the distribution by {moved:.1e}."
    )


def starting_pair(states: int, phases: NDArray[np.int64] | None = None) -> Floats:
    """Columns for the distribution and the probe.

    `phases` gives the cyclic class of each state of a periodic chain. Each class gets an equal
    share of the first column and none of the second, so neither oscillates for ever.
    """
    state = np.empty((states, 2))
    probe = np.random.default_rng(0).random(states)
    if phases is None:
        state[:, 0] = 1 / states
        probe -= probe.mean()
    else:
        sizes = np.bincount(phases)
        state[:, 0] = 1 / (len(sizes) * sizes[phases])
        probe -= (np.bincount(phases, probe) / sizes)[phases]
    state[:, 1] = probe * (4 / states)
    return state

"""Power iteration that does not mistake slow mixing for convergence.

A small step proves nothing: two blocks that barely communicate look settled at once. So a *probe*,
the difference between two random starts, steps beside the distribution. It vanishes only if the
chain forgets where it started. If that took t steps, the distribution's later steps add up to less
than t times its last one, and that product is held below the tolerance.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.errors import ConvergenceError
from seqdice.parallel import Workers, slices

Floats = NDArray[np.float64]
Advance = Callable[[Floats, Floats, int, int], None]
"""Fills out[start:stop] with one step from `state`: advance(state, out, start, stop)."""

TOLERANCE = 1e-11  # on the L1 error
MAX_ITERATIONS = 20_000
_CHECK_EVERY = 6
_FIRST_FORECAST = 64 * _CHECK_EVERY


def power_iteration(
    advance: Advance,
    states: int,
    part_size: int,
    workers: Workers,
    max_iterations: int,
    phases: NDArray[np.int64] | None = None,
) -> tuple[Floats, int, float]:
    """The stationary distribution, the steps taken, and the L1 size of the last one.

    `phases` gives the cyclic class of each state of a periodic chain.
    """
    state = _start(states, phases)
    out = np.empty_like(state)
    parts = slices(states, part_size)
    # A trap of a single state holds about 1/states of the probe; miss it once in a million.
    forgotten = min(TOLERANCE, 1e-6 / states)
    forecast_at, earlier_probe = _FIRST_FORECAST // 2, math.inf

    def step(state: Floats, out: Floats, check: bool, part: slice) -> tuple[float, float]:
        advance(state, out, part.start, part.stop)
        return _kernels.chain.progress(state[part], out[part]) if check else (0, 0)

    for steps in range(1, max_iterations + 1):
        check = steps % _CHECK_EVERY == 0 or steps == max_iterations
        measures = list(workers.map(partial(step, state, out, check), parts))
        state, out = out, state
        parts.reverse()  # begin with what is still in cache
        if not check:
            continue
        moved, probe = map(sum, zip(*measures, strict=True))
        if probe <= forgotten and moved * steps <= TOLERANCE:
            return state[:, 0] / state[:, 0].sum(), steps, moved
        if steps == forecast_at:
            # Stop early if the probe's decay over the last half cannot get there in time.
            doublings = 2 * (max_iterations - steps) / steps
            if probe * min(1, probe / earlier_probe if probe else 0) ** doublings > forgotten:
                break
            forecast_at, earlier_probe = 2 * steps, probe
    raise ConvergenceError(
        f"The chain mixes too slowly for power iteration: after {steps:,} steps, two starts "
        f"are still {probe:.1e} apart and a step moves the distribution by {moved:.1e}."
    )


def _start(states: int, phases: NDArray[np.int64] | None) -> Floats:
    """Columns for the distribution and the probe.

    Each cyclic class gets an equal share of the first and none of the second, so neither
    oscillates for ever.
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

"""Power iteration that does not mistake slow mixing for convergence.

A small step proves nothing: two sets of states that barely communicate look settled at once. So a
*probe*, the difference between two random starts, steps beside the distribution. It vanishes only
if the chain forgets where it started. If that took t steps, the distribution's later steps add up
to less than t times its last one, and that product is held below the tolerance.

A *pair* is an array of shape (states, 2), whose columns are the distribution and the probe.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.chains.solution import Settings
from seqdice.errors import ConvergenceError
from seqdice.parallel import slices

Advance = Callable[[Floats, Floats, slice, int], None]
"""advance(pair, out, part, steps) fills out[part] with so many steps from `pair`."""

TOLERANCE = 1e-11  # on the L1 error
MAX_ITERATIONS = 20_000
_FIRST_FORECAST = 200  # steps


def power_iteration(
    advance: Advance,
    pair: Floats,
    part_size: int,
    settings: Settings,
    leaps: Sequence[int] = (1, 1, 1, 1, 1),
    stands_for: Callable[[Floats], Floats] | None = None,
) -> tuple[Floats, int, float]:
    """From a `starting_pair`: the distribution, the steps taken, and the L1 size of the last.

    Each round takes the `leaps`, of so many steps each, and then one step that is measured. Where
    the chain stands in for another, `stands_for` gives the other's distribution from a pair. That
    distribution is then the result, and the one whose last step must be small.
    """
    limit = settings.max_iterations
    spare = np.empty_like(pair)  # a step is written here, and then the two change places
    parts = slices(len(pair), part_size)
    # A trap of a single state holds about 1/states of the probe; miss it once in a million.
    forgotten = min(TOLERANCE, 1e-6 / len(pair))
    steps = 0
    earlier_steps, earlier_probe = _FIRST_FORECAST // 2, math.inf  # at the last forecast

    def take(leap: int | None, part: slice) -> tuple[float, float]:
        """Take a leap; or for None one step, and give the L1 sizes of that and of the probe."""
        advance(pair, spare, part, leap or 1)
        return (0, 0) if leap else _kernels.chain.progress(pair[part], spare[part])

    while steps < limit:
        for leap in (*leaps, None) if steps + sum(leaps) < limit else [None]:
            measures = list(settings.workers.map(partial(take, leap), parts))
            pair, spare = spare, pair
            steps += leap or 1
            parts.reverse()  # begin with what is still in cache
            if settings.progress:
                settings.progress(steps, limit)
        moved = sum(moved for moved, _ in measures)
        probe = sum(probe for _, probe in measures)
        if probe <= forgotten:
            distribution = stands_for(pair) if stands_for else pair[:, 0] / pair[:, 0].sum()
            if stands_for:
                moved = float(np.abs(distribution - stands_for(spare)).sum())
            if moved * steps <= TOLERANCE:
                return distribution, steps, moved
        if steps >= 2 * earlier_steps:
            # Stop early if the probe's decay over the last half cannot get there in time.
            decay = probe / earlier_probe if probe < earlier_probe else 1
            if probe * decay ** ((limit - steps) / (steps - earlier_steps)) > forgotten:
                break
            earlier_steps, earlier_probe = steps, probe
    raise ConvergenceError(
        f"The chain mixes too slowly for power iteration: after {steps:,} steps, two starts "
        f"are still {probe:.1e} apart and a step moves the distribution by {moved:.1e}."
    )


def starting_pair(states: int, phases: NDArray[np.int64] | None = None) -> Floats:
    """An even distribution, beside a random probe that sums to 0 and has an L1 size of about 1.

    `phases` gives the cyclic class of each state of a periodic chain. Each class gets an equal
    fraction of the distribution and none of the probe, so neither oscillates for ever.
    """
    pair = np.empty((states, 2))
    probe = np.random.default_rng(0).random(states)
    if phases is None:
        pair[:, 0] = 1 / states
        probe -= probe.mean()
    else:
        sizes = np.bincount(phases)
        pair[:, 0] = 1 / (len(sizes) * sizes[phases])
        probe -= (np.bincount(phases, probe) / sizes)[phases]
    pair[:, 1] = probe * (4 / states)
    return pair

"""The `rng` option."""

import numpy as np

from seqdice.checks import whole_number

Rng = int | np.random.Generator | None
"""A seed, a generator to draw from, or None for fresh entropy."""


def generator(rng: Rng) -> np.random.Generator:
    """The generator that was given, or a new one from the seed."""
    if rng is None or isinstance(rng, np.random.Generator):
        return np.random.default_rng(rng)
    return np.random.default_rng(whole_number(rng, "A seed", 0))


def kernel_seed(rng: Rng) -> int:
    """The starting state for a kernel's own generator."""
    return int(generator(rng).integers(2**64, dtype=np.uint64))

"""Compiled loops. They work in memory that the caller owns, and open no files.

A vector kernel is built once for each instruction level. Reach it as an attribute at the time of
the call, as in ``_kernels.packing.unpack(...)``, to get the build for the current one.

A kernel checks neither shapes nor values: the caller guarantees whatever its docstring states.
Each buffer is listed there with its shape and one of these roles:

    input               only read
    output              only written, so it may start as anything
    input and output    updated in place, or added to
    scratch             working space, which may start as anything unless the docstring says more

Throughout, A is `size`, the number of letters in the alphabet. A letter's *code* is below A, and a
code of BREAK or more ends a *run* of valid letters (include/simd.h). A word's *key* is its codes
read as a number in base A, the first highest. Its *slot* is explained in include/slots.pxd.
"""

import os
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from seqdice._kernels.cpu import supported_levels as supported_levels
from seqdice.errors import InputError

# The folder of each vector kernel.
_FOLDERS = {
    "algebra": "linear",
    "best_sites": "motifs",
    "byte_counters": "counts",
    "chain": "chains",
    "decode": "io",
    "gram": "linear",
    "gth": "chains",
    "hidden_sites": "motifs",
    "identity": "motifs",
    "lookup": "counts",
    "packing": "counts",
    "pairwise": "gibbs",
    "pieces": "hidden",
    "plain_rows": "io",
    "scoring": "markov",
    "sharing": "counts",
    "shelving": "counts",
    "sieve": "motifs",
    "sorting": "counts",
    "super_kmers": "counts",
    "tails": "motifs",
}


def level() -> str:
    """The instruction level in use: the best that this processor has, or ``SEQDICE_SIMD``."""
    supported = supported_levels()
    chosen = os.environ.get("SEQDICE_SIMD") or supported[-1]
    if chosen not in supported:
        raise InputError(f"SEQDICE_SIMD is {chosen!r}; this processor has {', '.join(supported)}.")
    return chosen


if TYPE_CHECKING:
    from seqdice._kernels.chains import chain as chain
    from seqdice._kernels.chains import gth as gth
    from seqdice._kernels.counts import byte_counters as byte_counters
    from seqdice._kernels.counts import lookup as lookup
    from seqdice._kernels.counts import packing as packing
    from seqdice._kernels.counts import sharing as sharing
    from seqdice._kernels.counts import shelving as shelving
    from seqdice._kernels.counts import sorting as sorting
    from seqdice._kernels.counts import super_kmers as super_kmers
    from seqdice._kernels.gibbs import pairwise as pairwise
    from seqdice._kernels.hidden import pieces as pieces
    from seqdice._kernels.io import decode as decode
    from seqdice._kernels.io import plain_rows as plain_rows
    from seqdice._kernels.linear import algebra as algebra
    from seqdice._kernels.linear import gram as gram
    from seqdice._kernels.markov import scoring as scoring
    from seqdice._kernels.motifs import best_sites as best_sites
    from seqdice._kernels.motifs import hidden_sites as hidden_sites
    from seqdice._kernels.motifs import identity as identity
    from seqdice._kernels.motifs import sieve as sieve
    from seqdice._kernels.motifs import tails as tails
else:

    def __getattr__(kernel: str) -> ModuleType:
        """The build of a vector kernel for the instruction level in use."""
        if kernel not in _FOLDERS:
            raise AttributeError(kernel)
        return _build(kernel, os.environ.get("SEQDICE_SIMD"))

    @cache  # since this is on the path of every block
    def _build(kernel: str, _setting: str | None) -> ModuleType:
        return import_module(f"{__name__}.{_FOLDERS[kernel]}.{kernel}_{level()}")

"""Compiled loops. They work in memory that the caller owns, and open no files.

A vector kernel is built once for each instruction level. Reach it as an attribute at the time of
the call, as in ``_kernels.tally.count_pieces(...)``, to get the build for the current level.
"""

import os
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from seqdice._kernels.cpu import supported_levels
from seqdice.errors import InputError

__all__ = [
    "algebra",
    "chain",
    "decode",
    "gram",
    "gth",
    "identity",
    "level",
    "pairwise",
    "scoring",
    "sieve",
    "sorting",
    "supported_levels",
    "tally",
]


def level() -> str:
    """The instruction level in use: the best that this processor has, or ``SEQDICE_SIMD``."""
    supported = supported_levels()
    chosen = os.environ.get("SEQDICE_SIMD") or supported[-1]
    if chosen not in supported:
        raise InputError(f"SEQDICE_SIMD is {chosen!r}; this processor has {', '.join(supported)}.")
    return chosen


if TYPE_CHECKING:
    from seqdice._kernels import (
        algebra,
        chain,
        decode,
        gram,
        gth,
        identity,
        pairwise,
        scoring,
        sieve,
        sorting,
        tally,
    )
else:

    def __getattr__(kernel: str) -> ModuleType:
        if kernel not in __all__:
            raise AttributeError(kernel)
        return import_module(f"{__name__}.{kernel}_{level()}")

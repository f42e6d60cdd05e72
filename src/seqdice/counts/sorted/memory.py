"""Memory that is mapped from the system, and really given back."""

import math
import mmap
import weakref
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Bytes = NDArray[np.uint8]

HUGE_PAGE = 1 << 21
SMALLEST_SLAB = 1 << 16
LARGEST_SLAB = 1 << 24  # many times a tray, since what is left at the end of a slab is wasted


class Slabs:
    """Mapped memory. A slab that nothing uses any more is given out again, for as long as this
    object lives, and after that it leaves the process. Fresh memory would have to be zeroed.
    """

    def __init__(self, size: int = LARGEST_SLAB) -> None:
        """Only slabs of this `size`, the largest that an arena likes to take, are given again."""
        self.size = min(size, LARGEST_SLAB) // mmap.PAGESIZE * mmap.PAGESIZE or mmap.PAGESIZE
        self._unused: list[mmap.mmap] = []

    def take(self, size: int) -> Bytes:
        try:
            memory = self._unused.pop() if size == self.size else mapped(size)
        except IndexError:
            memory = mapped(size)
        slab = np.frombuffer(memory, np.uint8)
        if size == self.size:
            weakref.finalize(slab, Slabs._take_back, weakref.ref(self), memory)
        return slab

    def release_unused(self) -> None:
        self._unused.clear()

    @staticmethod
    def _take_back(owner: "weakref.ref[Slabs]", memory: mmap.mmap) -> None:
        if (slabs := owner()) is not None:
            slabs._unused.append(memory)


def mapped(size: int) -> mmap.mmap:
    """Memory that leaves the process when it is dropped, which that from malloc may not."""
    try:
        memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    except OSError as error:  # which would pass for a fault of the file that is being read
        raise MemoryError(f"Unable to allocate {size:,} bytes") from error
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory


def mapped_array(dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """Zeros in `mapped` memory, which takes room only where it is touched. It is not empty."""
    memory = mapped(math.prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(memory, dtype).reshape(shape)

"""Memory that is mapped from the system, and really given back."""

import math
import mmap
import threading
import time
import weakref
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from seqdice.counts.sorted.payoff import Payoff

Bytes = NDArray[np.uint8]

HUGE_PAGE = 1 << 21
SMALLEST_SLAB = 1 << 16
LARGEST_SLAB = 1 << 24  # many times a tray, since what is left at the end of a slab is wasted
_COST_IN_SMALL_PAGES = 1.2e-3  # seconds to touch, use and unmap as much as a huge page


class Slabs:
    """Mapped memory. A slab that nothing uses any more is given out again, for as long as this
    object lives, and after that it leaves the process. Fresh memory would have to be zeroed.
    """

    def __init__(self, size: int = LARGEST_SLAB) -> None:
        """Only slabs of this `size`, the largest that an arena likes to take, are given again."""
        self.size = min(size, LARGEST_SLAB) // mmap.PAGESIZE * mmap.PAGESIZE or mmap.PAGESIZE
        self._unused: list[mmap.mmap] = []
        self._pages = _Pages()

    def take(self, size: int) -> Bytes:
        try:
            memory = self._unused.pop() if size == self.size else self._pages.mapped(size)
        except IndexError:
            memory = self._pages.mapped(size)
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


class _Pages:
    """Huge pages while they come quickly, and otherwise small ones.

    A huge page usually costs a tenth of what as much memory costs in small ones. But the system may
    first have to compact memory to make one. And a virtual machine may have handed its free huge
    pages back to its host, while keeping the smaller pieces: then it costs four times as much.
    """

    def __init__(self) -> None:
        self._payoff = Payoff()
        self._with_huge_pages: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
        self._lock = threading.Lock()

    def mapped(self, size: int) -> mmap.mmap:
        if size < 2 * HUGE_PAGE:  # too small to be sure of a whole one to time
            return _mapped(size)
        if not self._payoff.is_worth_trying():
            return _mapped(size, in_huge_pages=False)
        memory = _mapped(size)
        has_paid = self._payoff.record(_COST_IN_SMALL_PAGES, _seconds_for_a_huge_page(memory))
        with self._lock:
            self._with_huge_pages.add(memory)
            if not has_paid:  # each shelf's latest slab is still partly untouched
                for each in self._with_huge_pages:
                    _choose_pages(each, huge=False)
                self._with_huge_pages.clear()
        return memory


def _seconds_for_a_huge_page(fresh: mmap.mmap) -> float:
    """Touch the first. It is this thread's own time, so that a busy machine does not mislead."""
    start = time.thread_time()
    fresh[HUGE_PAGE - 1] = 0  # which is in it however the memory is aligned
    return time.thread_time() - start


def _choose_pages(memory: mmap.mmap, huge: bool) -> None:
    """For whatever has not been touched yet. Not every system offers the choice."""
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE if huge else mmap.MADV_NOHUGEPAGE)


def _mapped(size: int, in_huge_pages: bool = True) -> mmap.mmap:
    """Memory that leaves the process when it is dropped, which that from malloc may not."""
    try:
        memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    except OSError as error:  # which would pass for a fault of the file that is being read
        raise MemoryError(f"Unable to allocate {size:,} bytes") from error
    _choose_pages(memory, in_huge_pages)
    return memory


def mapped_array(dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    """Zeros in mapped memory, which takes room only where it is touched. It is not empty."""
    memory = _mapped(math.prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(memory, dtype).reshape(shape)

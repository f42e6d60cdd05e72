"""Memory that is mapped from the system, and really given back."""

import math
import mmap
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
_LEAST_TIMED = 3 * HUGE_PAGE  # bytes, which have two whole ones however they are aligned
_LEAST_SECONDS_IN_SMALL_PAGES = 1.2e-3  # to touch, use and unmap HUGE_PAGE bytes, as measured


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
            memory = self._unused.pop() if size == self.size else _PAGES.mapped(size)
        except IndexError:
            memory = _PAGES.mapped(size)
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
    """Maps memory in huge pages, except while small ones cost less.

    A huge page usually costs a tenth of what as much memory costs in small ones. But the system may
    first have to compact memory to make one. And a virtual machine may have handed its free huge
    pages back to its host, while keeping the smaller pieces: as long as those last, a huge page
    costs four times as much. So the start of a large mapping is touched at once, and timed. A small
    mapping follows the last timing, however old: a wrong choice costs it only milliseconds.
    """

    def __init__(self) -> None:
        self._payoff = Payoff()
        self._huge_ones_pay = True  # when they were last timed
        self._with_huge_pages: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()

    def mapped(self, size: int) -> mmap.mmap:
        if size < _LEAST_TIMED:
            return _mapped(size, self._huge_ones_pay)
        if not self._payoff.is_worth_trying():
            return _mapped(size, in_huge_pages=False)
        memory = _mapped(size, in_huge_pages=True)
        self._huge_ones_pay = self._payoff.record(*_seconds_in_small_and_huge_pages(memory))
        self._with_huge_pages.add(memory)
        with suppress(KeyError):  # when none is left, which needs no lock between threads
            while not self._huge_ones_pay:  # earlier mappings may still be mostly untouched
                _choose_pages(self._with_huge_pages.pop(), huge=False)
        return memory


_PAGES = _Pages()  # one for the process, since what it learns is about the machine


def _seconds_in_small_and_huge_pages(fresh: mmap.mmap) -> tuple[float, float]:
    """What HUGE_PAGE bytes cost now in each. The memory asks for huge ones, before and after."""
    whole = np.frombuffer(fresh, np.uint8)
    aligned = whole[-whole.ctypes.data % HUGE_PAGE :]
    in_small, in_huge = _LEAST_SECONDS_IN_SMALL_PAGES, _seconds_to_touch(aligned[:HUGE_PAGE])
    if in_huge > in_small:  # but small ones may be held up just as long
        _choose_pages(fresh, huge=False)
        in_small += _seconds_to_touch(aligned[HUGE_PAGE : 2 * HUGE_PAGE])
        _choose_pages(fresh, huge=True)
    return in_small, in_huge


def _seconds_to_touch(zeros: Bytes) -> float:
    """It is this thread's own time, so that a busy machine does not mislead."""
    start = time.thread_time()
    zeros[::4096] = 0  # every page, and enough items for NumPy to release the GIL
    return time.thread_time() - start


def _choose_pages(memory: mmap.mmap, huge: bool) -> None:
    """For whatever has not been touched yet. Not every system offers the choice."""
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE if huge else mmap.MADV_NOHUGEPAGE)


def _mapped(size: int, in_huge_pages: bool) -> mmap.mmap:
    """Memory that leaves the process when it is dropped, which that from malloc may not."""
    try:
        memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    except OSError as error:  # which would pass for a fault of the file that is being read
        raise MemoryError(f"Unable to allocate {size:,} bytes") from error
    _choose_pages(memory, in_huge_pages)
    return memory


def mapped_array(dtype: DTypeLike, *shape: int, is_read_at_random: bool = False) -> NDArray[Any]:
    """Zeros in mapped memory, which takes room only once it is touched. It is not empty.

    Up to 4 MB of a large one are touched at once, to choose its pages. One that
    `is_read_at_random` has huge pages at any price, since they speed up every read.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = _mapped(size, in_huge_pages=True) if is_read_at_random else _PAGES.mapped(size)
    return np.frombuffer(memory, dtype).reshape(shape)

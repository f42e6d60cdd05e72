"""How a count of long words divides its memory."""

import math
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from seqdice.counts.sorted.memory import SMALLEST_SLAB, Slabs, mapped_array
from seqdice.counts.sorted.storage import Arena, SpillFile
from seqdice.machine import unmapped_memory
from seqdice.parallel import Workers, thread_count

_LEAST_FOR_A_THREAD = 30_000_000  # bytes to work in, with its share of the reader's
_ADDRESSES_FOR_A_THREAD = 120_000_000  # bytes: its stack, glibc's heap, and buffers' untouched ends
_MOST_FOR_A_THREAD = 1 << 28
# Of a lot: two copies, the hash tables, the words that come out, and their entries in staging.
_WORKING_BYTES_PER_ENTRY = 80
_SLABS = 128  # in the room at least, since each shelf of buckets has one that is part empty
_SMALLEST_LOT = 1 << 12  # entries


def threads_within(memory: int, threads: int | None) -> int:
    """As many as have room in a third of this memory, and addresses beside all of it."""
    with_room = memory // (3 * _LEAST_FOR_A_THREAD)
    with_addresses = (unmapped_memory() - memory) / _ADDRESSES_FOR_A_THREAD
    return max(1, int(min(thread_count(threads), with_room, with_addresses)))


class Room:
    """A third of the memory, or less, is for threads to work in. Entries wait in the rest.

    Attributes
    ----------
    largest_lot
        The most entries that a thread works on at once.
    limit, held
        The bytes that waiting entries may take, and that they do. The limit has a margin: threads
        go on adding entries while one of them makes room, and two later stages may each take an
        eighth more while the first still holds its own. A result in memory is not counted: it
        grows only as its entries go.
    scratch
        The buffers that all stages share. A thread that drains a lot may have to spill another,
        so "draining" and "spilling" each hold one. "spare", "sums" and "slots" are only for the
        length of a kernel's call, or of a step that adds no entries. A stage keeps for itself any
        buffer that must last while it adds some.
    """

    def __init__(self, memory: int, folder: Callable[[], str], workers: Workers) -> None:
        """`folder` gives the folder for temporary files, and is called only if there is one."""
        working = min(memory // 3, _MOST_FOR_A_THREAD * workers.threads)
        lot = working // (workers.threads * _WORKING_BYTES_PER_ENTRY)
        self.largest_lot = max(lot, _SMALLEST_LOT)
        self.limit = (memory - working) * 3 // 4
        self.held = 0
        self.workers = workers
        self.scratch = Scratch()
        self.slabs = Slabs(max(self.limit // _SLABS, SMALLEST_SLAB))
        self.lock = threading.RLock()  # for `held`, and for whatever it is the sum of
        self._folder = folder
        self._deleter = ThreadPoolExecutor(1, thread_name_prefix="seqdice")

    def new_arena(self) -> Arena:
        return Arena(self.slabs)

    def new_file(self) -> SpillFile:
        with self.lock:
            return SpillFile(self._folder())

    def delete(self, file: SpillFile) -> None:
        """In the background, since a large file can take a second, mostly waiting for the disk."""
        if self.workers.threads == 1:
            os.unlink(file.path)
        else:
            self._deleter.submit(os.unlink, file.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._deleter.shutdown()


class Scratch(threading.local):
    """Buffers that each thread keeps by name. Fresh memory would fault on every page."""

    def __call__(self, name: str, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
        """An array in the buffer of this name, whose earlier contents are lost."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if len(getattr(self, name, ())) <= size:
            setattr(self, name, mapped_array(np.uint8, size + size // 4 + 1))
        return getattr(self, name)[:size].view(dtype).reshape(shape)

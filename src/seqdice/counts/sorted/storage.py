"""Where long words' counts are kept: in memory, or in temporary files."""

import os
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from seqdice.counts.sorted.memory import HUGE_PAGE, LARGEST_SLAB, SMALLEST_SLAB, Bytes, Slabs
from seqdice.errors import InputError
from seqdice.io.streams import FilePath
from seqdice.io.temporary import writing_temporary
from seqdice.machine import usable_cores, usable_memory


class Budget(NamedTuple):
    """The memory that a job may use, and where the rest goes."""

    memory: int
    temp_dir: FilePath | None

    @classmethod
    def of(
        cls, max_memory: int | None = None, temp_dir: FilePath | None = None, shared: bool = False
    ) -> "Budget":
        """With `shared`, it is for each of an executor's tasks, of which every core may run one."""
        if max_memory is None:
            return cls(usable_memory() // 2 // (usable_cores() if shared else 1), temp_dir)
        return cls(min(max_memory, usable_memory() * 3 // 4), temp_dir)


class Stored(Protocol):
    def read(self) -> Bytes: ...


class Sink(Protocol):
    """Where segments are put. Threads may share one."""

    def reserve(self, size: int) -> Bytes:
        """Room for so many bytes, to be filled in and then given to `keep`."""

    def keep(self, data: Bytes) -> Stored: ...


class InMemory(NamedTuple):
    data: Bytes

    def read(self) -> Bytes:
        return self.data


class Arena:
    """A sink in slabs of memory, which start small."""

    def __init__(self, slabs: Slabs | None = None, most_bytes: int = LARGEST_SLAB) -> None:
        """No slab is larger than the `most_bytes` that are expected in all."""
        self._slabs = slabs or Slabs()
        self._largest_slab = min(self._slabs.size, max(most_bytes, SMALLEST_SLAB))
        self._free: Bytes = np.empty(0, np.uint8)
        self._slab_size = SMALLEST_SLAB
        self._lock = threading.Lock()

    def reserve(self, size: int) -> Bytes:
        with self._lock:
            if len(self._free) < size:
                wanted = max(4 * self._slab_size, 16 * size)
                # From a huge page on, a larger slab takes no more memory until it is touched.
                is_small = wanted < min(HUGE_PAGE, self._largest_slab)
                self._slab_size = wanted if is_small else self._largest_slab
                self._free = self._slabs.take(max(self._slab_size, size))
            room = self._free[:size]
            self._free = self._free[(size + 7) // 8 * 8 :]  # so that a segment's header is aligned
        return room

    def keep(self, data: Bytes) -> InMemory:
        return InMemory(data)


@dataclass(frozen=True)
class OnDisk:
    path: str
    offset: int
    size: int

    def read(self) -> Bytes:
        data = np.empty(self.size, np.uint8)
        read_stretches(self.path, [(self.offset, data)])
        return data


def read_stretches(path: str, stretches: Iterable[tuple[int, Bytes]]) -> None:
    """Fill each buffer from its offset in a file, by one system call: each gives up the GIL."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        for offset, room in stretches:
            if os.preadv(descriptor, [room.data], offset) < len(room):
                raise InputError(f"The temporary file {path} has been cut short.")
    finally:
        os.close(descriptor)


class SpillFile:
    """A sink in one temporary file."""

    def __init__(self, folder: str) -> None:
        with writing_temporary(folder):
            descriptor, self.path = tempfile.mkstemp(dir=folder)
        os.close(descriptor)
        self._size = 0
        self._lock = threading.Lock()

    def reserve(self, size: int) -> Bytes:
        return np.empty(size, np.uint8)

    def keep(self, data: Bytes) -> OnDisk:
        return self.keep_all([data])[0]

    def keep_all(self, items: Iterable[Bytes]) -> list[OnDisk]:
        """The file is opened only once."""
        places = []
        with writing_temporary(os.path.dirname(self.path)), open(self.path, "r+b") as file:
            for data in items:
                with self._lock:
                    offset = self._size
                    self._size += len(data)
                file.seek(offset)
                file.write(data.data)
                places.append(OnDisk(self.path, offset, len(data)))
        return places

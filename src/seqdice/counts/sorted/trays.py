"""Stored entries, and how they are read back a lot at a time.

An *entry* is a super-k-mer or a word, with a weight. It belongs in one of 1,024 *buckets*, of which
each 64 in a row are a *shelf*. A *tray* has some entries of one shelf, in order of buckets. A *lot*
is what a thread takes at once: the same few buckets from every tray, or a piece of a large one.

                 bucket 0   bucket 1   bucket 2   ...
        tray    | . . . . | . .      | . . .    |
        tray    | . .     | . . . .  | . .      |
                `-------- a lot -----'
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.counts.sorted.room import Scratch
from seqdice.counts.sorted.storage import InMemory, OnDisk, read_stretches
from seqdice.parallel import slices

BUCKETS = 1024
SHELVES = 16
SHELF_SIZE = BUCKETS // SHELVES

_LOTS_IN_A_SHELF = 32  # to aim for
_SMALL_LOT = 1 << 16  # entries; fewer would cost more in Python than they gain in the cache

Entries = NDArray[np.uint64]
"""A row of one or two numbers for each entry."""
Edges = NDArray[np.int64]
"""Where each of some consecutive buckets starts, and the last one ends, in entries."""


class Tray(NamedTuple):
    stored: InMemory | OnDisk
    edges: Edges  # of all the buckets of its shelf
    width: int  # the bytes that are stored of each entry: _kernels/counts/shelving.pyx

    @property
    def size(self) -> int:
        return int(self.edges[-1] - self.edges[0])

    @property
    def bytes_held(self) -> int:
        return len(self.stored.data) if isinstance(self.stored, InMemory) else 0

    @property
    def address(self) -> int:
        return self.stored.data.ctypes.data if isinstance(self.stored, InMemory) else 0

    def only(self, buckets: slice) -> "Tray":
        """With the other buckets of its shelf empty."""
        start, stop = self.edges[buckets.start], self.edges[buckets.stop]
        return self._replace(edges=self.edges.clip(start, stop))


class Lot(NamedTuple):
    first: int  # bucket, within the shelf
    edges: Edges  # a row for each tray
    is_whole: bool  # or else it is a piece of one bucket


class TrayReader:
    """Some trays of one shelf, whose entries take `full_width` bytes with their weights."""

    def __init__(self, trays: Sequence[Tray], full_width: int, scratch: Scratch) -> None:
        self._trays = trays
        self._full_width = full_width
        self._scratch = scratch
        self._edges = np.array([tray.edges for tray in trays], np.int64).reshape(-1, SHELF_SIZE + 1)
        self._widths = np.array([tray.width for tray in trays], np.int64)
        self._is_on_disk = np.array([isinstance(tray.stored, OnDisk) for tray in trays], bool)
        self._any_on_disk = bool(self._is_on_disk.any())
        self._addresses = np.array([tray.address for tray in trays], np.int64)

    def lots(self, largest: int) -> Iterator[Lot]:
        """Lots of at most so many entries, in order. None is empty."""
        before = (self._edges - self._edges[:, :1]).sum(axis=0)  # the entries before each bucket
        wanted = min(largest, max(_SMALL_LOT, int(before[-1]) // _LOTS_IN_A_SHELF))
        first = 0
        while before[first] < before[-1]:
            first = int(before.searchsorted(before[first], "right")) - 1  # skip empty buckets
            last = max(first + 1, int(before.searchsorted(before[first] + wanted, "right")) - 1)
            edges = self._edges[:, first : last + 1]
            if before[last] - before[first] <= largest:
                yield Lot(first, edges, is_whole=True)
            else:
                pieces = _pieces(edges, min(largest, 2 * _SMALL_LOT))  # which merge in the cache
                yield from (Lot(first, piece, is_whole=False) for piece in pieces)
            first = last

    def read(self, lot: Lot, into: str) -> tuple[Entries, Edges]:
        """The lot's entries by bucket, in this thread's scratch of the name `into`."""
        offsets = self._widths[:, None] * lot.edges  # in bytes, from the start of each tray
        addresses = offsets + self._addresses[:, None]
        if self._any_on_disk:
            self._load(offsets, addresses)
        edges = lot.edges.sum(axis=0)
        edges -= edges[0]
        entries = self._scratch(into, np.uint64, int(edges[-1]), -(-self._full_width // 8))
        _kernels.shelving.gather(addresses.view(np.uintp), self._widths, self._full_width, entries)
        return entries, edges

    def _load(self, offsets: Edges, addresses: Edges) -> None:
        """Read what is on disk into scratch, and point its rows of `addresses` there."""
        lengths = offsets[:, -1] - offsets[:, 0]
        rows = np.flatnonzero(self._is_on_disk & (lengths > 0))
        ends = np.cumsum(lengths[rows])
        buffer = self._scratch("spare", np.uint8, int(ends[-1]) if len(ends) else 0)
        addresses[rows] += (buffer.ctypes.data + ends - offsets[rows, -1])[:, None]
        by_file = defaultdict(list)
        for row, part in zip(rows.tolist(), np.split(buffer, ends), strict=False):
            stored = self._trays[row].stored
            assert isinstance(stored, OnDisk)
            by_file[stored.path].append((stored.offset + int(offsets[row, 0]), part))
        for path, stretches in by_file.items():
            read_stretches(path, stretches)


def _pieces(edges: Edges, size: int) -> Iterator[Edges]:
    """The edges of each stretch of `size` entries, were one bucket's trays laid end to end."""
    starts, sizes = edges[:, :1], np.diff(edges)
    before = sizes.cumsum(axis=0) - sizes
    for piece in slices(int(sizes.sum()), size):
        yield starts + np.clip([piece.start, piece.stop] - before, 0, sizes)

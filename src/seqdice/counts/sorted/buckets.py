"""Entries that wait in buckets: in memory while there is room, and then on disk.

Super-k-mers wait so by minimiser, and words by prefix. trays.py explains the terms.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.counts.sorted.payoff import Payoff
from seqdice.counts.sorted.room import Room
from seqdice.counts.sorted.storage import Arena, InMemory, SpillFile
from seqdice.counts.sorted.trays import (
    BUCKETS,
    SHELF_SIZE,
    SHELVES,
    Edges,
    Entries,
    Lot,
    Tray,
    TrayReader,
)

Result = TypeVar("Result")
BucketNumbers = NDArray[np.uint16]
TraysByShelf = list[list[Tray]]

_OWN_SHARE = 8  # these buckets may have one part in so many of the room, whatever others hold
# How many times merging must shrink some entries, for them to stay in memory.
_KEEP_ALL, _WORTH_KEEPING, _KEEP_NONE = 0, 4, math.inf
_FIRST_EARLY_MERGE = 1 << 27  # bytes held
_GROWTH_BETWEEN_MERGES = 4
_WORTH_THREADS = 1 << 17  # entries; with fewer, threads would mostly wait for the GIL
# A bucket is divided if it exceeds the largest lot; or else, so that threads can share it, if it
# has more than a 64th of all entries and more than this many.
_ORDINARY_BUCKET = 1 << 19


class EntryFormat(Protocol):
    @property
    def width(self) -> int:
        """The bytes that are stored of an entry with its weight."""

    def are_unweighted(self, entries: Entries) -> bool:
        """Whether these can be stored without their weights, and so in a byte less."""

    @property
    def lot_scale(self) -> int:
        """How many of these entries can be drained in the working memory of one super-k-mer."""

    @property
    def may_repeat(self) -> bool:
        """Whether the same entries may come many times over, so that it pays to merge early."""

    def merge(self, entries: Entries, edges: Edges) -> object:
        """Merge equal entries in place, and update the edges."""

    def finer_buckets(self, entries: Entries, depth: int) -> BucketNumbers:
        """Buckets for the entries of one bucket that is being divided for the `depth`-th time."""

    @property
    def deepest(self) -> int | None:
        """How many times a bucket can be divided, or None: for as long as it is too large."""


class Contents(NamedTuple):
    """The entries of consecutive buckets, or of a range within one.

    If it `is_whole`, no other contents have any of its words.
    """

    first: int
    entries: Entries
    edges: Edges
    is_whole: bool

    @property
    def buckets(self) -> slice:
        return slice(self.first, self.first + len(self.edges) - 1)


@dataclass
class _Shelf:
    """Each has its own memory and file, to give back as soon as it has been dealt with."""

    trays: list[Tray]
    arena: Arena
    held: int = 0  # bytes in `trays`
    file: SpillFile | None = None

    @property
    def size(self) -> int:
        return sum(tray.size for tray in self.trays)


class _EndOfShelf(NamedTuple):
    """It follows a shelf's lots, and so comes back from the threads when all of those are done."""

    release: Callable[[], None]


_Step = Callable[[], Contents] | _EndOfShelf
"""Of draining: reading a lot, or the end of a shelf."""


class Buckets:
    """Threads may `add` at once. The one that finds the room full makes room."""

    def __init__(self, kind: EntryFormat, room: Room, trays: TraysByShelf | None = None) -> None:
        """It may start with `trays` on disk, whose files stay someone else's."""
        self._kind = kind
        self._room = room
        self._merging = Payoff()
        self._next_early_merge = _FIRST_EARLY_MERGE if kind.may_repeat else math.inf
        self._shelves = [_Shelf(list(some), room.new_arena()) for some in trays or [[]] * SHELVES]

    def __len__(self) -> int:
        return sum(shelf.size for shelf in self._shelves)

    def sizes(self) -> NDArray[np.int64]:
        """How many entries each bucket has."""
        sizes = np.zeros((SHELVES, SHELF_SIZE), np.int64)
        for of_shelf, shelf in zip(sizes, self._shelves, strict=True):
            for tray in shelf.trays:
                of_shelf += np.diff(tray.edges)
        return sizes.ravel()

    def add(self, entries: Entries, buckets: BucketNumbers) -> None:
        """Copy each of these entries into its bucket."""
        if not len(entries):
            return
        room = self._room
        width, unweighted = self._form_for(entries)
        sizes = np.zeros(BUCKETS, np.int64)
        _kernels.shelving.count_by_bucket(buckets, sizes)
        edges = np.zeros((SHELVES, SHELF_SIZE + 1), np.int64)
        sizes.reshape(SHELVES, -1).cumsum(axis=1, out=edges[:, 1:])
        lengths = (width * edges[:, -1]).tolist()
        memory = [
            each.arena.reserve(size) for each, size in zip(self._shelves, lengths, strict=True)
        ]
        cursors = np.array([[data.ctypes.data] for data in memory]) + width * edges[:, :-1]
        _kernels.shelving.scatter(
            entries, buckets, width, unweighted, cursors.ravel().view(np.uintp)
        )
        with room.lock:
            for shelf, data, its_edges in zip(self._shelves, memory, edges, strict=True):
                if len(data):
                    self._keep(shelf, Tray(InMemory(data), its_edges, width))
        del memory, data  # or spilling would not free their slabs
        self._merge_early()
        while room.held > room.limit and _OWN_SHARE * self._held > room.limit:
            self._spill(max(self._shelves, key=lambda shelf: shelf.held), _WORTH_KEEPING)

    def _form_for(self, entries: Entries) -> tuple[int, bool]:
        """The bytes to store of each of these, and whether that leaves out its weight."""
        if self._kind.are_unweighted(entries):
            return self._kind.width - 1, True
        return self._kind.width, False

    @property
    def _held(self) -> int:
        return sum(shelf.held for shelf in self._shelves)

    def _merge_early(self) -> None:
        """Now and then, while there is still room, so that deep amplicons never fill it."""
        with self._room.lock:
            if self._held < self._next_early_merge:
                return
            self._next_early_merge = math.inf  # for the other threads
        for shelf in sorted(self._shelves, key=lambda shelf: -shelf.held):
            before = shelf.held
            if self._room.held + before > self._room.limit:  # no room for a copy of it
                break
            self._spill(shelf, worth_keeping=_KEEP_ALL)
            if _WORTH_KEEPING * shelf.held > before:
                break
        self._next_early_merge = max(_FIRST_EARLY_MERGE, _GROWTH_BETWEEN_MERGES * self._held)

    def _keep(self, shelf: _Shelf, tray: Tray) -> None:
        with self._room.lock:
            shelf.trays.append(tray)
            shelf.held += tray.bytes_held
            self._room.held += tray.bytes_held

    def _spill(self, shelf: _Shelf, worth_keeping: float) -> None:
        """Merge what a shelf has in memory. What does not shrink so many times goes to disk."""
        room = self._room
        with room.lock:
            taken = [tray for tray in shelf.trays if tray.bytes_held]
            shelf.trays = [tray for tray in shelf.trays if not tray.bytes_held]
            held = shelf.held
            shelf.held = 0
            shelf.arena = room.new_arena()
        reader = TrayReader(taken, self._kind.width, room.scratch)
        for lot in reader.lots(room.largest_lot):
            room.workers.check()
            entries, edges = reader.read(lot, "spilling")
            self._merge_if_it_pays(entries, edges)
            size = int(edges[-1])
            with room.lock:
                if size * worth_keeping <= len(entries):
                    sink: Arena | SpillFile = shelf.arena
                else:
                    sink = shelf.file = shelf.file or room.new_file()
            edges = np.pad(edges, (lot.first, SHELF_SIZE + 1 - lot.first - len(edges)), "edge")
            self._keep(shelf, self._as_tray(entries[:size], edges, sink))
        with room.lock:
            room.held -= held

    def _as_tray(self, entries: Entries, edges: Edges, sink: Arena | SpillFile) -> Tray:
        """Store entries that are in order of buckets."""
        width, unweighted = self._form_for(entries)
        if isinstance(sink, SpillFile) and len(entries) * width == entries.nbytes:
            data = entries.view(np.uint8).ravel()  # no copy, since all of each is written
        else:
            data = sink.reserve(len(entries) * width)
            _kernels.shelving.narrow(entries, width, unweighted, data)
        return Tray(sink.keep(data), edges, width)

    def _merge_if_it_pays(self, entries: Entries, edges: Edges) -> None:
        if self._merging.is_worth_trying():
            self._kind.merge(entries, edges)
            self._merging.record(len(entries), int(edges[-1]))

    def written_out(self) -> TraysByShelf:
        """Put everything on disk, for another process. The caller deletes the files."""
        self._room.workers.run(partial(self._spill, worth_keeping=_KEEP_NONE), self._shelves)
        return [shelf.trays for shelf in self._shelves]

    def drain(self, job: Callable[[Contents], Result]) -> Iterator[Result]:
        """Run `job` on all the contents. Its results for one bucket come in order.

        If there are enough entries, threads share the lots, and go on to the next shelf while the
        last lots of one are still being done.
        """

        def take(step: _Step) -> list[Result] | _EndOfShelf:
            return step if isinstance(step, _EndOfShelf) else [job(step())]

        steps = self._steps(depth=0)
        is_large = len(self) >= _WORTH_THREADS
        for outcome in self._room.workers.map(take, steps) if is_large else map(take, steps):
            if isinstance(outcome, _EndOfShelf):
                outcome.release()
            else:
                yield from outcome

    def _steps(self, depth: int, within: int | None = None) -> Iterator[_Step]:
        """The steps of draining. At a `depth` above 0, all these buckets are `within` one."""
        fitting = self._room.largest_lot * self._kind.lot_scale
        sizes = [shelf.size for shelf in self._shelves]
        largest = min(fitting, max(_ORDINARY_BUCKET, sum(sizes) // 64))
        # What comes of a shelf is held beside it for a while, so the largest waits until the others
        # have left room. But the parts of a divided bucket must keep their order.
        for number in range(SHELVES) if depth else sorted(range(SHELVES), key=sizes.__getitem__):
            if sizes[number]:
                yield from self._steps_of_shelf(number, depth, within, largest)
                yield _EndOfShelf(partial(self._release, number, depth))

    def _steps_of_shelf(
        self, number: int, depth: int, within: int | None, largest: int
    ) -> Iterator[_Step]:
        reader = TrayReader(self._shelves[number].trays, self._kind.width, self._room.scratch)
        first = number * SHELF_SIZE

        def read(lot: Lot) -> Contents:
            entries, edges = reader.read(lot, "draining")
            if within is None:
                return Contents(first + lot.first, entries, edges, lot.is_whole)
            return Contents(within, entries, edges[[0, -1]], lot.is_whole)

        def bucket_to_divide(lot: Lot) -> int | None:
            return None if lot.is_whole or depth == self._kind.deepest else first + lot.first

        for bucket, lots in groupby(reader.lots(largest), bucket_to_divide):
            if bucket is None:
                yield from (partial(read, lot) for lot in lots)
            else:
                finer = self._divided(reader, lots, depth + 1)
                yield from finer._steps(depth + 1, bucket if within is None else within)

    def _release(self, number: int, depth: int) -> None:
        room, shelf = self._room, self._shelves[number]
        with room.lock:
            room.held -= shelf.held
        if shelf.file is not None:
            room.delete(shelf.file)
        if not depth:
            room.slabs.release_unused()  # those of the shelf before, which nothing has wanted
        self._shelves[number] = _Shelf([], room.new_arena())

    def _divided(self, reader: TrayReader, pieces: Iterable[Lot], depth: int) -> "Buckets":
        """The entries of a large bucket in finer ones. If repeats made it large, few are left."""
        finer = Buckets(self._kind, self._room)

        def move(piece: Lot) -> None:
            entries, edges = reader.read(piece, "draining")
            self._merge_if_it_pays(entries, edges)
            merged = entries[: edges[-1]]
            finer.add(merged, self._kind.finer_buckets(merged, depth))

        self._room.workers.run(move, pieces)
        return finer

"""UCSC's 2bit, in either byte order, with 32-bit or 64-bit offsets.

This uses NumPy because Biopython refuses the 64-bit form, which every file above 4 GB has, and
loads the masks of all records before it gives one letter. Numbers have 32 bits unless marked:

    header   signature, version, records, 0
    index    for each record: the size of its name (8 bits), the name, an offset (64 in version 1)
    record   length, N blocks, masked blocks, 0, and the bases at four a byte, the first highest
    blocks   their number, every start, every size
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import product
from threading import Lock
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError
from seqdice.io.sequences import in_memory
from seqdice.io.sequences.blocks import Coding, Offsets, Part
from seqdice.io.sequences.stored import SeekableFile, seekable
from seqdice.io.signatures import TWO_BIT, identify
from seqdice.io.streams import FilePath, InputStream, open_input

_HEADER_SIZE = 16
_LOWER_CASE = np.uint8(0x20)  # the bit that makes a letter so
_FOUR_LETTERS = np.frombuffer(b"".join(map(bytes, product(b"TCAG", repeat=4))), np.uint32)


def recognises(head: bytes) -> bool:
    return identify(head) is TWO_BIT


def parts(stream: InputStream, coding: Coding) -> Iterator[Part]:
    with seekable(stream) as stored:
        file = _File(stored)
        pairs = ((name, StoredSequence(file, offset)) for name, offset in file.index())
        yield from stored.with_progress(in_memory.parts(pairs, coding, stream.name))


@contextmanager
def random_access(path: FilePath) -> Iterator[Mapping[str, "StoredSequence"]]:
    """The records by name, in the file's order. Threads may share them."""
    with open_input(path) as stream, seekable(stream) as stored:
        file = _File(stored)
        index = file.index()
        sequences = {name: StoredSequence(file, offset) for name, offset in index}
        if len(sequences) < len(index):
            raise InputError(f"{stream.name}: two records have the same name. Rename one.")
        if index:  # a cut shows in the last record, which no slice may ever touch
            StoredSequence(file, max(offset for _, offset in index))[:0]
        yield sequences


class _File:
    """Reads that are checked against the file's size, and numbers in its byte order."""

    def __init__(self, stored: SeekableFile) -> None:
        self._stored = stored
        self._lock = Lock()
        self._order: Literal["big", "little"] = "big" if self.read(0, 1) == b"\x1a" else "little"

    def require(self, is_sound: bool | np.bool_) -> None:
        if not is_sound:
            raise InputError(f"{self._stored.name} is truncated or damaged 2bit. Fetch it again.")

    def require_size(self, size: int) -> None:
        self.require(size <= self._stored.size)

    def read(self, offset: int, size: int) -> bytes:
        self.require_size(offset + size)
        with self._lock:
            self._stored.file.seek(offset)
            data = self._stored.file.read(size)
        self.require(len(data) == size)
        return data

    def number(self, offset: int, size: int = 4) -> int:
        return int.from_bytes(self.read(offset, size), self._order)

    def numbers(self, offset: int, count: int) -> Offsets:
        dtype = ">u4" if self._order == "big" else "<u4"
        return np.frombuffer(self.read(offset, 4 * count), dtype).astype(np.int64)

    def index(self) -> list[tuple[str, int]]:
        """The name and offset of each record."""
        version = self.number(4)
        self.require(recognises(self.read(0, 4)) and version <= 1 and self.number(12) == 0)
        offset_size = 8 if version else 4
        entries = []
        at = _HEADER_SIZE
        for _ in range(self.number(8)):
            name = self.read(at + 1, self.number(at, 1))
            at += 1 + len(name)
            entries.append((name.decode(errors="surrogateescape"), self.number(at, offset_size)))
            at += offset_size
        return entries


class _Layout(NamedTuple):
    """Where a record's parts are. Edges rise: the start of a block, its stop, the next start..."""

    n_edges: Offsets
    masked_edges: Offsets
    bases_offset: int


class StoredSequence:
    """A record whose ``[start:stop]`` reads just those letters, with masked ones in lower case."""

    def __init__(self, file: _File, offset: int) -> None:
        self._file = file
        self._offset = offset

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, key: slice) -> bytes:
        layout = self._layout
        start, stop, step = key.indices(self._length)
        assert step == 1
        if stop <= start:
            return b""
        packed = self._file.read(layout.bases_offset + start // 4, (stop + 3) // 4 - start // 4)
        letters = _FOUR_LETTERS.take(np.frombuffer(packed, np.uint8)).view(np.uint8)
        letters = letters[start % 4 :][: stop - start]
        if (is_n := _covered(layout.n_edges, start, stop)) is not None:
            letters[is_n] = ord("N")
        if (is_masked := _covered(layout.masked_edges, start, stop)) is not None:
            letters |= is_masked * _LOWER_CASE
        return letters.tobytes()

    @cached_property
    def _length(self) -> int:
        return self._file.number(self._offset)

    @cached_property
    def _layout(self) -> _Layout:
        n_edges, at = self._edges(self._offset + 4)
        masked_edges, at = self._edges(at)
        self._file.require(self._file.number(at) == 0)
        self._file.require_size(at + 4 + (self._length + 3) // 4)
        return _Layout(n_edges, masked_edges, at + 4)

    def _edges(self, offset: int) -> tuple[Offsets, int]:
        """The edges of the blocks that are listed at `offset`, and where that list ends."""
        count = self._file.number(offset)
        if not count:
            return np.empty(0, np.int64), offset + 4
        starts, sizes = self._file.numbers(offset + 4, 2 * count).reshape(2, count)
        # The format does not promise that blocks are in order, or apart.
        blocks = np.column_stack([starts, starts + sizes])[starts.argsort(kind="stable")]
        edges = np.maximum.accumulate(blocks.ravel())
        self._file.require(edges[-1] <= self._length)
        return edges, offset + 4 + 8 * count


def _covered(edges: Offsets, start: int, stop: int) -> NDArray[np.bool_] | None:
    """Which positions from `start` to `stop` are in a block; or None, if there is no block."""
    first, last = edges.searchsorted([start, stop - 1], "right").tolist()
    if first == last and first % 2 == 0:
        return None
    bounds = np.concatenate([[start], edges[first:last], [stop]])
    is_block = np.arange(first, last + 1) % 2 == 1  # an odd number of edges lies behind
    return is_block.repeat(bounds[1:] - bounds[:-1])

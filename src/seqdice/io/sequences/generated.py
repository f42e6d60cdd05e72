"""The sequences that the library returns. Each can be passed back as a source."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self, SupportsIndex

import numpy as np

from seqdice.alphabet import Alphabet
from seqdice.io.sequences.blocks import Block, Coding
from seqdice.io.sequences.in_memory import DecodedRecords
from seqdice.io.sequences.records import whole_records


class Letters(str):
    """A sequence as text. Unlike a plain `str`, it is never taken for the name of a file.

    Its slices and sums are `Letters` too.

    Attributes
    ----------
    alphabet : Alphabet
        What it is read as, unless another is asked for.
    """

    __slots__ = ()
    alphabet: ClassVar[Alphabet]

    def __getitem__(self, key: SupportsIndex | slice) -> Self:
        return type(self)(super().__getitem__(key))

    def __add__(self, other: str) -> Self:
        return type(self)("".join([self, other])) if isinstance(other, str) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (str(self), self.alphabet)


@cache
def letters_of(alphabet: Alphabet) -> type[Letters]:
    """The class of an alphabet's sequences. A million of them then cost no more than plain text."""
    return type("Letters", (Letters,), {"__slots__": (), "alphabet": alphabet})


def _unpickled(text: str, alphabet: Alphabet) -> Letters:
    return letters_of(alphabet)(text)


class Record(NamedTuple):
    """A named sequence.

    Attributes
    ----------
    name : str
        The first word of its header.
    sequence : Letters
        Its text.
    """

    name: str
    sequence: Letters


class Records(Iterator[Record]):
    """An iterator of (name, sequence) pairs, which are made as they are asked for.

    As a source, or in `write_fasta`, it goes a block at a time, and makes no pairs.

    Attributes
    ----------
    alphabet : Alphabet
        Of every sequence.
    """

    def __init__(self, blocks: Iterator[Block], coding: Coding) -> None:
        self.alphabet = coding.alphabet
        self._pairs = _pairs(blocks, coding)
        self._untouched: DecodedRecords | None = DecodedRecords(blocks, coding)

    def __next__(self) -> Record:
        self._untouched = None
        return next(self._pairs)

    def __repr__(self) -> str:
        return f"<Records of {self.alphabet}: an iterator of (name, sequence) pairs>"


def unread_blocks(source: object) -> DecodedRecords | None:
    """The blocks behind `Records`, unless some pairs have been taken from them already."""
    return source._untouched if isinstance(source, Records) else None


def _pairs(blocks: Iterable[Block], coding: Coding) -> Iterator[Record]:
    letters = letters_of(coding.alphabet)
    for block in whole_records(blocks):
        text = coding.spell(block.codes).decode()
        starts = (block.record_starts - np.arange(block.records)).tolist()
        sequences = map(text.__getitem__, map(slice, starts, [*starts[1:], None]))
        yield from map(Record, block.names, map(letters, sequences))

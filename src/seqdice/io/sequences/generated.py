"""The sequences that the library returns. Each can be passed back as a source."""

from collections.abc import Generator, Iterable, Iterator
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self, SupportsIndex

import numpy as np

from seqdice.alphabet import Alphabet
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Block, Coding
from seqdice.io.sequences.in_memory import DecodedRecords
from seqdice.io.sequences.records import whole_records


class Letters(str):
    """A sequence as text. Unlike a plain `str`, it is never taken for the name of a file.

    Its slices and sums are `Letters` too. For a library that insists on `str` itself, pass
    ``str(letters)``.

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

    It can be read once; ``list(records)`` keeps them. As a source, or in `write_fasta`, it goes a
    block at a time, and makes no pairs.

    Attributes
    ----------
    alphabet : Alphabet
        Of every sequence.
    """

    def __init__(self, blocks: Generator[Block, None, None], coding: Coding) -> None:
        self._blocks = blocks
        self.alphabet = coding.alphabet
        self._decoded = DecodedRecords(blocks, coding)
        self._pairs = _pairs(blocks, coding)
        self._is_begun = False
        self._is_spent = False

    def __next__(self) -> Record:
        self._is_begun = True
        record = None if self._is_spent else next(self._pairs, None)
        if record is None:
            self._is_spent = True
            raise StopIteration
        return record

    def close(self) -> None:
        """Stop early, and let go of the file and the threads behind the records."""
        self._is_spent = True
        self._blocks.close()

    def __repr__(self) -> str:
        return f"<Records of {self.alphabet}: an iterator of (name, sequence) pairs>"


def take_blocks(source: object) -> DecodedRecords | None:
    """Use up `Records` as their blocks, unless some pairs have been taken from them already."""
    if not isinstance(source, Records):
        return None
    if source._is_spent:
        raise InputError("These records have been read already. To keep them, use list(records).")
    source._is_spent = not source._is_begun
    return source._decoded if source._is_spent else None


def _pairs(blocks: Iterable[Block], coding: Coding) -> Iterator[Record]:
    letters = letters_of(coding.alphabet)
    for block in whole_records(blocks):
        text = coding.spell(block.codes).decode()
        starts = (block.record_starts - np.arange(block.records)).tolist()
        sequences = map(text.__getitem__, map(slice, starts, [*starts[1:], None]))
        yield from map(Record, block.names, map(letters, sequences))

"""The reader as functions, for the callers that do not take a `Sequences` yet."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from seqdice.alphabet import DNA, Alphabet
from seqdice.io.sequences import records
from seqdice.io.sequences.blocks import Block, Codes, Coding
from seqdice.io.sequences.fasta_output import _fasta_chunks
from seqdice.io.sequences.in_memory import Text
from seqdice.io.sequences.records import Located, Spans
from seqdice.io.sequences.source import Sequences
from seqdice.io.sequences.windows import WindowSpans
from seqdice.io.streams import FilePath, display_name, is_file_for_all
from seqdice.machine import require_memory
from seqdice.parallel import Progress, Workers

Source = Any


def map_blocks(
    kernel: Any, source: Any, coding: Coding, workers: Workers, progress: Any = None
) -> Any:
    return Sequences(source, progress=progress).map_blocks(kernel, coding, workers)


def located_blocks(
    source: Any, coding: Coding, workers: Workers, progress: Any
) -> Iterator[Located]:
    sequences = Sequences(source, progress=progress)
    sequences.coding = lambda _: coding  # type: ignore[assignment,misc,method-assign]
    return sequences._not_empty(sequences.located_blocks(0, workers))


def whole_records(blocks: Iterable[Located]) -> Iterator[Block]:
    return records.whole_records(located.block for located in blocks)


def windows(spans: Spans, width: int) -> Spans:
    cut = WindowSpans.of(spans, width, width)
    return Spans(cut.starts, cut.stops, cut.records, cut.window_starts + cut.before)


def spell(codes: Codes, alphabet: Alphabet) -> str:
    return Coding(alphabet, marks_u=alphabet == DNA).spell(codes).decode()


def fasta_chunks(blocks: Iterable[Block], alphabet: Alphabet) -> Iterator[bytes]:
    return _fasta_chunks(blocks, Coding(alphabet, marks_u=alphabet == DNA))


def source_files(source: object) -> list[FilePath]:
    """The files that a source names, as far as that shows without using it up."""
    items = source if isinstance(source, list | tuple) else [source]
    return [item for item in items if isinstance(item, str | os.PathLike)]


def can_be_read_again(source: object) -> bool:
    """Whether a second pass would find the same sequences: not in a pipe or a generator."""
    items = source if isinstance(source, list | tuple) else [source]
    used_up = any(isinstance(item, Iterator) for item in items)
    known = isinstance(source, list | tuple | Mapping | Text | os.PathLike)
    return known and not used_up and all(map(is_file_for_all, source_files(source)))


def describe(source: object) -> str:
    """A source's name in a message."""
    files = source_files(source)
    if not files:
        return "the input"
    return display_name(files[0]) + (" and the other files" if len(files) > 1 else "")


class HeldRecords(NamedTuple):
    """A source's whole records in memory, a byte for each position, for more than one pass."""

    name: str
    blocks: list[Block]

    @classmethod
    def read(
        cls,
        source: Source,
        alphabet: Alphabet,
        skip_masked: bool,
        threads: int | None,
        progress: Progress | None,
    ) -> "HeldRecords":
        held, size = cls(describe(source), []), 0
        with Workers(threads) as workers:
            for block in whole_records(
                located_blocks(source, Coding(alphabet, skip_masked, 0), workers, progress)
            ):
                size += len(block.codes)
                require_memory(size + 4 * len(block.codes), f"Holding {size:,} positions or more")
                held.blocks.append(block)
        return held

"""Sequences in memory as parts: long ones are cut, and short ones gathered, into blocks."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from seqdice import _kernels
from seqdice.alphabet import PROTEIN
from seqdice.errors import InputError
from seqdice.io.sequences import fastx
from seqdice.io.sequences.blocks import Block, Coding, Part

Text = str | bytes | bytearray | memoryview
Record = tuple[str, Text]


def as_record(item: Any, name: str) -> Record:
    """The name and text of a sequence; `name` serves if it has none of its own."""
    if isinstance(item, Text):
        return name, item
    if hasattr(item, "seq"):  # Biopython's SeqRecord
        return str(getattr(item, "id", name)), as_record(item.seq, name)[1]
    if hasattr(item, "metadata") and hasattr(item, "values"):  # scikit-bio's Sequence
        return str(item.metadata.get("id", name)), item.values.tobytes()
    if hasattr(item, "__bytes__"):  # Biopython's Seq
        return name, bytes(item)
    raise InputError(
        f"Cannot read sequences from {type(item).__name__}. Pass file names, bytes, a mapping of "
        "name to sequence, or Biopython or scikit-bio records."
    )


def memory_parts(records: Iterable[Record], coding: Coding) -> Iterator[Part]:
    earlier = np.empty(0, np.uint8)
    open_name, open_length = "", 0  # of the record that the last batch left unfinished
    for text, starts, names in _batches(records):
        if coding.alphabet == PROTEIN and (found := fastx.find_placeholder(text)):
            name = [open_name, *names][bisect_right(starts, found.start())]
            raise InputError(f"sequence {name!r}: {fastx.placeholder_cause(found[0])}")
        codes, lead = coding.buffer_after(earlier, len(text) + len(starts))
        written, end = _kernels.decode.decode_sequences(
            text, np.array(starts, np.int64), coding.table, codes[lead:]
        )
        if record := bisect_right(starts, end):
            open_name, open_length = names[record - 1], -starts[record - 1]
        open_length += end
        if end < len(text):
            cause = coding.not_a_letter(text[end])
            raise InputError(f"sequence {open_name!r}, position {open_length}: {cause}")
        earlier = codes[: lead + written]
        name_lines = "".join(name.replace("\n", " ") + "\n" for name in names)
        yield Part([Block(earlier, lead, name_lines.encode(errors="surrogateescape"))], len(text))


def _batches(records: Iterable[Record]) -> Iterator[tuple[bytes, list[int], list[str]]]:
    """About a block of text, with the offsets and names of the records that open in it."""
    block_size = fastx.BLOCK_SIZE
    pieces: list[Any] = []
    starts: list[int] = []
    names: list[str] = []
    size = 0
    for name, text in records:
        starts.append(size)
        names.append(name)
        for offset in range(0, len(text) or 1, block_size):
            piece = text[offset : offset + block_size]
            # A copy, since a generator may refill its buffer before this batch is full.
            pieces.append(
                piece.encode(errors="surrogatepass") if isinstance(piece, str) else bytes(piece)
            )
            size += len(pieces[-1])
            if size + 16 * len(starts) >= block_size:
                yield b"".join(pieces), starts, names
                pieces, starts, names, size = [], [], [], 0
    yield b"".join(pieces), starts, names

"""Writing sequences as FASTA."""

from __future__ import annotations  # so that help() shows the names of aliases

import string
from collections.abc import Iterable, Iterator

import numpy as np

from seqdice._kernels.io.text import fasta_lines
from seqdice.io.output import Destination, write_file
from seqdice.io.sequences.blocks import Block, Coding
from seqdice.io.sequences.coordinates import Origins
from seqdice.io.sequences.generated import take_blocks
from seqdice.io.sequences.source import Sequences, Source
from seqdice.parallel import Progress, Workers

_LINE_WIDTH = 60
_CODES_AT_ONCE = 1 << 22


def write_fasta(source: Source, path: Destination, *, progress: Progress | None = None) -> None:
    """Write sequences as FASTA, with 60 letters a line. Case and gaps stay as they are.

    Parameters
    ----------
    source : sequences
        Any source that `Sequences` takes. Of a header in a file, the first word is kept.
        An interval of `regions` on the minus strand gets ``(-)`` after its name.
    path : str, Path or binary file
        A name such as ``x.fa.gz`` asks for compression.
    progress
        As for `Sequences`.

    Examples
    --------
    >>> import io
    >>> write_fasta({"a": "GATTaca"}, file := io.BytesIO())
    >>> file.getvalue()
    b'>a\\nGATTaca\\n'
    """
    if progress is None and (made := take_blocks(source)):  # they need no decoding
        write_file(_fasta_chunks(made.blocks, made.coding), path)
        return
    sequences = Sequences(source, progress=progress)
    # In a file, digits number the lines and some signs start comments. In memory, all are letters.
    symbols = "" if sequences.inputs.files else string.digits + string.punctuation.replace(">", "")
    sequences = sequences.verbatim(symbols)
    with Workers(sequences.threads) as workers:
        coding = sequences.coding()
        blocks = sequences.not_empty(sequences.blocks(coding, workers))
        if sequences.origins is not None:
            blocks = _with_strands(blocks, sequences.origins)
        write_file(_fasta_chunks(blocks, coding), path)


def _with_strands(blocks: Iterable[Block], origins: Origins) -> Iterator[Block]:
    """With ``(-)`` after the name of each interval on the minus strand, as bedtools writes it."""
    done = 0
    for block in blocks:
        marks = np.where(origins.is_minus[done : done + block.records], b"(-)\n", b"\n").tolist()
        done += block.records
        names = block.name_lines.split(b"\n")
        yield Block(block.codes, block.lead, b"".join(map(bytes.__add__, names, marks)))


def _fasta_chunks(blocks: Iterable[Block], coding: Coding) -> Iterator[bytes]:
    column = np.zeros(1, np.int64)  # in the present line; the kernel carries it from call to call
    for whole in blocks:
        for block in whole.cut(_CODES_AT_ONCE):
            text = np.empty(2 * len(block.codes) + len(block.name_lines), np.uint8)
            size = fasta_lines(
                block.codes, block.name_lines, coding.symbols, _LINE_WIDTH, column, text
            )
            yield text[:size].tobytes()
    if column[0]:
        yield b"\n"

"""Alignment files. A format is a module with a pattern `OPENING` and a function `read`."""

from typing import Any

from seqdice.errors import InputError
from seqdice.io.formats.alignments import easel, fasta, phylip, sites
from seqdice.io.formats.alignments.grid import GAPS, Grid
from seqdice.io.sequences import fastx, formats
from seqdice.io.sequences.blocks import Coding
from seqdice.io.sequences.source import Sequences
from seqdice.io.signatures import HEAD_SIZE, identify, refusal
from seqdice.io.streams import InputStream, open_input
from seqdice.io.text import decoded
from seqdice.parallel import Workers

# The one whose opening comes first in a file reads it; `sites` has none, and takes what is left.
# Easel's is the slowest to look for, and so comes last.
FORMATS = (phylip, fasta, easel)
_READABLE = ("Stockholm", "Clustal", "PHYLIP", "UTF-16 text")


def read_grid(sequences: Sequences) -> Grid:
    """One alignment, from a file in one of these formats or from any other source of sequences."""
    if sequences.skip_masked:
        raise InputError("An alignment is read whole: masked letters cannot be skipped.")
    sequences = sequences.verbatim(GAPS + "*?")
    coding = sequences.coding()
    if len(files := sequences.inputs.only_files() or []) == 1:
        with open_input(files[0]) as stream:
            return _read_file(stream, coding)
    with Workers(1) as workers:
        blocks = list(sequences.blocks(coding, workers))
    symbols = sequences.alphabet.letters
    if sequences.origins is not None:  # a genome's lower case marks repeats, and never inserts
        symbols = symbols.upper()
    return fasta.from_blocks(blocks, symbols, sequences.name)


def _read_file(stream: InputStream, verbatim: Coding) -> Grid:
    """The file is opened once, since it may be a pipe."""
    head = stream.peek(HEAD_SIZE)
    reader = next(known for known in formats.FORMATS if known.recognises(head))
    if reader is not fastx:
        blocks = [
            block for part in reader.parts(stream, verbatim) for block in part.blocks(verbatim)
        ]
        return fasta.from_blocks(blocks, verbatim.alphabet.letters, stream.name)
    if (found := identify(head)) and found.name not in _READABLE:
        raise InputError(refusal(stream.name, found, "an alignment"))
    with decoded(stream) as file:
        text = file.read()
    return _format_of(text).read(text, stream.name, verbatim)


def _format_of(text: str) -> Any:
    """Each opening is sought only above the first so far, which is usually at the very top."""
    first: Any = sites
    end = len(text)
    for known in FORMATS:
        if found := known.OPENING.search(text, 0, end):
            first, end = known, found.start()
    return first

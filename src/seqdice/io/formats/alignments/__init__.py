"""Alignment files. A format is a module with a pattern `OPENING` and a function `read`."""

from typing import Any

from seqdice.errors import InputError
from seqdice.io.formats.alignments import easel, fasta, phylip, sites
from seqdice.io.formats.alignments.grid import GAPS, Grid
from seqdice.io.sequences.source import Sequences
from seqdice.io.text import text_of
from seqdice.parallel import Workers

# The one whose opening comes first in a file reads it; `sites` has none, and takes what is left.
# Easel's is the slowest to look for, and so comes last.
FORMATS = (phylip, fasta, easel)


def read_grid(sequences: Sequences) -> Grid:
    """One alignment, from a file in one of these formats or from any other source of sequences."""
    if sequences.skip_masked:
        raise InputError("An alignment is read whole: masked letters cannot be skipped.")
    sequences = sequences.verbatim(GAPS + "*?")
    coding = sequences.coding()
    if len(files := sequences.inputs.only_files() or []) == 1:
        text = text_of(files[0], "an alignment", readable=["Stockholm", "Clustal", "PHYLIP"])
        return _format_of(text).read(text, sequences.name, coding)
    with Workers(1) as workers:
        blocks = list(sequences.blocks(coding, workers))
    return fasta.from_blocks(blocks, sequences.alphabet.letters, sequences.name)


def _format_of(text: str) -> Any:
    """Each opening is sought only above the first so far, which is usually at the very top."""
    first: Any = sites
    end = len(text)
    for known in FORMATS:
        if found := known.OPENING.search(text, 0, end):
            first, end = known, found.start()
    return first

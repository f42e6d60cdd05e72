"""Alignment files. A format is a module with a pattern `OPENING` and a function `read`."""

import string
from typing import Any

from seqdice.alphabet import Alphabet
from seqdice.io.formats.alignments import easel, fasta, phylip, sites
from seqdice.io.formats.alignments.grid import GAPS, Grid
from seqdice.io.sequences.blocks import Coding
from seqdice.io.sequences.by_function import describe, map_blocks, source_files
from seqdice.io.sequences.source import Source
from seqdice.io.text import text_of
from seqdice.parallel import Workers

# The one whose opening comes first in a file reads it; `sites` has none, and takes what is left.
# Easel's is the slowest to look for, and so comes last.
FORMATS = (phylip, fasta, easel)


def read_grid(source: Source, extra_letters: str = "") -> Grid:
    """One alignment, from a file in one of these formats or from any other source of sequences."""
    files, name = source_files(source), describe(source)
    symbols = "".join(dict.fromkeys(string.ascii_letters + GAPS + "*?" + extra_letters))
    verbatim = Coding(Alphabet(symbols), skip_masked=False, overlap=0)
    if len(files) == 1 and (files == [source] or files == list(source)):  # type: ignore[arg-type]
        text = text_of(files[0], "an alignment", readable=["Stockholm", "Clustal", "PHYLIP"])
        return _format_of(text).read(text, name, verbatim)
    with Workers(1) as workers:
        blocks = list(map_blocks(lambda block: block, source, verbatim, workers))
    return fasta.from_blocks(blocks, symbols, name)


def _format_of(text: str) -> Any:
    """Each opening is sought only above the first so far, which is usually at the very top."""
    first: Any = sites
    end = len(text)
    for known in FORMATS:
        if found := known.OPENING.search(text, 0, end):
            first, end = known, found.start()
    return first

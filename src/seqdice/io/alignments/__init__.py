"""Alignment files. A format is a module with a pattern `OPENING` and a function `read`."""

import string

from seqdice.alphabet import Alphabet
from seqdice.io.alignments import easel, fasta, phylip, sites
from seqdice.io.alignments.grid import GAPS, Grid
from seqdice.io.blocks import Coding
from seqdice.io.sequences import Source, describe, map_blocks, source_files
from seqdice.io.text import text_of
from seqdice.parallel import Workers

# The one whose opening comes first in a file reads it.
FORMATS = (easel, phylip, fasta, sites)


def read_grid(source: Source, extra_letters: str = "") -> Grid:
    """One alignment, from a file in one of FORMATS or from any other source of sequences."""
    files, name = source_files(source), describe(source)
    symbols = "".join(dict.fromkeys(string.ascii_letters + GAPS + "*?" + extra_letters))
    verbatim = Coding(Alphabet(symbols), skip_masked=False, overlap=0)
    if len(files) == 1 and (files == [source] or files == list(source)):  # type: ignore[arg-type]
        text = text_of(files[0], "an alignment", readable=["Stockholm", "Clustal", "PHYLIP"])
        openings = {
            known: found.start() for known in FORMATS if (found := known.OPENING.search(text))
        }
        return min(openings, key=openings.__getitem__).read(text, name, verbatim)
    with Workers(1) as workers:
        blocks = list(map_blocks(lambda block: block, source, verbatim, workers))
    return fasta.from_blocks(blocks, symbols, name)

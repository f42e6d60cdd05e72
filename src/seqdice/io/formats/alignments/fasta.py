"""Aligned FASTA, and A2M or A3M, in which lower case and dots are inserts."""

import re

import numpy as np

from seqdice.errors import InputError
from seqdice.io.formats.alignments.grid import Grid, grid_of, with_ditto_dots
from seqdice.io.sequences.blocks import BREAK, Block, Coding
from seqdice.io.sequences.fastx import text_block
from seqdice.notes import note

OPENING = re.compile(r"^[>@]", re.M)

# HH-suite's rows of predicted structure and the like. A pattern that starts with a plain character
# is found far sooner than one that starts with ^, so this looks back for the start of the line.
_ANNOTATION = re.compile(r">(?<=^>)(?:s[sa]|aa)_(?:dssp|pred|conf)\b.*\n[^>]*", re.M)


def read(text: str, name: str, verbatim: Coding) -> Grid:
    text, annotations = _ANNOTATION.subn(lambda record: "\n" * record[0].count("\n"), text)
    if annotations:
        note(f"{name}: left out {annotations} of HH-suite's rows of annotation.")
    text = text.rstrip("\0\n")  # MMseqs2 ends each alignment with a zero byte
    if text.startswith("\0>") or "\n\0>" in text:
        raise InputError(f"{name} holds several alignments; put each in a file of its own.")
    says_a2m = re.search(r"\.a[23]m(\.\w+)?$", name, re.I) is not None
    blocks = [text_block(name, text.encode(), verbatim)]
    return from_blocks(blocks, verbatim.alphabet.letters, name, says_a2m)


def from_blocks(blocks: list[Block], symbols: str, name: str, says_a2m: bool = False) -> Grid:
    """From blocks whose codes are places in `symbols`."""
    codes = np.concatenate([np.empty(0, np.uint8), *(block.codes for block in blocks)])
    names = [own for block in blocks for own in block.names]
    lengths = np.diff(np.flatnonzero(codes == BREAK), append=len(codes)) - 1
    text = np.frombuffer(symbols.encode(), np.uint8)[codes[codes != BREAK]]
    lower, dots = (text >= ord("a")) & (text <= ord("z")), text == ord(".")
    inserted = lower | dots
    if not says_a2m and dots.any() and np.ptp(lengths) == 0:
        spelled_out = with_ditto_dots(grid_of(names, text, lengths, name), name)
        if spelled_out:
            return spelled_out

    if not (says_a2m or lower.any()) or inserted.all():
        return grid_of(names, text, lengths, name)

    # Case alone is no sign of A2M: splice sites are written cagGTAAGT, and repeats in lower case.
    if np.ptp(lengths) == 0:
        rows = inserted.reshape(len(names), -1)
        if (rows == rows[0]).all():
            return grid_of(names, text, lengths, name)._replace(
                match=~rows[0] if says_a2m or dots.any() else None
            )
        only_flanks = (np.diff(rows, prepend=True, append=True).sum(axis=1) == 2).all()
        if not says_a2m and (dots.any() or not only_flanks):
            return grid_of(names, text, lengths, name)
    before = np.append(0, np.cumsum(~inserted))
    widths = np.diff(before[np.append(0, np.cumsum(lengths))])
    if not says_a2m and np.ptp(widths):
        return grid_of(names, text, lengths, name)
    matches = grid_of(names, text[~inserted], widths, name).rows
    slots = before[:-1][lower] + np.cumsum(lengths).searchsorted(np.flatnonzero(lower), "right")
    inserts = np.bincount(slots, minlength=matches.size + len(names)).reshape(len(names), -1)
    return Grid(names, matches, np.ones(matches.shape[1], bool), inserts)

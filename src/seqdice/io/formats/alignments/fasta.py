"""Aligned FASTA, and A2M or A3M, in which lower case and dots are inserts."""

import re
from itertools import chain

import numpy as np

from seqdice.errors import InputError
from seqdice.io.formats.alignments.grid import Grid, grid_of, with_ditto_dots
from seqdice.io.sequences.blocks import BREAK, Block, Coding
from seqdice.io.sequences.fastx_parser import text_block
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
    """The grid of blocks whose codes are places in `symbols`. `says_a2m` is by the file's name."""
    codes = np.concatenate([np.empty(0, np.uint8), *(block.codes for block in blocks)])
    names = list(chain.from_iterable(block.names for block in blocks))
    lengths = np.diff(np.flatnonzero(codes == BREAK), append=len(codes)) - 1
    text = np.frombuffer(symbols.encode(), np.uint8)[codes[codes != BREAK]]  # the rows end to end
    is_lower = (text >= ord("a")) & (text <= ord("z"))
    is_dot = text == ord(".")
    is_insert = is_lower | is_dot

    def as_written() -> Grid:
        return grid_of(names, text, lengths, name)

    dots_may_be_ditto = not says_a2m and is_dot.any() and np.ptp(lengths) == 0
    if dots_may_be_ditto and (spelled_out := with_ditto_dots(as_written(), name)):
        return spelled_out
    if not (says_a2m or is_lower.any()) or is_insert.all():
        return as_written()

    # Case alone is no sign of A2M: splice sites are written cagGTAAGT, and repeats in lower case.
    if np.ptp(lengths) == 0:
        rows = is_insert.reshape(len(names), -1)
        if (rows == rows[0]).all():  # the inserts are aligned too
            return as_written()._replace(match=~rows[0] if says_a2m or is_dot.any() else None)
        only_flanks = (np.diff(rows, prepend=True, append=True).sum(axis=1) == 2).all()
        if not says_a2m and (is_dot.any() or not only_flanks):
            return as_written()
    row_ends = np.cumsum(lengths)
    matches_before = np.append(0, np.cumsum(~is_insert))  # each character, in all the rows so far
    widths = np.diff(matches_before[np.append(0, row_ends)])
    if not says_a2m and np.ptp(widths):
        return as_written()
    matches = grid_of(names, text[~is_insert], widths, name).rows
    # A row has one more place for inserts than it has columns, so each row adds 1 to the place.
    inserted = np.flatnonzero(is_lower)
    places = matches_before[inserted] + row_ends.searchsorted(inserted, "right")
    inserts = np.bincount(places, minlength=matches.size + len(names)).reshape(len(names), -1)
    return Grid(names, matches, np.ones(matches.shape[1], bool), inserts)

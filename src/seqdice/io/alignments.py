"""Alignments as grids of characters: Stockholm, Clustal, A2M, aligned FASTA, or a site a line."""

import io
import re
import string
from bisect import bisect_left
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import Alphabet
from seqdice.errors import InputError, import_extra
from seqdice.io.blocks import BREAK, Block, Coding
from seqdice.io.fastx import text_block
from seqdice.io.sequences import Source, describe, map_blocks, source_files
from seqdice.io.streams import FilePath
from seqdice.io.text import read_text
from seqdice.parallel import Workers

Characters = NDArray[np.uint8]

GAPS = "-.~_"
_OPENING = re.compile(
    r"^(?:(# *STOCKHOLM)|(CLUSTAL|\w.*multiple sequence alignment)|[>@])", re.M | re.I
)
_HHSUITE = re.compile(r"^>s[sa]_(?:dssp|pred|conf)\b.*\n[^>]*", re.M)  # annotation, not sequences


class Grid(NamedTuple):
    """`match` marks the match columns, if the file does.

    A2M without dots does not align its inserts, so `inserts` only counts those before each column.
    """

    names: list[str]
    rows: Characters
    match: NDArray[np.bool_] | None = None
    inserts: NDArray[np.int64] | None = None


def read_grid(source: Source, extra_letters: str = "") -> Grid:
    files, name = source_files(source), describe(source)
    symbols = "".join(dict.fromkeys(string.ascii_letters + GAPS + "*?" + extra_letters))
    verbatim = Coding(Alphabet(symbols), skip_masked=False, overlap=0)
    if len(files) == 1 and (files == [source] or files == list(source)):  # type: ignore[arg-type]
        return _read_file(files[0], verbatim)
    with Workers(1) as workers:
        return _from_blocks(
            list(map_blocks(lambda block: block, source, verbatim, workers)), symbols, name
        )


def _read_file(path: FilePath, verbatim: Coding) -> Grid:
    name, text = describe(path), read_text(path)
    if (opening := _OPENING.search(text)) is None:
        return _from_lines(text, name)
    if opening[1] or opening[2]:
        first_line = text.count("\n", 0, opening.start()) + 1
        body = text[opening.start() :].partition("\n")[2]
        return _from_easel(body, "stockholm" if opening[1] else "clustal", name, first_line)
    text = _HHSUITE.sub(lambda record: "\n" * record[0].count("\n"), text)
    blocks = [text_block(name, text.encode(), verbatim)]
    says_a2m = re.search(r"\.a[23]m(\.\w+)?$", name, re.I) is not None
    return _from_blocks(blocks, verbatim.alphabet.letters, name, says_a2m)


def _ascii(text: str) -> str:
    """A byte for each character. What is not ASCII becomes one that no alphabet has."""
    return re.sub(r"[^\x01-\x7f]", "\x7f", text.replace("\xa0", " "))


def _from_lines(text: str, name: str) -> Grid:
    lines = np.strings.strip(np.array(_ascii(text).split("\n"), np.dtypes.StringDType()), " \t,;")
    used = np.flatnonzero((lines != "") & ~np.strings.startswith(lines, "#"))
    letters = "".join(lines[used].tolist()).encode()
    names = ("line " + (used + 1).astype(str)).tolist()
    return _grid(names, np.frombuffer(letters, np.uint8), np.strings.str_len(lines[used]), name)


def _grid(names: list[str], text: Characters, lengths: Any, name: str) -> Grid:
    if not len(text):
        raise InputError(f"{name}: there are no sequences.")
    usual = np.bincount(lengths).argmax() if len(lengths) > 2 else lengths[0]
    if (lengths != usual).any():
        odd, even = (lengths != usual).argmax(), (lengths == usual).argmax()
        raise InputError(
            f"{name}: {names[odd]!r} has {lengths[odd]:,} columns and {names[even]!r} has "
            f"{usual:,}. The sequences must be aligned, or be sites of one length."
        )
    return Grid(names, text.reshape(len(names), -1))


def _from_blocks(blocks: list[Block], symbols: str, name: str, says_a2m: bool = False) -> Grid:
    codes = np.concatenate([np.empty(0, np.uint8), *(block.codes for block in blocks)])
    names = [own for block in blocks for own in block.names]
    lengths = np.diff(np.flatnonzero(codes == BREAK), append=len(codes)) - 1
    text = np.frombuffer(symbols.encode(), np.uint8)[codes[codes != BREAK]]
    lower, dots = (text >= ord("a")) & (text <= ord("z")), text == ord(".")
    inserted = lower | dots

    if not (says_a2m or lower.any()) or inserted.all():
        return _grid(names, text, lengths, name)

    # Case alone is no sign of A2M: splice sites are written cagGTAAGT, and repeats in lower case.
    if np.ptp(lengths) == 0:
        rows = inserted.reshape(len(names), -1)
        if (rows == rows[0]).all():
            return _grid(names, text, lengths, name)._replace(
                match=~rows[0] if says_a2m or dots.any() else None
            )
        only_flanks = (np.diff(rows, prepend=True, append=True).sum(axis=1) == 2).all()
        if not says_a2m and (dots.any() or not only_flanks):
            return _grid(names, text, lengths, name)
    before = np.append(0, np.cumsum(~inserted))
    widths = np.diff(before[np.append(0, np.cumsum(lengths))])
    if not says_a2m and np.ptp(widths):
        return _grid(names, text, lengths, name)
    matches = _grid(names, text[~inserted], widths, name).rows
    slots = before[:-1][lower] + np.cumsum(lengths).searchsorted(np.flatnonzero(lower), "right")
    inserts = np.bincount(slots, minlength=matches.size + len(names)).reshape(len(names), -1)
    return Grid(names, matches, np.ones(matches.shape[1], bool), inserts)


def _from_easel(body: str, kind: str, name: str, first_line: int) -> Grid:
    easel = import_extra("pyhmmer.easel", "alignments")
    header = "# STOCKHOLM 1.0" if kind == "stockholm" else "CLUSTAL multiple sequence alignment"
    data = _ascii(f"{header}\n{body}\n\n").encode()

    def parse(size: int) -> Any:
        try:
            with easel.MSAFile(io.BytesIO(data[:size]), kind) as file:
                return list(file)
        except (ValueError, EOFError) as error:
            return str(error).removeprefix("Could not parse file: ")

    if isinstance(found := parse(len(data)), str):
        # Easel gives no line number. It is that of the shortest start of the file that fails alike.
        ends = list(accumulate(map(len, data.splitlines(keepends=True))))
        line = first_line + bisect_left(ends, True, key=lambda size: parse(size) == found)
        place = name if "terminator" in found else f"{name}, line {line}"
        raise InputError(f"{place}: {found}.")
    if len(found) != 1:
        raise InputError(f"{name} holds {len(found)} alignments; put each in a file of its own.")
    rows, reference = found[0].alignment, found[0].reference
    text = np.frombuffer("".join(rows).encode(), np.uint8)
    grid = _grid(list(found[0].names), text, np.full(len(rows), len(found[0])), name)
    return grid._replace(match=reference and ~np.isin(list(reference), list(GAPS)))

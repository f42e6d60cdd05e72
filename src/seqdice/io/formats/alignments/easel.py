"""Stockholm and Clustal, through HMMER's library."""

import io
import re
from bisect import bisect_left
from itertools import accumulate
from typing import Any

import numpy as np

from seqdice.errors import InputError, import_extra
from seqdice.io.formats.alignments.grid import GAPS, Grid, as_ascii, grid_of_rows, with_ditto_dots
from seqdice.io.sequences.blocks import Coding
from seqdice.notes import note

# Other aligners write Clustal's format under a first line of their own.
OPENING = re.compile(
    r"^(?P<stockholm># *STOCKHOLM)"
    r"|^CLUSTAL|^\w.*(?:multiple sequence alignment|clustal\w* format)",
    re.M | re.I,
)


def read(text: str, name: str, _: Coding) -> Grid:
    opening = OPENING.search(text)
    assert opening is not None
    if title := text[: opening.start()].strip():
        note(f"{name}: left out the title {title[:60]!r}.")
    first_line = text.count("\n", 0, opening.start()) + 1
    body = text[opening.start() :].partition("\n")[2]
    if opening["stockholm"]:
        return _parsed(body, "stockholm", name, first_line)
    grid = _parsed(body, "clustal", name, first_line)
    return with_ditto_dots(grid, name) or grid


def _parsed(body: str, kind: str, name: str, first_line: int) -> Grid:
    """The grid of what follows the opening line, whose number is `first_line`."""
    easel = import_extra("pyhmmer.easel", "alignments")
    header = "# STOCKHOLM 1.0" if kind == "stockholm" else "CLUSTAL multiple sequence alignment"
    data = as_ascii(f"{header}\n{body}\n\n").encode()

    def parse(size: int) -> Any:
        """The alignments in the first `size` bytes, or else the error as a string."""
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
    grid = grid_of_rows(list(found[0].names), found[0].alignment, name)
    reference = found[0].reference  # the line "#=GC RF", which has a gap at each insert column
    return grid._replace(match=~np.isin(list(reference), list(GAPS))) if reference else grid

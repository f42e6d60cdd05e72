"""A site a line, and nothing else but comments."""

import numpy as np

from seqdice.io.formats.alignments.grid import Grid, as_ascii, grid_of, with_ditto_dots
from seqdice.io.sequences.blocks import Coding


def read(text: str, name: str, _: Coding) -> Grid:
    lines = np.strings.strip(np.array(as_ascii(text).split("\n"), np.dtypes.StringDType()), " \t,;")
    used = np.flatnonzero((lines != "") & ~np.strings.startswith(lines, "#"))
    letters = "".join(lines[used].tolist()).encode()
    names = ("line " + (used + 1).astype(str)).tolist()
    grid = grid_of(names, np.frombuffer(letters, np.uint8), np.strings.str_len(lines[used]), name)
    return with_ditto_dots(grid, name) or grid

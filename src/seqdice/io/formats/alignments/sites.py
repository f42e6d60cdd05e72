"""A site a line, and nothing else but comments."""

import numpy as np

from seqdice.io.formats.alignments.grid import Grid, as_ascii, grid_of_rows, with_ditto_dots
from seqdice.io.sequences.blocks import Coding


def read(text: str, name: str, _: Coding) -> Grid:
    """The sites, each named after its line."""
    lines = np.strings.strip(np.array(as_ascii(text).split("\n"), np.dtypes.StringDType()), " \t,;")
    used = np.flatnonzero((lines != "") & ~np.strings.startswith(lines, "#"))
    names = ("line " + (used + 1).astype(str)).tolist()
    grid = grid_of_rows(names, lines[used].tolist(), name)
    return with_ditto_dots(grid, name) or grid

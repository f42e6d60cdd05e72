"""Opening a file as grids, by its content."""

from collections.abc import Sequence
from itertools import islice

from seqdice.errors import InputError
from seqdice.io.grids.rows import Grid
from seqdice.io.grids.text import SEPARATORS, TextGrid, lines_of
from seqdice.io.grids.workbook import WORKBOOK_MAGIC, memory_for, sheets_of
from seqdice.io.replay import Replayable
from seqdice.io.text import decoded
from seqdice.machine import require_memory

COLUMNAR_MAGIC = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff", b"FEA1")  # Parquet; Arrow's three


def read_grids(
    source: Replayable,
    sheet: str | None = None,
    most_lines: int | None = None,
    max_memory: int | None = None,
) -> Sequence[Grid]:
    """Each way to see the file as rows. The caller knows what it looks for, and picks one.

    Parameters
    ----------
    source : Replayable
        Text or a workbook, perhaps compressed.
    sheet : str, optional
        The one sheet to read. Otherwise there is a grid for each that is visible.
    most_lines : int, optional
        How much of a text file to read. It gives a grid for each separator.
    max_memory : int, optional
        A workbook that would take more bytes than this is refused.
    """
    if source.head().startswith(WORKBOOK_MAGIC):
        with source.open(last_pass=True) as stream:
            data = stream.readall()
        if max_memory is not None:
            require_memory(memory_for(data), f"Holding the workbook {source.name}", max_memory)
        return sheets_of(source.name, data, sheet)
    with source.open() as stream, decoded(stream) as text:
        lines = list(islice(lines_of(text, source.name), most_lines))
    if not any(map(str.strip, lines)):
        raise InputError(f"{source.name} is empty.")
    return [TextGrid(source.name, lines, separator) for separator in SEPARATORS]

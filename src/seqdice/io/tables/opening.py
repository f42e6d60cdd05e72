"""Opening a table of any kind, which its content decides."""

import os
from collections.abc import Sequence
from contextlib import ExitStack

from seqdice.io.grids.opening import COLUMNAR_MAGIC, read_grids
from seqdice.io.grids.workbook import Sheet
from seqdice.io.replay import Replayable
from seqdice.io.streams import FilePath
from seqdice.io.tables.columnar import Columnar
from seqdice.io.tables.delimited import Delimited
from seqdice.io.tables.header import TOP_ROWS, find_header
from seqdice.io.tables.reader import Options, Reader
from seqdice.io.tables.workbook import Workbook


def open_table(path: FilePath, wanted: Sequence[str], options: Options, stack: ExitStack) -> Reader:
    """A reader of a file or a folder, which lasts as long as `stack`.

    `wanted` are names that the header must have, which is how it is told from a title.
    """
    if os.path.isdir(path):
        return Columnar.of_folder(path)
    source = Replayable(path, stack)
    if source.head().startswith(COLUMNAR_MAGIC):
        return Columnar.of_file(source, stack)
    header = find_header(read_grids(source, options.sheet, TOP_ROWS, options.max_memory), wanted)
    if isinstance(header.grid, Sheet):
        return Workbook(header.grid, header, options, source.size)
    return Delimited(source, header, options)

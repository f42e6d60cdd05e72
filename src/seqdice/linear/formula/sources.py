"""From what a user calls a table to its readers."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from seqdice.errors import InputError
from seqdice.io.streams import shared_path
from seqdice.io.tables.in_memory import Frame
from seqdice.io.tables.opening import open_table
from seqdice.io.tables.reader import Options, Reader
from seqdice.io.tables.workbook import Workbook
from seqdice.linear.rows import frame_columns


def as_frame(table: Any) -> Frame | None:
    """A reader of a data frame, a mapping or a named series; None for anything else."""
    if frame := Frame.of_stream(table):
        return frame
    return Frame(columns) if (columns := frame_columns(table)) else None


def opened(
    table: Any, wanted: Sequence[str], options: Options, stack: ExitStack, is_shared: bool = False
) -> list[Reader]:
    """Of one table or a list, each with the `wanted` columns. `is_shared` is with an executor."""
    readers: list[Reader] = []
    for given in table if isinstance(table, list | tuple) and table else [table]:
        source = _absolute(given) if is_shared else given
        if isinstance(source, str | os.PathLike):
            readers.append(open_table(source, wanted, options, stack))
        elif frame := source if isinstance(source, Frame) else as_frame(source):
            readers.append(frame)
        else:
            raise InputError("A table is a file name, a data frame or a mapping of columns.")
    if options.sheet is not None and not any(isinstance(each, Workbook) for each in readers):
        raise InputError(f"{readers[0].name} is not a workbook, so it has no sheet to choose.")
    return readers


def _absolute(source: Any) -> str:
    """The path by which an executor's workers will open a file or a folder."""
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        return os.path.abspath(source)
    return shared_path(source)

"""Opening a table of any kind, which its content decides."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from seqdice.io.replay import Replayable
from seqdice.io.streams import FilePath, file_size
from seqdice.io.tables.base import Reader
from seqdice.io.tables.delimited import Delimited
from seqdice.io.tables.typed import Parquet, Workbook


@contextmanager
def open_table(path: FilePath, wanted: Sequence[str], sheet: str | None) -> Iterator[Reader]:
    """`wanted` are names that the header must have, which is how it is told from a title."""
    with ExitStack() as stack:
        source = Replayable(path, stack)
        with source.open() as stream:
            magic, is_plain_file = stream.read(4), not stream.compressed and file_size(path)
        if magic == b"PAR1" and is_plain_file:
            yield Parquet(source.name, os.fspath(path))
        elif magic == b"PAR1":  # its index is at the end
            copy = stack.enter_context(tempfile.NamedTemporaryFile())
            with source.open(last_pass=True) as stream:
                shutil.copyfileobj(stream, copy)
            copy.flush()
            yield Parquet(source.name, copy.name)
        elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):  # xlsx and xls
            with source.open(last_pass=True) as stream:
                data = stream.readall()
            yield Workbook(source.name, data, wanted, sheet)
        else:
            yield Delimited(source, wanted)

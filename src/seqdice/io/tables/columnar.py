"""Parquet files and folders, and Arrow's own files, which are also called Feather."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from seqdice.errors import InputError, import_extra
from seqdice.io.grids.opening import COLUMNAR_MAGIC
from seqdice.io.grids.rows import Row
from seqdice.io.grids.workbook import cell_text
from seqdice.io.replay import Replayable
from seqdice.io.streams import FilePath
from seqdice.io.tables.arrow import is_text, pa
from seqdice.io.tables.in_memory import MOST_ROWS_WITH_NAMES, unordered_columns
from seqdice.io.tables.reader import BATCH_ROWS, MOST_NAME_COLUMNS, Batch, Reader
from seqdice.io.temporary import writing_temporary
from seqdice.notes import abridged
from seqdice.parallel import slices


class _File(NamedTuple):
    """One of a table's files."""

    name: str
    path: str
    constants: dict[str, str | None]  # the columns that its folders' names give, as in site=a

    def column(self, batch: Any, name: str) -> Any:
        """A column of one of its batches, whether it is stored or constant."""
        if name in batch.schema.names:
            return batch[name]
        return pa.repeat(pa.scalar(self.constants[name], pa.string()), len(batch))


class Columnar(Reader):
    """One table, in one or more files. Its rows count from 1, through the files by name."""

    def __init__(self, name: str, files: Sequence[_File], notes: Sequence[str] = ()) -> None:
        self.name, self._files, self.notes = name, files, notes
        self._sizes = [os.path.getsize(file.path) for file in files]  # as stored
        self.size = sum(self._sizes)
        with _opened(files[0]) as (_, schema):
            self.schema = schema
        self.header = schema.names + [key for key in files[0].constants if key not in schema.names]
        self.unordered = unordered_columns(schema)

    @classmethod
    def of_file(cls, source: Replayable, stack: ExitStack) -> "Columnar":
        """The table in one file. A pipe or a compressed file is copied to a temporary one."""
        with source.open() as stream:
            is_plain_file = not stream.compressed and source.size
        if is_plain_file:
            return cls(source.name, [_File(source.name, os.fspath(source.path), {})])
        copy = stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        with source.open(last_pass=True) as stream, writing_temporary():
            shutil.copyfileobj(stream, copy)  # whole, since the file's index is at its end
            copy.flush()
        table = cls(source.name, [_File(source.name, copy.name, {})])
        table.size = source.size  # progress goes by the original, and not the copy
        table._sizes = [source.size or copy.tell()]
        return table

    @classmethod
    def of_folder(cls, folder: FilePath) -> "Columnar":
        """The table in a folder, as Spark writes one: names that start with _ or . are not data."""
        name = os.fspath(folder)
        files, others = [], []
        if Path(folder, "_delta_log").exists():
            raise InputError(
                f"{name} is a Delta table, whose files include deleted rows. Export it as Parquet."
            )
        for path in sorted(Path(folder).rglob("*")):
            steps = path.relative_to(folder).parts
            if path.is_file() and not any(step[0] in "_." and "=" not in step for step in steps):
                if _magic(path).startswith(COLUMNAR_MAGIC) or path.suffix == ".parquet":
                    files.append(_File(str(path), str(path), _partition(steps[:-1])))
                else:
                    others.append("/".join(steps))
        if not files:
            raise InputError(f"{name} is a folder with no Parquet or Feather file. Name its files.")
        note = f"Left out what is not Parquet or Feather: {abridged(others, 5)}"
        return cls(name, files, [note if others[5:] else f"{note}."] if others else [])

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        wanted = [self.header[place] for place in columns]
        first_row = 1
        start = 0  # the stored bytes of the earlier files
        for file, size in zip(self._files, self._sizes, strict=True):
            with _opened(file) as (content, schema):
                for name in {*wanted} - {*schema.names, *file.constants}:
                    raise InputError(f"{file.name} has no column {name!r}, unlike the first file.")
                texts = [field.name for field in schema if is_text(field)][:MOST_NAME_COLUMNS]
                if _is_parquet(content) and content.metadata.num_rows > MOST_ROWS_WITH_NAMES:
                    texts = []
                for batch, fraction in _arrow_batches(content, {*wanted, *texts} & {*schema.names}):
                    batch.validate(full=True)  # Arrow trusts a file's offsets, and would crash
                    cells = [file.column(batch, name) for name in wanted]
                    numbers = first_row + np.arange(len(batch))
                    position = start + int(fraction * size)
                    yield Batch(cells, numbers, [batch[name] for name in texts], position=position)
                    first_row += len(batch)
            start += size


class ColumnarGrid:
    """The `Grid` of a small table under its header. The index that pandas stored comes first."""

    separator = "\t"

    def __init__(self, source: Replayable, stack: ExitStack) -> None:
        self._table = Columnar.of_file(source, stack)
        self.name = source.name
        self.notes: list[str] = []

    def rows(self) -> Iterator[Row]:
        header = self._table.header
        index = (self._table.schema.pandas_metadata or {}).get("index_columns", [])
        places = sorted(range(len(header)), key=lambda at: header[at] not in index)
        lines = [["" if header[at].startswith("__index_level") else header[at] for at in places]]
        # The numbers of the rows are their places here, so the first row of data is row 1.
        for batch in self._table.batches(places, last_pass=True):
            for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                lines.append(list(map(cell_text, values)))
        return (Row(at, line, "\t".join(line), at) for at, line in enumerate(lines) if any(line))


def _partition(folders: Sequence[str]) -> dict[str, str | None]:
    """The constant columns that folders such as site=a give to the files in them."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _magic(path: FilePath) -> bytes:
    """The first bytes of a file, which show its format."""
    with open(path, "rb") as file:
        return file.read(6)


@contextmanager
def _opened(file: _File) -> Iterator[tuple[Any, Any]]:
    """Arrow's reader of the file, and its schema. An error in reading becomes an InputError."""
    try:
        magic = _magic(file.path)
        if magic.startswith(b"FEA1"):
            raise InputError(f"{file.name} is in Feather's first version. Save it as version 2.")
        with pa.OSFile(file.path) as stored:
            if magic == b"ARROW1":
                content = pa.ipc.open_file(stored)
            elif magic.startswith(b"\xff"):
                content = pa.ipc.open_stream(stored)
            else:
                parquet = import_extra("pyarrow.parquet", "tables")
                content = parquet.ParquetFile(stored, buffer_size=1 << 16, pre_buffer=False)
            yield content, content.schema_arrow if _is_parquet(content) else content.schema
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{file.name} cannot be read: {str(error).splitlines()[0]}") from error


def _is_parquet(content: Any) -> bool:
    return hasattr(content, "schema_arrow")


def _arrow_batches(content: Any, names: set[str]) -> Iterator[tuple[Any, float]]:
    """An open file's batches, with these columns, and the fraction of it up to each end.

    Only some of a file's bytes are read, and not in their order, so the fraction goes by rows.
    """
    if _is_parquet(content):
        done = 0
        for batch in content.iter_batches(BATCH_ROWS, columns=list(names), use_threads=False):
            done += len(batch)
            yield batch, done / max(content.metadata.num_rows, done, 1)  # the count may be damaged
        return
    count = getattr(content, "num_record_batches", 0)
    is_indexed = hasattr(content, "get_batch")  # or else it is a stream, of unknown length
    for at, batch in enumerate(map(content.get_batch, range(count)) if is_indexed else content):
        batch = batch.select([at for at, name in enumerate(batch.schema.names) if name in names])
        for rows in slices(len(batch), BATCH_ROWS):
            yield batch[rows], (at + rows.stop / len(batch)) / count if is_indexed else 0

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
from seqdice.io.streams import FilePath, file_size
from seqdice.io.tables.in_memory import MOST_ROWS_WITH_NAMES, unordered_columns
from seqdice.io.tables.reader import BATCH_ROWS, MOST_NAME_COLUMNS, Batch, Reader, is_text, pa
from seqdice.parallel import slices


class _Part(NamedTuple):
    name: str
    path: str
    constants: dict[str, str | None]  # the columns that its folders' names give, as in site=a


class Columnar(Reader):
    """One table, in one or more files. Its rows count from 1, through the files by name."""

    def __init__(self, name: str, parts: Sequence[_Part], notes: Sequence[str] = ()) -> None:
        self.name, self._parts, self.notes = name, parts, notes
        with _opened(parts[0]) as file:
            self.schema = _schema(file)
        self.header = list(self.schema.names)
        self.header += [key for key in parts[0].constants if key not in self.header]
        self.unordered = unordered_columns(self.schema)

    @classmethod
    def of_file(cls, source: Replayable, stack: ExitStack) -> "Columnar":
        with source.open() as stream:
            is_plain_file = not stream.compressed and file_size(source.path)
        if is_plain_file:
            return cls(source.name, [_Part(source.name, os.fspath(source.path), {})])
        copy = stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        with source.open(last_pass=True) as stream:  # the file's index is at its end
            shutil.copyfileobj(stream, copy)
        copy.flush()
        return cls(source.name, [_Part(source.name, copy.name, {})])

    @classmethod
    def of_folder(cls, folder: FilePath) -> "Columnar":
        """As Spark, Dask and pandas write one: names that start with _ or . are not data."""
        name, parts, others = os.fspath(folder), [], []
        if Path(folder, "_delta_log").exists():
            raise InputError(
                f"{name} is a Delta table, whose files include deleted rows. Export it as Parquet."
            )
        for path in sorted(Path(folder).rglob("*")):
            steps = path.relative_to(folder).parts
            if path.is_file() and not any(step[0] in "_." and "=" not in step for step in steps):
                if _magic(path).startswith(COLUMNAR_MAGIC) or path.suffix == ".parquet":
                    parts.append(_Part(str(path), str(path), _partition(steps[:-1])))
                else:
                    others.append("/".join(steps))
        if not parts:
            raise InputError(f"{name} is a folder with no Parquet or Feather file. Name its files.")
        note = f"Left out what is not Parquet or Feather: {', '.join(others[:5])}"
        return cls(name, parts, [note + (", ..." if others[5:] else ".")] * bool(others))

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        wanted, first_row = [self.header[place] for place in columns], 1
        for part in self._parts:
            with _opened(part) as file:
                schema = _schema(file)
                for name in {*wanted} - {*schema.names, *part.constants}:
                    raise InputError(f"{part.name} has no column {name!r}, unlike the first file.")
                is_large = hasattr(file, "iter_batches") and (
                    file.metadata.num_rows > MOST_ROWS_WITH_NAMES
                )
                names = [] if is_large else [field.name for field in schema if is_text(field)]
                names = names[:MOST_NAME_COLUMNS]
                for batch in _record_batches(file, {*wanted, *names} & {*schema.names}):
                    cells = [
                        batch[name]
                        if name in schema.names
                        else pa.repeat(pa.scalar(part.constants[name], pa.string()), len(batch))
                        for name in wanted
                    ]
                    numbers = np.arange(len(batch)) + first_row
                    yield Batch(cells, numbers, [batch[name] for name in names])
                    first_row += len(batch)


class ColumnarGrid:
    """A small table as rows of text under its header. The index that pandas stored comes first."""

    separator = "\t"

    def __init__(self, source: Replayable, stack: ExitStack) -> None:
        self._table = Columnar.of_file(source, stack)
        self.name, self.notes = source.name, list[str]()

    def rows(self) -> Iterator[Row]:
        header = self._table.header
        index = (self._table.schema.pandas_metadata or {}).get("index_columns", [])
        places = sorted(range(len(header)), key=lambda at: header[at] not in index)
        lines = [["" if header[at].startswith("__index_level") else header[at] for at in places]]
        for batch in self._table.batches(places, last_pass=True):
            for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                lines.append(list(map(cell_text, values)))
        return (
            Row(at, cells, "\t".join(cells), at) for at, cells in enumerate(lines) if any(cells)
        )


def _partition(folders: Sequence[str]) -> dict[str, str | None]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _magic(path: FilePath) -> bytes:
    with open(path, "rb") as file:
        return file.read(6)


@contextmanager
def _opened(part: _Part) -> Iterator[Any]:
    try:
        magic = _magic(part.path)
        if magic.startswith(b"FEA1"):
            raise InputError(f"{part.name} is in Feather's first version. Save it as version 2.")
        with pa.OSFile(part.path) as file:
            if magic == b"ARROW1":
                yield pa.ipc.open_file(file)
            elif magic.startswith(b"\xff"):
                yield pa.ipc.open_stream(file)
            else:
                parquet = import_extra("pyarrow.parquet", "tables")
                yield parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{part.name} cannot be read: {str(error).splitlines()[0]}") from error


def _schema(file: Any) -> Any:
    return file.schema_arrow if hasattr(file, "schema_arrow") else file.schema


def _record_batches(file: Any, names: set[str]) -> Iterator[Any]:
    if hasattr(file, "iter_batches"):
        yield from file.iter_batches(BATCH_ROWS, columns=list(names), use_threads=False)
        return
    is_indexed = hasattr(file, "get_batch")
    for batch in map(file.get_batch, range(file.num_record_batches)) if is_indexed else file:
        yield from (batch[part] for part in slices(len(batch), BATCH_ROWS))

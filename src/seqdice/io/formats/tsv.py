"""Result tables as tab-separated text."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

import numpy as np

from seqdice._kernels.io.text import table_lines
from seqdice.errors import InputError
from seqdice.io.output import Destination, content_suffix, write_file
from seqdice.parallel import slices
from seqdice.table import Table

_TEXT, _WHOLE, _REAL = range(3)  # as in _kernels/io/text.pyx
_KINDS = {"f": _REAL, "i": _WHOLE, "u": _WHOLE}  # by NumPy's kind; any other is text
_CELLS_AT_ONCE = 1 << 19
_LONGEST_NUMBER = 25  # bytes, with its tab


def write_table(
    tables: Table | Iterable[Table], path: Destination, *, bed: bool | None = None
) -> None:
    """Write a table as tab-separated text, as the commands do.

    Real numbers get 12 digits. Text that a spreadsheet would run gets an apostrophe before it.

    Parameters
    ----------
    tables : Table, or an iterable of them
        Several, such as those of `scan_batches`, must have the same columns, and get one header.
    path : str, Path or binary file
        A name such as ``hits.tsv.gz`` asks for compression.
    bed : bool, optional
        For genome browsers: write the columns of `as_bed`, with no header, and names exactly as
        they are. The default is to do so if the name ends in ``.bed`` or ``.bedGraph``.

    Examples
    --------
    >>> import io
    >>> write_table(Table(name=["=a"], count=[-1]), file := io.BytesIO())
    >>> file.getvalue()
    b"name\\tcount\\n'=a\\t-1\\n"
    """
    suffix = content_suffix(path)
    if suffix in (".csv", ".json", ".xlsx"):
        raise InputError(
            f"{path}: this is tab-separated text. End it in .tsv, or use .to_pandas()."
        )
    bed = suffix in (".bed", ".bedgraph", ".bdg") if bed is None else bed
    batches = [tables] if isinstance(tables, Table) else tables
    write_file(_chunks(map(as_bed, batches) if bed else batches, bed), path)


def as_bed(table: Table) -> Table:
    """A table of intervals in the columns of BED.

    Parameters
    ----------
    table : Table
        The hits of a `scan`; or one that begins with `record`, `start` and `stop`, and so is BED
        or bedGraph already.

    Returns
    -------
    Table
        For hits: those three, `motif`, a `score` of −10 log₁₀ p up to 1,000, and `strand`.
    """
    place = ["record", "start", "stop"]
    if table.columns[:3] == place:
        return table
    if not {*place, "motif", "p", "strand"} <= set(table.columns):
        raise InputError(f"BED begins with the columns {place}; got {table.columns[:3]}.")
    score = np.round(-10 * np.log10(table["p"].clip(1e-100))).astype(np.int64)
    columns = {name: table[name] for name in (*place, "motif")}
    return Table(**columns, score=score, strand=table["strand"])


def as_bedgraph(table: Table) -> Table:
    """Windows of regions as a browser needs them: sorted, and with one value at each position.

    Parameters
    ----------
    table : Table
        With `record`, `start` and `stop`, such as that of `log_odds`.

    Returns
    -------
    Table
        In order of the record's name and the start. A window keeps its values, but only the
        positions that no window before it has, and is left out if there are none.

    Examples
    --------
    >>> as_bedgraph(Table(record=["x", "x"], start=[5, 0], stop=[15, 10], value=[2, 1]))
    record  start  stop  value
    x           0    10      1
    x          10    15      2
    """
    if not {"record", "start", "stop"} <= set(table.columns):
        raise InputError(f"bedGraph needs record, start and stop; got {table.columns[:9]}.")
    names = table["record"].tolist()
    ranks = dict(zip(sorted(set(names)), count()))
    # The records end to end on one axis, so that one running maximum serves them all.
    zeros = np.fromiter(map(ranks.get, names), np.int64) * table["stop"].max(initial=0)
    order = np.argsort(zeros + table["start"], kind="stable")
    table, zeros = table[order], zeros[order]
    covered = np.maximum.accumulate(np.append(0, zeros + table["stop"]))[:-1] - zeros
    starts = np.maximum(table["start"], covered)
    trimmed: Table = Table(**table.to_dict() | {"start": starts})[starts < table["stop"]]
    return trimmed


def _chunks(batches: Iterable[Table], bed: bool) -> Iterator[bytes]:
    header: list[str] | None = None
    for batch in batches:
        if header is None and not bed:
            yield _lines(list(np.array(batch.columns, object)[:, None]), guard=True)
        if batch.columns != (header := header or batch.columns):
            raise InputError(f"The tables' columns differ: {header[:9]} and {batch.columns[:9]}.")
        for rows in slices(len(batch), max(1, _CELLS_AT_ONCE // len(batch.columns))):
            yield _lines([batch[name][rows] for name in batch], guard=not bed)


def _as_text(cells: list[Any]) -> bytes:
    """The cells, each ending in a newline and with none inside, and then a spare byte."""
    try:
        text = "\n".join([*cells, "\n"])
    except TypeError:  # not all are strings
        return _as_text(list(map(str, cells)))
    if text.count("\n") > len(cells) + 1:
        return _as_text([cell.replace("\n", " ") for cell in cells])
    return text.encode(errors="surrogateescape")


def _spelled(column: np.ndarray) -> np.ndarray:
    """Bytes and dates as text. As objects they would be b'AC', and a number of nanoseconds."""
    if column.dtype.kind == "S":
        return np.strings.decode(column, errors="surrogateescape")
    return column.astype(str) if column.dtype.kind == "M" else column


def _lines(columns: list[np.ndarray], guard: bool) -> bytes:
    """The rows of these columns, as lines."""
    columns = list(map(_spelled, columns))
    kinds = bytes(_KINDS.get(column.dtype.kind, _TEXT) for column in columns)
    rows = len(columns[0])

    def gather(wanted: int, dtype: type) -> np.ndarray:
        """The columns of one kind, side by side."""
        chosen = [column for column, kind in zip(columns, kinds, strict=True) if kind == wanted]
        return np.ascontiguousarray(np.array(chosen, dtype).reshape(-1, rows).T)

    wholes = gather(_WHOLE, np.int64)
    if wholes.min(initial=0) < 0:  # which the kernel does not write
        return _lines([c.astype(str) if c.dtype.kind in "iu" else c for c in columns], guard)
    texts = _as_text(gather(_TEXT, object).ravel().tolist())
    out = np.empty(len(texts) + _LONGEST_NUMBER * rows * len(columns), np.uint8)
    size = table_lines(kinds, wholes, gather(_REAL, float), texts, guard, out)
    return out[:size].tobytes()

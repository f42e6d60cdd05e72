"""Users' arrays, frames and sparse matrices, read a part at a time and never copied whole."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.errors import InputError


def _is_sparse(values: object) -> bool:
    """Whether this is a SciPy sparse matrix, without importing SciPy to find out."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(values)


def frame_columns(values: Any) -> dict[str, Any] | None:
    """The columns of a data frame, a mapping or a named series; None for anything else."""
    if isinstance(name := getattr(values, "name", None), str) and name and np.ndim(values) == 1:
        return {name: values}
    names = (
        list(values)
        if isinstance(values, Mapping)
        else getattr(values, "column_names", None)  # Arrow
        or getattr(getattr(values, "dtype", None), "names", None)  # a structured array
        or getattr(values, "columns", None)  # pandas, Polars or our own Table
    )
    if names is None:
        return None
    columns = {str(name): values[name] for name in names}
    if len(columns) < len(names):
        raise InputError("Two columns have the same name.")
    return columns


@dataclass(frozen=True, eq=False)
class Features:
    """Sparse rows with named columns, to pass to `least_squares` as X.

    ``a | b`` has the columns of both.

    Attributes
    ----------
    matrix : scipy.sparse array of shape (rows, features)
        The value of each feature for each sequence.
    names : list of str
        The name of each column, which becomes that of its term.
    """

    matrix: Any
    names: list[str]

    def __or__(self, other: "Features") -> "Features":
        from scipy.sparse import hstack

        if self.matrix.shape[0] != other.matrix.shape[0] or {*self.names} & {*other.names}:
            raise InputError("Features side by side need the same rows and different names.")
        return Features(hstack([self.matrix, other.matrix], "csr"), self.names + other.names)


class Rows:
    """A table of real numbers. A vector is one column.

    If it has column names and `wanted` is given, those columns are taken, in that order, and
    `unused` lists the rest. `what` is its name in messages.
    """

    def __init__(self, values: Any, what: str, wanted: Sequence[str] | None = None) -> None:
        self.what = what
        self.names: list[str] | None = None
        self.unused: list[str] = []
        if isinstance(values, Features):
            values, self.names = values.matrix, values.names
            if wanted is not None and list(wanted) != self.names:
                raise InputError(f"{what} has other features than the model's.")
        self.sparse = _is_sparse(values)
        # A data frame stays in its columns, and anything else is one table.
        self._columns: list[NDArray[Any]] = []
        self._table: Any = None
        if self.sparse:
            self._table = (values.reshape(-1, 1) if values.ndim == 1 else values).tocsr()
            _check_real(self._table.dtype, what)
        elif frame := frame_columns(values):
            self._take_columns(frame, list(frame if wanted is None else wanted))
        else:
            array = _as_numbers(values, what)
            if array.ndim > 2:
                raise InputError(f"{what} must have one or two dimensions; got {array.shape}.")
            self._table = array if array.ndim == 2 else array.reshape(-1, 1)
        length = len(self._columns[0]) if self._columns else self._table.shape[0]
        self.shape: tuple[int, int] = length, len(self._columns) or self._table.shape[1]

    def _take_columns(self, frame: dict[str, Any], names: list[str]) -> None:
        self.names = names
        self.unused = list(frame.keys() - set(names))
        for name in names:
            if name not in frame:
                raise InputError(f"{self.what} has no column {name!r}.")
            column = np.atleast_1d(_as_numbers(frame[name], f"{self.what}, column {name!r}"))
            if column.ndim > 1 or (self._columns and len(column) != len(self._columns[0])):
                raise InputError(f"The columns of {self.what} must be vectors of one length.")
            self._columns.append(column)

    def __getitem__(self, rows: Any) -> Floats:
        """These rows as dense float64, which is a view where that is possible."""
        if self._columns:
            return np.array([column[rows] for column in self._columns], float).T
        part = self._table[rows].toarray() if self.sparse else self._table[rows]
        return np.require(part, float, ["ALIGNED"])

    def sparse_part(self, rows: slice) -> Any:
        """These rows as a CSR matrix of float64, with sorted columns and no duplicates."""
        part = self._table[rows].astype(float)
        part.sum_duplicates()
        return part

    @property
    def nbytes(self) -> int:
        """The size of the numbers as they are stored, with the indices of sparse rows."""
        if self.sparse:
            return self._table.data.nbytes + self._table.indices.nbytes + self._table.indptr.nbytes
        return sum(array.nbytes for array in self._columns or [self._table])

    @property
    def entries_by_row(self) -> NDArray[np.int64]:
        return np.diff(self._table.indptr).astype(np.int64)

    @property
    def entries_by_column(self) -> NDArray[np.intp]:
        return np.bincount(self._table.indices, minlength=self.shape[1])

    def check_finite(self, rows: slice) -> None:
        """Refuse the first value in these rows that is not finite."""
        if self.sparse:
            part = self.sparse_part(rows)
            if np.isfinite(part.data).all():
                return
            # Make only the bad row dense.
            row = rows.start + part.tocoo().row[np.isfinite(part.data).argmin()]
            rows = slice(row, row + 1)
        check_finite(self[rows], rows.start, self.what, self.names)


def _as_numbers(values: Any, what: str) -> NDArray[Any]:
    """An array of real numbers, which keeps its type and is not copied if it is one already."""
    if np.ma.is_masked(values):
        raise InputError(f"{what}, {_place(np.argwhere(values.mask)[0])}: the value is masked.")
    try:
        array = np.asarray(values)
    except ValueError:
        row = next(i for i, row in enumerate(values) if np.size(row) != np.size(values[0]))
        raise InputError(f"{what}, row {row}: its length differs from row 0's.") from None
    if array.dtype.kind in "OSTU":
        cells = np.array(values, object)
        for at, cell in np.ndenumerate(cells):  # a slow path: the values are Python objects
            if isinstance(cell, str | bytes) or not hasattr(cell, "__float__"):
                raise InputError(f"{what}, {_place(at or (0,))}: {cell!r} is not a number.")
            if abs(cell) > sys.float_info.max:
                cells[at] = np.inf  # reported as such, like a float
        array = cells.astype(float)
    _check_real(array.dtype, what)
    return array


def _check_real(dtype: np.dtype[Any], what: str) -> None:
    if dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, not {dtype}.")


def _place(at: Any) -> str:
    """The index of a cell in words, such as "row 3, column 1"."""
    return ", ".join(f"{axis} {index}" for axis, index in zip(("row", "column"), at, strict=False))


def check_finite(values: Floats, first_row: int, what: str, names: Sequence[str] | None) -> None:
    """Refuse the first value that is not finite, in rows that are numbered from `first_row`."""
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        where = f"{what}, row {first_row + row}"
        if names or what == "X":  # y and the weights have only one column
            where += f", column {repr(names[column]) if names else column}"
        raise InputError(f"{where}: {values[row, column]} is not finite.")


def vector(values: Any, what: str, length: int) -> Rows:
    """The values as `Rows`, provided that there is one for each of `length` rows."""
    rows = Rows(values, what)
    if rows.shape != (length, 1):
        found = f"got shape {np.shape(values)}"
        raise InputError(f"{what} needs a value for each of the {length:,} rows; {found}.")
    return rows


def checked_weights(weights: Rows, part: slice) -> Floats:
    """The weights of a part of the rows, provided that they are finite and not negative."""
    values = np.ascontiguousarray(weights[part][:, 0])
    if not (valid := (values >= 0) & (values < np.inf)).all():
        row = int(valid.argmin())
        where = f"weights, row {part.start + row}"
        raise InputError(f"{where}: {values[row]} is not a finite number, 0 or more.")
    return values


def prediction_weights(weights: Any, length: int) -> Floats:
    """A weight for each of `length` new rows, from as many weights or from one for all."""
    weights = np.full(length, weights) if np.ndim(weights) == 0 else weights
    return checked_weights(vector(weights, "weights", length), slice(0, length))

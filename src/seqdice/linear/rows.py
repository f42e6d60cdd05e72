"""Users' arrays, frames and sparse matrices, read a part at a time and never copied whole."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.errors import InputError


def is_sparse(values: object) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(values)


def frame_columns(values: Any) -> dict[str, Any] | None:
    """The columns of a data frame, a mapping or a named series; None for anything else."""
    if isinstance(name := getattr(values, "name", None), str) and name and np.ndim(values) == 1:
        return {name: values}
    names = (
        list(values)
        if isinstance(values, Mapping)
        else getattr(values, "column_names", None)
        or getattr(getattr(values, "dtype", None), "names", None)
        or getattr(values, "columns", None)
    )
    if names is None:
        return None
    columns = {str(name): values[name] for name in names}
    if len(columns) < len(names):
        raise InputError("Two columns have the same name.")
    return columns


@dataclass(frozen=True, eq=False)
class Features:
    """Sparse rows with named columns, to pass as X. ``a | b`` has the columns of both."""

    matrix: Any
    names: list[str]

    def __or__(self, other: "Features") -> "Features":
        from scipy.sparse import hstack

        if self.matrix.shape[0] != other.matrix.shape[0] or {*self.names} & {*other.names}:
            raise InputError("Features side by side need the same rows and different names.")
        return Features(hstack([self.matrix, other.matrix], "csr"), self.names + other.names)


class Rows:
    """A table of real numbers. A vector is one column.

    If it has column names and `wanted` is given, those columns are taken, in that order.
    """

    def __init__(self, values: Any, what: str, wanted: Sequence[str] | None = None) -> None:
        self.what = what
        self.names: list[str] | None = None
        self.unused: list[str] = []
        if isinstance(values, Features):
            values, self.names = values.matrix, values.names
            if wanted is not None and list(wanted) != self.names:
                raise InputError(f"{what} has other features than the model's.")
        self.sparse = is_sparse(values)
        self._columns: list[NDArray[Any]] = []
        self._table: Any = None
        if self.sparse:
            self._table = (values.reshape(-1, 1) if values.ndim == 1 else values).tocsr()
            self._check_kind(self._table.dtype, what)
        elif frame := frame_columns(values):
            self._take(frame, list(frame if wanted is None else wanted))
        else:
            array = self._numbers(values, what)
            if array.ndim > 2:
                raise InputError(f"{what} must have one or two dimensions; got {array.shape}.")
            self._table = array if array.ndim == 2 else array.reshape(-1, 1)
        self.shape: tuple[int, int] = (
            (len(self._columns[0]), len(self._columns)) if self._columns else self._table.shape
        )

    def _take(self, frame: dict[str, Any], names: list[str]) -> None:
        self.names, self.unused = names, list(frame.keys() - set(names))
        for name in names:
            if name not in frame:
                raise InputError(f"{self.what} has no column {name!r}.")
            column = np.atleast_1d(self._numbers(frame[name], f"{self.what}, column {name!r}"))
            if column.ndim > 1 or (self._columns and len(column) != len(self._columns[0])):
                raise InputError(f"The columns of {self.what} must be vectors of one length.")
            self._columns.append(column)

    def __getitem__(self, rows: Any) -> Floats:
        """Dense float64; a view where that is possible."""
        if self._columns:
            return np.array([column[rows] for column in self._columns], float).T
        part = self._table[rows].toarray() if self.sparse else self._table[rows]
        return np.require(part, float, "A")

    def sparse_part(self, rows: slice) -> Any:
        """Compressed sparse rows of float64, with sorted columns and no duplicates."""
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
        if self.sparse:
            part = self.sparse_part(rows)
            if np.isfinite(part.data).all():
                return
            row = rows.start + part.tocoo().row[np.isfinite(part.data).argmin()]
            rows = slice(row, row + 1)
        check_finite(self[rows], rows.start, self.what, self.names)

    @classmethod
    def _numbers(cls, values: Any, what: str) -> NDArray[Any]:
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
        cls._check_kind(array.dtype, what)
        return array

    @staticmethod
    def _check_kind(dtype: np.dtype[Any], what: str) -> None:
        if dtype.kind not in "biuf":
            raise InputError(f"{what} must hold real numbers, not {dtype}.")


def _place(at: Any) -> str:
    return ", ".join(f"{axis} {index}" for axis, index in zip(("row", "column"), at, strict=False))


def check_finite(values: Floats, first_row: int, what: str, names: Sequence[str] | None) -> None:
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        label = f", column {names[column]!r}" if names else f", column {column}" * (what == "X")
        raise InputError(
            f"{what}, row {first_row + row}{label}: {values[row, column]} is not finite."
        )


def vector(values: Any, what: str, length: int) -> Rows:
    """One number for each of `length` rows."""
    rows = Rows(values, what)
    if rows.shape != (length, 1):
        raise InputError(
            f"{what} needs a value for each of the {length:,} rows; got shape {np.shape(values)}."
        )
    return rows


def checked_weights(weights: Rows, part: slice) -> Floats:
    values = np.ascontiguousarray(weights[part][:, 0])
    if not (valid := (values >= 0) & (values < np.inf)).all():
        row = int(valid.argmin())
        raise InputError(
            f"weights, row {part.start + row}: {values[row]} is not a finite number, 0 or more."
        )
    return values


def prediction_weights(weights: Any, length: int) -> Floats:
    """One for each row, or one for all."""
    weights = np.full(length, weights) if np.ndim(weights) == 0 else weights
    return checked_weights(vector(weights, "weights", length), slice(0, length))

"""Result tables."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seqdice.errors import InputError, import_extra
from seqdice.notes import printable

_ROWS_SHOWN = 20


class Table:
    """Named columns of one length.

    ``table["name"]`` is a column, as a read-only array. A slice, a mask or an array of indices
    chooses rows, and gives a table. ``len`` counts the rows, and iteration gives the names.

    Parameters
    ----------
    **columns : array of shape (rows,)
        The values of each column, by name. Arrays are not copied.

    Examples
    --------
    >>> table = Table(word=["AC", "GT"], p=[0.25, 1e-9])
    >>> table
    word      p
    AC     0.25
    GT    1e-09
    >>> len(table[table["p"] < 0.05])
    1
    """

    def __init__(self, /, **columns: ArrayLike) -> None:
        self._columns = {name: np.asarray(values).view() for name, values in columns.items()}
        for name, values in self._columns.items():
            if values.ndim != 1 or len(values) != len(self):
                raise InputError(f"Column {name!r} is not a vector as long as the first.")
            values.flags.writeable = False

    @property
    def columns(self) -> list[str]:
        """The names of the columns, in order."""
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __getitem__(self, key: Any) -> Any:
        """A column by name; or the rows chosen by a slice, a mask or indices, as a table."""
        if not isinstance(key, str):
            return Table(**{name: np.atleast_1d(self[name][key]) for name in self})
        if key not in self._columns:
            raise KeyError(f"No column is named {key!r}; there are {', '.join(self)}.")
        return self._columns[key]

    @classmethod
    def joined(cls, tables: Iterable["Table"]) -> "Table":
        """Put the rows of several tables one after another.

        Parameters
        ----------
        tables : iterable of Table
            One or more, with the same columns.

        Returns
        -------
        Table
            With the columns in the order of the first.
        """
        tables = list(tables)
        return cls(**{name: np.concatenate([each[name] for each in tables]) for name in tables[0]})

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """Give the columns as a dictionary.

        Returns
        -------
        dict of str to array
            The table's own read-only arrays, by name.
        """
        return dict(self._columns)

    def to_pandas(self) -> Any:
        """Copy the table into a data frame. This needs the `tables` extra.

        Returns
        -------
        pandas.DataFrame
            With the same columns, and rows numbered from 0.
        """
        return import_extra("pandas", "tables").DataFrame(self._columns)

    def to_text(self, **formats: str) -> str:
        """Write every row as aligned text.

        Parameters
        ----------
        **formats : str
            Format specifications by column, such as ``p=".3g"``. Floats have ".6g" by default.

        Returns
        -------
        str
            A line of names and then a line for each row, with no newline at the end.
        """
        padded_columns = []
        for name, values in self._columns.items():
            spec = formats.get(name, ".6g" if values.dtype.kind == "f" else "")
            cells = [name, *(printable(format(value, spec)) for value in values.tolist())]
            pad = str.rjust if values.dtype.kind in "fiu" else str.ljust
            width = max(map(len, cells))
            padded_columns.append([pad(cell, width) for cell in cells])
        return "\n".join("  ".join(row).rstrip() for row in zip(*padded_columns, strict=True))

    def __repr__(self) -> str:
        more = f"\n... {len(self):,} rows in all" if len(self) > _ROWS_SHOWN else ""
        return str(self[:_ROWS_SHOWN].to_text()) + more

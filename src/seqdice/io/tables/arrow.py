"""Arrow, which comes with the tables extra, and some small operations on its arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.errors import import_extra

pa = import_extra("pyarrow", "tables")
pc = import_extra("pyarrow.compute", "tables")


def is_text(column: Any) -> bool:
    """Whether an array or a field holds strings, in any of Arrow's layouts."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def plain(column: Any) -> Any:
    """The column as one array, with no dictionary, and text in the layout that Arrow prefers."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        return plain(column.dictionary).take(column.indices)
    return column.cast(pa.string()) if is_text(column) else column


def bytes_of(text: Any) -> bytes:
    """The cells end to end: far quicker to search than each cell in turn."""
    _, offsets, data = text.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[text.offset, text.offset + len(text)]]
    return data[start:stop].to_pybytes() if data else b""


def as_mask(truths: Any) -> NDArray[np.bool_]:
    """An array of truth values in NumPy's form, with False for a null."""
    return np.asarray(truths.fill_null(False), bool)


def floats_of(column: Any) -> Floats:
    """The values in NumPy's form, with NaN for a null."""
    return pc.cast(column, pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def matches(text: Any, pattern: str) -> NDArray[np.bool_]:
    """Which cells hold a match. A null does not."""
    return as_mask(pc.match_substring_regex(text, pattern))

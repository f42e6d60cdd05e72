"""Evening out rows that omit their empty last cells, or that end in spare separators."""

import numpy as np
from numpy.typing import NDArray

_QUOTE, _NEWLINE = ord('"'), ord("\n")


def _is_quoted(codes: NDArray[np.uint8], separator: str) -> NDArray[np.bool_]:
    """Which bytes lie between quotation marks. A mark inside a word, as in 5" pipe, is a letter."""
    is_quote = codes == _QUOTE
    quotes, edges = np.flatnonzero(is_quote), [_QUOTE, _NEWLINE, ord(separator)]
    is_quote[quotes] = np.isin(codes[quotes - 1], edges) | np.isin(codes[quotes + 1], edges)
    return np.logical_xor.accumulate(is_quote)


def evened(data: bytes, separator: str, width: int) -> tuple[bytes, NDArray[np.intp]]:
    """The rows with `width` cells where that loses nothing, and the places of the short ones.

    Parameters
    ----------
    data : bytes
        Whole rows of UTF-8, each ending in a newline.
    separator : str
        One character.
    width : int
        The number of cells in the header.
    """
    codes = np.frombuffer(data, np.uint8)
    is_quoted = _is_quoted(codes, separator)
    is_separator = codes == ord(separator)
    ends = np.flatnonzero((codes == _NEWLINE) & ~is_quoted)
    separators = np.flatnonzero(is_separator & ~is_quoted)
    up_to_end = np.searchsorted(separators, ends)
    surplus = np.diff(up_to_end, prepend=0) + 1 - width

    # Two stray quotation marks in one row also make it short, by joining the cells between them.
    joined = np.flatnonzero(is_separator & is_quoted)
    if separator != "\t":
        joined = joined[codes[joined - 1] == _QUOTE]
    is_short = (surplus < 0) & (np.diff(ends, prepend=-1) > 1)
    is_short &= np.diff(np.searchsorted(joined, ends), prepend=0) == 0
    short = np.flatnonzero(is_short)

    wide = np.flatnonzero(surplus > 0)
    first_spare = separators[up_to_end[wide] - surplus[wide]]
    is_content = ~is_separator & (codes != ord(" ")) & (codes != _QUOTE)
    content_so_far = is_content.cumsum(dtype=np.int32)
    is_spare = content_so_far[ends[wide] - 1] == content_so_far[first_spare]
    changes = np.zeros(len(codes), np.int8)
    changes[first_spare[is_spare]], changes[ends[wide[is_spare]]] = 1, -1
    is_kept = changes.cumsum(dtype=np.int8) == 0

    gaps = np.repeat(ends[short], -surplus[short])
    return np.insert(codes, gaps, ord(separator))[np.insert(is_kept, gaps, True)].tobytes(), short

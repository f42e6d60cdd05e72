"""Evening out rows that omit their empty last cells, or that end in spare separators."""

import numpy as np
from numpy.typing import NDArray

_QUOTE, _NEWLINE = ord('"'), ord("\n")


def _is_quoted(text: NDArray[np.uint8], separator: str) -> NDArray[np.bool_]:
    """Which bytes lie between quotation marks. A mark inside a word, as in 5" pipe, is a letter."""
    is_quote = text == _QUOTE
    quotes = np.flatnonzero(is_quote)
    edges = [_QUOTE, _NEWLINE, ord(separator)]
    is_quote[quotes] = np.isin(text[quotes - 1], edges) | np.isin(text[quotes + 1], edges)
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
    text = np.frombuffer(data, np.uint8)
    is_quoted = _is_quoted(text, separator)
    is_separator = text == ord(separator)
    ends = np.flatnonzero((text == _NEWLINE) & ~is_quoted)
    separators = np.flatnonzero(is_separator & ~is_quoted)
    up_to_end = np.searchsorted(separators, ends)  # the separators before each row's end
    surplus = np.diff(up_to_end, prepend=0) + 1 - width  # of cells, in each row

    # Two stray quotation marks in one row also make it short, by joining the cells between them.
    joined = np.flatnonzero(is_separator & is_quoted)
    if separator != "\t":
        joined = joined[text[joined - 1] == _QUOTE]
    is_short = (surplus < 0) & (np.diff(ends, prepend=-1) > 1)
    is_short &= np.diff(np.searchsorted(joined, ends), prepend=0) == 0
    short = np.flatnonzero(is_short)

    # A wide row loses its surplus cells if they are blank. With a width of 2:
    #
    #     text      a , b , , \n
    #     changes   0 0 0 1 0 -1     1 at the first spare separator, and −1 at the row's end
    #     is_kept   y y y n n y      where the changes so far sum to 0
    wide = np.flatnonzero(surplus > 0)
    first_spare = separators[up_to_end[wide] - surplus[wide]]
    is_content = ~is_separator & (text != ord(" ")) & (text != _QUOTE)
    content_so_far = is_content.cumsum(dtype=np.int32)
    is_spare = content_so_far[ends[wide] - 1] == content_so_far[first_spare]
    changes = np.zeros(len(text), np.int8)
    changes[first_spare[is_spare]], changes[ends[wide[is_spare]]] = 1, -1
    is_kept = changes.cumsum(dtype=np.int8) == 0

    gaps = np.repeat(ends[short], -surplus[short])  # a short row gains separators before its end
    return np.insert(text, gaps, ord(separator))[np.insert(is_kept, gaps, True)].tobytes(), short

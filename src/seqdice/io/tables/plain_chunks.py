"""The quick way through a chunk of text. _kernels/io/plain_rows.pyx says when it serves."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np

from seqdice import _kernels
from seqdice._kernels.io.stretches import copy_stretches
from seqdice.arrays import Floats
from seqdice.io.tables.arrow import as_mask, pa, pc
from seqdice.io.tables.reader import Batch


class PlainSplitter:
    """Gives some columns as numbers and others as text. Threads may share it."""

    def __init__(
        self,
        width: int,
        separator: str,
        mark: str,
        missing: Sequence[str],
        numbers: Sequence[int],
        labels: Sequence[int],
        names: Sequence[int],
    ) -> None:
        """The last three are places of columns. `missing` are the words that are no label."""
        self._separator = ord(separator)
        self._mark = ord(mark)
        self._numbers, self._labels, self._names = numbers, labels, names
        # A name is not looked for among cells that are all numbers.
        self._texts = sorted({*labels} | ({*names} - {*numbers}))
        self._number_places, self._text_places = np.full((2, width), -1, np.int32)
        self._number_places[list(numbers)] = range(len(numbers))
        self._text_places[self._texts] = range(len(self._texts))
        self._missing = pa.array(missing, pa.string())
        self._starts_missing = np.isin(np.arange(256), [ord(word[0]) for word in missing])

    def split(self, data: memoryview) -> Batch | None:
        """The batch of whole rows, numbered from 0; or None if one is not plain."""
        rows = _kernels.decode.count_in_range(data, ord("\n"), ord("\n"))
        numbers = np.empty((len(self._numbers), rows))
        spans = np.empty((len(self._texts), rows, 2), np.int32)
        is_plain, has_mark = _kernels.plain_rows.split_rows(
            data,
            self._separator,
            self._mark,
            self._number_places,
            self._text_places,
            powers=_powers_of_ten(),
            numbers=numbers,
            spans=spans,
        )
        if not is_plain:
            return None

        def name_column(at: int) -> Any:
            if at in self._numbers:
                return pa.array(numbers[self._number_places[at]])
            return self._text(data, spans[self._text_places[at]])

        labels = (self._labelled(data, spans[self._text_places[at]]) for at in self._labels)
        names = _MadeWhenAsked([partial(name_column, at) for at in self._names])
        columns = [*map(pa.array, numbers), *labels]
        return Batch(columns, np.arange(rows), names, has_usual_mark=has_mark)

    def _labelled(self, data: memoryview, spans: Any) -> Any:
        """As an array with a dictionary."""
        slots = np.zeros(2 << len(spans).bit_length(), np.int32)
        numbers, firsts = np.empty((2, len(spans)), np.int32)
        hashes = np.empty(len(spans), np.uint64)
        count = _kernels.plain_rows.number_cells(data, spans, slots, hashes, numbers, firsts)
        labels = self._text(data, spans[firsts[:count]])
        indices = pa.array(numbers)
        if labels.null_count:
            indices = pa.array(numbers, mask=as_mask(labels.is_null())[numbers])
            labels = labels.fill_null("")
        return pa.DictionaryArray.from_arrays(indices, labels, safe=False)

    def _text(self, data: memoryview, spans: Any) -> Any:
        """With a null for a word that is no label, unless it is quoted."""
        text = np.frombuffer(data, np.uint8)
        starts, stops = spans.T.astype(np.int64, order="C")
        offsets = np.append(0, np.cumsum(stops - starts))
        cells = np.empty(offsets[-1] + 1, np.uint8)
        copy_stretches(text, starts, stops - starts, offsets[:-1], cells)
        buffers = map(pa.py_buffer, [offsets.astype(np.int32), cells])
        column = pa.StringArray.from_buffers(len(spans), *buffers)
        if not self._starts_missing[text[starts]].any():  # which is quicker to see
            return column
        is_missing = as_mask(pc.is_in(column, self._missing)) & (text[stops] != ord('"'))
        return pc.if_else(is_missing, None, column) if is_missing.any() else column


class _MadeWhenAsked(Sequence[Any]):
    """The names of rows are searched in few batches."""

    def __init__(self, makers: Sequence[Callable[[], Any]]) -> None:
        self._makers = list(map(cache, makers))

    def __len__(self) -> int:
        return len(self._makers)

    def __getitem__(self, at: Any) -> Any:
        return self._makers[at]()


@cache
def _powers_of_ten() -> Floats:
    """Each as the nearest double, and the nearest double to what that leaves."""
    highest = _kernels.plain_rows.HIGHEST_POWER
    exact = [Fraction(10) ** power for power in range(-highest, highest + 1)]
    return np.array([(float(each), float(each - Fraction(float(each)))) for each in exact])

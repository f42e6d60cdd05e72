"""Whether a column that a formula names bare holds numbers or labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from seqdice.io.tables import times
from seqdice.io.tables.arrow import as_mask, pa
from seqdice.io.tables.cells import Cells, is_typed_number
from seqdice.io.tables.quantities import are_quantities, is_quantity
from seqdice.io.tables.reader import Options, Reader

_SAMPLE_CELLS = 1000


class Kind(NamedTuple):
    """What a column holds."""

    is_labels: bool
    declared_levels: Sequence[str] = ()  # in their order, if its type is categorical
    # If only its words say that the column holds labels: the place of the first, and the word.
    first_word: tuple[str, str] | None = None


def column_kinds(reader: Reader, names: Sequence[str], options: Options) -> dict[str, Kind]:
    """The kind of each column, from its type or first cells. One with no filled cell is absent."""
    if not names:
        return {}
    cells = Cells(reader, options)
    kinds: dict[str, Kind] = {}
    samples: dict[str, list[tuple[str, int]]] = {name: [] for name in names}  # cells and rows
    places = [reader.find_column(name) for name in names]
    for batch in reader.batches(places, last_pass=False):
        for name, place, column in zip(names, places, batch.columns, strict=True):
            if pa.types.is_dictionary(column.type):
                is_ordered = reader.header[place] not in reader.unordered
                levels = _declared_levels(column, cells, name)
                kinds[name] = Kind(is_labels=True, declared_levels=levels if is_ordered else ())
            elif is_typed_number(column) or times.is_time(column):
                if column.null_count < len(column):
                    kinds[name] = Kind(is_labels=False)
            elif room := _SAMPLE_CELLS - len(samples[name]):
                text = cells.filled_text(column, name)
                rows = batch.numbers[as_mask(text.is_valid())][:room]
                samples[name] += zip(text.drop_null()[:room].to_pylist(), rows, strict=True)
        if all(name in kinds or len(samples[name]) == _SAMPLE_CELLS for name in names):
            break
    for name, sample in samples.items():
        if are_quantities({cell for cell, _ in sample}):
            kinds.setdefault(name, Kind(is_labels=False))
        elif sample:
            word, row = next((cell, row) for cell, row in sample if not is_quantity(cell))
            first_word = (cells.place(row, name), word)
            kinds.setdefault(name, Kind(is_labels=True, first_word=first_word))
    return kinds


def _declared_levels(column: Any, cells: Cells, name: str) -> list[str]:
    """The labels that a categorical column's type lists, whether or not they occur."""
    whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return [level.strip() for level in cells.text(whole.dictionary, name).drop_null().to_pylist()]

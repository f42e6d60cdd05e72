"""What a source consists of. This is the one place that looks at a source's type."""

import inspect
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, groupby, islice
from numbers import Integral
from operator import itemgetter
from typing import Any, NamedTuple

from seqdice.alphabet import Alphabet
from seqdice.errors import InputError
from seqdice.io.sequences import in_memory
from seqdice.io.sequences.blocks import Coding, Part
from seqdice.io.sequences.formats import file_parts
from seqdice.io.sequences.generated import Letters, Record, Records, take_blocks
from seqdice.io.sequences.in_memory import DecodedRecords, Pair, Text
from seqdice.io.streams import FilePath, display_name, file_size, is_file_for_all
from seqdice.parallel import Workers

# An object with one of these attributes is one record, although it may be iterable.
_MARKS_OF_A_RECORD = ("seq", "sequence", "metadata", "__bytes__")
_LONGEST_PATH = 4096
_BASES = re.compile("[ACGTUN]{4,}", re.IGNORECASE)
_LETTERS = re.compile(r"(?!-$)[A-Za-z*\s-]*")
_LONGEST_BARCODE = 24


class Ranges(NamedTuple):
    """Consecutive ranges of one file, as the input of an executor's task."""

    ranges: list[Part]

    def parts(self, coding: Coding) -> list[Part]:
        return self.ranges


def is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike) and not isinstance(item, Letters)


def letters_or_file(source: Any) -> Any:
    """For where a `str` may be either: letters become bytes, unless a file has that name."""
    is_letters = is_path(source) and isinstance(source, str) and _LETTERS.fullmatch(source)
    return source.encode() if is_letters and not os.path.exists(source) else source


class Inputs:
    """The items of a source: files, records, and mappings of records.

    `known` are those that can be seen without using the source up: all of a list, but only the
    first of an iterator, which may make each file just before it is read. `files` are among them.
    """

    def __init__(self, source: Any) -> None:
        if hasattr(source, "readline"):  # iterating over it would give lines, taken for sequences
            raise InputError("Pass a file's name, not the open file.")
        self._rest: Iterator[Any] | None = None
        self._is_spent = False
        if is_one_item(source):
            self.known = [source]
        elif isinstance(source, Collection):
            self.known = list(source)
        else:
            self._rest = iter(source)
            self.known = list(islice(self._rest, 1))
        self.files: list[FilePath] = list(filter(is_path, self.known))

    def listed(self) -> list[Any]:
        """Every item. An iterator is drawn to its end, so this is for files and saved counts."""
        if self._rest is not None:
            self._know(list(self._items()))
        return self.known

    def _know(self, everything: list[Any]) -> None:
        self.known = everything
        self.files = list(filter(is_path, everything))
        self._rest = None

    def _items(self) -> Iterator[Any]:
        """One pass. An iterator allows another only if it gave nothing but different files."""
        if self._rest is None:
            yield from self.known
            return
        if self._is_spent:
            raise InputError(
                f"{self.name}: its iterator has been read already. For several passes, use a list "
                "or sd.Sequences(source).held()."
            )
        self._is_spent = True
        paths: list[Any] | None = []
        for item in chain(self.known, self._rest):
            yield item
            if paths is not None and is_path(item):
                paths.append(item)
            else:
                paths = None
        if paths and len(set(paths)) == len(paths):
            self._know(paths)

    def only_files(self) -> list[FilePath] | None:
        """Every item, if all of them are files."""
        return self.files if self.files and len(self.listed()) == len(self.files) else None

    def separate_files(self) -> list[FilePath] | None:
        """The files, if the source is nothing but what `of_share` gives for each."""
        return self.only_files()

    def of_share(self, share: list[Any]) -> "Inputs":
        """What the source has of some of its files, or of some ranges of one."""
        return Inputs(share)

    @property
    def name(self) -> str:
        """For a message."""
        if not self.files:
            return "the input"
        several = len(self.files) > 1 or self._rest is not None
        return display_name(self.files[0]) + (" and the other files" if several else "")

    @property
    def alphabets(self) -> set[Alphabet]:
        """Those of the known sequences that the library made."""
        items = self.known
        if len(items) == 1 and isinstance(items[0], dict):
            items = list(items[0].values())
        kinds = set(map(type, items))
        if kinds <= {tuple, Record} and all(items):
            kinds = set(map(type, map(itemgetter(-1), items)))
        found = {kind.alphabet for kind in kinds if issubclass(kind, Letters)}
        if Records in kinds:
            found |= {item.alphabet for item in items if isinstance(item, Records)}
        return found

    @property
    def can_be_read_again(self) -> bool:
        """Whether a second pass would find the same sequences: not in a pipe or an iterator."""
        in_iterator = self._rest is not None or Records in map(type, self.known)
        return not in_iterator and all(map(is_file_for_all, self.files))

    def stored_size(self) -> int | None:
        """The bytes in the files, if that is known. A missing file fails here, before any work."""
        sizes = list(map(file_size, self.files))
        is_known = sizes and None not in sizes and self._rest is None
        return sum(filter(None, sizes)) if is_known else None

    def parts(self, coding: Coding, workers: Workers, max_memory: int | None) -> Iterator[Part]:
        """The parts of every item, in order. Neighbouring records in memory share their blocks."""
        for are_pairs, items in groupby(self._flattened(), lambda item: type(item) is tuple):
            if are_pairs:
                yield from in_memory.parts(items, coding)
                continue
            for item in items:
                yield from file_parts(item, coding) if is_path(item) else item.parts(coding)

    def _flattened(self) -> Iterator[Any]:
        """Each item as paths, as plain pairs, or as something that has `parts` of its own."""
        for number, item in enumerate(self._items(), 1):
            if isinstance(item, bytes):  # first, as the commonest of many
                yield f"sequence{number}", item
            elif is_path(item) or isinstance(item, Ranges | DecodedRecords):
                yield item
            elif blocks := take_blocks(item):
                yield blocks
            elif isinstance(item, Records):
                yield from map(tuple, item)
            elif isinstance(item, Mapping):
                yield from map(_named, item.keys(), item.values())
            elif isinstance(item, tuple) and len(item) == 2:
                yield from _from_two(item[0], item[1], f"sequence{number}")
            elif not _repeats_a_read(item):
                yield _as_pair(item, f"sequence{number}")


def is_one_item(source: object) -> bool:
    return (
        isinstance(source, Text | Mapping | Record | Records | Ranges | DecodedRecords)
        or not isinstance(source, Iterable)
        # Not by hasattr, which also finds the labels of a pandas series.
        or any(
            inspect.getattr_static(source, mark, None) is not None for mark in _MARKS_OF_A_RECORD
        )
    )


def _repeats_a_read(item: Any) -> bool:
    """Whether this is one of pysam's alignments, of a read that has its primary one elsewhere."""
    return getattr(item, "is_secondary", False) or getattr(item, "is_supplementary", False)


def _from_two(first: Any, second: Any, name: str) -> list[Pair]:
    """A name and a sequence; or two records, as dnaio gives paired reads."""
    is_bases = isinstance(first, str) and _BASES.fullmatch(first)
    is_read = is_bases and (len(first) > _LONGEST_BARCODE or len(first) == len(second))
    if is_read or isinstance(first, Letters | bytes):
        raise InputError(
            f"A pair is a name and a sequence, and {first[:30]!r} looks like a sequence. Pass "
            "sequences in a flat list, or such names in a mapping."
        )
    if isinstance(first, str | Integral):
        return [_named(first, second)]
    return [_as_pair(first, name), _as_pair(second, name)]


def _named(name: object, sequence: Any) -> Pair:
    """The pair for a sequence whose name is given apart from it."""
    # "reads.faa" would pass for a protein with one gap.
    if type(sequence) is str and "." in sequence[:_LONGEST_PATH] and os.path.isfile(sequence):
        raise _misplaced_file(sequence)
    return str(name), sequence if isinstance(sequence, Text) else _as_pair(sequence, "")[1]


def _misplaced_file(path: FilePath) -> InputError:
    return InputError(f"{path} is a file, where a sequence should be. Pass files in a flat list.")


def _as_pair(item: Any, name: str) -> Pair:
    """The name and text of a sequence; `name` serves if it has none of its own."""
    if isinstance(item, Text):
        return name, item
    if isinstance(item, os.PathLike):
        raise _misplaced_file(item)
    if hasattr(item, "get_forward_sequence"):  # pysam's alignment: the read as it was sequenced
        return str(item.query_name), item.get_forward_sequence() or ""
    if isinstance(getattr(item, "sequence", None), Text):  # dnaio's record, or pysam's FASTQ record
        words = str(getattr(item, "name", name)).split(maxsplit=1)
        return words[0] if words else "", item.sequence
    if hasattr(item, "seq"):  # Biopython's SeqRecord
        return str(getattr(item, "id", name)), _as_pair(item.seq, name)[1]
    if hasattr(item, "metadata") and hasattr(item, "values"):  # scikit-bio's Sequence
        return str(item.metadata.get("id", name)), item.values.tobytes()
    if hasattr(item, "__bytes__"):  # Biopython's Seq
        return name, bytes(item)
    raise InputError(
        f"Cannot read sequences from {type(item).__name__}. Pass file names, bytes, (name, "
        "sequence) pairs or a mapping, or the records of Biopython, scikit-bio, dnaio or pysam."
    )

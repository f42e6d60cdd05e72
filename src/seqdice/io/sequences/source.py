"""The one sequence reader: any source in, a kernel's result for each block out."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, TypeVar

from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Block, Coding, Part
from seqdice.io.sequences.fastx import FileRange, file_parts
from seqdice.io.sequences.in_memory import Record, Text, as_record, memory_parts
from seqdice.io.streams import FilePath, display_name, file_size, is_file_for_all
from seqdice.parallel import Progress, Workers

Source = FilePath | bytes | Mapping[str, Any] | Iterable[Any]
"""File names, bytes, a mapping of name to sequence, or Biopython or scikit-bio records."""

Result = TypeVar("Result")


def map_blocks(
    kernel: Callable[[Block], Result],
    source: Source,
    coding: Coding,
    workers: Workers,
    progress: Progress | None = None,
) -> Iterator[Result]:
    """Run `kernel` on every block, in several threads, and yield its results in input order.

    Where blocks begin and end does not depend on the number of threads.
    """

    def run(part: Part) -> tuple[list[Result], int]:
        return [kernel(block) for block in part.blocks if len(block.codes) > block.lead], part.size

    sizes = [file_size(path) for path in source_files(source)]  # a missing file fails here, early
    total = None if None in sizes or not sizes else sum(filter(None, sizes))
    done = 0
    for results, size in workers.map(run, _parts(source, coding)):
        yield from results
        done += size
        if progress is not None:
            progress(done, total)


def source_files(source: object) -> list[FilePath]:
    """The files that a source names, as far as that shows without using it up."""
    items = source if isinstance(source, list | tuple) else [source]
    return [item for item in items if isinstance(item, str | os.PathLike)]


def can_be_read_again(source: object) -> bool:
    """Whether a second pass would find the same sequences: not in a pipe or a generator."""
    items = source if isinstance(source, list | tuple) else [source]
    used_up = any(isinstance(item, Iterator) for item in items)
    known = isinstance(source, list | tuple | Mapping | Text | os.PathLike)
    return known and not used_up and all(map(is_file_for_all, source_files(source)))


def describe(source: object) -> str:
    """A source's name in a message."""
    files = source_files(source)
    if not files:
        return "the input"
    return display_name(files[0]) + (" and the other files" if len(files) > 1 else "")


def _parts(source: Source, coding: Coding) -> Iterator[Part]:
    for in_memory, group in groupby(_inputs(source), lambda item: isinstance(item, tuple)):
        items: Iterator[Any] = group
        if in_memory:
            yield from memory_parts(items, coding)
        else:
            for path in items:
                yield from file_parts(path, coding)


def _inputs(source: Any) -> Iterator[FilePath | FileRange | Record]:
    if hasattr(source, "readline"):  # iterating over it would give lines, taken for sequences
        raise InputError("Pass a file's name, not the open file.")
    is_sequence = isinstance(source, Text) or any(
        hasattr(source, mark) for mark in ("seq", "metadata", "__bytes__")
    )
    single = is_sequence or isinstance(source, Mapping) or not isinstance(source, Iterable)
    for number, item in enumerate([source] if single else source, 1):
        if isinstance(item, str | os.PathLike | FileRange):
            yield item
        elif isinstance(item, Mapping):
            for name, sequence in item.items():
                yield str(name), as_record(sequence, "")[1]
        else:
            yield as_record(item, f"sequence{number}")

"""The formats of sequence files.

A format is a module in this folder with these functions, and a line in FORMATS:

    recognises(head)       whether a file that starts with these plain bytes is one
    parts(stream, coding)  its parts, in order. From a library that gives (name, sequence) pairs,
                           that is ``in_memory.parts(pairs, coding)``
    ranges(path, stream)   optional: parts that each open the file for themselves, so that threads
                           and an executor's workers can share it; or none, if this file has none
    random_access(path)    optional: a context manager for a mapping from name to a record that can
                           be sliced, so that regions read only what they need
"""

from collections.abc import Callable, Iterator
from typing import Any

from seqdice.io.sequences import (
    bam,
    blocks,
    cram,
    fastx,
    genbank,
    gff3,
    ncbi_datasets,
    sam,
    two_bit,
)
from seqdice.io.sequences.blocks import Coding, Part
from seqdice.io.signatures import HEAD_SIZE
from seqdice.io.streams import FilePath, InputStream, file_size, open_input

# The first that recognises a file reads it. The last takes any file, so add before it.
FORMATS: list[Any] = [
    genbank,
    gff3,
    two_bit,
    bam,
    sam,
    cram,
    ncbi_datasets,
    fastx,
]


def file_parts(path: FilePath, coding: Coding) -> Iterator[Part]:
    """The parts of a file or a pipe, in order."""
    if ranges := file_ranges(path):
        yield from ranges
        return
    with open_input(path) as stream:
        yield from format_of(stream).parts(stream, coding)


def file_ranges(path: FilePath) -> list[Part]:
    """The ranges of a file, or none if it cannot be divided or is not worth dividing."""
    if (file_size(path) or 0) <= blocks.PART_SIZE // 8:  # which even BGZF has in one range
        return []
    with open_input(path) as stream:
        reader = format_of(stream)
        return reader.ranges(path, stream) if hasattr(reader, "ranges") else []


def random_access_of(path: FilePath) -> Callable[[FilePath], Any] | None:
    """The `random_access` of a regular file's format, if it has one."""
    with open_input(path) as stream:
        return getattr(format_of(stream), "random_access", None)


def is_fastx(stream: InputStream) -> bool:
    """Whether no other format claims it."""
    return format_of(stream) is fastx


def format_of(stream: InputStream) -> Any:
    """The module that reads it."""
    head = stream.peek(HEAD_SIZE)
    return next(reader for reader in FORMATS if reader.recognises(head))

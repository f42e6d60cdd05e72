"""A large text file as chunks of whole lines in UTF-8."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from seqdice import _kernels
from seqdice.io.grids.text import LONGEST_ROW, lines_of, too_long

_FIRST_CHUNK = 1 << 18  # bytes
_MOST_LINES = 120_000  # since a dozen chunks may be on their way, with some arrays for each
_USUAL_LINE = 1 << 12  # bytes, at most


def line_chunks(text: Any, name: str, skipped: int, largest: int) -> Iterator[memoryview]:
    """From a file that `decoded` has opened, less its first lines. Each is still to be `tidied`.

    They have about `largest` bytes, or fewer if the lines are short. The first is small, since it
    may be all that is read. A file that is UTF-8 already is not decoded and encoded again: that
    takes half as long as parsing it, and holds the GIL.
    """
    head = text.buffer.peek()
    lines_in_head = 1 + _kernels.decode.count_in_range(head or b" ", ord("\n"), ord("\r"))
    usual = min(largest, _MOST_LINES * (1 + len(head) // lines_in_head))
    sizes = chain([min(usual, _FIRST_CHUNK)], repeat(usual))
    top = re.match(rb"(?:[^\r\n]*\r?\n){%d}" % skipped, head)
    if text.encoding == "utf_8" and skipped and top:
        text.buffer.read(top.end())
        yield from _byte_chunks(text.buffer, name, sizes)
        return
    lines = lines_of(text, name)
    deque(islice(lines, skipped), maxlen=0)
    while chunk := text.read(next(sizes)):
        yield memoryview((chunk + next(lines, "")).encode())


def _byte_chunks(source: Any, name: str, sizes: Iterable[int]) -> Iterator[memoryview]:
    rest = b""  # the start of a line
    for size in sizes:
        buffer = np.empty(len(rest) + size, np.uint8).data
        buffer[: len(rest)] = rest
        if not (more := source.readinto(buffer[len(rest) :])):
            break
        buffer = buffer[: len(rest) + more]
        _, newline, rest = bytes(buffer[-_USUAL_LINE:]).rpartition(b"\n")
        if not newline:
            rest = bytes(buffer).rpartition(b"\n")[2]
        if len(rest) >= LONGEST_ROW:
            raise too_long(name)
        if len(rest) < len(buffer):
            yield buffer[: len(buffer) - len(rest)]
    if rest:
        yield memoryview(rest)


def tidied(chunk: memoryview) -> memoryview:
    """As decoding would leave it: valid UTF-8, with a newline and nothing else to end each line."""
    count = _kernels.decode.count_in_range
    if count(chunk, ord("\r"), ord("\r")):
        chunk = memoryview(bytes(chunk).replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
    if count(chunk, 0x80, 0xFF):
        chunk = memoryview(str(chunk, errors="replace").encode())
    return chunk if chunk[-1] == ord("\n") else memoryview(bytes(chunk) + b"\n")

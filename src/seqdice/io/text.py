"""Text files as people save them, with any line end and in any of Excel's encodings."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from charset_normalizer import from_bytes

from seqdice.errors import InputError
from seqdice.io.numbers import is_number, numbers
from seqdice.io.streams import FilePath, InputStream, open_input

__all__ = ["decoded", "fields", "is_number", "numbered_lines", "numbers", "read_text"]

_FIELD = re.compile(r'[^\s;"]+')
_HEAD = 1 << 22
_ENCODINGS = {"utf_8": "utf_8_sig", "utf_16": "utf_16", "cp1252": "cp1252"}  # by preference


@contextmanager
def decoded(stream: InputStream) -> Iterator[TextIO]:
    """UTF-8, UTF-16 or Windows-1252. The start of the file decides."""
    buffered = io.BufferedReader(stream, _HEAD)
    head = buffered.peek(_HEAD)
    if len(head) == _HEAD:
        head = head[: (head.rfind(b"\n") + 1) // 2 * 2] or head  # cut between two characters
    matches = from_bytes(head, cp_isolation=list(_ENCODINGS), threshold=100)
    possible = {name for match in matches for name in match.could_be_from_charset}
    if not possible:
        raise InputError(f"{stream.name} is not text in UTF-8, UTF-16 or Windows-1252.")
    encoding = next(codec for name, codec in _ENCODINGS.items() if name in possible)
    try:
        with io.TextIOWrapper(buffered, encoding) as text:
            yield text
    except UnicodeError as error:
        raise InputError(
            f"{stream.name} changes its encoding; save it as UTF-8. {error}."
        ) from None


def read_text(path: FilePath) -> str:
    """A small file, whole, with its line ends as newlines."""
    with open_input(path) as stream, decoded(stream) as text:
        return text.read()


def numbered_lines(path: FilePath) -> list[tuple[int, str]]:
    """The lines of a small file that are not empty, stripped, and numbered from 1."""
    lines = enumerate(map(str.strip, read_text(path).split("\n")), 1)
    return [(number, line) for number, line in lines if line.strip(",; \t")]


def fields(line: str) -> list[str]:
    """Split at spaces, tabs or semicolons; at commas only if those are not decimal commas."""
    spaced = _FIELD.findall(line)
    if len(spaced) > 1 and not any(cell.endswith(",") for cell in spaced):
        return spaced
    return _FIELD.findall(line.replace(",", " "))

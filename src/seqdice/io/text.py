"""Text files as people save them, with any line end and in any of Excel's encodings."""

import codecs
import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TextIO

from charset_normalizer import from_bytes

from seqdice.errors import InputError
from seqdice.io.signatures import Holds, identify, refusal
from seqdice.io.streams import FilePath, InputStream, open_input

_FIELD = re.compile(r'[^\s;"]+')
_HEAD = 1 << 22


@contextmanager
def decoded(stream: InputStream) -> Iterator[TextIO]:
    """UTF-8, UTF-16 or Windows-1252, as the start of the file shows.

    A later byte that does not fit becomes U+FFFD, which a reader refuses only in a cell it uses.
    """
    buffered = io.BufferedReader(stream, _HEAD)
    head = buffered.peek(_HEAD)
    if len(head) == _HEAD:
        head = head[: (head.rfind(b"\n") + 1) // 2 * 2] or head  # cut between two characters
    # Tables are not prose. With a sample of any size, the library's test of how natural the text
    # looks takes one UTF-8 table in fifteen for Windows-1252.
    match = from_bytes(
        head, steps=1, chunk_size=1, threshold=100, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if match is None:
        raise InputError(f"{stream.name} is not text in UTF-8, UTF-16 or Windows-1252.")
    if match.bom and match.encoding == "utf_8":
        buffered.read(len(codecs.BOM_UTF8))
    with io.TextIOWrapper(buffered, match.encoding, errors="replace") as text:
        yield text


def read_text(path: FilePath) -> str:
    """A small file, whole, with its line ends as newlines."""
    with open_input(path) as stream, decoded(stream) as text:
        return text.read()


def text_of(path: FilePath, wanted: Holds, readable: Collection[str]) -> str:
    """A small text file, whole, unless it has a signature whose name is not `readable`."""
    with open_input(path) as stream:
        name, data = stream.name, stream.readall()
    found = identify(data)
    if found and found.name not in (*readable, "UTF-16 text"):
        raise InputError(refusal(name, found, wanted))
    with decoded(InputStream(name, io.BytesIO(data))) as file:
        return file.read()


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

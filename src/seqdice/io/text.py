"""Text files as people save them, with any line end and in any of Excel's encodings."""

import codecs
import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TextIO

from seqdice.errors import InputError
from seqdice.io.signatures import Holds, identify, refusal
from seqdice.io.streams import FilePath, InputStream, open_input

_FIELD = re.compile(r'[^\s;"]+')
_HEAD = 1 << 22  # bytes, from which the encoding is judged


@contextmanager
def decoded(stream: InputStream) -> Iterator[TextIO]:
    """The stream as text in UTF-8, UTF-16 or Windows-1252, whichever its start shows.

    A later byte that does not fit becomes U+FFFD, which a reader refuses only in a cell it uses.
    """
    from charset_normalizer import from_bytes  # here, so that counting starts sooner

    buffered = io.BufferedReader(stream, _HEAD)
    head = buffered.peek(_HEAD)
    if len(head) == _HEAD:
        # Cut between two characters: at a line's end, and at an even length for UTF-16.
        head = head[: (head.rfind(b"\n") + 1) // 2 * 2] or head
    # Tables are not prose. With a sample of any size, the library's test of how natural the text
    # looks takes one UTF-8 table in fifteen for Windows-1252.
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(head, steps=1, chunk_size=1, threshold=100, cp_isolation=encodings).best()
    if match is None:
        raise InputError(f"{stream.name} is not text in UTF-8, UTF-16 or Windows-1252.")
    if match.bom and match.encoding == "utf_8":
        buffered.read(len(codecs.BOM_UTF8))
    with io.TextIOWrapper(buffered, match.encoding, errors="replace") as text:
        yield text


def read_text(path: FilePath) -> str:
    """The whole text of a small file, with its line ends as newlines."""
    with open_input(path) as stream, decoded(stream) as text:
        return text.read()


def text_of(path: FilePath, wanted: Holds, readable: Collection[str]) -> str:
    """The whole text of a small file, unless its format is known and is not `readable`."""
    with open_input(path) as stream:
        data = stream.readall()
    found = identify(data)
    if found and found.name not in (*readable, "UTF-16 text"):
        raise InputError(refusal(stream.name, found, wanted))
    with decoded(InputStream(stream.name, io.BytesIO(data))) as file:
        return file.read()


def numbered_lines(path: FilePath) -> list[tuple[int, str]]:
    """The lines of a small file that are not empty, stripped, and numbered from 1."""
    lines = enumerate(map(str.strip, read_text(path).split("\n")), 1)
    return [(number, line) for number, line in lines if line.strip(",; \t")]


def fields(line: str) -> list[str]:
    """Split a line at spaces, tabs or semicolons, and at commas that are not decimal commas."""
    spaced = _FIELD.findall(line)
    if len(spaced) > 1 and not any(cell.endswith(",") for cell in spaced):
        return spaced
    return _FIELD.findall(line.replace(",", " "))

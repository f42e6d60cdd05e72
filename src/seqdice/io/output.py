"""Output that appears whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from seqdice.io.streams import FilePath

_CODECS = ("gz", "bz2", "xz", "zst")


@contextmanager
def open_output(path: FilePath) -> Iterator[BinaryIO]:
    """Write beside `path` and rename at the end, so that a failure leaves the old file whole."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or device must not be replaced
        with open(path, "wb") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".seqdice-{os.urandom(6).hex()}.part")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        os.replace(draft, target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def content_suffix(path: FilePath) -> str:
    """The suffix before any that asks for compression, in lower case."""
    named = Path(path)
    return (Path(named.stem) if named.suffix[1:] in _CODECS else named).suffix.lower()


def write_file(chunks: Iterable[bytes], path: FilePath) -> None:
    """Compressed, if the name says so."""
    with open_output(path) as file:
        if (codec := Path(path).suffix[1:]) in _CODECS:
            from xopen import xopen

            with xopen(file, "wb", threads=0, format=codec) as compressed:
                compressed.writelines(chunks)
        else:
            file.writelines(chunks)

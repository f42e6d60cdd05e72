"""Saved statistics and models: a NumPy ``.npz`` file whose ``meta`` array is a line of JSON."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import Alphabet
from seqdice.errors import InputError
from seqdice.io.output import open_output
from seqdice.io.streams import FilePath, display_name, file_size, open_input

VERSION = 1


@dataclass(frozen=True)
class Archive:
    """An open archive. Its arrays are read when they are asked for."""

    kind: str
    meta: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]

    @property
    def alphabet(self) -> Alphabet:
        return Alphabet(self.meta["letters"], ambiguous=self.meta["ambiguous"])


def alphabet_meta(alphabet: Alphabet) -> dict[str, str]:
    return {"letters": alphabet.letters, "ambiguous": alphabet.ambiguous}


def write_archive(
    path: FilePath, kind: str, meta: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    header = json.dumps({"format": "seqdice", "version": VERSION, "kind": kind, **meta})
    with open_output(path) as file:
        np.savez(file, meta=header, **arrays)


def is_archive(path: FilePath) -> bool:
    """Whether this is a regular file that starts like an archive. A pipe is left unread."""
    if not file_size(path):
        return False
    with open_input(path) as stream:
        return not stream.compressed and stream.read(4) == b"PK\x03\x04"


def is_seqdice_archive(path: FilePath) -> bool:
    """Like `is_archive`, but not for another program's zip file."""
    from zipfile import BadZipFile, ZipFile

    try:
        with ZipFile(path) if is_archive(path) else nullcontext() as files:
            return files is not None and "meta.npy" in files.namelist()
    except BadZipFile:
        return True  # so that read_archive reports the damage


@contextmanager
def read_archive(path: FilePath) -> Iterator[Archive]:
    """Open an archive. Whatever goes wrong while it is unpacked is reported against the file."""
    from zipfile import BadZipFile
    from zlib import error as DeflateError

    name = display_name(path)
    foreign = "it is not a seqdice archive."
    if not is_archive(path):
        raise InputError(f"{name}: {foreign}")
    try:
        with open(path, "rb") as file, np.load(file, allow_pickle=False) as arrays:
            meta = json.loads(str(arrays["meta"])) if "meta" in arrays else None
            if not isinstance(meta, dict) or meta.get("format") != "seqdice":
                raise InputError(foreign)
            if meta["version"] != VERSION:
                raise InputError(
                    f"it has format version {meta['version']}, and this seqdice reads version "
                    f"{VERSION}. Upgrade seqdice."
                )
            yield Archive(meta["kind"], meta, arrays)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (
        BadZipFile,
        DeflateError,
        EOFError,
        LookupError,
        OSError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{name}: the archive is damaged ({error}).") from error

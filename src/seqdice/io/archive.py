"""Saved statistics and models: a NumPy ``.npz`` file whose ``meta`` array is a line of JSON."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from seqdice.alphabet import Alphabet
from seqdice.checks import whole_number
from seqdice.errors import DiskError, InputError
from seqdice.io.output import is_compressed_name, open_output
from seqdice.io.streams import FilePath, display_name, file_size, open_input
from seqdice.machine import require_memory

if TYPE_CHECKING:
    from zipfile import ZipFile

VERSION = 2

# What content of the wrong type, shape or value raises on its way into a model.
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class _Arrays(Mapping[str, NDArray[Any]]):
    """Like np.load's, but an array's size is checked before room is made for it."""

    def __init__(self, members: "ZipFile") -> None:
        self.zip = members

    def __iter__(self) -> Iterator[str]:
        return (name.removesuffix(".npy") for name in self.zip.namelist())

    def __len__(self) -> int:
        return len(self.zip.namelist())

    def __contains__(self, name: object) -> bool:
        return f"{name}.npy" in self.zip.namelist()

    def __getitem__(self, name: str) -> NDArray[Any]:
        size = self.zip.getinfo(f"{name}.npy").file_size
        require_memory(size, f"its array {name}")
        with self.zip.open(f"{name}.npy") as member:
            npy.read_magic(member)
            shape, _, dtype = npy.read_array_header_1_0(member)
            if member.tell() + math.prod(shape) * max(1, dtype.itemsize) != size:
                raise ValueError(f"{name} does not have the size that its header gives")
            member.seek(0)
            return npy.read_array(member, allow_pickle=False)


@dataclass(frozen=True)
class Archive:
    """An open archive. Its arrays are read when they are asked for."""

    kind: str
    meta: Mapping[str, Any]
    arrays: Any  # by name

    @contextmanager
    def streamed(
        self, name: str, dtype: type[np.generic]
    ) -> Iterator[Callable[[int], NDArray[Any]]]:
        """A function that reads so many more items of a vector, which must be read to its end."""
        with self.arrays.zip.open(f"{name}.npy") as member:
            npy.read_magic(member)
            if (stored := npy.read_array_header_1_0(member)[2]).newbyteorder("=") != dtype:
                raise ValueError(f"{name} has the type {stored}")
            yield lambda count: np.frombuffer(member.read(count * stored.itemsize), stored, count)
            if member.read(1):
                raise ValueError(f"{name} is too long")

    @property
    def alphabet(self) -> Alphabet:
        return Alphabet(self.meta["letters"], ambiguous=self.meta["ambiguous"])

    def record(self, key: str, kind: Any) -> Any:
        """A dataclass, as `asdict` saved it, or None. Fields added since take their defaults."""
        if (saved := self.meta[key]) is None:
            return None
        for name, wanted in get_type_hints(kind).items():
            if name in saved and not isinstance(
                saved[name], {int: int, float: int | float, str: str}.get(wanted, object)
            ):
                raise ValueError(f"{name} has the wrong type")
        return kind(**saved)

    def columns(self, count: int) -> NDArray[np.intp]:
        """A model's columns in its alignment."""
        columns = self.arrays["columns"].astype(np.intp, casting="same_kind").reshape(count)
        if not 0 <= columns.min() <= columns.max() < self.meta["width"]:
            raise ValueError("its columns lie outside its alignment")
        return columns


def alphabet_meta(alphabet: Alphabet) -> dict[str, str]:
    return {"letters": alphabet.letters, "ambiguous": alphabet.ambiguous}


class Streamed(NamedTuple):
    """A vector that is too large to hold, as its consecutive pieces."""

    dtype: type[np.generic]
    length: int
    pieces: Iterable[NDArray[Any]]


def write_archive(
    path: FilePath, kind: str, meta: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    from zipfile import ZipFile

    if is_compressed_name(path):
        raise InputError(f"{path}: an archive cannot be compressed. End its name in .npz.")
    header = json.dumps({"format": "seqdice", "version": VERSION, "kind": kind, **meta})
    with open_output(path) as file, ZipFile(file, "w") as members:
        for name, array in {"meta": header, **arrays}.items():
            with members.open(f"{name}.npy", "w", force_zip64=True) as member:
                if isinstance(array, Streamed):
                    layout = {"descr": np.dtype(array.dtype).str, "shape": (array.length,)}
                    npy.write_array_header_1_0(member, layout | {"fortran_order": False})
                    for piece in array.pieces:
                        member.write(np.ascontiguousarray(piece, array.dtype).data)
                else:
                    npy.write_array(member, np.asarray(array), allow_pickle=False)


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
    from tokenize import TokenError
    from zipfile import BadZipFile, ZipFile
    from zlib import error as DeflateError

    name = display_name(path)
    foreign = "it is not a seqdice archive."
    if not is_archive(path):
        raise InputError(f"{name}: {foreign}")
    try:
        with ZipFile(path) as members, np.errstate(invalid="raise"):
            arrays = _Arrays(members)
            meta = json.loads(str(arrays["meta"])) if "meta" in arrays else None
            if not isinstance(meta, dict) or meta.get("format") != "seqdice":
                raise InputError(foreign)
            if whole_number(meta["version"], "its version", 1) > VERSION:
                raise InputError(
                    f"it has format version {meta['version']}, and this seqdice reads versions "
                    f"up to {VERSION}. Upgrade seqdice."
                )
            yield Archive(meta["kind"], meta, arrays)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except DiskError:
        raise
    except (BadZipFile, DeflateError, TokenError, *_DAMAGE) as error:
        raise InputError(f"{name}: the archive is damaged ({error}).") from error


def load_kind(path: FilePath, *classes: Any) -> Any:
    """A saved object that must be of one of these classes."""
    with read_archive(path) as archive:
        for own in classes:
            if archive.kind == own.__name__:
                return own._from_archive(archive)
        raise InputError(f"it holds a {archive.kind}, not a {classes[0].__name__}.")

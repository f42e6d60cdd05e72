"""Saved statistics and models: a NumPy ``.npz`` file whose ``meta`` array is a line of JSON."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, get_type_hints

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

import seqdice
from seqdice.alphabet import Alphabet
from seqdice.checks import whole_number
from seqdice.errors import DiskError, InputError
from seqdice.io.output import is_compressed_name, open_output
from seqdice.io.streams import FilePath, display_name, file_size, open_input
from seqdice.machine import require_memory

if TYPE_CHECKING:
    from zipfile import ZipFile

VERSION = 2

Model = TypeVar("Model", bound="Saveable")

_JSON_TYPES: dict[type, Any] = {int: int, float: int | float, str: str}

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

    def size(self, name: str) -> int:
        """The bytes of an array, with its header."""
        return self.zip.getinfo(f"{name}.npy").file_size

    def __getitem__(self, name: str) -> NDArray[Any]:
        size = self.size(name)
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

    kind: type["Saveable"]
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

    def labels(self, count: int) -> list[str] | None:
        """Those of so many faces or levels, if they came from pandas."""
        labels = self.meta.get("labels")
        if labels is not None and list(map(type, labels)) != [str] * count:
            raise ValueError("its labels do not fit its values")
        return labels and list(labels)

    def fields(self, key: str, kind: Any) -> Any:
        """A dataclass, as `asdict` saved it, or None. Fields added since take their defaults."""
        if (saved := self.meta[key]) is None:
            return None
        for name, hint in get_type_hints(kind).items():
            if name in saved and not isinstance(saved[name], _JSON_TYPES.get(hint, object)):
                raise ValueError(f"{name} has the wrong type")
        return kind(**saved)

    def models(self, kind: type[Model]) -> list[Model]:
        """The inverse of `nested_models`."""
        models = []
        for number, meta in enumerate(self.meta["models"]):
            names = [name for name in self.arrays if name.startswith(f"{number}/")]
            arrays = {name.partition("/")[2]: self.arrays[name] for name in names}
            models.append(kind._from_archive(Archive(kind, meta, arrays)))
        return models

    def columns(self, count: int) -> NDArray[np.intp]:
        """A model's columns in its alignment."""
        columns = self.arrays["columns"].astype(np.intp, casting="same_kind").reshape(count)
        if not 0 <= columns.min() <= columns.max() < self.meta["width"]:
            raise ValueError("its columns lie outside its alignment")
        return columns


def alphabet_meta(alphabet: Alphabet) -> dict[str, str]:
    return {"letters": alphabet.letters, "ambiguous": alphabet.ambiguous}


class Streamed(NamedTuple):
    """A vector that is too large to hold, as its consecutive parts."""

    dtype: type[np.generic]
    length: int
    parts: Iterable[NDArray[Any]]


Contents = tuple[dict[str, Any], dict[str, Any]]
"""What goes into an archive: values for its JSON, and its arrays by name."""


class Saveable:
    """A subclass gives `_to_archive` and `_from_archive`, and is a public name of the package."""

    def save(self, path: FilePath) -> None:
        """Write an archive that `load` opens, in this and every later release.

        Parameters
        ----------
        path : str or Path
            By convention it ends in ``.npz``. A failure leaves an older file of that name whole.
        """
        from zipfile import ZipFile

        if is_compressed_name(path):
            raise InputError(f"{path}: an archive cannot be compressed. End its name in .npz.")
        # A user's own subclass is saved as the class of ours that it derives from.
        kind = next(base for base in type(self).__mro__ if base.__module__.startswith("seqdice."))
        meta, arrays = self._to_archive()
        header = {"format": "seqdice", "version": VERSION, "kind": kind.__name__, **meta}
        with open_output(path) as file, ZipFile(file, "w") as members:
            for name, array in {"meta": json.dumps(header), **arrays}.items():
                with members.open(f"{name}.npy", "w", force_zip64=True) as member:
                    _write_array(member, array)

    def _to_archive(self) -> Contents:
        raise NotImplementedError

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        """It must check all that it reads: the file may be damaged."""
        raise NotImplementedError


def _write_array(file: IO[bytes], array: Any) -> None:
    if not isinstance(array, Streamed):
        npy.write_array(file, np.asarray(array), allow_pickle=False)
        return
    layout = {"descr": np.dtype(array.dtype).str, "shape": (array.length,), "fortran_order": False}
    npy.write_array_header_1_0(file, layout)
    for part in array.parts:
        file.write(np.ascontiguousarray(part, array.dtype).data)


def nested_models(models: Sequence[Saveable]) -> Contents:
    """Models inside another's archive: each one's JSON in a list, its arrays under its number."""
    metas = []
    arrays: dict[str, Any] = {}
    for number, model in enumerate(models):
        meta, its_arrays = model._to_archive()
        metas.append(meta)
        arrays |= {f"{number}/{name}": array for name, array in its_arrays.items()}
    return {"models": metas}, arrays


def _is_zip(path: FilePath) -> bool:
    """A pipe is left unread."""
    if not file_size(path):
        return False
    with open_input(path) as stream:
        return not stream.compressed and stream.read(4) == b"PK\x03\x04"


def is_archive(path: FilePath) -> bool:
    """Whether a file is one that `save` wrote, going by its content.

    Parameters
    ----------
    path : str or Path
        A pipe is no archive, and is left unread.

    Returns
    -------
    bool
        Also True for a damaged zip file, so that `load` can report the damage.
    """
    if not _is_zip(path):
        return False
    from zipfile import BadZipFile, ZipFile

    try:
        with ZipFile(path) as members:
            return "meta.npy" in members.namelist()
    except (BadZipFile, NotImplementedError, ValueError):  # as for a damaged version or name
        return True


@contextmanager
def read_archive(path: FilePath, *kinds: type) -> Iterator[Archive]:
    """Open an archive of one of these classes, or of any if none is given.

    Whatever goes wrong while it is unpacked is reported against the file.
    """
    from tokenize import TokenError
    from zipfile import BadZipFile, ZipFile
    from zlib import error as DeflateError

    name = display_name(path)
    foreign = "it is not a seqdice archive."
    if not _is_zip(path):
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
            kind = getattr(seqdice, meta["kind"], None)
            if not (isinstance(kind, type) and issubclass(kind, Saveable)):
                raise InputError(f"it holds a {meta['kind']!r}, which needs a newer seqdice.")
            if kinds and not issubclass(kind, kinds):
                raise InputError(f"it holds a {kind.__name__}, not a {kinds[0].__name__}.")
            yield Archive(kind, meta, arrays)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except DiskError:
        raise
    except (BadZipFile, DeflateError, TokenError, *_DAMAGE) as error:
        raise InputError(f"{name}: the archive is damaged ({error}).") from error


def load(path: FilePath, *kinds: type) -> Any:
    """Open the statistic or model that `save` wrote. Nothing in the file is executed.

    Parameters
    ----------
    path : str or Path
        An archive from this or any earlier release.
    *kinds : class
        If any are given, such as `MarkovModel`, an archive of another class is an error.

    Returns
    -------
    object
        Of the class that was saved.
    """
    with read_archive(path, *kinds) as archive:
        return archive.kind._from_archive(archive)

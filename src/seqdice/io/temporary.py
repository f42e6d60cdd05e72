"""Temporary files."""

import os
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, Self, TypeVar

from seqdice.errors import DiskError, InputError
from seqdice.io.streams import FilePath

Item = TypeVar("Item")


def existing_folder(temp_dir: FilePath) -> FilePath:
    if not os.path.isdir(temp_dir):
        raise InputError(f"{os.fspath(temp_dir)}: there is no such folder for temporary files.")
    return temp_dir


@contextmanager
def writing_temporary(folder: FilePath | None = None) -> Iterator[None]:
    """Turn a failure to write there into an error that says what to do."""
    try:
        yield
    except OSError as error:
        advice = f"Choose another folder with {'--temp-dir (temp_dir=)' if folder else 'TMPDIR'}"
        if isinstance(error, FileNotFoundError):
            advice += ", one that all workers share"
        cause = f"cannot write temporary files: {error.strerror}. {advice}"
        raise DiskError(error.errno, cause, os.fspath(folder or tempfile.gettempdir())) from None


class Folder:
    """A temporary folder, made on first use. It goes when nothing refers to it, or on an error."""

    def __init__(self, parent: FilePath | None) -> None:
        self._parent = os.path.abspath(tempfile.gettempdir() if parent is None else parent)
        self._path: str | None = None

    @property
    def path(self) -> str:
        if self._path is None:
            with writing_temporary(self._parent):
                self._path = tempfile.mkdtemp(prefix="seqdice-", dir=self._parent)
            self._remove = weakref.finalize(self, _remove_folder, self._path, os.getpid())
        return self._path

    def __enter__(self) -> "Folder":
        return self

    def __exit__(self, kind: Any, *_: object) -> None:
        if kind is not None and self._path is not None:
            self._remove()


def _remove_folder(path: str, owner: int) -> None:
    if os.getpid() == owner:  # not a forked child
        for _ in range(3):  # a remote task may still be adding a file
            shutil.rmtree(path, ignore_errors=True)


class Spool(Generic[Item]):
    """Items that wait in memory while they are few, and otherwise in a nameless file.

    Once all are kept, they can be gone through any number of times, one pass after another.
    """

    def __init__(self, folder: FilePath | None = None) -> None:
        self._folder = folder
        parent = None if folder is None else os.fspath(folder)
        self._file = tempfile.SpooledTemporaryFile(1 << 24, dir=parent)  # noqa: SIM115
        self._count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def keep(self, item: Item) -> None:
        with writing_temporary(self._folder):
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        for _ in range(self._count):
            yield pickle.load(self._file)

"""Temporary files."""

import os
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import Any, Generic, TypeVar

from seqdice.errors import DiskError
from seqdice.io.streams import FilePath

Item = TypeVar("Item")


@contextmanager
def writing_temporary(folder: FilePath | None = None) -> Iterator[None]:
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


class Spool(SpooledTemporaryFile[bytes], Generic[Item]):
    """Items that wait in memory while they are few, and otherwise in a nameless file."""

    def __init__(self) -> None:
        super().__init__(max_size=1 << 24)

    def keep(self, item: Item) -> Item:
        with writing_temporary():
            pickle.dump(item, self, pickle.HIGHEST_PROTOCOL)
        return item

    def kept(self) -> Iterator[Item]:
        end = self.tell()
        self.seek(0)
        while self.tell() < end:
            yield pickle.load(self)

"""Reading an input more than once, even if it is a pipe."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from seqdice.io.compression import ChunkReader
from seqdice.io.streams import (
    FilePath,
    FileVersion,
    InputStream,
    display_name,
    file_size,
    open_input,
)
from seqdice.io.temporary import writing_temporary

_CHUNK = 1 << 17  # bytes


class Replayable:
    """An input that can be read from its start again and again.

    A file is opened anew each time. What is read from a pipe goes to a temporary file too, which
    lasts as long as `stack`.
    """

    def __init__(self, path: FilePath, stack: ExitStack) -> None:
        self.path, self.name = path, display_name(path)
        self.size = file_size(path)  # as stored; None for a pipe
        self._pipe = None
        if self.size is None:
            self._pipe = stack.enter_context(open_input(path))
            self._kept = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        else:
            self._version = FileVersion.of(path)

    def head(self) -> bytes:
        """The first few plain bytes, which show the format."""
        with self.open() as stream:
            return stream.read(64)

    @contextmanager
    def open(self, last_pass: bool = False) -> Iterator[InputStream]:
        """The plain bytes from the start. After a `last_pass`, a pipe cannot be opened again."""
        if self._pipe is None:
            with open_input(self.path) as stream:
                self._version.require_unchanged(self.path, self.name)
                yield stream
        else:
            replay = ChunkReader(self._replayed(self._pipe, keep=not last_pass))
            yield InputStream(self.name, io.BufferedReader(replay))

    def _replayed(self, pipe: InputStream, keep: bool) -> Iterator[bytes | memoryview]:
        """What has been kept of a pipe, and then the rest of it."""
        self._kept.seek(0)
        yield from iter(partial(self._kept.read, _CHUNK), b"")
        for chunk in pipe.chunks(_CHUNK, reuse=True):
            if keep:
                with writing_temporary():
                    self._kept.write(chunk)
                    self._kept.flush()
            yield chunk

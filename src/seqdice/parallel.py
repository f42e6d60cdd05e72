"""The one driver: run a kernel on each part of a job, and hand back the results in order.

Callers cut their work in a way that does not depend on the number of threads, and combine results
in the order of the parts. That is why floating-point results are identical across `threads`.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from queue import SimpleQueue
from threading import Event, Semaphore, Thread
from typing import Self, TypeVar

from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.machine import usable_cores
from seqdice.notes import note

Part = TypeVar("Part")
Result = TypeVar("Result")

Progress = Callable[[int, int | None], object]
"""Called with how far the present stage has come, and where it will end if that is known.

That is in bytes while input is read, and in steps out of `max_iterations` while a fit iterates.
"""

_PATIENCE = 3  # seconds


def thread_count(threads: int | None) -> int:
    return usable_cores() if threads is None else whole_number(threads, "threads", 1)


def slices(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover range(length)."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


class Workers:
    """Threads for kernels that release the GIL. Leaving the ``with`` block drops unstarted work."""

    def __init__(self, threads: int | None) -> None:
        self.threads = thread_count(threads)
        self._pool = ThreadPoolExecutor(self.threads, thread_name_prefix="seqdice")
        self._left = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._left = True
        self._pool.shutdown(cancel_futures=True)

    def check(self) -> None:
        """For a long task to call now and then, so that Ctrl-C need not wait for it."""
        if self._left:
            raise CancelledError

    def map(self, kernel: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
        """Like the built-in. The calling thread draws `parts`, a bounded way ahead of the results.

        So reading overlaps the kernels, and Ctrl-C reaches a read that is waiting on a pipe.
        """
        if self.threads == 1 or (isinstance(parts, list) and len(parts) == 1):
            yield from map(kernel, parts)
            return
        pending: deque[Future[Result]] = deque()
        parts = iter(parts)
        while True:
            try:
                pending.append(self._submit(kernel, next(parts)))
            except Exception as error:  # the end, or a fault, which comes after the parts before it
                while pending:
                    yield pending.popleft().result()
                if isinstance(error, StopIteration):
                    return
                raise
            if len(pending) > 2 * self.threads:
                yield pending.popleft().result()

    def interleaved(self, iterators: Iterable[Iterator[Result]]) -> Iterator[Result]:
        """The items of all the iterators, of which each thread draws from one. None is no item."""
        unstarted = iter(iterators)

        def draw(iterator: Iterator[Result]) -> tuple[Iterator[Result], Result | None]:
            return iterator, next(iterator, None)

        pending = deque(self._submit(draw, each) for each in islice(unstarted, self.threads))
        while pending:
            iterator, item = pending.popleft().result()
            following = next(unstarted, None) if item is None else iterator
            if following is not None:
                pending.append(self._submit(draw, following))
            if item is not None:
                yield item

    def _submit(self, kernel: Callable[[Part], Result], part: Part) -> Future[Result]:
        try:
            return self._pool.submit(kernel, part)
        except RuntimeError as error:
            raise InputError(
                f"The system does not allow {self.threads} threads ({error}). "
                "Ask for fewer with --threads (threads=)."
            ) from None

    def run(self, kernel: Callable[[Part], object], parts: Iterable[Part]) -> None:
        """`map`, for a kernel that writes its result in place."""
        deque(self.map(kernel, parts), maxlen=0)


def interruptible(kernel: Callable[[], object]) -> None:
    """Run a long call that cannot be divided. Ctrl-C returns at once, and abandons it."""
    done: Future[object] = Future()

    def run() -> None:
        try:
            done.set_result(kernel())
        except Exception as error:
            done.set_exception(error)

    Thread(target=run, daemon=True).start()
    done.result()


@contextmanager
def drawn_ahead(items: Iterator[Result], most: int) -> Iterator[Iterator[Result]]:
    """The items, of which a thread of their own draws up to `most` ahead. None is no item.

    Leaving the ``with`` block does not wait for that thread, which may be stuck on a pipe.
    """
    drawn: SimpleQueue[Result | Exception | None] = SimpleQueue()
    room, left = Semaphore(most), Event()

    def draw() -> None:
        try:
            while room.acquire() and not left.is_set() and (item := next(items, None)) is not None:
                drawn.put(item)
            drawn.put(None)
        except Exception as error:
            drawn.put(error)

    def taken() -> Iterator[Result]:
        while (item := drawn.get()) is not None:
            if isinstance(item, Exception):
                raise item
            room.release()
            yield item

    Thread(target=draw, daemon=True).start()
    try:
        yield taken()
    finally:
        left.set()
        room.release()


def remote_map(
    executor: Executor, task: Callable[[Part], Result], parts: Iterable[Part]
) -> Iterator[Result]:
    """`Workers.map` on someone else's workers. Both `task` and the parts must pickle."""
    roll_call = executor.submit(_run, os.urandom(16), bool, None)
    pending = deque(executor.submit(_run, os.urandom(16), task, part) for part in parts)
    try:
        try:
            roll_call.result(_PATIENCE)
        except TimeoutError:
            note("No worker has taken a task yet; waiting for one.")
        while pending:
            yield pending[0].result()
            pending.popleft()
    finally:
        roll_call.cancel()
        for future in pending:
            future.cancel()


def _run(_unique: bytes, task: Callable[[Part], Result], part: Part) -> Result:
    """Dask runs equal calls once, but each of ours may own a file. So no two are equal."""
    return task(part)

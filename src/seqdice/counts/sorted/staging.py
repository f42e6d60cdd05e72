"""Entries on their way to buckets.

Whatever is put in buckets at once becomes a tray on each shelf, and each tray costs time in Python,
now and whenever it is read. So a thread collects many entries first.
"""

import threading
from dataclasses import dataclass

import numpy as np

from seqdice.counts.sorted.buckets import BucketNumbers, Buckets
from seqdice.counts.sorted.memory import mapped_array
from seqdice.counts.sorted.trays import Entries


@dataclass
class _Staged:
    """One thread's entries, which are the first `size` of these."""

    entries: Entries
    numbers: BucketNumbers
    size: int = 0


class Staging:
    """A thread writes entries into its `vacancy`, and then says how many to `keep`."""

    def __init__(self, buckets: Buckets, lanes: int, enough: int, most_at_once: int) -> None:
        """An entry is `lanes` numbers. A thread passes its own on as soon as it has `enough`."""
        self._buckets = buckets
        self._lanes = lanes
        self._enough = enough
        self._most_at_once = most_at_once
        self._by_thread: dict[int, _Staged] = {}

    def vacancy(self) -> tuple[Entries, BucketNumbers]:
        """Room for `most_at_once` entries, and for the bucket of each."""
        if (staged := self._by_thread.get(threading.get_ident())) is None:
            size = self._enough + self._most_at_once  # of which much is never touched
            staged = self._by_thread[threading.get_ident()] = _Staged(
                mapped_array(np.uint64, size, self._lanes), mapped_array(np.uint16, size)
            )
        vacant = slice(staged.size, staged.size + self._most_at_once)
        return staged.entries[vacant], staged.numbers[vacant]

    def keep(self, written: int) -> None:
        staged = self._by_thread[threading.get_ident()]
        staged.size += written
        if staged.size >= self._enough:
            self._pass_on(staged)

    def _pass_on(self, staged: _Staged) -> None:
        # Emptied first. If adding fails, the thread may start another task before the error ends
        # the count, and a kernel would then write past the end of a vacancy that was too short.
        size, staged.size = staged.size, 0
        self._buckets.add(staged.entries[:size], staged.numbers[:size])

    def finished(self) -> Buckets:
        """The buckets, with all that was kept. No thread may still be writing."""
        while self._by_thread:
            self._pass_on(self._by_thread.popitem()[1])
        return self._buckets

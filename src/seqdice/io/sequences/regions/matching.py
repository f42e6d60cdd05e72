"""Which record of a source each record of an annotation means, as far as the source has shown."""

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import ranges
from seqdice.errors import InputError
from seqdice.io.annotations.annotation import Annotation
from seqdice.io.sequences.blocks import Offsets
from seqdice.io.sequences.regions.covers import Excerpt
from seqdice.notes import abridged

_NAMES_SHOWN = 5
_MITOCHONDRIA = {"chrM", "MT"}


class Matches:
    """Each array has an entry for each of the annotation's records.

    An exact name wins. So a match by the other spelling is a guess until the source has ended.
    """

    def __init__(self, annotation: Annotation, groups: Offsets, source: str) -> None:
        self._origin = annotation.origin
        self._source = source
        self._wanted = np.array(annotation.record_names, object)
        self._by_group = np.argsort(groups, kind="stable")
        self._sizes = np.append(np.bincount(groups), 0)  # the last is that of NO_GROUP
        self._firsts = self._sizes.cumsum() - self._sizes
        self._first_names: list[str] = []
        self._mitochondria: set[str] = set()
        self._exact, self._guesses = np.zeros((2, len(groups)), np.int64)  # how many so far
        self._open = np.empty(0, np.int64)  # those that mean the record which is being read

        self.names = np.full(len(groups), "", object)  # in the source
        self.addresses = np.zeros(len(groups), np.int64)  # of the first kept letter
        self.reached = np.zeros(len(groups), np.int64)  # the length, once the record has ended
        self.has_ended = np.zeros(len(groups), bool)
        self.is_used = np.zeros(len(groups), bool)  # whether a region of it has been given out

    def is_found(self, records: Offsets) -> NDArray[np.bool_]:
        return self._exact[records] + self._guesses[records] > 0

    def is_exact(self, records: Offsets) -> NDArray[np.bool_]:
        return self._exact[records] > 0

    def advance(self, excerpt: Excerpt, address: int) -> None:
        """Take note of an excerpt, whose codes are kept from `address` on."""
        self.reached[self._open] = np.maximum(self.reached[self._open], excerpt.reached[0])
        if not excerpt.names:
            return
        self.has_ended[self._open] = True
        self._first_names += excerpt.names[: _NAMES_SHOWN + 1 - len(self._first_names)]
        self._mitochondria |= _MITOCHONDRIA.intersection(excerpt.names)

        groups = excerpt.groups[1:]
        opened, members = ranges(self._firsts[groups], self._sizes[groups])
        records = self._by_group[members]
        names = np.array(excerpt.names, object)[opened]
        is_exact = names == self._wanted[records]
        np.add.at(self._exact, records[is_exact], 1)
        np.add.at(self._guesses, records[~is_exact], 1)
        self._refuse_twice(records[self._exact[records] > 1])
        chosen = is_exact | ~self.is_exact(records)
        records, spans = records[chosen], opened[chosen] + 1
        self._refuse_twice(records[self.is_used[records]])

        self.names[records] = names[chosen]
        self.addresses[records] = address + (excerpt.sizes.cumsum() - excerpt.sizes)[spans]
        self.reached[records] = excerpt.reached[spans]
        self.has_ended[records] = spans < len(excerpt.names)
        self._open = records[spans == len(excerpt.names)]

    def finish(self) -> None:
        self._refuse_twice(np.flatnonzero((self._exact == 0) & (self._guesses > 1)))
        if not self._first_names:
            raise InputError(f"{self._source}: there are no sequences.")
        if not (self._exact.any() or self._guesses.any()):
            raise InputError(
                f"No region of {self._origin} is on a record of {self._source}. The regions are on "
                f"{self.absent()}, and the records are {abridged(self._first_names, _NAMES_SHOWN)}."
                f"{self.advice()} Use files of one assembly, with the same names."
            )

    def absent(self) -> str:
        """The names that have no match, for a message."""
        return abridged(self._absent().tolist(), _NAMES_SHOWN)

    def advice(self) -> str:
        lacking = _MITOCHONDRIA.intersection(self._absent())
        if lacking and self._mitochondria - lacking:
            return " chrM and MT are not matched, since in hg19 and GRCh37 their letters differ."
        return ""

    def _absent(self) -> NDArray[np.object_]:
        return self._wanted[self._exact + self._guesses == 0]

    def _refuse_twice(self, records: Offsets) -> None:
        if len(records):
            raise InputError(
                f"{self._source}: more than one record could be the {self._wanted[records[0]]!r} "
                f"of {self._origin}. Give the records distinct names, or take a genome at a time."
            )

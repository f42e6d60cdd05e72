"""Dividing files among an executor's tasks. A share has the parts that threads would get."""

import os
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from seqdice.io.sequences import blocks
from seqdice.io.sequences.formats import file_ranges
from seqdice.io.sequences.inputs import Ranges
from seqdice.io.sequences.records import Place
from seqdice.io.streams import FilePath
from seqdice.parallel import slices

_SHARES = 32  # to aim for; each costs a table of counts, or a copy of the model
_LARGEST_SHARE = 1 << 30  # bytes
_RECORDS_IN_A_FILE = 1 << 40  # at most, so that a file's records are numbered without the others'


class Share(NamedTuple):
    """Some files, or ranges of one. `start` is None while that depends on the share before."""

    inputs: list[FilePath | Ranges]
    size: int
    start: Place | None


def shares_of(paths: list[str], whole_files: bool) -> list[Share]:
    """The shares of these files, in order."""
    sizes = list(map(os.path.getsize, paths))
    wanted = min(sum(sizes) // _SHARES, _LARGEST_SHARE)
    shares: list[Share] = []
    for number, (path, size) in enumerate(zip(paths, sizes, strict=True)):
        start = Place(records=number * _RECORDS_IN_A_FILE)
        if ranges := [] if whole_files else file_ranges(path):
            for chosen in slices(len(ranges), wanted // ranges[0].size + 1):
                size = sum(part.size for part in ranges[chosen])
                shares.append(
                    Share([Ranges(ranges[chosen])], size, None if chosen.start else start)
                )
        elif shares and not whole_files and shares[-1].size + size < min(wanted, blocks.PART_SIZE):
            # A task for each tiny file would cost more than the file.
            shares[-1].inputs.append(path)
            shares[-1] = shares[-1]._replace(size=shares[-1].size + size)
        else:
            shares.append(Share([path], size, start))
    return shares


def with_starts(
    shares: list[Share], extents_of: Callable[[list[Share]], Iterator[Place]]
) -> list[Share]:
    """The shares with every start filled in, which takes one more pass over files that are cut.

    `extents_of` makes that pass: it gives the place after each share, were it all of the input.
    """
    extents = extents_of([share for share, after in pairwise(shares) if after.start is None])
    placed = []
    start = Place()
    for share in shares:
        start = start.then(next(extents)) if share.start is None else share.start
        placed.append(share._replace(start=start))
    return placed

"""What every format of annotation is read as."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Offsets = NDArray[np.int64]


class Annotation(NamedTuple):
    """Regions, in the order of their file. Each is one or more *intervals*, joined in order.

    Region i has the intervals from ``edges[i]`` to ``edges[i + 1]``, listed as the region reads: a
    gene on the minus strand has its rightmost exon first, and each is reverse complemented.
    """

    origin: str  # the file's name in a message
    record_names: list[str]  # each once, in order of appearance

    # For each interval.
    records: Offsets  # places in `record_names`
    starts: Offsets  # from 0, half open, and never below 0
    stops: Offsets  # never below the start
    is_minus: NDArray[np.bool_]

    # For each region, and `edges` has one more.
    edges: Offsets
    names: list[str]  # a feature's own name; "" for a plain interval, which is named by its place
    phases: Offsets  # letters to drop from the start, so that a CDS begins with a whole codon
    summits: Offsets  # positions in the record; −1 where the file gives none

    summit_fault: str = ""  # why the summits cannot be read: an error only where they are needed

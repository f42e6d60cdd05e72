"""Grouping motifs: those that are near-identical, and those that have the same sites."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.motifs.collection import strand_of
from seqdice.motifs.profile import Profile
from seqdice.motifs.similarity import Targets, departures

# Two sharp motifs that differ in one column have 0.83 if it is one of 8, and 0.778 if one of 6.
_LEAST_SIMILARITY = 0.78


def family_leaders(profiles: Sequence[Profile]) -> NDArray[np.int64]:
    """For motifs of one alphabet, best first, the index of the leader of each one's family.

    A motif joins the first leader that it resembles, at any offset and on any strand that it is
    read on, and otherwise leads a family itself. So no chain of resemblances joins unlike motifs.
    """
    leaders = np.full(len(profiles), -1, np.int64)
    if not profiles:
        return leaders
    targets = Targets(profiles, [strand_of(profile) == "both" for profile in profiles])
    for index, profile in enumerate(profiles):
        if leaders[index] < 0:
            leaders[index] = index
            free = np.flatnonzero(leaders[targets.motifs] < 0)
            is_alike = targets.similarities(departures(profile), free) >= _LEAST_SIMILARITY
            leaders[targets.motifs[free[is_alike]]] = index
    return leaders


class Hits(NamedTuple):
    """The records that have a site of one motif, rising, and the middle of the best in each."""

    records: NDArray[np.int32]
    middles: NDArray[np.float32]
    width: int
    excess: float  # of their number, over that expected


def site_leaders(hits: Sequence[Hits], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """For enriched motifs, best first, the index of the first whose sites explain each one.

    A short or vague motif is enriched wherever it fits inside a strong one. It is explained if it
    lies on that one's sites so often, beyond chance, that this makes up half of its excess.
    `lengths` are those of the records.
    """
    leaders = np.arange(len(hits))
    middles = np.empty(len(lengths), np.float32)  # of the leader's sites, or NaN
    for leader, ours in enumerate(hits):
        if leaders[leader] != leader:
            continue
        middles[:] = np.nan
        middles[ours.records] = ours.middles
        for index, theirs in enumerate(hits[leader + 1 :], leader + 1):
            if leaders[index] != index:
                continue
            distances = np.abs(middles[theirs.records] - theirs.middles)
            reach = max(ours.width, theirs.width)  # then half of the narrower one is covered
            windows = lengths[theirs.records[~np.isnan(distances)]] - theirs.width + 1
            by_chance = np.minimum(1, reach / windows).sum()
            if np.count_nonzero(distances <= reach / 2) - by_chance > theirs.excess / 2:
                leaders[index] = leader
    return leaders

"""Grouping near-identical motifs."""

from collections.abc import Sequence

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

"""Motifs as users give them, and the defaults that every job on them shares."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from seqdice.alphabet import DNA
from seqdice.arrays import Floats
from seqdice.checks import non_negative
from seqdice.errors import InputError
from seqdice.io.streams import FilePath
from seqdice.motifs.files import read_motifs
from seqdice.motifs.profile import Profile
from seqdice.notes import abridged, warn
from seqdice.words import Strands, check_tried_strands

Motifs = Profile | FilePath | Iterable[Profile | FilePath]

# As in the MEME Suite.
_SITES_IF_UNKNOWN = 20
_PSEUDOCOUNT_FOR_FILES = 0.1


def profiles_of(motifs: Any) -> list[Profile]:
    motifs = getattr(motifs, "profiles", motifs)  # of a Discovery
    single = isinstance(motifs, str | os.PathLike) or not isinstance(motifs, Iterable)
    profiles: list[Profile] = []
    for item in [motifs] if single else motifs:
        profiles += read_motifs(item) if isinstance(item, str | os.PathLike) else [item]
    if not profiles or not all(isinstance(profile, Profile) for profile in profiles):
        raise InputError("Give one or more profiles, or the names of motif files.")
    for profile in profiles:
        if not profile.alphabet.reads_like(profiles[0].alphabet):
            raise InputError(
                f"Motif {profile.name!r} is {profile.alphabet} and {profiles[0].name!r} is "
                f"{profiles[0].alphabet}; give them separately."
            )
    return profiles


def strand_of(profile: Profile) -> str:
    """RNA is one strand, whatever a file's preamble says."""
    return (profile.strand or "both") if profile.alphabet == DNA else "forward"


def tries_both(profiles: list[Profile], strand: Strands | None) -> list[bool]:
    """Whether each motif is tried on both strands: as the user says, or else as it does itself."""
    check_tried_strands(strand or "forward", profiles[0].alphabet)
    return [(strand or strand_of(profile)) == "both" for profile in profiles]


def added_background(profile: Profile, pseudocount: float | None) -> float:
    """The weight of the background that is mixed into a motif whose own weight is 1."""
    if pseudocount is None:
        pseudocount = _PSEUDOCOUNT_FOR_FILES if profile._from_motif_file else 0
    return non_negative(pseudocount, "pseudocount") / (profile.sites or _SITES_IF_UNKNOWN)


def letter_scores(probabilities: Floats, background: Floats, added: float) -> Floats:
    """A motif's log odds in bits, with the weight `added` of the background mixed into it.

    On either strand, the background applies to the letter as it is written.
    """
    with np.errstate(divide="ignore"):
        return np.log2((probabilities / background + added) / (1 + added))


def warn_of_no_hits(
    names: list[str], reason: str = "longer than every unbroken run of the input"
) -> None:
    if names:
        warn(f"Motifs {reason}, and so no hits: {len(names)} ({abridged(names, 5)})")

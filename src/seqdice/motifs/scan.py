"""From motifs and a background to a table of hits."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seqdice.alphabet import DNA
from seqdice.arrays import Floats
from seqdice.checks import non_negative
from seqdice.dice.die import Die
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Coding
from seqdice.io.sequences.by_function import can_be_read_again, located_blocks
from seqdice.io.sequences.records import Located
from seqdice.io.sequences.source import Source
from seqdice.io.streams import FilePath
from seqdice.io.temporary import Spool
from seqdice.machine import usable_memory
from seqdice.markov.model import MarkovModel
from seqdice.motifs.background import fitted_order, fitted_tables, given_tables
from seqdice.motifs.p_values import TABLE_BYTES, tail_of
from seqdice.motifs.profile import Profile, read_motifs
from seqdice.motifs.scanner import Scanner
from seqdice.notes import abridged, warn
from seqdice.parallel import Progress, Workers
from seqdice.table import Table
from seqdice.words import Strands, check_tried_strands

Motifs = Profile | FilePath | Iterable[Profile | FilePath]
Background = MarkovModel | Die | FilePath | ArrayLike | None

# As in the MEME Suite.
_SITES_IF_UNKNOWN = 20
_PSEUDOCOUNT_FOR_FILES = 0.1


def scan(
    profiles: Motifs,
    source: Source,
    p: float = 1e-4,
    background: Background = None,
    *,
    strand: Strands | None = None,
    pseudocount: float | None = None,
    skip_masked: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Table:
    """Every window that a motif matches with a p-value of at most `p`.

    Parameters
    ----------
    profiles : Profile, motif file, or a list of them
    source : sequences
    p : float
        The largest p-value, for one window on one strand.
    background : MarkovModel, Die, letter frequencies, a model's file or "uniform", optional
        Scores are log-odds against its letter frequencies, and p-values are under the whole of it.
        By default, a low-order chain fitted to `source` and shrunk towards standard frequencies.
    strand : "forward" or "both", optional
        By default both for DNA, unless a motif's file gives it one strand.
    pseudocount : float, optional
        Sites of background to add to each motif, without which a letter of probability 0 rules out
        a hit. By default 0.1 for a motif that was read from a motif file, and otherwise 0.
    skip_masked, threads, progress
        As in `count_kmers`.

    Warns
    -----
    InputWarning
        If a motif can have no hit: no word is rare enough, or no record is long enough.

    Examples
    --------
    >>> motif = Profile([[0.7, 0.1, 0.1, 0.1], [0.1, 0.7, 0.1, 0.1]])
    >>> hits = scan(motif, b"TACGT", p=0.1, background="uniform")
    >>> hits["start"], hits["strand"].tolist(), hits["p"]
    (array([1, 3]), ['+', '-'], array([0.0625, 0.0625]))
    """
    reading: dict[str, Any] = {"skip_masked": skip_masked, "threads": threads, "progress": progress}
    with _searching(profiles, source, p, background, strand, pseudocount, **reading) as search:
        scanner, batches = search
        hits = Table.joined(batches)
    return scanner.described(hits, scanner.q_values())


def hit_batches(profiles: Motifs, source: Source, **settings: Any) -> Iterator[Table]:
    """`scan` in batches. They wait in a nameless file, because q-values need the whole pass."""
    with Spool[Table]() as spool:
        with _searching(profiles, source, **settings) as (scanner, batches):
            for number, batch in enumerate(batches):
                if len(batch) or not number:
                    spool.keep(batch)
        q = scanner.q_values()
        yield from (scanner.described(batch, q) for batch in spool)


@contextmanager
def _searching(
    motifs: Motifs,
    source: Source,
    p: float,
    background: Background,
    strand: Strands | None,
    pseudocount: float | None,
    skip_masked: bool,
    threads: int | None,
    progress: Progress | None,
) -> Iterator[tuple[Scanner, Iterator[Table]]]:
    """The scanner and its batches of hits, which the ``with`` block must use up."""
    if not 0 < non_negative(p, "p") <= 1:
        raise InputError(f"p must be above 0 and at most 1; got {p!r}.")
    profiles = _profiles(motifs)
    alphabet, widest = profiles[0].alphabet, max(map(len, profiles))
    if strand is not None:
        check_tried_strands(strand, alphabet)
    strands = [2 if (strand or _own_strand(profile)) == "both" else 1 for profile in profiles]
    added = [_added_share(profile, pseudocount) for profile in profiles]
    coding = Coding(alphabet, skip_masked, overlap=max(widest - 1, fitted_order(alphabet)))

    with ExitStack() as stack:
        workers = stack.enter_context(Workers(threads))
        blocks: Iterable[Located] = located_blocks(source, coding, workers, progress)
        if background is not None:
            tables = given_tables(background, alphabet, widest, workers.threads)
        else:
            if can_be_read_again(source):
                first_pass = located_blocks(source, coding, workers, None)
            else:
                spool = stack.enter_context(Spool[Located]())
                for located in blocks:
                    spool.keep(located)
                first_pass, blocks = iter(spool), spool
            unlocated = (located.block for located in first_pass)
            tables = fitted_tables(unlocated, alphabet, 2 in strands, workers)

        scores = [
            _scores(profile.probabilities[::step, ::step], tables[0][0], share)
            for profile, share, count in zip(profiles, added, strands, strict=True)
            for step in (1, -1)[:count]
        ]
        with Workers(min(workers.threads, 1 + usable_memory() // (4 * TABLE_BYTES))) as fewer:
            tails = list(fewer.map(lambda own: tail_of(own, tables[: len(own)], p), scores))
        scanner = Scanner(profiles, strands, scores, tails)
        yield scanner, scanner.hits(blocks, workers)

    fitted = " under the fitted background (try a larger p, or the background uniform)"
    _warn_of(scanner.unreachable(), f"whose best word has p > {p:g}{fitted * (background is None)}")
    _warn_of(scanner.untested(), "longer than every unbroken run of the input")


def _own_strand(profile: Profile) -> str:
    """RNA is one strand, whatever a file's preamble says."""
    return (profile.strand or "both") if profile.alphabet == DNA else "forward"


def _added_share(profile: Profile, pseudocount: float | None) -> float:
    """The weight of the background that is mixed into a motif whose own weight is 1."""
    if pseudocount is None:
        pseudocount = _PSEUDOCOUNT_FOR_FILES if profile._from_motif_file else 0
    return non_negative(pseudocount, "pseudocount") / (profile.sites or _SITES_IF_UNKNOWN)


def _scores(probabilities: Floats, letters: Floats, added: float) -> Floats:
    """In bits. On either strand, the background applies to the letter as it is written."""
    with np.errstate(divide="ignore"):
        return np.log2((probabilities / letters + added) / (1 + added))


def _warn_of(names: list[str], reason: str) -> None:
    if names:
        warn(f"Motifs {reason}, and so no hits: {len(names)} ({abridged(names, 5)})")


def _profiles(motifs: Any) -> list[Profile]:
    single = isinstance(motifs, str | os.PathLike) or not isinstance(motifs, Iterable)
    profiles: list[Profile] = []
    for item in [motifs] if single else motifs:
        profiles += read_motifs(item) if isinstance(item, str | os.PathLike) else [item]
    if not profiles or not all(isinstance(profile, Profile) for profile in profiles):
        raise InputError("Scanning needs one or more profiles, or the names of motif files.")
    for profile in profiles:
        if not profile.alphabet.reads_like(profiles[0].alphabet):
            raise InputError(
                f"Motif {profile.name!r} is {profile.alphabet} and {profiles[0].name!r} is "
                f"{profiles[0].alphabet}; scan them separately."
            )
    return profiles

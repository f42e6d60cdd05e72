"""From motifs and a background to a table of hits."""

import os
import pickle
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats, as_probabilities
from seqdice.counts.spelling import longest_word
from seqdice.counts.storage import writing_temporary
from seqdice.dice.die import Die
from seqdice.dice.profile import Profile, read_motifs
from seqdice.errors import InputError, non_negative
from seqdice.io.sequences import Source
from seqdice.io.streams import FilePath
from seqdice.machine import usable_memory
from seqdice.markov.background import read_model
from seqdice.markov.model import MarkovModel
from seqdice.notes import note
from seqdice.parallel import Progress, Workers
from seqdice.scanning.scanner import Scanner
from seqdice.scanning.significance import MOST_CONTEXTS, TABLE_BYTES, tail_of
from seqdice.table import Table

Motifs = Profile | FilePath | Iterable[Profile | FilePath]
Background = MarkovModel | Die | FilePath | ArrayLike | None
Strands = Literal["forward", "both"] | None

_SITES_IF_UNKNOWN = 20  # as in the MEME Suite


def scan(
    profiles: Motifs,
    source: Source,
    p: float = 1e-4,
    background: Background = None,
    *,
    strand: Strands = None,
    pseudocount: float = 0,
    skip_masked: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Table:
    """Every window whose p-value is at most `p`, on both strands unless `strand` is "forward".

    Scores are log-odds against the letter frequencies of `background`, by default uniform, and
    p-values are under the whole of it, which may be a Markov model. `pseudocount` adds so many
    sites of background to each motif; without it, a letter of probability 0 rules out a hit.

    >>> hits = scan(Profile([[0.7, 0.1, 0.1, 0.1], [0.1, 0.7, 0.1, 0.1]]), b"TACGT", p=0.1)
    >>> hits["start"], hits["strand"].tolist(), hits["p"]
    (array([1, 3]), ['+', '-'], array([0.0625, 0.0625]))
    """
    with Workers(threads) as workers:
        scanner = scanner_for(profiles, p, background, strand, pseudocount, workers)
        hits = Table.joined(scanner.hits(source, skip_masked, workers, progress))
    return scanner.described(hits, scanner.q_values())


def spooled(scanner: Scanner, batches: Iterable[Table]) -> Iterator[Table]:
    """`scan` in batches. They wait in a nameless file, because q-values need the whole pass."""
    with SpooledTemporaryFile(1 << 24) as spool:
        written = 0
        for batch in batches:
            if len(batch) or not written:
                with writing_temporary():
                    pickle.dump(batch, spool)
                written += 1
        spool.seek(0)
        q = scanner.q_values()
        for _ in range(written):
            yield scanner.described(pickle.load(spool), q)


def scanner_for(
    motifs: Motifs,
    p: float,
    background: Background,
    strand: Strands,
    pseudocount: float,
    workers: Workers,
) -> Scanner:
    if not 0 < non_negative(p, "p") <= 1:
        raise InputError(f"p must be above 0 and at most 1; got {p!r}.")
    profiles = _profiles(motifs)
    alphabet = profiles[0].alphabet
    if strand not in (None, "forward", "both") or (strand == "both" and not alphabet.has_strands):
        raise InputError(f'strand must be "forward" or, for DNA and RNA, "both"; got {strand!r}.')
    tables = _background_tables(background, alphabet, max(map(len, profiles)), workers.threads)
    letters, scores = tables[0][0], []
    for profile in profiles:
        extra = non_negative(pseudocount, "pseudocount") / (profile.sites or _SITES_IF_UNKNOWN)
        both = alphabet.has_strands and strand != "forward"
        for step in (1, -1)[: 1 + both]:  # the background applies to the letter as written
            with np.errstate(divide="ignore"):
                scores.append(
                    np.log2((profile.probabilities[::step, ::step] / letters + extra) / (1 + extra))
                )
    with Workers(min(workers.threads, 1 + usable_memory() // (4 * TABLE_BYTES))) as fewer:
        tails = list(fewer.map(lambda own: tail_of(own, tables[: len(own)], p), scores))
    return Scanner(profiles, scores, tails)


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


def _background_tables(
    background: Any, alphabet: Alphabet, widest: int, threads: int
) -> list[Floats]:
    if isinstance(background, str | os.PathLike):
        background = read_model(background)
    if not (getattr(background, "alphabet", None) or alphabet).reads_like(alphabet):
        raise InputError(f"The background is {background.alphabet}, and the motifs are {alphabet}.")
    if isinstance(background, MarkovModel):
        highest = longest_word(alphabet.size, MOST_CONTEXTS)
        if min(background.order, widest - 1) > highest:
            note(
                f"The background has order {background.order}; p-values use its order {highest}, "
                "the highest that fits their table."
            )
        tables = background._marginal_tables(threads)[: highest + 1]
    elif background is None:
        tables = [np.full((1, alphabet.size), 1 / alphabet.size)]
    else:
        letters = getattr(background, "probabilities", background)
        checked = as_probabilities(
            letters, alphabet.size, "The background", labels=alphabet.letters
        )
        tables = [checked.reshape(1, -1)]
    if tables[0].shape[1] != alphabet.size:
        raise InputError("A background of frequencies is one row. For a table, use sd.MarkovModel.")
    if not tables[0].all():
        raise InputError(
            f"The background never has {alphabet.letters[tables[0].argmin()]}, so it gives no odds."
        )
    return tables

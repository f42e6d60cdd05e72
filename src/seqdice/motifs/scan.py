"""From motifs and a background to a table of hits."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from seqdice.arrays import Floats
from seqdice.checks import significance
from seqdice.io.sequences.coordinates import with_origins
from seqdice.io.sequences.options import PlacedOptions, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.io.streams import FilePath
from seqdice.io.temporary import Spool
from seqdice.machine import memory_limit
from seqdice.markov.sequence_model import SequenceModel
from seqdice.motifs.background import fitted_tables, given_tables
from seqdice.motifs.collection import (
    Motifs,
    added_background,
    letter_scores,
    profiles_of,
    tries_both,
    warn_of_no_hits,
)
from seqdice.motifs.hits import GenomeHits, Hits
from seqdice.motifs.p_values import MOST_CONTEXTS, TABLE_BYTES, tail_of
from seqdice.motifs.scanner import Scanner
from seqdice.parallel import Workers, thread_count
from seqdice.table import Table
from seqdice.words import Strands

Background = SequenceModel | FilePath | ArrayLike | None


@lists_options
def scan(
    profiles: Motifs,
    source: Source,
    p: float = 1e-4,
    background: Background = None,
    *,
    strand: Strands | None = None,
    pseudocount: float | None = None,
    **options: Unpack[PlacedOptions],
) -> Table:
    """Every window that a motif matches with a p-value of at most `p`.

    Parameters
    ----------
    profiles : Profile, motif file, or a list of them
        Over one alphabet, which is then that of the sequences.
    source : sequences
        Any source that `Sequences` takes.
    p : float
        The largest p-value, for one window on one strand.
    background : SequenceModel, letter frequencies, a model's file or "uniform", optional
        Scores are log-odds against its letter frequencies, and p-values are under the whole of it.
        By default, a low-order chain fitted to `source` and shrunk towards standard frequencies.
    strand : {"forward", "both"}, optional
        By default both for DNA, unless a motif's file gives it one strand.
    pseudocount : float, optional
        Sites of background to add to each motif, without which a letter of probability 0 rules out
        a hit. By default 0.1 for a motif that was read from a motif file, and otherwise 0.
    skip_masked, threads, max_memory, progress, executor, temp_dir, genome_coordinates
        As for `Sequences`.

    Returns
    -------
    Table
        In order of record and start: `motif`, `alt_name`, `record`, `start` and `stop` (from 0,
        half open), `strand`, `score_bits`, `p`, Benjamini and Hochberg's `q` among that motif's
        windows, and `match`, the letters as the motif reads them. In genome coordinates, a site
        that several regions share is one row and one test.

    Warns
    -----
    InputWarning
        If a motif can have no hit: no word is rare enough, or no record is long enough.

    Examples
    --------
    >>> from seqdice import Profile
    >>> motif = Profile([[0.7, 0.1, 0.1, 0.1], [0.1, 0.7, 0.1, 0.1]])
    >>> hits = scan(motif, b"TACGT", p=0.1, background="uniform")
    >>> hits["start"], hits["strand"].tolist(), hits["p"]
    (array([1, 3]), ['+', '-'], array([0.0625, 0.0625]))
    """
    search = _Search(profiles, Sequences(source, **options), p, background, strand, pseudocount)
    batches = search.sequences.kept(search.batches(), "Unlike scan_batches, the table of hits")
    return search.hits.described(Table.joined(batches))


@lists_options
def scan_batches(
    profiles: Motifs,
    source: Source,
    p: float = 1e-4,
    background: Background = None,
    *,
    strand: Strands | None = None,
    pseudocount: float | None = None,
    **options: Unpack[PlacedOptions],
) -> Iterator[Table]:
    """`scan` a few hits at a time, so that memory does not grow with their number.

    Since q-values need the whole pass, the hits first wait in a temporary file. Those in genome
    coordinates are sorted in memory.

    Parameters
    ----------
    profiles, source, p, background, strand, pseudocount
        As for `scan`.
    skip_masked, threads, max_memory, progress, executor, temp_dir, genome_coordinates
        As for `Sequences`.

    Yields
    ------
    Table
        Consecutive rows. The first table may have none.

    Examples
    --------
    >>> import io, seqdice as sd
    >>> hits = sd.scan_batches(sd.Profile.fit([b"GATTACA"] * 9), {"x": "CGATTACAC"})
    >>> sd.write_table(hits, file := io.BytesIO(), bed=True)
    >>> file.getvalue().decode().split()
    ['x', '1', '8', 'motif', '42', '+']
    """
    search = _Search(profiles, Sequences(source, **options), p, background, strand, pseudocount)
    return _spooled(search)


def _spooled(search: "_Search") -> Iterator[Table]:
    with Spool[Table](search.sequences.temp_dir) as spool:
        for number, batch in enumerate(search.batches()):
            if len(batch) or number == 0:
                spool.keep(batch)
        yield from map(search.hits.described, spool)


class _Search:
    """The checked arguments of a scan. `hits` is there once `batches` has been gone through."""

    hits: Hits

    def __init__(
        self,
        motifs: Motifs,
        sequences: Sequences,
        p: float,
        background: Background,
        strand: Strands | None,
        pseudocount: float | None,
    ) -> None:
        self._p = significance(p, "p")
        self._background = background
        self._profiles = profiles_of(motifs)
        self.sequences = Sequences(sequences, self._profiles[0].alphabet)
        self._strands = [1 + both for both in tries_both(self._profiles, strand)]
        self._added = [added_background(profile, pseudocount) for profile in self._profiles]

    def batches(self) -> Iterator[Table]:
        is_fitted = self._background is None
        with (
            with_origins(self.sequences) as (source, origins),
            source.replayable() if is_fitted else nullcontext(source) as sequences,
        ):
            if is_fitted:
                quietly = sequences.changed(progress=None)
                tables = fitted_tables(quietly, "both" if 2 in self._strands else "forward")
            else:
                widest = max(map(len, self._profiles))
                tables = given_tables(
                    self._background, sequences.alphabet, widest, sequences.threads
                )
            scanner = self._scanner(tables, lists_runs=origins is not None)
            if origins is None:
                self.hits = Hits(scanner, self._profiles, self._strands)
            else:
                self.hits = GenomeHits(scanner, self._profiles, self._strands, sequences, origins)
            yield from self.hits.in_order(sequences.distribute(scanner.search))

        reason = f"whose best word has p > {self._p:g}"
        if is_fitted:
            reason += " under the fitted background (try a larger p, or the background uniform)"
        warn_of_no_hits(self.hits.unreachable(), reason)
        warn_of_no_hits(self.hits.untested())

    def _scanner(self, tables: list[Floats], lists_runs: bool) -> Scanner:
        scores, is_minus = [], []
        for profile, added, strands in zip(self._profiles, self._added, self._strands, strict=True):
            # Reversing both axes reverses the columns and complements the letters.
            for matrix in [profile.probabilities, profile.probabilities[::-1, ::-1]][:strands]:
                scores.append(letter_scores(matrix, tables[0][0], added))
            is_minus += [False, True][:strands]

        sequences = self.sequences
        contexts = len(tables[: max(map(len, scores))][-1])
        sequences.require_memory(TABLE_BYTES * contexts // MOST_CONTEXTS, "The table of p-values")
        with_room = 1 + memory_limit(sequences.max_memory) // (4 * TABLE_BYTES)
        with Workers(min(thread_count(sequences.threads), with_room)) as workers:
            tails = list(
                workers.map(lambda lane: tail_of(lane, tables[: len(lane)], self._p), scores)
            )
        return Scanner(sequences.alphabet, scores, tails, np.array(is_minus), lists_runs)

"""Which known motifs a set of records has more often than a control."""

import math
from collections.abc import Iterator
from typing import Unpack

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Offsets
from seqdice.io.sequences.options import LocalOptions, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.motifs.best_sites import LANES, NO_SITE, best_sites
from seqdice.motifs.collection import (
    Motifs,
    added_background,
    letter_scores,
    profiles_of,
    tries_both,
    warn_of_no_hits,
)
from seqdice.motifs.families import Hits, family_leaders, site_leaders
from seqdice.motifs.matched_test import best_thresholds
from seqdice.motifs.profile import Profile
from seqdice.motifs.record_set import RecordSet, as_control
from seqdice.motifs.strata import Strata, with_control, with_shuffles
from seqdice.notes import note
from seqdice.numerics.fdr import benjamini_hochberg
from seqdice.parallel import Workers, slices
from seqdice.seeds import Rng, generator
from seqdice.table import Table
from seqdice.words import Strands

_BYTES_PER_POSITION = 24
_BYTES_PER_SITE = 14  # of one motif in one record, while a part is worked on
_SITES_IN_A_PART = 1 << 21
SIGNIFICANT = 0.05
_MOST_BANKS = 6  # in a part, so that their tables stay in cache


@lists_options
def enriched_motifs(
    profiles: Motifs,
    source: Source,
    control: Source | None = None,
    rng: Rng = 0,
    *,
    grouped: bool = True,
    strand: Strands | None = None,
    **options: Unpack[LocalOptions],
) -> Table:
    """Rank known motifs by how much more often records have a site than their controls do.

    Each motif gets the threshold that tells the two apart best, and its p-value allows for that
    choice. Copies of earlier records are masked first, and without a control repeats too.

    Parameters
    ----------
    profiles : Profile, motif file, or a list of them
        Over one alphabet, which is then that of the sequences.
    source : sequences
        Short records, such as peaks or promoters. Any source that `Sequences` takes.
    control : sequences, optional
        Records to compare with, which are matched to the input by length and GC content. By
        default, shuffles of each record that keep its triplets, or for protein its letters.
    rng : int or numpy.random.Generator, optional
        A seed, or a generator to draw from, for the shuffles and the matching.
    grouped : bool
        Whether motifs that are near-identical, or have the same sites, make a family with one row:
        that of its best member.
    strand : {"forward", "both"}, optional
        By default both for DNA, unless a motif's file gives it one strand.
    skip_masked, threads, max_memory, progress
        As for `Sequences`.

    Returns
    -------
    Table
        Best first: `motif`, `alt_name`, `consensus`; `ratio`, which is (`hits` + 1) / (`expected`
        + 1); `p`, Benjamini and Hochberg's `q` among all the motifs, and `log10_p`, which does not
        underflow; `hits`, how many of the `records` used have a site of `threshold_bits` or more,
        and the number `expected` from the control; `centrality`, which is 1 if the hits' best sites
        are all in the middle, 0 if they are spread evenly and −1 at the ends, with its one-sided
        `central_p`. Last come the names of the family's other members, best first: `similar`
        ones, and those that look different but are `overlapping` its sites. If not `grouped`, there
        is instead `family`, the `motif` that leads it.

    Warns
    -----
    InputWarning
        If a motif is wider than every unbroken run of the input.

    Examples
    --------
    >>> flanks = Profile([[0.25] * 4] * 40).sample(60, rng=0)
    >>> peaks = [f"{text[:20]}TGACGTCA{text[20:]}".encode() for text in flanks]
    >>> motifs = [Profile.fit([word.encode()] * 9, name=word) for word in ["GATAAG", "TGACGTCA"]]
    >>> table = enriched_motifs(motifs, peaks)
    >>> table["motif"].tolist(), (table["q"] < 0.05).tolist()
    (['TGACGTCA', 'GATAAG'], [True, False])
    """
    motifs = profiles_of(profiles)
    sequences = Sequences(source, motifs[0].alphabet, **options)
    both_strands = tries_both(motifs, strand)
    draw = generator(rng)
    records = RecordSet.read(sequences, _BYTES_PER_POSITION, like="the motifs")
    records = records.for_search(any(both_strands), keeps_repeats=control is not None)
    if control is None:
        strata = with_shuffles(records, draw)
    else:
        others = RecordSet.read(as_control(control, sequences), _BYTES_PER_POSITION, "the motifs")
        strata = with_control(
            records, others.for_search(any(both_strands), keeps_repeats=True), draw
        )
    _check_widths(motifs, records)

    tests = _tested(motifs, both_strands, strata, draw, sequences)
    tests = tests[np.lexsort([tests["index"], -tests["ratio"], tests["log_p"]])]
    table = _described(motifs, tests, int(strata.is_input.sum()))
    if table["q"][0] > SIGNIFICANT:
        note(f"No motif is enriched at q <= {SIGNIFICANT}.")
    alike = family_leaders([motifs[index] for index in tests["index"]])
    leaders = np.arange(len(table))
    enriched = np.flatnonzero((alike == leaders) & (table["q"] <= SIGNIFICANT))
    leaders[enriched] = enriched[site_leaders(tests["sites"][enriched], strata.records.lengths)]
    leaders = leaders[alike]
    if grouped:
        return _one_row_a_family(table, leaders, is_similar=leaders == alike)
    return Table(**table.to_dict(), family=table["motif"][leaders])


def _check_widths(motifs: list[Profile], records: RecordSet) -> None:
    longest = records.longest_run
    too_wide = [motif.name for motif in motifs if len(motif) > longest]
    if len(too_wide) == len(motifs):
        raise InputError(
            f"{records.name}: the records are too short for any of the motifs, with at most "
            f"{longest} letters in a row. Give longer ones, as with --region-width 100."
        )
    warn_of_no_hits(too_wide)


def _tested(
    motifs: list[Profile],
    both_strands: list[bool],
    strata: Strata,
    rng: np.random.Generator,
    sequences: Sequences,
) -> Table:
    """A row for each motif, in no useful order, with its `index` among them.

    Its `sites` are `Hits` if it may be significant, and otherwise None.
    """
    records = strata.records
    counts = records.letter_counts + 1
    if any(both_strands):
        counts = counts + counts[::-1]
    background = counts / counts.sum()
    draws = rng.random((len(records), 2))
    control_weights = strata.control_weights()
    part_size = LANES * min(math.ceil(_SITES_IN_A_PART / LANES / len(records)), _MOST_BANKS)

    def test(part: Offsets) -> Table:
        scores = np.array([_scores(motifs[index], background) for index in part])
        strands = [both_strands[index] for index in part]
        sites = best_sites(scores, strands, records, draws, workers.check)
        limits, log_p = best_thresholds(sites.losses, strata)
        is_hit = sites.losses <= limits[:, None]
        expected = np.einsum("mr,r->m", is_hit, control_weights)
        is_hit &= strata.is_input
        hits = np.count_nonzero(is_hit, axis=1)
        remoteness = (sites.remoteness * is_hit).sum(axis=1, dtype=np.int64) / NO_SITE
        found = np.full(len(part), None, object)
        for row in np.flatnonzero(log_p <= math.log(SIGNIFICANT)).tolist():
            numbers = np.flatnonzero(is_hit[row]).astype(np.int32)
            width = scores.shape[1]
            middles = (sites.places[row, numbers] + width / 2).astype(np.float32)
            found[row] = Hits(numbers, middles, width, hits[row] - expected[row])
        return Table(
            index=part,
            sites=found,
            log_p=log_p,
            hits=hits,
            expected=expected,
            ratio=(hits + 1) / (expected + 1),
            threshold_bits=sites.top_bits - limits * sites.bits_per_loss,
            centrality=(hits - 2 * remoteness) / np.maximum(hits, 1),
        )

    with Workers(sequences.threads) as workers:
        working = workers.threads * part_size * len(records) * _BYTES_PER_SITE
        what = f"Comparing {len(records):,} records and controls"
        sequences.require_memory(len(records.codes) + working, what)
        return Table.joined(workers.map(test, _parts_of_one_width(motifs, part_size)))


def _parts_of_one_width(motifs: list[Profile], size: int) -> Iterator[Offsets]:
    widths = np.array([len(motif) for motif in motifs])
    for width in np.unique(widths):
        indices = np.flatnonzero(widths == width)
        yield from (indices[part] for part in slices(len(indices), size))


def _scores(motif: Profile, background: Floats) -> Floats:
    return letter_scores(motif.probabilities, background, added_background(motif, None))


def _described(motifs: list[Profile], tests: Table, records: int) -> Table:
    ranked = [motifs[index] for index in tests["index"]]
    p = np.exp(tests["log_p"])
    # By chance, each hit's centrality is uniform on (−1, 1), with a variance of 1/3.
    central_z = tests["centrality"] * np.sqrt(3 * tests["hits"])
    return Table(
        motif=np.array([motif.name for motif in ranked], object),
        alt_name=np.array([motif.alt_name for motif in ranked], object),
        consensus=np.array([motif.consensus for motif in ranked], object),
        ratio=tests["ratio"],
        p=p,
        q=benjamini_hochberg(p, len(p)),
        log10_p=tests["log_p"] / math.log(10),
        hits=tests["hits"],
        expected=tests["expected"],
        records=np.full(len(p), records),
        threshold_bits=tests["threshold_bits"],
        centrality=np.where(tests["hits"] > 0, tests["centrality"], np.nan),
        central_p=np.where(tests["hits"] > 0, ndtr(-central_z), 1),
    )


def _one_row_a_family(table: Table, leaders: Offsets, is_similar: NDArray[np.bool_]) -> Table:
    names = np.where(table["alt_name"] == "", table["motif"], table["alt_name"])
    is_leader = leaders == np.arange(len(table))

    def members(is_listed: NDArray[np.bool_]) -> NDArray[np.object_]:
        groups = (names[is_listed & (leaders == leader)] for leader in np.flatnonzero(is_leader))
        return np.array([",".join(dict.fromkeys(group)) for group in groups], object)

    return Table(
        **table[is_leader].to_dict(),
        similar=members(is_similar & ~is_leader),
        overlapping=members(~is_similar),
    )

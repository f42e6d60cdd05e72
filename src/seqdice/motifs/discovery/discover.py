"""Discovery as a user calls it, and its result."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import Unpack

import numpy as np

from seqdice.alphabet import DNA, Alphabet
from seqdice.arrays import Floats
from seqdice.checks import fraction, whole_number
from seqdice.errors import InputError
from seqdice.io.sequences.coordinates import Origins, with_origins
from seqdice.io.sequences.options import LocalPlacedOptions, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.motifs.alignment import spell_rows
from seqdice.motifs.discovery.refining import Fit
from seqdice.motifs.discovery.succession import Succession
from seqdice.motifs.discovery.verdicts import Verdict
from seqdice.motifs.profile import Profile
from seqdice.motifs.record_set import SHORTEST_MOTIF, RecordSet, as_control
from seqdice.notes import abridged, note
from seqdice.parallel import Workers
from seqdice.seeds import Rng, generator
from seqdice.table import Table
from seqdice.words import Strands, check_tried_strands

WIDEST_MOTIF = 30
_BYTES_PER_POSITION = 64
_IUPAC = "-ACMGRSVTWYHKDBN"  # by a bit for each of A, C, G and T


@dataclass(frozen=True, eq=False, repr=False)
class Discovery:
    """The motifs that `discover_motifs` found, of which there may be none.

    Attributes
    ----------
    profiles : list of Profile
        The significant motifs, best first.
    table : Table
        For each: its name `motif`, `consensus`, `width`, how many `sites` it has, their `share` of
        the records, `log_evidence` (a lower bound on the log Bayes factor), `p`, and `log10_p`,
        which does not underflow.
    sites : Table
        At most one for each motif and record: `record`, `start`, `stop`, `motif`, a `score` of
        1,000 times its posterior, and `strand`, as in BED. Then `match`, the letters as the motif
        reads them, and `offset`, from the middle of the record to that of the site.
    records : int
        How many were searched, without those that were only copies or repeats.
    """

    profiles: list[Profile]
    table: Table
    sites: Table
    records: int

    def __repr__(self) -> str:
        found = ", ".join(self.table["consensus"]) or "no motif"
        return f"<Discovery in {self.records:,} records: {found}>"


@lists_options
def discover_motifs(
    source: Source,
    n: int = 3,
    control: Source | None = None,
    rng: Rng = 0,
    *,
    p: float = 0.05,
    min_width: int = SHORTEST_MOTIF,
    max_width: int = WIDEST_MOTIF,
    alphabet: str | Alphabet | None = None,
    strand: Strands | None = None,
    **options: Unpack[LocalPlacedOptions],
) -> Discovery:
    """Find the motifs that many short records share, with zero or one site in each.

    Parameters
    ----------
    source : sequences
        Peaks, promoters or the like, as any source that `Sequences` takes.
    n : int
        The most motifs to find. Each one's sites are masked before the next is looked for.
    control : sequences, optional
        Records that should lack the motifs. A motif must then also be more frequent in the input,
        and may be a tandem repeat.
    rng : int or numpy.random.Generator, optional
        A seed for the records of a large input on which the search starts.
    p : float
        The largest p-value of a motif. It allows for the whole search.
    min_width, max_width : int
        Between which a motif's width is chosen, from 3 to 30.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        The default is DNA.
    strand : {"forward", "both"}, optional
        By default both for DNA, and forward for RNA.
    skip_masked, threads, max_memory, progress, genome_coordinates
        As for `Sequences`. `progress` counts the motifs once the input has been read.

    Returns
    -------
    Discovery

    Examples
    --------
    >>> from seqdice import Die
    >>> flanks = [Die([0.25] * 4).sample(40, rng=seed) for seed in range(30)]
    >>> discover_motifs([f"{x[:n]}TTGACGTCAA{x[n:]}".encode() for n, x in enumerate(flanks)])
    <Discovery in 30 records: TTGACGTCAA>
    """
    n, draw = whole_number(n, "n", 1), generator(rng)
    widths = _widths(min_width, max_width)
    fraction(p, "p")
    given = Sequences(source, alphabet, **options)
    strand = strand or ("both" if given.alphabet == DNA else "forward")
    check_tried_strands(strand, given.alphabet)
    both_strands = strand == "both"

    with with_origins(given) as (sequences, origins), Workers(given.threads) as workers:

        def usable(source: Sequences, like: str = "") -> RecordSet:
            # A control can tell whether tandem repeats matter. Sites in transposons may be bound,
            # and the search can tell those from the transposons.
            return RecordSet.read(source, _BYTES_PER_POSITION, like).for_search(
                both_strands, control is not None, widths.start, keeps_relatives=True
            )

        records = usable(sequences)
        others = None
        if control is not None:  # whose sites are diluted if it has wider peaks
            others = usable(as_control(control, given), "the input").no_longer_than(records, draw)
        found: list[Verdict] = []
        set_aside: list[Fit] = []
        succession = Succession(both_strands, widths, math.log(p), draw, workers)
        for verdict in islice(succession.motifs(records, others, set_aside), n):
            found.append(verdict)
            if given.progress is not None:
                given.progress(len(found), n)
        if others is not None and not found:
            for fit, _ in islice(succession.motifs(records, None, []), 1):
                note(
                    f"{_consensus(fit.probabilities, records.alphabet)} is in {fit.sites:,.0f} "
                    f"records, but {others.name}, with {len(others):,}, does not show it to be "
                    "rarer there."
                )
    if set_aside:
        repeats = [_consensus(fit.probabilities, records.alphabet) for fit in set_aside]
        note(f"Set aside as runs of a short unit or parts of repeats: {abridged(repeats, 4)}")
    if not found:
        note(f"{records.name}: no motif is significant at p = {p:g}.")
    return _described(sorted(found, key=lambda verdict: verdict.rank), records, strand, origins)


def _widths(least: int, most: int) -> range:
    least = whole_number(least, "min_width", 3)
    if whole_number(most, "max_width, which is at least min_width,", least) > WIDEST_MOTIF:
        raise InputError(f"max_width must be at most {WIDEST_MOTIF}; got {most}.")
    return range(least, most + 1)


def _consensus(probabilities: Floats, alphabet: Alphabet) -> str:
    """In IUPAC's codes for DNA and RNA, and otherwise with a dot where no letter leads."""
    if not alphabet.has_strands:
        letters = np.array(list(alphabet.letters))[probabilities.argmax(axis=1)]
        return "".join(np.where(probabilities.max(axis=1) > 0.4, letters, "."))
    is_usual = probabilities >= 0.4 * probabilities.max(axis=1, keepdims=True)
    codes = "".join(_IUPAC[bits] for bits in is_usual @ [1, 2, 4, 8])
    return codes.replace("T", alphabet.letters[3])


def _described(
    found: list[Verdict], records: RecordSet, strand: Strands, origins: Origins | None
) -> Discovery:
    searched = int(np.count_nonzero(records.letters >= SHORTEST_MOTIF))
    profiles, consensuses = [], []
    sites = [_sites(None, "", records, origins)]
    for number, (fit, _) in enumerate(found, 1):
        means = fit.probabilities
        consensuses.append(_consensus(means, records.alphabet))
        name = f"{number}-{consensuses[-1]}"
        profiles.append(Profile(means, name, records.alphabet, sites=fit.sites, strand=strand))
        sites.append(_sites(fit, name, records, origins))
    counts = np.array(list(map(len, sites[1:])), np.int64)
    table = Table(
        motif=np.array([profile.name for profile in profiles], object),
        consensus=np.array(consensuses, object),
        width=np.array(list(map(len, profiles)), np.int64),
        sites=counts,
        share=counts / searched,
        log_evidence=np.array([fit.evidence for fit, _ in found]),
        p=np.exp([log_p for _, log_p in found]),
        log10_p=np.array([log_p for _, log_p in found]) / math.log(10),
    )
    return Discovery(profiles, table, Table.joined(sites), searched)


def _sites(fit: Fit | None, name: str, records: RecordSet, origins: Origins | None) -> Table:
    """The best window of each record that more likely has a site than not. No fit gives no rows."""
    numbers = starts = np.empty(0, np.int64)
    posteriors, is_minus, width = np.empty(0), np.empty(0, bool), 1
    if fit is not None:
        found = fit.candidates
        # If nearly all records have a site, the posterior is high even where no window fits.
        fits = np.exp(found.log_ratios).sum(axis=1) > 1
        numbers = np.flatnonzero(fits & (found.posteriors.sum(axis=1) > 0.5))
        best = numbers, found.best[numbers]
        starts, is_minus = found.starts[best], found.is_minus[best].view(bool)
        posteriors, width = found.posteriors[numbers].sum(axis=1), len(fit.counts)
    codes = records.codes[starts[:, None] + np.arange(width)]
    codes[is_minus] = 3 - codes[is_minus, ::-1]
    starts = starts - records.edges[numbers] - 1
    offsets = starts + (width - records.lengths[numbers]) / 2
    names, stops = records.names[numbers], starts + width
    if origins is not None:
        names, starts, stops = origins.placed(numbers, starts, stops)
        is_minus = is_minus ^ origins.is_minus[numbers]
    return Table(
        record=names,
        start=starts,
        stop=stops,
        motif=np.full(len(numbers), name, object),
        score=np.round(1000 * posteriors).astype(np.int64),
        strand=np.where(is_minus, "-", "+"),
        match=np.array(spell_rows(codes, records.alphabet), str),
        offset=offsets,
    )

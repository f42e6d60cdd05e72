"""How often each codon stands for its amino acid."""

from typing import Unpack

import numpy as np

from seqdice.alphabet import DNA
from seqdice.checks import fraction
from seqdice.dice.codons import keys_in_frame
from seqdice.dice.genetic_codes import CHANGES, CODONS, STOP, amino_acids_of
from seqdice.dice.priors.dirichlet import Dirichlet
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Codes, Offsets
from seqdice.io.sequences.options import Options, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.io.sequences.windows import WindowSpans, WindowStatistic
from seqdice.notes import abridged, note
from seqdice.table import Table
from seqdice.words import Words

# Of all codons, the share that may lie in records with a stop codon inside. Pseudogenes and
# selenoproteins are a few per cent of a genome's CDSs. The wrong code interrupts most of them.
_MOST_INTERRUPTED = 0.2
_LONGEST_CDS = 200_000  # codons; titin has 36,000
_NAMES_SHOWN = 3
_ADVICE = (
    "Each record must be one coding sequence, from its first codon. For a genome, add --feature "
    "CDS, and --regions FILE if its annotation is another file; in Python, pass "
    'sd.regions(genome, annotation, feature="CDS").'
)


@lists_options
def codon_usage(
    source: Source, genetic_code: int = 1, level: float = 0.95, **options: Unpack[Options]
) -> Table:
    """Count the codons of coding sequences, and compare those of each amino acid.

    Each record is read in frame from its start. A codon with an ambiguous letter is skipped. The
    codons of an amino acid are the faces of a die with a flat Dirichlet prior: one seen n times
    among the N of its k synonyms has the posterior Beta(n + 1, N − n + k − 1).

    Parameters
    ----------
    source : sequences
        Any source that `Sequences` takes, with a record for each coding sequence.
    genetic_code : int
        NCBI's number, such as 2 for the mitochondria of vertebrates.
    level : float
        The posterior probability of each interval, between 0 and 1.
    skip_masked, threads, max_memory, progress, executor, temp_dir
        As for `Sequences`.

    Returns
    -------
    Table
        A row for each codon, by amino acid, and the stop codons last as ``*``. The columns are
        `codon`, `amino_acid`, `count`, `frequency`, which is n / N, and `ci_low` and `ci_high`,
        the ends of the central interval. The last three are NaN where N is 0.

    Raises
    ------
    InputError
        If stop codons inside records show that these are not coding sequences under this code.

    Examples
    --------
    >>> codon_usage(b"ATGTGTTGTTGCTGTTAA")[4:6]
    codon  amino_acid  count  frequency    ci_low   ci_high
    TGC    C               1       0.25  0.052745  0.716418
    TGT    C               3       0.75  0.283582  0.947255
    """
    amino_acids = amino_acids_of(genetic_code)
    level = fraction(level, "level")
    counts = _checked_counts(Sequences(source, DNA, **options), genetic_code)
    frequencies = np.full(len(CODONS), np.nan)
    intervals = np.full((len(CODONS), 2), np.nan)
    for amino_acid in set(amino_acids[counts > 0]):
        family = amino_acids == amino_acid
        seen = counts[family]
        frequencies[family] = seen / seen.sum()
        has_choice = len(seen) > 1
        intervals[family] = Dirichlet(seen + 1).interval(level) if has_choice else 1
    table = Table(
        codon=CODONS,
        amino_acid=amino_acids,
        count=counts,
        frequency=frequencies,
        ci_low=intervals[:, 0],
        ci_high=intervals[:, 1],
    )
    return table[np.lexsort([amino_acids, amino_acids == STOP])]


def _checked_counts(sequences: Sequences, genetic_code: int) -> Offsets:
    """The count of each codon, provided that few records have a stop codon before their end."""
    is_stop = amino_acids_of(genetic_code) == STOP
    counts, inner_counts = np.zeros((2, len(CODONS)), np.int64)
    records = interrupted_records = interrupted_codons = 0
    examples: list[str] = []
    # A span may start at a codon's last letter, and the kernel needs the codon before that one.
    statistic = WindowStatistic(_count_spans, overlap=5, cells_per_row=2 * len(CODONS))
    for rows in sequences.by_window(statistic):
        every, inner = rows.values[:, 0], rows.values[:, 1]
        sizes = every.sum(axis=1)
        if sizes.max(initial=0) > _LONGEST_CDS:
            raise InputError(
                f"{sequences.name}: the record {rows.names[sizes.argmax()]!r} has "
                f"{rows.stops[sizes.argmax()]:,} letters, too many for a gene. {_ADVICE}"
            )
        is_interrupted = inner[:, is_stop].any(axis=1)
        counts += every.sum(axis=0)
        inner_counts += inner.sum(axis=0)
        records += len(sizes)
        interrupted_records += int(is_interrupted.sum())
        interrupted_codons += int(sizes[is_interrupted].sum())
        examples += rows.names[is_interrupted][: _NAMES_SHOWN + 1 - len(examples)].tolist()
    if not counts.any():
        raise InputError(f"{sequences.name}: there is no valid codon.")
    found = (
        f"{sequences.name}: there are stop codons inside {interrupted_records:,} of {records:,} "
        f"records ({abridged(list(map(repr, examples)), _NAMES_SHOWN)})"
    )
    # A single one is no evidence: a selenoprotein has it, and so does a gene that is read through.
    if inner_counts[is_stop].sum() > 1 and interrupted_codons > _MOST_INTERRUPTED * counts.sum():
        raise InputError(f"{found}. {_remedy(inner_counts, genetic_code)}")
    if interrupted_records:
        note(f"{found}, as in pseudogenes and selenoproteins. Their codons were counted too.")
    return counts


def _count_spans(codes: Codes, spans: WindowSpans) -> Offsets:
    """Of shape (spans, 2, 64): the codons that end in each span, and those just before them.

    Over a record, the second are all of its codons but the last.
    """
    words = Words(3, DNA)
    counts = []
    step_back = np.where(spans.before >= 3, 3, 0)
    for starts, stops in (spans.starts, spans.stops), (spans.starts - step_back, spans.stops - 3):
        sizes, keys = keys_in_frame(words, codes, starts, stops, spans.before)
        keys += np.repeat(np.arange(len(sizes)) * len(CODONS), sizes)
        counts.append(np.bincount(keys, minlength=len(sizes) * len(CODONS)))
    return np.stack([flat.reshape(-1, len(CODONS)) for flat in counts], axis=1)


def _remedy(inner_counts: Offsets, genetic_code: int) -> str:
    """Name the genetic codes under which the stop codons all but vanish, if there are any."""
    stops = {code: amino_acids_of(code) == STOP for code in CHANGES}
    inner_stops = {code: inner_counts[is_stop].sum() for code, is_stop in stops.items()}
    fitting = [
        str(code)
        for code in CHANGES
        if stops[code].any() and 20 * inner_stops[code] < inner_stops[genetic_code]
    ]
    if not fitting:
        return _ADVICE
    commonest = CODONS[(inner_counts * stops[genetic_code]).argmax()]
    return (
        f"The commonest is {commonest}, which may be an amino acid here. If so, give the "
        f"organism's code with --genetic-code (genetic_code=). These fit: {', '.join(fitting)}; "
        f"Mycoplasma has 4, and the mitochondria of vertebrates 2. If not: {_ADVICE}"
    )

"""Markov models to and from the MEME Suite's background files."""

from itertools import chain
from typing import Unpack

from seqdice.alphabet import DNA, Alphabet
from seqdice.checks import non_negative, whole_number
from seqdice.counts.count import counts_for_model
from seqdice.counts.kmers import KmerCounts
from seqdice.io.archive import is_archive, load
from seqdice.io.formats.backgrounds import background_lines, read_frequencies
from seqdice.io.output import Destination, write_file
from seqdice.io.sequences.options import Options, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.io.streams import FilePath
from seqdice.markov.model import MarkovModel
from seqdice.words import Strands


def read_background(path: FilePath) -> MarkovModel:
    """A MEME background file as a model, with P(a | c) = f(ca) / Σ f(c·) at each order.

    Parameters
    ----------
    path : str or Path
        Such a file, or a saved `MarkovModel`.

    Returns
    -------
    MarkovModel
        Of the file's highest order. After a context that never occurs, all letters are as likely.
    """
    if is_archive(path):
        return load(path, MarkovModel)
    alphabet, frequencies = read_frequencies(path)
    tables = [each.reshape(-1, alphabet.size) for each in frequencies]
    for table in tables:
        table[table.sum(axis=1) == 0] = 1
        table /= table.sum(axis=1, keepdims=True)
    return MarkovModel.from_orders(tables, alphabet)


@lists_options
def write_background(
    source: Source | KmerCounts,
    path: Destination,
    order: int = 0,
    *,
    strand: Strands | None = None,
    pseudocount: float = 0.1,
    alphabet: str | Alphabet | None = None,
    **options: Unpack[Options],
) -> None:
    """Count sequences and write a MEME background file, with the numbers of ``fasta-get-markov``.

    A word of L letters that occurs n times among N has the frequency (n + c/Aᴸ) / (N + c).

    Parameters
    ----------
    source : sequences or counts
        Any source that `Sequences` takes; or a dense `KmerCounts`, or its archives.
    path : str, Path or binary file
        Where to write.
    order : int
        The file has the words of 1 to order + 1 letters.
    strand : {"both", "forward"}, optional
        The default pools DNA with its reverse complement, and takes anything else as written.
    pseudocount : float
        The c above, which is shared among the words of each length.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        The default is that of the counts, and otherwise DNA.
    skip_masked, threads, max_memory, progress, executor, temp_dir
        As for `Sequences`.
    """
    order = whole_number(order, "order", 0)
    pseudocount = non_negative(pseudocount, "pseudocount")
    counts = counts_for_model(Sequences(source, alphabet, **options), order + 1, strand)
    counts = counts.with_strand(strand or ("both" if counts.alphabet == DNA else "forward"))
    heading = (
        f"# {order}-order Markov frequencies\n"
        f"# records: {counts.records}    letters: {counts.letters}    "
        f"ambiguous or masked: {counts.skipped}    strand: {counts.strand}\n"
    )
    tables = [counts.shorter(k).to_numpy() for k in range(1, order + 2)]
    write_file(
        chain([heading.encode()], background_lines(tables, counts.alphabet, pseudocount)), path
    )

"""Several sources that are kept apart, each of which is sequences, counts or saved counts."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from seqdice.alphabet import Alphabet
from seqdice.counts.count import budget_of, count_kmers, given_counts
from seqdice.counts.dense import DenseCounts
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.strands import as_canonical
from seqdice.errors import InputError
from seqdice.io.archive import is_archive, read_archive
from seqdice.io.sequences.generated import Records
from seqdice.io.sequences.inputs import is_one_item, is_path, letters_or_file
from seqdice.io.sequences.source import Sequences
from seqdice.notes import warn
from seqdice.parallel import Progress
from seqdice.words import Strand, Words

USUAL_K = 21  # long enough that a word is seldom in a genome by chance
_TOLERABLE_CHANCE = 0.01  # that a table has a word taken at random

Sources = Iterable[Any] | Mapping[str, Any] | Sequences
"""A source for each sample."""


@dataclass(frozen=True)
class Sample:
    name: str
    sequences: Sequences

    @cached_property
    def counted(self) -> Words | None:
        """The words that have been counted, or None if this sample is sequences."""
        for item in self.sequences.inputs.known[:1]:
            if isinstance(item, KmerCounts):
                return item._words
            if is_path(item) and is_archive(item):
                with read_archive(item, KmerCounts) as archive:
                    return Words.checked(
                        archive.meta["k"], archive.alphabet, archive.meta["strand"]
                    )
        return None

    def changed(self, **options: Any) -> "Sample":
        return replace(self, sequences=self.sequences.changed(**options))

    def counts(self, words: Words, exact: bool = True) -> KmerCounts:
        """What counting these words gives, also from counts of longer words or of one strand.

        Unless `exact`, it is enough that they have the right words.
        """
        if self.counted is None:
            return count_kmers(self.sequences, words.k, words.alphabet, words.strand)
        counts = given_counts(self.sequences, keep_dense=self.counted.k > words.k)
        assert counts is not None
        problem = f"{self.name} ({self.counted}) cannot give the words that are needed ({words})."
        is_plain_table = isinstance(counts._store, DenseCounts) and counts.min_count == 1
        if counts.k < words.k or (counts.k > words.k and not is_plain_table):
            raise InputError(f"{problem} Leave k out, or count again.")
        counts = counts.shorter(words.k)
        if (counts.strand, words.strand) == ("forward", "canonical"):
            if exact and counts.min_count > 1:
                raise InputError(
                    f"{problem} The rare words of each strand are lost. Count again, canonical."
                )
            counts = as_canonical(counts, budget_of(self.sequences), self.sequences.threads)
        elif counts.strand == "forward" and is_plain_table:
            counts = counts.with_strand(words.strand)
        if counts._words != words:
            raise InputError(f"{problem} Count again.")
        return counts


def samples_of(sources: Sources, alphabet: str | Alphabet | None, **options: Any) -> list[Sample]:
    """A sample for each item of a list or a mapping, or for each file of a `Sequences`."""
    if isinstance(sources, Sequences):
        whole = Sequences(sources, alphabet, **options)
        if files := whole.inputs.separate_files():
            return together([Sample(os.fspath(path), whole.of_file(path)) for path in files])
        return [Sample(whole.name, whole)]
    if isinstance(sources, Mapping):
        named = [(str(name), letters_or_file(source)) for name, source in sources.items()]
    else:
        items = [sources] if is_one_item(sources) and not isinstance(sources, Records) else sources
        named = [_named(item, f"sample{number}") for number, item in enumerate(items, 1)]
    return together([Sample(name, Sequences(item, alphabet, **options)) for name, item in named])


def _named(item: Any, default: str) -> tuple[str, Any]:
    """A pair is a name and a source, unless it is two files, as paired reads are."""
    if isinstance(item, tuple) and len(item) == 2 and not _is_two_files(*item):
        name, source = item
        return str(name), letters_or_file(source)
    first = item[0] if isinstance(item, list | tuple) and item else item
    return (os.fspath(first) if is_path(first) else str(getattr(first, "id", default))), item


def _is_two_files(first: Any, second: Any) -> bool:
    """The first may be mistyped, which must not make it a name."""
    if not (is_path(first) and is_path(second)) or first == second:
        return False
    suffix = Path(first).suffix
    return os.path.isfile(first) or (bool(suffix) and os.fspath(second).endswith(suffix))


def together(samples: list[Sample]) -> list[Sample]:
    """With progress that runs on from one to the next, and with options only where they apply.

    If all are counts, those that none can honour are left for them to refuse.
    """
    sizes = [sample.sequences.inputs.stored_size() for sample in samples]
    total = None if None in sizes else sum(filter(None, sizes))
    has_sequences = any(sample.counted is None for sample in samples)
    adjusted, before = [], 0
    for sample, size in zip(samples, sizes, strict=True):
        if has_sequences and sample.counted:
            sample = sample.changed(skip_masked=False, executor=None)
        if progress := sample.sequences.progress:
            sample = sample.changed(progress=partial(_report, progress, before, total))
        adjusted.append(sample)
        before += size or 0
    return adjusted


def _report(progress: Progress, before: int, total: int | None, done: int, _: int | None) -> None:
    progress(before + done, total)


def common_words(samples: list[Sample], k: int | None, strand: Strand | None = None) -> Words:
    """The words to count in all: by default as long as those counted already, and canonical."""
    counted = [sample for sample in samples if sample.counted]
    lengths = {sample.counted.k: sample.name for sample in counted if sample.counted}
    if k is None and len(lengths) > 1:
        listed = "; ".join(f"{name} has {length}" for length, name in lengths.items())
        raise InputError(f"Cannot combine counts that differ in k: {listed}.")
    known = [
        each.counted.alphabet if each.counted else each.sequences.known_alphabet for each in samples
    ]
    alphabet = next(filter(None, known), None) or samples[0].sequences.alphabet
    usual: Strand = "canonical" if alphabet.has_strands else "forward"
    return Words.checked(
        next(iter(lengths), USUAL_K) if k is None else k, alphabet, strand or usual
    )


def counted_strand(samples: list[Sample]) -> Strand | None:
    """The strand of those that are counts, if there are any."""
    strands = {sample.counted.strand: sample.name for sample in samples if sample.counted}
    if len(strands) > 1:
        listed = "; ".join(f"{name} is {strand}" for strand, name in strands.items())
        raise InputError(f"Cannot combine counts that differ in strand: {listed}.")
    return next(iter(strands), None)


def warn_of_chance(words: Words, distinct: int, consequence: str) -> None:
    """If a table of so many words would have many of an unrelated sequence's."""
    possible = words.possible / (2 if words.strand == "canonical" else 1)
    if (chance := min(1, distinct / possible)) > _TOLERABLE_CHANCE:
        warn(
            f"A table has {chance:.0%} of all words of {words.k} letters, so {consequence}. "
            "Use a larger k."
        )

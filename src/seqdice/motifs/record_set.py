"""Short records in memory, such as peaks or promoters, to look for motifs in."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.io.stretches import copy_stretches
from seqdice._kernels.motifs.masking import mark_copies, mark_relatives, mark_tandem_repeats
from seqdice.alphabet import PROTEIN, Alphabet
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import BREAK, OTHER_ALPHABET, Block, Codes, Coding, Offsets
from seqdice.io.sequences.in_memory import DecodedRecords
from seqdice.io.sequences.source import Sequences, Source
from seqdice.notes import note
from seqdice.parallel import Workers

LONGEST_RECORD = 100_000
LEAST_RECORDS = 3
SHORTEST_MOTIF = 5

_NUCLEOTIDES_IN_NO_PROTEIN = 0.9  # as a share of the letters
_MUCH_MASKED = 0.08
_MOST_RELATED = 0.35  # of the letters. Random stretches of a human genome have about 0.15
_MOST_SEED_SLOTS = 1 << 20
_MASKED = BREAK + ord("-")
_CHANCE_OF_A_REPEAT = 4.0**-11  # at each position, for one period


@dataclass(frozen=True, eq=False)
class RecordSet:
    """Record r is ``codes[edges[r]:edges[r + 1]]``, and starts with its mark, BREAK."""

    name: str  # of the source, for a message
    alphabet: Alphabet
    codes: Codes
    edges: Offsets
    names: NDArray[np.object_]

    @classmethod
    def read(cls, sequences: Sequences, bytes_per_position: int, like: str = "") -> Self:
        """The job needs so many bytes for each position. `like` is what set the alphabet, if no
        option did.
        """
        advice = f"It must have the alphabet of {like}, {sequences.alphabet}." if like else ""
        try:
            records = cls._read(sequences, bytes_per_position)
        except InputError as error:
            cause, names_the_option, _ = str(error).partition(OTHER_ALPHABET)
            if not (like and names_the_option):
                raise
            raise InputError(f"{cause} {advice}") from None
        if records.alphabet == PROTEIN:  # of which every letter of DNA is a letter too
            counts = records.letter_counts
            nucleotides = counts[[PROTEIN.letters.index(letter) for letter in "ACGTN"]].sum()
            if nucleotides > _NUCLEOTIDES_IN_NO_PROTEIN * counts.sum():
                advice = advice or "Give the alphabet dna or rna."
                raise InputError(f"{records.name} looks like DNA or RNA, not protein. {advice}")
        return records

    @classmethod
    def _read(cls, sequences: Sequences, bytes_per_position: int) -> Self:
        """A genome is refused at its first block."""
        parts, names = [], []
        size = 0
        with Workers(sequences.threads) as workers:
            for located in sequences.not_empty(sequences.located_blocks(0, workers)):
                spans = located.spans
                if (too_long := spans.records[spans.end_positions > LONGEST_RECORD]).size:
                    raise InputError(
                        f"{sequences.name}: the record {located.names(too_long)[0]!r} has over "
                        f"{LONGEST_RECORD:,} positions, as a genome's would. Give peaks or "
                        "promoters, as with --regions peaks.bed --region-width 100 (sd.regions)."
                    )
                parts.append(located.block.codes)
                names += located.block.names
                size += len(parts[-1])
                what = f"Looking for motifs in {size:,} positions or more"
                sequences.require_memory(bytes_per_position * size, what)
        codes = np.concatenate(parts)
        edges = np.append(np.flatnonzero(codes == BREAK), len(codes))
        return cls(sequences.name, sequences.alphabet, codes, edges, np.array(names, object))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def lengths(self) -> Offsets:
        """In positions, valid or not."""
        return np.diff(self.edges) - 1

    @property
    def letters(self) -> Offsets:
        """How many valid letters each record has."""
        return np.add.reduceat(self.codes < BREAK, self.edges[:-1], dtype=np.int64)

    @property
    def letter_counts(self) -> Offsets:
        """How often each letter occurs in all the records."""
        return np.array(
            [np.count_nonzero(self.codes == code) for code in range(self.alphabet.size)]
        )

    def as_source(self) -> Sequences:
        """For any function that reads sequences. The records lose their names."""
        block = Block(self.codes, 0, b"\n" * len(self))
        return Sequences(DecodedRecords([block], Coding(self.alphabet)), self.alphabet)

    @property
    def longest_run(self) -> int:
        return int(np.diff(np.flatnonzero(self.codes >= BREAK), append=len(self.codes)).max()) - 1

    def chosen(self, records: Offsets) -> Self:
        """These records, in this order."""
        sizes = np.diff(self.edges)[records]
        edges = np.append(0, sizes.cumsum())
        codes = np.empty(edges[-1], np.uint8)
        copy_stretches(self.codes, self.edges[records], sizes, edges[:-1], codes)
        return replace(self, codes=codes, edges=edges, names=self.names[records])

    def without_copies(self, either_strand: bool) -> Self:
        """With what repeats earlier input masked, since it is no new evidence.

        That is whole records, and long stretches, as overlapping peaks share. One stretch of 48
        letters in eight is looked up, so a copy of 70 letters is found 19 times in 20.
        A record that is mostly such stretches is a copy with errors, and is masked whole.
        """
        is_copy = np.zeros(len(self.codes), np.uint8)
        slots = 1 << (2 * len(self.edges) + len(self.codes) // 3).bit_length()
        mark_copies(self.codes, self.edges, either_strand, np.zeros(slots, np.uint64), is_copy)
        copied = np.add.reduceat(is_copy, self.edges[:-1], dtype=np.int64)
        is_copy |= np.repeat(2 * copied > self.lengths, np.diff(self.edges))
        return self.masked(is_copy.view(bool))

    def without_relatives(self, either_strand: bool) -> Self:
        """With stretches of DNA or RNA masked that are much like earlier ones, as Alus are.

        Not if they are much of the input: that is a family chosen on purpose, or a library with
        fixed flanks, and what it shares is what is being looked for.
        """
        if not self.alphabet.has_strands:
            return self
        is_relative = np.zeros(len(self.codes), np.uint8)
        latest = np.zeros(min(2 << len(self.codes).bit_length(), _MOST_SEED_SLOTS), np.int64)
        mark_relatives(self.codes, either_strand, latest, is_relative)
        if np.count_nonzero(is_relative) > _MOST_RELATED * self.letters.sum():
            return self
        return self.masked(is_relative.view(bool))

    def without_tandem_repeats(self) -> Self:
        """With runs of a unit of 1 to 6 letters masked: for DNA, from 11 letters past the first."""
        is_repeat = np.zeros(len(self.codes), np.uint8)
        least_score = math.ceil(-math.log(_CHANCE_OF_A_REPEAT, self.alphabet.size) - 1e-9)
        mark_tandem_repeats(self.codes, least_score, is_repeat)
        return self.masked(is_repeat.view(bool))

    def masked(self, is_masked: NDArray[np.bool_]) -> Self:
        """With these positions of `codes` made gaps. Records keep their places and lengths."""
        is_hidden = is_masked & (self.codes < BREAK)
        return replace(self, codes=np.where(is_hidden, np.uint8(_MASKED), self.codes))

    def no_longer_than(self, others: Self, rng: np.random.Generator) -> Self:
        """With each record masked but for its middle: as many letters as the others have at its
        quantile of length.
        """
        letters = self.letters
        ranks = np.lexsort([rng.random(len(self)), letters]).argsort()
        allowed = np.sort(others.letters)[(2 * ranks + 1) * len(others) // (2 * len(self))]
        excess = np.maximum(letters - allowed, 0)
        # Each record's valid letters are three stretches: dropped, kept and dropped.
        stretches = np.c_[excess // 2, letters - excess, excess - excess // 2]
        is_dropped = np.zeros(len(self.codes), bool)
        pattern = np.tile([True, False, True], len(self))
        is_dropped[self.codes < BREAK] = np.repeat(pattern, stretches.ravel())
        return self.masked(is_dropped)

    def for_search(
        self,
        either_strand: bool,
        keeps_repeats: bool,
        shortest: int = SHORTEST_MOTIF,
        keeps_relatives: bool = False,
    ) -> Self:
        """Masked, provided that enough is left for a motif of `shortest` letters.

        `keeps_repeats` keeps tandem repeats and relatives alike.
        """
        masked = self.without_copies(either_strand)
        if not keeps_repeats:
            if not keeps_relatives:
                masked = masked.without_relatives(either_strand)
            masked = masked.without_tandem_repeats()
        masked.require_enough(shortest)
        if (lost := 1 - masked.letters.sum() / self.letters.sum()) > _MUCH_MASKED:
            repeats = "" if keeps_repeats else " or repeats; with a control, those are kept"
            note(f"{self.name}: {lost:.0%} of the letters are masked, as copies{repeats}.")
        return masked

    def require_enough(self, shortest: int = SHORTEST_MOTIF) -> None:
        """Call this after any masking."""
        usable = int(np.count_nonzero(self.letters >= shortest))
        if usable >= LEAST_RECORDS:
            return
        if len(self) < LEAST_RECORDS:
            cause = f"there are too few records ({len(self)})"
        elif np.count_nonzero(self.lengths >= shortest) < LEAST_RECORDS:
            cause = "the records are too short"
        else:
            cause = "nearly all records are copies, repeats or ambiguous letters"
        raise InputError(
            f"{self.name}: {cause}. Give at least {LEAST_RECORDS} different ones of "
            f"{shortest} letters or more. To search one sequence "
            "for known motifs, use seqdice scan."
        )


def as_control(control: Source, given: Sequences) -> Sequences:
    """To be read as the input is."""
    sequences = Sequences(
        control,
        given.alphabet,
        skip_masked=given.skip_masked,
        threads=given.threads,
        max_memory=given.max_memory,
    )
    is_in_memory = sequences.name == "the input"
    return sequences.changed(_name="the control") if is_in_memory else sequences

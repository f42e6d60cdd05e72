"""Log-likelihoods of records and windows, as a stream."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.io.sequences.blocks import Coding, Offsets
from seqdice.io.sequences.by_function import located_blocks, windows
from seqdice.io.sequences.records import Located
from seqdice.io.sequences.source import Source
from seqdice.parallel import Progress, Workers


class Scores(NamedTuple):
    """Each row of `sums` has the number of valid letters, then the score under each model."""

    names: NDArray[np.object_]
    records: Offsets
    starts: Offsets
    stops: Offsets
    sums: Floats

    def rows(self, chosen: Any) -> "Scores":
        return Scores(*(column[chosen] for column in self))


@dataclass(frozen=True)
class Scorer:
    alphabet: Alphabet
    orders: Sequence[int]
    log_tables: Sequence[Floats]

    def by_record(
        self,
        source: Source,
        skip_masked: bool,
        threads: int | None,
        progress: Progress | None,
        window: int | None = None,
    ) -> Iterator[Scores]:
        """A row for each record, or for each of its windows."""
        score_spans, size = _kernels.scoring.score_spans, self.alphabet.size

        def score(located: Located) -> Scores:
            spans = windows(located.spans, window) if window else located.spans
            sums = np.empty((len(spans.starts), 1 + len(self.orders)))
            for order, table, out in zip(self.orders, self.log_tables, sums.T[1:], strict=True):
                score_spans(located.block.codes, *spans[:2], size, order, table, out, sums[:, 0])
            stops = spans.positions + spans.stops - spans.starts
            return Scores(located.names(spans.records), spans.records, spans.positions, stops, sums)

        coding = Coding(self.alphabet, skip_masked, overlap=max(self.orders))
        with Workers(threads) as workers:
            blocks = located_blocks(source, coding, workers, progress)
            yield from _rejoined(workers.map(score, blocks), window)


def reverse_strand_table(log_table: Floats, order: int) -> Floats:
    """The scores whose sum along a run of nucleotides is ln P(its reverse complement).

    `log_table` has ln P(last letter | the others) for the words of 0 to order + 1 letters. One more
    letter at the end of a run goes at the start of its reverse complement, where it changes only
    the first order + 1 terms. So with L(w) = ln P(reverse complement of w), the last letter of the
    word w scores L(w) − L(w less that letter), and the same kernel serves both strands.
    """
    joint, shorter, scores = np.zeros(1), np.zeros(1), [np.zeros(1)]
    for length in range(1, order + 2):
        first = (4**length - 1) // 3  # the slot of the first word of this length
        joint = np.repeat(joint, 4) + log_table[first : first + 4**length]
        # With an axis for each letter, complementing reverses each axis, and reversing their order.
        mirrored = joint[::-1].reshape((4,) * length).transpose().ravel()
        before = np.repeat(shorter, 4)
        impossible = np.full(len(joint), -np.inf)
        scores.append(np.subtract(mirrored, before, out=impossible, where=before > -np.inf))
        shorter = mirrored
    return np.concatenate(scores)


def _rejoined(batches: Iterable[Scores], window: int | None) -> Iterator[Scores]:
    """Hold back each batch's last row, in case the next block has more of it."""
    last: Scores | None = None
    for batch in batches:
        if not len(batch.records):
            yield batch
            continue
        if last is not None:
            same_window = not window or batch.starts[0] % window
            if last.records[0] == batch.records[0] and same_window:
                batch.starts[0] = last.starts[0]
                batch.sums[0] += last.sums[0]
            else:
                batch = Scores._make(map(np.concatenate, zip(last, batch, strict=True)))
        if len(batch.records) > 1:
            yield batch.rows(slice(-1))
        last = batch.rows(slice(-1, None))
    if last is not None:
        yield last

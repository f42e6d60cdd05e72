"""A table's counts along one sequence, and over each of many."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.counts.index import Finder
from seqdice.counts.matrix_rows import SparseRows
from seqdice.counts.sorted.segments import Counts
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import BREAK, Block, Codes
from seqdice.io.sequences.source import Sequences
from seqdice.io.sequences.windows import WindowRows, WindowSpans, WindowStatistic
from seqdice.parallel import Workers
from seqdice.table import Table


def ends_a_word(codes: Codes, k: int) -> NDArray[np.bool_]:
    """For each code, whether it and the k − 1 before it are all valid letters."""
    breaks_before = np.zeros(len(codes) + 1, np.int32)
    np.cumsum(codes >= BREAK, dtype=np.int32, out=breaks_before[1:])
    is_end = np.zeros(len(codes), bool)
    is_end[k - 1 :] = breaks_before[k:] == breaks_before[:-k]
    return is_end


def counts_along(finder: Finder, sequences: Sequences) -> Counts:
    """The count of the word that starts at each position of the only record."""

    def by_last_letter(block: Block) -> tuple[Counts, int]:
        found = finder.in_spans(block.codes, np.array([block.lead]), np.array([len(block.codes)]))
        counts = np.zeros(len(block.codes), np.uint64)
        counts[ends_a_word(block.codes, finder.k)] = found.counts
        return counts[block.lead :], block.records

    parts: list[Counts] = []
    records = size = 0
    with Workers(sequences.threads) as workers:
        results = sequences.map_blocks(by_last_letter, sequences.coding(finder.k - 1), workers)
        for counts, opened in sequences.not_empty(results):
            if (records := records + opened) > 1:
                raise InputError(
                    f"{sequences.name} has several records. Pass one at a time, as "
                    "sd.read_sequences gives them; or for a row each, use coverage."
                )
            size += len(counts)
            if parts:  # 8 bytes for each here, and as many when they are joined
                sequences.require_memory(16 * size, f"A track of {size:,} positions or more")
            parts.append(counts)
    # The record's mark comes first, and the first word ends k − 1 positions after it starts.
    return np.concatenate([*parts, np.zeros(finder.k - 1, np.uint64)])[finder.k :]


def coverage_of(finder: Finder, sequences: Sequences) -> Table:
    """A median does not add. So the statistic is a histogram: how many words have each count."""
    statistic = WindowStatistic(
        partial(_histograms, finder),
        overlap=finder.k - 1,
        add=SparseRows.plus,
        concatenate=SparseRows.concatenate,
    )
    batches = map(_summarised, sequences.by_window(statistic))
    return Table.joined(sequences.kept(batches, "The coverage"))


def _histograms(finder: Finder, codes: Codes, spans: WindowSpans) -> SparseRows:
    counts, edges = finder.in_spans(codes, spans.starts, spans.stops)
    words = np.empty(len(counts), np.uint64)
    _kernels.sorting.count_values(counts, edges, words)
    return SparseRows(edges, counts[: edges[-1]].copy(), words[: edges[-1]].copy())


def _summarised(rows: WindowRows) -> Table:
    histograms: SparseRows = rows.values
    counts, edges = histograms.keys, histograms.edges
    words_in_cell = histograms.counts.view(np.int64)
    # Lay the records' words end to end, each record's in order of count. So many precede each cell:
    before = np.append(0, words_in_cell.cumsum())
    found_before = np.append(0, (words_in_cell * (counts > 0)).cumsum())
    words = np.diff(before[edges])

    has_words = words > 0
    middle_ranks = before[edges[:-1]] + np.array([(words - 1) // 2, words // 2])
    middle_cells = before.searchsorted(middle_ranks[:, has_words], "right") - 1
    median = np.full(len(words), np.nan)
    median[has_words] = counts[middle_cells].mean(axis=0)
    return Table(record=rows.names, words=words, found=np.diff(found_before[edges]), median=median)

"""Where in some sequences the words of a table lie."""

from functools import partial

import numpy as np

from seqdice.counts.coverage import ends_a_word
from seqdice.counts.index import Finder
from seqdice.counts.kmers import KmerCounts
from seqdice.io.sequences.coordinates import Origins
from seqdice.io.sequences.records import Located
from seqdice.io.sequences.source import Sequences
from seqdice.parallel import Workers
from seqdice.table import Table


def located_words(
    table: KmerCounts, sequences: Sequences, origins: Origins | None
) -> tuple[Table, Table]:
    """Each record's `words` and how many are `found`; and the intervals that those cover."""
    with Workers(sequences.threads) as workers:
        blocks = sequences.located_blocks(table.k - 1, workers)
        results = workers.map(partial(_in_block, Finder(table, sequences)), blocks)
        spans, stretches = map(Table.joined, zip(*results, strict=True))

    firsts = np.flatnonzero(np.diff(spans["number"], prepend=-1))
    names = spans["record"][firsts]
    sums = {name: np.add.reduceat(spans[name], firsts) for name in ("words", "found")}
    joined = _overlaps_joined(stretches)
    places = {name: joined[name] for name in ("start", "stop", "words")}
    intervals = Table(record=names[joined["number"]], **places)
    if origins is not None:
        intervals = origins.moved(joined["number"], intervals)
    return Table(record=names, **sums), intervals


def _in_block(finder: Finder, located: Located) -> tuple[Table, Table]:
    """A row for each span, and one for each stretch of found words. Records go by `number`."""
    codes, spans = located.block.codes, located.spans
    found = finder.in_spans(codes, spans.starts, spans.stops)
    by_span = Table(
        number=spans.records,
        record=located.names(spans.records),
        words=found.words_by_span,
        found=found.found_by_span,
    )
    hits = np.flatnonzero(found.counts)
    span = found.edges.searchsorted(hits, "right") - 1
    last_codes = np.flatnonzero(ends_a_word(codes, finder.k))[hits] if len(hits) else hits
    stops = last_codes + 1 + (spans.positions - spans.starts)[span]
    each_word = Table(
        number=spans.records[span], start=stops - finder.k, stop=stops, words=np.ones_like(stops)
    )
    return by_span, _overlaps_joined(each_word)


def _overlaps_joined(rows: Table) -> Table:
    """Intervals whose starts and stops both rise, with those that overlap made one."""
    if not len(rows):
        return rows
    is_apart = (np.diff(rows["number"]) > 0) | (rows["start"][1:] >= rows["stop"][:-1])
    firsts = np.flatnonzero(np.append(True, is_apart))
    return Table(
        number=rows["number"][firsts],
        start=rows["start"][firsts],
        stop=np.maximum.reduceat(rows["stop"], firsts),
        words=np.add.reduceat(rows["words"], firsts),
    )

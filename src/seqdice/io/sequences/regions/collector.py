"""From excerpts in the order of the source to records in the order of the annotation.

Kept letters wait in one queue. A letter's *address* is the number that were kept before it.
"""

import string
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.io.stretches import copy_stretches
from seqdice.alphabet import RNA, Alphabet
from seqdice.errors import InputError
from seqdice.io.annotations.annotation import Annotation
from seqdice.io.sequences import blocks
from seqdice.io.sequences.blocks import BREAK, INVALID, Block, Codes, Coding, Offsets
from seqdice.io.sequences.coordinates import Origins
from seqdice.io.sequences.regions.covers import Covers, Excerpt
from seqdice.io.sequences.regions.matching import Matches
from seqdice.machine import memory_limit, require_memory
from seqdice.parallel import slices

_PATIENCE = 1 << 26  # letters to hold for the sake of an exact name that may yet come
_REGIONS_AT_ONCE = 1 << 16
_CODON = 3


class Plan(NamedTuple):
    """An annotation, made ready for any number of passes."""

    annotation: Annotation
    covers: Covers
    keeps_frame: bool  # whether a region that loses its start must lose whole codons


class _Stretches(NamedTuple):
    """The intervals of some regions, as they will be written."""

    addresses: Offsets
    lengths: Offsets
    is_minus: NDArray[np.bool_]
    places: Offsets  # in the output, which has a mark before each region


def complements_of(coding: Coding, alphabet: Alphabet | None) -> bytes:
    """The complement of each code, or INVALID. `alphabet` is the source's own, if it has one."""
    is_verbatim = set(string.ascii_letters) <= set(coding.alphabet.letters)
    if not (coding.alphabet.has_strands or is_verbatim) or (alphabet and not alphabet.has_strands):
        return bytes([INVALID]) * 256
    bases = "ACGTURYKMBVDHSWNX"
    partners = ("U" if RNA in (alphabet, coding.alphabet) else "T") + "GCAAYRMKVBHDSWNX"
    pairs = zip(f"{bases}{bases.lower()}-.*?", f"{partners}{partners.lower()}-.*?", strict=True)
    codes = {ord(base): coding.table[ord(partner)] for base, partner in pairs}
    return bytes(codes.get(symbol, INVALID) for symbol in coding.symbols)


class Collector:
    """One pass. After it, `report` says what was not taken whole."""

    def __init__(self, plan: Plan, source: str, complements: bytes, max_memory: int | None) -> None:
        self._plan = plan
        self._annotation = plan.annotation
        self._source = source
        self._complements = complements
        self._limit = memory_limit(max_memory)
        self._matches = Matches(plan.annotation, plan.covers.groups, source)
        self._held = bytearray()
        self._first_address = 0
        self._leases: deque[tuple[int, int]] = deque()  # an excerpt's size, and its last user
        self._next = 0  # the first region that has not been given out
        self._absent = self._beyond = self._cut = 0

    def records(self, excerpts: Iterable[Excerpt]) -> Iterator[tuple[Block, Origins] | None]:
        """Blocks with no lead, each with the origins of its records; and None after an excerpt."""
        worth_a_block = min(blocks.BLOCK_SIZE, self._limit // 8)
        fresh = 0
        for excerpt in excerpts:
            self._matches.advance(excerpt, self._first_address + len(self._held))
            if size := len(excerpt.codes):
                if len(self._held) + size > self._limit:
                    what = f"Holding regions of {self._annotation.origin} until their turn"
                    require_memory(len(self._held) + size, what, self._limit)
                self._held += excerpt.codes.data
                self._leases.append((size, self._plan.covers.last_user(excerpt)))
                fresh += size
            if fresh > worth_a_block:
                fresh = 0
                yield from self._released(self._complete())
            yield None
        self._matches.finish()
        yield from self._released(len(self._annotation.names))
        if self._absent + self._beyond == self._next:
            raise InputError(f"{self.report()} Are the files of one assembly?")

    def report(self) -> str:
        """Empty if every region was taken whole."""
        lacking = self._matches.absent()
        counts = {
            f"left out, on records that {self._source} lacks ({lacking})": self._absent,
            "left out, beyond a record's end": self._beyond,
            "cut short by a record's start or end": self._cut,
        }
        facts = "; ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        whole = f"Of {self._next:,} regions in {self._annotation.origin}"
        return facts and f"{whole}: {facts}.{self._matches.advice()}"

    def _complete(self) -> int:
        """The first region that still waits for letters, or for its record to be certain."""
        annotation, matches = self._annotation, self._matches
        trusts_guesses = len(self._held) > min(_PATIENCE, self._limit // 4)
        start, step = int(annotation.edges[self._next]), 256
        while start < len(annotation.records):
            some = slice(start, start + step)
            records = annotation.records[some]
            is_ready = matches.is_found(records) if trusts_guesses else matches.is_exact(records)
            is_ready &= matches.has_ended[records] | (
                matches.reached[records] >= annotation.stops[some]
            )
            if not is_ready.all():
                return int(annotation.edges.searchsorted(start + is_ready.argmin(), "right")) - 1
            start, step = some.stop, 2 * step
        return len(annotation.names)

    def _released(self, stop: int) -> Iterator[tuple[Block, Origins]]:
        while self._next < stop:
            regions = slice(self._next, min(stop, self._next + _REGIONS_AT_ONCE))
            yield from self._blocks(regions)
            self._next = regions.stop
        while self._leases and self._leases[0][1] < self._annotation.edges[stop]:
            size, _ = self._leases.popleft()
            del self._held[:size]
            self._first_address += size

    def _blocks(self, regions: slice) -> Iterator[tuple[Block, Origins]]:
        annotation, matches = self._annotation, self._matches
        edges = annotation.edges[regions.start : regions.stop + 1]
        intervals = slice(edges[0], edges[-1])
        firsts, counts = edges[:-1] - edges[0], np.diff(edges)
        records, is_minus = annotation.records[intervals], annotation.is_minus[intervals]
        matches.is_used[records] = True
        starts, stops, is_kept = self._taken(regions, intervals, firsts, counts)

        lengths = (stops - starts) * np.repeat(is_kept, counts)
        with_marks = lengths.copy()
        with_marks[firsts] += is_kept
        ends = with_marks.cumsum()
        addresses = matches.addresses[records] + self._plan.covers.offsets[intervals]
        addresses += starts - annotation.starts[intervals].clip(0) - self._first_address
        stretches = _Stretches(addresses, lengths, is_minus, places=ends - lengths)

        kept = firsts[is_kept]
        marks = stretches.places[kept] - 1
        names = np.array(annotation.names[regions], object)[is_kept]
        genome_names = matches.names[records[kept]]
        lefts = np.minimum.reduceat(starts, firsts)[is_kept]
        rights = np.maximum.reduceat(stops, firsts)[is_kept]
        plain = names == ""
        names[plain] = list(
            map(
                "{}:{}-{}".format,
                genome_names[plain],
                lefts[plain].tolist(),
                rights[plain].tolist(),
            )
        )
        origins = Origins.of(
            names, genome_names, lefts, rights, is_minus[kept], counts[is_kept] == 1
        )
        for part in slices(int(ends[-1]), blocks.BLOCK_SIZE):
            opened = slice(*marks.searchsorted([part.start, part.stop]))
            codes = self._copied(stretches, ends, part)
            codes[marks[opened] - part.start] = BREAK
            if is_minus.any() and (codes == INVALID).any():
                raise InputError(
                    f"{annotation.origin} has regions on the minus strand, and {self._source} is "
                    "not DNA or RNA. Remove the strands from the regions."
                )
            name_lines = "\n".join([*names[opened], ""]).encode(errors="surrogateescape")
            yield Block(codes, 0, name_lines), origins.rows(opened)

    def _taken(
        self, regions: slice, intervals: slice, firsts: Offsets, counts: Offsets
    ) -> tuple[Offsets, Offsets, NDArray[np.bool_]]:
        """The starts and stops within the records and past the phase, and which regions remain."""
        annotation = self._annotation
        records, is_minus = annotation.records[intervals], annotation.is_minus[intervals]
        reached = self._matches.reached[records]
        starts = annotation.starts[intervals].clip(0, reached)
        stops = annotation.stops[intervals].clip(0, reached)
        lengths = stops - starts
        lost = annotation.stops[intervals] - annotation.starts[intervals] - lengths

        is_found = np.logical_and.reduceat(self._matches.is_found(records), firsts)
        is_moved = (lost > 0) | (starts < annotation.starts[intervals])
        is_cut = is_found & np.logical_or.reduceat(is_moved, firsts)
        is_beyond = is_cut & (np.add.reduceat(lengths, firsts) == 0)
        self._absent += int(np.count_nonzero(~is_found))
        self._beyond += int(np.count_nonzero(is_beyond))
        self._cut += int(np.count_nonzero(is_cut & ~is_beyond))

        phases = annotation.phases[regions]
        if self._plan.keeps_frame:  # on the minus strand, a record's end cuts off a gene's start
            phases = (phases - np.add.reduceat(lost * is_minus, firsts)) % _CODON
        if phases.any():  # a first exon may be shorter than its phase
            before = lengths.cumsum() - lengths
            dropped = (np.repeat(before[firsts] + phases, counts) - before).clip(0, lengths)
            starts, stops = starts + dropped * ~is_minus, stops - dropped * is_minus
        return starts, stops, is_found & ~is_beyond

    def _copied(self, stretches: _Stretches, ends: Offsets, part: slice) -> Codes:
        """This part of the output, without its marks."""
        some = slice(ends.searchsorted(part.start), stretches.places.searchsorted(part.stop))
        places, is_minus = stretches.places[some], stretches.is_minus[some]
        before = np.maximum(0, part.start - places)
        after = np.maximum(0, ends[some] - part.stop)
        codes = np.empty(part.stop - part.start, np.uint8)
        copy_stretches(
            self._held,
            stretches.addresses[some] + np.where(is_minus, after, before),
            stretches.lengths[some] - before - after,
            places + before - part.start,
            codes,
            is_minus.view(np.uint8),
            self._complements,
        )
        return codes

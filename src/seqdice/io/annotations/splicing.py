"""The rows of GFF3 or GTF that make one feature, put in the order in which it reads."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable
from itertools import accumulate, pairwise, product
from typing import NamedTuple

from seqdice.errors import InputError
from seqdice.io.annotations.features import Feature, Interval

# Types whose rows are the pieces of one thing in each transcript. GENCODE's plain UTR is not.
SPLICED_TYPES = {
    "cds",
    "exon",
    "five_prime_utr",
    "three_prime_utr",
    "5utr",
    "3utr",
    "start_codon",
    "stop_codon",
    "noncoding_exon",
    "pseudogenic_exon",
}


class Piece(NamedTuple):
    """One row."""

    interval: Interval
    phase: int
    identifier: str  # GFF3's ID
    protein: str
    part: int  # NCBI's number for a piece whose position does not show its place; or 0
    exon_number: int  # or 0
    is_trans_spliced: bool
    is_slipped: bool  # marked as a frameshift, which may read any number of letters again


StopCodons = dict[tuple[str, str], list[Piece]]  # by protein and record


def piece_of(interval: Interval, phase: int, attributes: dict[str, str]) -> Piece:
    return Piece(
        interval,
        phase,
        identifier=attributes.get("ID", ""),
        protein=attributes.get("protein_id", ""),
        part=_rank(attributes.get("part", "")),
        exon_number=_rank(attributes.get("exon_number") or attributes.get("rank", "")),
        is_trans_spliced="trans-splicing" in attributes.get("exception", ""),
        is_slipped="slippage" in attributes.get("exception", ""),
    )


def _rank(text: str) -> int:
    digits = text.partition("/")[0][:9]  # NCBI has written both 2 and 2/3
    return int(digits) if digits.isdecimal() else 0


def split(pieces: Iterable[Piece], key: Callable[[Piece], Hashable]) -> list[list[Piece]]:
    groups: dict[Hashable, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(key(piece), []).append(piece)
    return list(groups.values())


def overlap(pieces: list[Piece]) -> Interval | None:
    """A row that shares more with another than the letter or two that a frameshift reads again."""
    if len(pieces) < 2 or all(piece.is_slipped for piece in pieces):
        return None
    for strand in split(pieces, _strand):
        for before, after in pairwise(sorted(piece.interval for piece in strand)):
            if before.stop - after.start > 2:
                return after
    return None


def _strand(piece: Piece) -> tuple[str, bool]:
    return piece.interval.record, piece.interval.is_minus


def copies(pieces: list[Piece], name: str, origin: str) -> list[list[Piece]]:
    """Tell apart the copies of a feature that share its name, as on chrX and chrY at UCSC.

    A repeated row counts once, and rows that overlap are refused.
    """
    if len(pieces) == 1:
        return [pieces]
    pieces = [same[0] for same in split(pieces, lambda piece: (piece.interval, piece.part))]
    if any(piece.is_trans_spliced or piece.part for piece in pieces):
        return [pieces]
    groups = []
    for group in split(pieces, lambda piece: piece.interval.record):
        is_ordered = len({piece.exon_number for piece in group} - {0}) == len(group)
        groups += [group] if is_ordered else split(group, _strand)
    for row in filter(None, map(overlap, groups)):
        raise InputError(
            f"{origin}: the row of {name!r} at {row.record}:{row.start + 1}-{row.stop} overlaps "
            "another, so they cannot be joined. Give each feature its own ID, Parent or "
            "transcript_id, or mark a frameshift with the exception 'ribosomal slippage'."
        )
    return groups


def indexed(stop_codons: list[Piece]) -> StopCodons:
    """So that each of many CDSs with one transcript's name looks only at its own."""
    found: StopCodons = {}
    for piece in dict.fromkeys(stop_codons):
        found.setdefault((piece.protein, piece.interval.record), []).append(piece)
    return found


def spliced(name: str, pieces: list[Piece], stop_codons: StopCodons, circle: int = 0) -> Feature:
    """One feature. `circle` is the length of its record, if that is circular.

    A CDS gains those of the `stop_codons` that it lacks, as a GTF's does.
    """
    pieces = _in_reading_order(pieces, circle)
    intervals = [piece.interval for piece in pieces]
    if stop_codons:
        records = dict.fromkeys(interval.record for interval in intervals)
        owners = product(dict.fromkeys(["", pieces[0].protein]), records)
        own_stops = [piece for owner in owners for piece in stop_codons.get(owner, [])]
        for codon in _uncovered(own_stops, pieces, circle):
            _add_stop_codon(intervals, codon)
    if circle:
        intervals = [arc for interval in intervals for arc in _arcs(interval, circle)]
    return Feature(name, pieces[0].phase, intervals)


def _in_reading_order(pieces: list[Piece], circle: int) -> list[Piece]:
    if len(pieces) < 2:
        return pieces
    if all(piece.part for piece in pieces):
        return sorted(pieces, key=lambda piece: piece.part)
    strands = {(piece.interval.record, piece.interval.is_minus) for piece in pieces}
    if len(strands) > 1 or any(piece.is_trans_spliced for piece in pieces):
        # Only here, since StringTie and others number the exons of either strand from the left.
        is_numbered = all(piece.exon_number for piece in pieces)
        return sorted(pieces, key=lambda piece: piece.exon_number) if is_numbered else pieces
    pieces = sorted(pieces)
    if circle and pieces[-1].interval.stop <= circle:
        # The feature goes the short way round, so it starts after its widest gap.
        gaps = [after.interval.start - before.interval.stop for before, after in pairwise(pieces)]
        if max(gaps) > circle // 2:
            first = gaps.index(max(gaps)) + 1
            pieces = pieces[first:] + pieces[:first]
    return pieces[::-1] if pieces[0].interval.is_minus else pieces


def _uncovered(codons: list[Piece], pieces: list[Piece], circle: int) -> list[Interval]:
    """The codons that are on a strand of the pieces but in none of them, in reading order."""
    lacking = []
    for strand in split(pieces, _strand):
        intervals = sorted(piece.interval for piece in strand)
        starts = [interval.start for interval in intervals]
        reaches = [0, *accumulate((interval.stop for interval in intervals), max)]
        lacking += [
            codon
            for codon in codons
            if _strand(codon) == _strand(strand[0])
            and reaches[bisect_left(starts, codon.interval.stop)] <= codon.interval.start
        ]
    return [codon.interval for codon in _in_reading_order(lacking, circle)]


def _add_stop_codon(intervals: list[Interval], codon: Interval) -> None:
    last = intervals[-1]
    is_alike = (last.record, last.is_minus) == (codon.record, codon.is_minus)
    if is_alike and last.start <= codon.stop and codon.start <= last.stop:
        intervals[-1] = last._replace(
            start=min(last.start, codon.start), stop=max(last.stop, codon.stop)
        )
    else:
        intervals.append(codon)


def _arcs(interval: Interval, circle: int) -> list[Interval]:
    """GFF3 carries a feature across the origin by adding the record's length to a position."""
    if interval.stop <= circle:
        return [interval]
    beyond = interval._replace(start=max(0, interval.start - circle), stop=interval.stop - circle)
    if interval.start >= circle:
        return [beyond]
    arcs = [interval._replace(stop=circle), beyond]
    return arcs[::-1] if interval.is_minus else arcs

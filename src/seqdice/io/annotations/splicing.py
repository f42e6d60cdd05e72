"""The rows of GFF3 or GTF that make one feature, put in the order in which it reads."""

from collections.abc import Callable, Hashable, Iterable
from itertools import pairwise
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


def spliced(name: str, pieces: list[Piece], stop_codons: list[Piece], circle: int = 0) -> Feature:
    """One feature. `circle` is the length of its record, if that is circular.

    A CDS gains those of the `stop_codons` that it lacks, as a GTF's does.
    """
    pieces = _in_reading_order(pieces, circle)
    intervals = [piece.interval for piece in pieces]
    own_stops = [piece for piece in stop_codons if piece.protein in ("", pieces[0].protein)]
    for piece in _in_reading_order(own_stops, circle):
        _add_stop_codon(intervals, piece.interval)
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


def _add_stop_codon(intervals: list[Interval], codon: Interval) -> None:
    alike = [
        interval
        for interval in intervals
        if (interval.record, interval.is_minus) == (codon.record, codon.is_minus)
    ]
    if not alike or any(each.start < codon.stop and codon.start < each.stop for each in alike):
        return
    last = intervals[-1]
    if last == alike[-1] and not codon.is_minus and last.stop == codon.start:
        intervals[-1] = last._replace(stop=codon.stop)
    elif last == alike[-1] and codon.is_minus and last.start == codon.stop:
        intervals[-1] = last._replace(start=codon.start)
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

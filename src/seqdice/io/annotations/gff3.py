"""GFF3, whose rows are joined by their ID, and the pieces of a transcript by their Parent."""

import re
from collections import defaultdict
from collections.abc import Iterator
from sys import intern
from typing import NamedTuple
from urllib.parse import unquote

from seqdice.io.annotations.annotation import Annotation
from seqdice.io.annotations.features import Feature, collected
from seqdice.io.annotations.gff_rows import Rows, first_attributes
from seqdice.io.annotations.splicing import (
    SPLICED_TYPES,
    Piece,
    copies,
    indexed,
    overlap,
    piece_of,
    spliced,
    split,
)
from seqdice.io.streams import InputStream

_ATTRIBUTE = re.compile(r"; *(ID|Parent|Name|protein_id|part|exon_number|rank|exception)=([^;\t]*)")


class _Key(NamedTuple):
    """What the rows of a group have in common."""

    name: str
    is_parent: bool = False
    row: int = 0  # for a row that stands alone


def recognises(head: str) -> bool:
    return bool(re.match(r"\s*##gff-version", head)) or first_attributes(head) is not None


def read(stream: InputStream, feature: str | None) -> Annotation:
    annotation = collected(_features(Rows(stream, feature)), stream.name)
    return annotation._replace(
        record_names=list(map(unquote, annotation.record_names)),
        names=list(map(unquote, annotation.names)),
    )


def _features(rows: Rows) -> Iterator[Feature]:
    groups: defaultdict[_Key, list[Piece]] = defaultdict(list)
    stop_codons: defaultdict[_Key, list[Piece]] = defaultdict(list)
    operons = set()
    for number, (kind, interval, phase, column) in enumerate(rows, 1):
        found = _ATTRIBUTE.findall(";" + column.strip('" '))
        attributes = {name: intern(value.strip()) for name, value in found}
        piece = piece_of(interval, phase if kind == "cds" else 0, attributes)
        if kind in SPLICED_TYPES and (parents := attributes.get("Parent", "").strip(", ")):
            keys = [_Key(name.strip(), is_parent=True) for name in parents.split(",")]
        elif piece.identifier:
            keys = [_Key(piece.identifier)]
        else:
            keys = [_Key(attributes.get("Name", ""), row=number)]
        for key in keys:
            if kind == rows.type:
                groups[key].append(piece)
            elif kind == "stop_codon":
                stop_codons[key].append(piece)
            else:
                operons.add(key.name)

    for key, group in groups.items():
        is_coding = key.is_parent and rows.type == "cds"
        products = _products(group, key.name in operons) if is_coding else [group]
        # With several products, nothing says whose a stop codon is.
        stops = indexed(stop_codons.get(key, [])) if len(products) == 1 else {}
        for product in products:
            name = (product[0].identifier if len(products) > 1 else "") or key.name
            for pieces in copies(product, name, rows.origin):
                circle = rows.circle_lengths.get(pieces[0].interval.record, 0)
                yield spliced(name, pieces, stops, circle)


def _products(pieces: list[Piece], is_operon: bool) -> list[list[Piece]]:
    """The separate CDSs among the rows of one parent.

    The specification gives all rows of a CDS one ID, so that a parent may have several. But many
    programs give each row an ID of its own, or none, and mean one CDS.
    """
    pieces = list(dict.fromkeys(pieces))  # a repeated row would seem to share its ID
    if is_operon:
        return split(pieces, lambda piece: piece.identifier or piece.interval)
    products = []
    for protein in split(pieces, lambda piece: piece.protein):
        by_identifier = split(protein, lambda piece: piece.identifier)
        if not any(piece.identifier for piece in protein) and _are_alternatives(protein):
            products += split(protein, lambda piece: piece.interval)
        elif len(by_identifier) < len(protein) or overlap(protein):
            products += by_identifier
        else:
            products.append(protein)
    return products


def _are_alternatives(pieces: list[Piece]) -> bool:
    """Whether each row overlaps every other, so that no two can be exons of one CDS."""
    intervals = [piece.interval for piece in pieces]
    shared = min(each.stop for each in intervals) - max(each.start for each in intervals)
    return shared > 2 and overlap(pieces) is not None

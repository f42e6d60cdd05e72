"""GTF: the pieces of a transcript share a transcript_id, and a CDS lacks its stop codon."""

import re
from collections import defaultdict
from collections.abc import Iterator
from sys import intern
from typing import NamedTuple

from seqdice.io.annotations.annotation import Annotation
from seqdice.io.annotations.features import Feature, collected
from seqdice.io.annotations.gff_rows import Rows, first_attributes
from seqdice.io.annotations.splicing import (
    SPLICED_TYPES,
    Piece,
    copies,
    indexed,
    piece_of,
    spliced,
    split,
)
from seqdice.io.streams import InputStream

# A spreadsheet quotes the whole column, and doubles the quotes inside it.
_ATTRIBUTE = re.compile(
    r'; *(gene_id|transcript_id|protein_id|part|exon_number|exception) +"*([^";\t]*)'
)
# GFF2, which came before GTF, names a row's group in its first attribute.
_GROUP = re.compile(r'[" ]*(?:name|Transcript|CDS|mRNA|Parent|GenePrediction) +"*([^";\t]*)')


class _Key(NamedTuple):
    """What the rows of a group have in common. NCBI has given many genes one transcript_id."""

    gene: str
    transcript: str
    row: int = 0  # for a row that stands alone


def recognises(head: str) -> bool:
    attributes = first_attributes(head)
    if attributes is None:
        return bool(re.match(r"\s*(?:#gtf-version|##gff-version\s+2)", head))
    # AUGUSTUS opens each gene with rows that have a bare name for their attributes.
    return bool(re.match(r'[" ]*\w+ +\S', attributes)) or (
        "=" not in attributes and bool(re.search(r'[\t ]transcript_id "', head))
    )


def read(stream: InputStream, feature: str | None) -> Annotation:
    return collected(_features(Rows(stream, feature)), stream.name)


def _features(rows: Rows) -> Iterator[Feature]:
    groups: defaultdict[_Key, list[Piece]] = defaultdict(list)
    stop_codons: defaultdict[_Key, list[Piece]] = defaultdict(list)
    for number, (kind, interval, phase, column) in enumerate(rows, 1):
        found = _ATTRIBUTE.findall(";" + column.lstrip('"'))
        attributes = {name: intern(value.strip()) for name, value in found}
        piece = piece_of(interval, phase if kind == "cds" else 0, attributes)
        gene = attributes.get("gene_id", "")
        transcript = attributes.get("transcript_id", "")
        if not (gene or transcript) and (old_group := _GROUP.match(column)):
            transcript = old_group[1].strip()
        is_joined = (gene or transcript) and (kind in SPLICED_TYPES or piece.part)
        key = _Key(gene, transcript, 0 if is_joined else number)
        if kind == rows.type:
            groups[key].append(piece)
        elif kind == "stop_codon":
            stop_codons[key].append(piece)

    for key, group in groups.items():
        is_nameless = key.transcript.startswith(("unknown_transcript", "unassigned_transcript"))
        name = key.gene if rows.type == "gene" or is_nameless else key.transcript
        products = split(group, lambda piece: piece.protein) if rows.type == "cds" else [group]
        stops = indexed(stop_codons.get(key, []))
        for product in products:
            for pieces in copies(product, name or key.gene, rows.origin):
                protein = pieces[0].protein if len(products) > 1 else ""
                yield spliced(protein or name or key.gene, pieces, stops)

"""The feature tables of GenBank and EMBL files."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from seqdice.errors import InputError
from seqdice.io.annotations.annotation import Annotation
from seqdice.io.annotations.features import Feature, Interval, collected, no_such_type
from seqdice.io.sequences.genbank import records
from seqdice.io.streams import InputStream
from seqdice.notes import abridged, note

_OPENING = re.compile(r"^(?:LOCUS +\S.*\b(?i:bp|aa)\b|ID   \S|FEATURES +Location)", re.MULTILINE)
# The isoforms of a gene share its locus_tag, so their own accessions come first.
_NAMING_QUALIFIERS = "protein_id", "transcript_id", "locus_tag", "gene", "label", "standard_name"


def recognises(head: str) -> bool:
    return bool(_OPENING.search(head, 0, 1 << 14))


def read(stream: InputStream, feature: str | None) -> Annotation:
    return collected(_features(stream, feature), stream.name)


def _features(stream: InputStream, asked: str | None) -> Iterator[Feature]:
    types: Counter[str] = Counter()
    elsewhere: Counter[str] = Counter()  # parts, by the accession that they lie on
    found = False
    for record in records(stream, features=True):
        types.update(entry.type for entry in record.features)
        for entry in record.features:
            if entry.type.lower() == (asked or next(iter(types))).lower():
                for feature in _local_features(entry, record, stream.name, elsewhere):
                    found = True
                    yield feature
    if asked is None and len(types) > 1:
        raise no_such_type(stream.name, asked, types)
    accessions = abridged(list(elsewhere), 3)
    if elsewhere and not found:
        raise InputError(f"{stream.name}: the features lie on other accessions ({accessions}).")
    if not found:
        raise no_such_type(stream.name, asked, types)
    if elsewhere:
        note(
            f"{stream.name}: left out the parts of features that lie on other accessions, "
            f"{elsewhere.total():,} in all ({accessions})."
        )


def _local_features(
    entry: Any, record: Any, origin: str, elsewhere: Counter[str]
) -> Iterator[Feature]:
    """One feature, unless parts on another accession cut it. Each stretch then keeps its frame."""
    name = _name_of(entry)
    place = f"{origin}, record {record.id}, {entry.type} {name}".rstrip()
    if entry.location is None:
        raise InputError(f"{place}: its location cannot be read. Mend it, or remove the feature.")
    codon_start = str(entry.qualifiers.get("codon_start", ["1"])[0])
    if codon_start not in ("1", "2", "3"):
        raise InputError(f"{place}: /codon_start is {codon_start!r}, and must be 1, 2 or 3.")
    phase = int(codon_start) - 1
    own_names = None, record.id, record.name, record.id.partition(".")[0]
    for is_local, run in groupby(entry.location.parts, lambda part: part.ref in own_names):
        parts = list(run)
        try:
            intervals = [
                Interval(record.id, int(part.start), int(part.end), part.strand == -1)
                for part in parts
            ]
        except TypeError:  # UniProt writes ? for a position that is not known
            raise InputError(f"{place}: one of its ends is not known.") from None
        if not all(0 <= each.start <= each.stop < 2**53 for each in intervals):
            raise InputError(f"{place}: its location is outside the record, which counts from 1.")
        if is_local:
            yield Feature(name, phase if entry.type.lower() == "cds" else 0, intervals)
        else:
            elsewhere.update(part.ref for part in parts)
        phase = (phase - sum(each.stop - each.start for each in intervals)) % 3


def _name_of(entry: Any) -> str:
    for qualifier in _NAMING_QUALIFIERS:
        if values := entry.qualifiers.get(qualifier):
            return str(values[0])
    return ""

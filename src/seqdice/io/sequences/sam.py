"""SAM, through pysam. It gets a line at a time, so that pipes and every compression work."""

from collections.abc import Iterator
from typing import Any, TextIO

from seqdice.errors import InputError, import_extra
from seqdice.io.sequences import in_memory
from seqdice.io.sequences.aligned_reads import as_sequenced, quiet_htslib
from seqdice.io.sequences.blocks import Coding, Part
from seqdice.io.sequences.stored import with_progress
from seqdice.io.signatures import SAM, identify
from seqdice.io.streams import InputStream
from seqdice.io.text import decoded

_FIELDS = 11  # before the tags


def recognises(head: bytes) -> bool:
    return identify(head) is SAM


def parts(stream: InputStream, coding: Coding) -> Iterator[Part]:
    with decoded(stream) as file:
        reads = as_sequenced(_alignments(file, stream.name), stream.name, quiet_htslib)
        unsized = in_memory.parts(reads, coding, stream.name)
        yield from with_progress(unsized, lambda: stream.stored_bytes_read)


def _alignments(file: TextIO, name: str) -> Iterator[Any]:
    pysam = import_extra("pysam", "formats")
    # Where a read lies does not matter, so the file needs no header. htslib wants some reference,
    # and takes a read on any other for unmapped, which keeps its strand and its CIGAR.
    header = pysam.AlignmentHeader.from_references(["any"], [1])
    for number, line in enumerate(file, 1):
        if line.startswith("@") or line.isspace():
            continue
        fields = line.rstrip().split("\t", _FIELDS)[:_FIELDS]
        try:
            yield pysam.AlignedSegment.fromstring("\t".join(fields), header)
        except ValueError:
            cause = (
                f"it has {len(fields)} of SAM's {_FIELDS} fields, which tabs separate"
                if len(fields) < _FIELDS
                else "a field is not valid SAM, or the sequence, CIGAR and quality differ in length"
            )
            raise InputError(f"{name}, line {number}: {cause}. Is the file truncated?") from None

"""Files that say where regions are.

A format is a module with two functions. `recognises(head)` judges the start of a file's text, and
`read(stream, feature)` gives the `Annotation` of the whole file.
"""

import codecs

from seqdice.errors import InputError
from seqdice.io.annotations import bed, genbank, gff3, gtf
from seqdice.io.annotations.annotation import Annotation
from seqdice.io.annotations.foreign import refuse_foreign, refuse_reads
from seqdice.io.streams import FilePath, open_input

# In the order in which they are tried. BED has no mark of its own, and takes whatever is left.
FORMATS = {"GenBank or EMBL": genbank, "GTF": gtf, "GFF3": gff3, "BED": bed}

_HEAD_SIZE = 1 << 20  # a draft genome may open with thousands of ##sequence-region lines


def read_annotation(path: FilePath, feature: str | None = None) -> Annotation:
    """The regions of a file in any of FORMATS; with `feature`, those of that type."""
    with open_input(path) as stream:
        start = stream.peek(_HEAD_SIZE)
        is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        head = start.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
        head = head.replace("\r\n", "\n").replace("\r", "\n")
        reader = next(module for module in FORMATS.values() if module.recognises(head))
        if not head.strip():
            raise InputError(f"{stream.name} is empty: there are no regions.")
        refuse_reads(stream.name, start, head)
        if reader is bed:
            refuse_foreign(stream.name, start, head)
        return reader.read(stream, feature)

"""Files that say where regions are.

A format is a module with two functions. `recognises(head)` judges the start of a file's text, and
`read(text, origin, feature)` gives the `Annotation` of a whole file whose name is `origin`.
"""

import codecs

from seqdice.errors import InputError
from seqdice.io.annotations import bed
from seqdice.io.annotations.annotation import Annotation
from seqdice.io.annotations.foreign import refuse_foreign
from seqdice.io.streams import FilePath, open_input
from seqdice.io.text import decoded

# In the order in which they are tried. BED has no mark of its own, and takes whatever is left.
FORMATS = {"BED": bed}

_HEAD_SIZE = 1 << 20  # a draft genome may open with thousands of ##sequence-region lines


def read_annotation(path: FilePath, feature: str | None = None) -> Annotation:
    """The regions of a file in any of FORMATS; with `feature`, those of that type."""
    with open_input(path) as stream:
        start = stream.peek(_HEAD_SIZE)
        is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        head = start.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
        head = head.replace("\r", "\n")
        reader = next(module for module in FORMATS.values() if module.recognises(head))
        if not head.strip():
            raise InputError(f"{stream.name} is empty: there are no regions.")
        if reader is bed:
            refuse_foreign(stream.name, start, head)
        with decoded(stream) as text:
            return reader.read(text, stream.name, feature)

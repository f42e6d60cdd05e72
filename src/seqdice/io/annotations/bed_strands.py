"""Which column of a BED file holds its strands. A header may be silent, so the cells decide."""

import re
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError
from seqdice.io.annotations.bed_rows import SAMPLE_SIZE, Rows, distinct
from seqdice.notes import note

SIGNS = {"+": False, "-": True, "−": True, "–": True}

_STRAND = 5  # counted from the record's column
_NO_STRAND = dict.fromkeys([".", "*", "?", "", "na", "0"], False)
_NUMBERS = {"1": False, "+1": False, "-1": True}
_WORDS = {"plus": False, "minus": True, "forward": False, "reverse": True, "f": False, "r": True}
_IS_MINUS = SIGNS | _NO_STRAND | _NUMBERS | _WORDS
_HEADING = re.compile("strand|^str$|^ori")


def strand_column(rows: Rows) -> int | None:
    """The one that the header names, or else the sixth, or else another that holds strands."""
    layout = rows.layout
    if layout.headings and "strand" in layout.columns:
        return layout.columns["strand"]
    first = layout.columns["record"]
    sixth = first + _STRAND if layout.is_standard and first + _STRAND < layout.width else None
    sample = rows.sample(SAMPLE_SIZE)
    if sixth and not layout.headings:
        opening = {row[sixth] for row in sample}
        if "+" in opening:
            return sixth  # as in most files, which are then read only once
    if layout.headings:
        others = [at for at in range(layout.width) if at not in (first, sixth)]
    else:
        others = [at for at in (_STRAND - 2, _STRAND - 1) if at < layout.width]
    others = [at for at in others if any(row[at].lower() in _IS_MINUS for row in sample)]
    candidates = [sixth, *others] if sixth else others
    # The first minus may be far down, so each is judged whole.
    for at, cells in rows.load(texts=candidates, numbers=[]).items() if candidates else ():
        counts = Counter(map(str.lower, map(str.strip, cells.tolist())))
        if at == sixth and counts.keys() == {"."}:
            return None
        matters = at == sixth or any(map(_IS_MINUS.get, counts))
        if matters and _holds_strands(counts):
            _require_certainty(rows, at, counts, is_sixth=at == sixth)
            return at
    return None


def _holds_strands(counts: Counter[str]) -> bool:
    """Perhaps with damaged cells. A dash among names, or -1 among numbers, only marks a gap."""
    if "+" in counts:
        return True
    marks = [text for text in counts if text not in _NO_STRAND]
    alike = sum(counts[text] for text in marks if text in _IS_MINUS or not text.strip("+-/"))
    has_minus = any(map(_IS_MINUS.get, marks))
    return has_minus and 2 * alike > sum(counts[text] for text in marks)


def _require_certainty(rows: Rows, at: int, counts: Counter[str], is_sixth: bool) -> None:
    heading = "".join(rows.layout.headings[at : at + 1])
    is_near = rows.layout.is_standard and 0 < at - rows.layout.columns["record"] <= _STRAND
    if _HEADING.search(heading):
        # Further off, one such as gene_strand may be that of a gene nearby.
        is_certain = is_near or heading == "orientation"
    elif "-1" in counts:
        is_certain = is_sixth and bool(counts.keys() & {"1", "+1"})
    else:
        is_certain = is_sixth or not heading
    if not is_certain:
        shown = ", ".join(repr(text[:20]) for text, _ in counts.most_common(3))
        raise InputError(
            f"{rows.origin}: column {at + 1} holds {shown}, which may be the regions' strands. If "
            "so, give it the heading 'strand' in a header; if not, remove it."
        )
    if heading or not is_sixth:
        note(f"{rows.origin}: the strand was taken from column {at + 1}.")


def minus_strands(rows: Rows, cells: NDArray[Any]) -> NDArray[np.bool_]:
    texts, places = distinct(cells)
    meanings = [_IS_MINUS.get(text.lower()) for text in texts]
    is_strand = np.array([meaning is not None for meaning in meanings])
    rows.require(is_strand[places], "the strand is not +, - or a dot.")
    return np.array(meanings, bool)[places]

"""The nine columns that GFF3 and GTF share.

A human annotation has millions of rows, of which one type is wanted. So the text is read in
batches, and regular expressions check every row and pick that type before Python sees any.
"""

import re
from collections import Counter
from collections.abc import Iterator
from sys import intern
from typing import NamedTuple, TextIO

from seqdice.errors import InputError
from seqdice.io.annotations.features import Interval, no_such_type
from seqdice.io.streams import InputStream
from seqdice.io.text import decoded

BATCH_SIZE = 1 << 20  # characters
_JUDGED_SIZE = 1 << 13  # of the text after the opening comments, by which GFF is recognised

# Each pattern starts with the line end before its line, since a literal is what `re` finds fastest.
_CELL = r"[^\t\n]*+"
_POSITION = r" *(?:[0-9]{1,15}|[0-9](?:\.[0-9]{1,9})?e\+[01][0-9]) *"  # R writes 1e+05
_BEFORE_TYPE = rf"\n(?![ \"]*#)({_CELL})\t{_CELL}\t"
_AFTER_TYPE = rf"\t({_POSITION})\t({_POSITION})\t{_CELL}\t *([-+.?*]?) *\t *([012.]?) *\t"
_TYPE = re.compile(rf"\n(?![ \"]*#)[^\t\n]++\t{_CELL}\t *([^\t\n]*[^\s])")
_FAULTY_LINE = re.compile(
    rf"\n(?![^\t\n]++\t{_CELL}\t[^\t\n]++{_AFTER_TYPE}"
    r'|[ "]*#|(?:track|browser) |[ \t]*(?:\n|\Z))(?P<line>.*)'
)
_SEQUENCES = re.compile(r"\n(?:##FASTA|>)")
_FIRST_ROW = re.compile(rf"^(?!#)(?:{_CELL}\t){{2}}(?! *\d+ *\t){_CELL}{_AFTER_TYPE}(.*)", re.M)
_CIRCULAR = re.compile(
    rf"\n({_CELL})\t{_CELL}\t{_CELL}\t1\t([0-9]{{1,15}})\t.*(?i:Is_circular=true)"
)


def first_attributes(head: str) -> str | None:
    """The ninth column of the first row that has the shape of GFF, if any has."""
    start = re.search(r"(?m)^[^#\n]", head)
    match = start and _FIRST_ROW.search(head, start.start(), start.start() + _JUDGED_SIZE)
    # In a row of BED the third cell is a number, which R may have written in its own way.
    return match[5] if match and not re.fullmatch(_POSITION, match[0].split("\t")[2]) else None


class Row(NamedTuple):
    type: str  # in lower case
    interval: Interval
    phase: int
    attributes: str


class Rows:
    """The rows of one type, and with CDS its stop codons and operons. Iterate over it once."""

    def __init__(self, stream: InputStream, feature: str | None) -> None:
        self._stream = stream
        self.origin = stream.name
        self._asked = feature
        self._lines_before = 0  # the present batch
        self.type = (feature or "").lower()
        self.circle_lengths: dict[str, int] = {}  # by record

    def __iter__(self) -> Iterator[Row]:
        types: Counter[str] = Counter()  # only for an error, so not counted once there can be none
        found = is_unclear = False
        with decoded(self._stream) as text:
            for batch in self._batches(text):
                if self._asked is None or not found:
                    types.update(_TYPE.findall(batch))
                if self._asked is None:
                    self.type = next(iter(types), "").lower()
                    is_unclear = len(set(map(str.lower, types))) > 1
                for row in () if is_unclear else self._rows_of(batch):
                    found = found or row.type == self.type
                    yield row
        if is_unclear or not found:
            raise no_such_type(self._stream.name, self._asked, types)

    def _rows_of(self, batch: str) -> Iterator[Row]:
        wanted = "cds|stop_codon|operon" if self.type == "cds" else re.escape(self.type)
        for match in re.finditer(rf"{_BEFORE_TYPE} *((?i:{wanted})) *{_AFTER_TYPE}(.*)", batch):
            record, kind, first, last, strand, phase, attributes = match.groups()
            start = int(float(first)) - 1
            stop = int(float(last))
            if stop < start:  # which on a circular record can only mean across the origin
                stop += self.circle_lengths.get(record, 0)
            if not 0 <= start <= stop < 2**53:
                raise InputError(
                    f"{self._place(batch, match.start())}: a feature cannot run from {first} to "
                    f"{last}. GFF counts from 1, and has the lower end first on either strand."
                )
            interval = Interval(intern(record.strip()), start, stop, strand == "-")
            yield Row(kind.lower(), interval, int(phase.strip(".") or 0), attributes)

    def _batches(self, text: TextIO) -> Iterator[str]:
        """Checked runs of whole lines, each with a line end before it, up to any sequences."""
        while more := text.read(BATCH_SIZE):
            batch = "\n" + more + text.readline()
            sequences = _SEQUENCES.search(batch)
            if sequences:
                batch = batch[: sequences.start() + 1]
            if faulty := _FAULTY_LINE.search(batch):
                place = self._place(batch, faulty.start())
                raise InputError(f"{place}: {_fault_of(faulty['line'])}")
            unended = batch[batch.rfind("\n") + 1 :]
            if unended.count('"') % 2 and not unended.startswith("#"):
                place = self._place(batch, batch.rfind("\n"))
                raise InputError(f"{place}: the file ends inside a quotation. Is it cut short?")
            if "s_circular=" in batch:
                self.circle_lengths |= {name: int(end) for name, end in _CIRCULAR.findall(batch)}
            yield batch
            if sequences:
                return
            self._lines_before += batch.count("\n") - 1

    def _place(self, batch: str, line_end: int) -> str:
        """Of the line after this line end."""
        number = self._lines_before + batch.count("\n", 0, line_end + 1)
        return f"{self._stream.name}, line {number}"


def _fault_of(line: str) -> str:
    cells = [cell.strip() for cell in line.split("\t")]
    if len(cells) < 9:
        return (
            f"GFF has 9 columns with tabs between them, and {line[:40]!r} has {len(cells)}. Is the "
            "file cut short, or saved with another separator?"
        )
    rules = [
        (0, ".+", "the name of a record"),
        (2, ".+", "a type of feature"),
        (3, _POSITION, "a position"),
        (4, _POSITION, "a position"),
        (6, "[-+.?*]?", "a strand: +, - or a dot"),
    ]
    for at, pattern, meaning in rules:
        if not re.fullmatch(pattern, cells[at]):
            return f"{cells[at][:40]!r} in column {at + 1} is not {meaning}."
    return f"{cells[7][:40]!r} in column 8 is not a phase: 0, 1, 2 or a dot."

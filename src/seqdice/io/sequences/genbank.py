"""GenBank, GenPept, EMBL and UniProt text, through Biopython. One record is held at a time."""

import io
import re
import warnings
from collections.abc import Iterator
from threading import Lock
from typing import Any, TextIO

from seqdice.errors import InputError, import_extra
from seqdice.io.sequences import in_memory
from seqdice.io.sequences.blocks import Coding, Part
from seqdice.io.sequences.stored import with_progress
from seqdice.io.signatures import EMBL, GENBANK, identify
from seqdice.io.streams import InputStream
from seqdice.io.text import decoded

_READ_SIZE = 1 << 20  # characters
_LOCUS = "LOCUS".ljust(12)

# A pattern that starts with a plain character is found far sooner than one that starts with ^.
_OPENING = re.compile(r"\n(?:LOCUS +|ID   )\S.*")
_END = re.compile(r"\n//[ \t]*(?=\n)")
_EMPTY_LINE = re.compile(r"\n[ \t]*(?=\n)")
_SEQUENCE_LINE = re.compile(r"\n[ \d]* [A-Za-z]{10} [A-Za-z]{10} [A-Za-z]{10} [A-Za-z]{10} ")
_STATED_LENGTH = re.compile(r"\s(\d+) +(?i:bp|aa)\b")
_NAME_AND_LENGTH = re.compile(r"LOCUS +(\S+\d) bp\b(.*)")
_UNIPROT = re.compile(r"ID   \S+ +(?:Reviewed|Unreviewed|STANDARD|PRELIMINARY);")
_NO_ACCESSION = {"", ".", "unknown", "<unknown", "<unknown id>"}  # as annotation programs put it

_WARNINGS = Lock()  # their filters belong to the process, and threads may each read a file


def recognises(head: bytes) -> bool:
    return identify(head) in (GENBANK, EMBL)


def parts(stream: InputStream, coding: Coding) -> Iterator[Part]:
    unsized = in_memory.parts(_pairs(stream), coding, stream.name)
    return with_progress(unsized, lambda: stream.stored_bytes_read)


def _pairs(stream: InputStream) -> Iterator[in_memory.Pair]:
    for record in records(stream, features=False):
        if not record.seq.defined:
            raise InputError(
                f"{stream.name}: the record {record.id!r} has no sequence, as when it only lists "
                "its contigs. Download it as 'GenBank (full)' or as FASTA."
            )
        yield record.id, bytes(record.seq)


def records(stream: InputStream, features: bool) -> Iterator[Any]:
    """Biopython's records, in upper case. `id` is the versioned accession, or else the name.

    A record that only lists its contigs has a `seq` that is not `defined`.
    """
    with decoded(stream) as file:
        for line, text in _record_texts(file, stream.name):
            yield _parsed(text, features, f"{stream.name}, the record at line {line}")


def _record_texts(file: TextIO, name: str) -> Iterator[tuple[int, str]]:
    """The first line's number and the text of each record.

    Biopython would take a file that is cut short, and pass over a record that lost its first line.
    """
    line = 0  # the one that the newline at the start of `text` ends
    for text, is_closed in _cut_at_ends(file):
        opening = _OPENING.search(text)
        before = text[: opening.start()] if opening else text
        # A title may come before a record. NCBI's releases have one, and are often joined.
        if _SEQUENCE_LINE.search(before) or (not opening and before.strip("/ \t\n")):
            first = line + text.count("\n", 0, len(text) - len(text.lstrip()))
            raise InputError(
                f"{name}, line {first}: a record should start here, with LOCUS or ID. "
                "The file may be truncated or damaged."
            )
        if opening:
            first = line + before.count("\n") + 1
            if not is_closed or text.find(opening[0][:6], opening.end()) >= 0:
                raise InputError(
                    f"{name}, the record at line {first}: it does not end in //, "
                    "so the file may be truncated."
                )
            yield first, text[opening.start() + 1 :]
        line += text.count("\n")


def _cut_at_ends(file: TextIO) -> Iterator[tuple[str, bool]]:
    """Each stretch from a newline to the next //, and whether it has one. The last has not."""
    held: list[str] = []
    while lines := file.read(_READ_SIZE) + file.readline():
        text = "\n" + lines.removesuffix("\n")
        start = 0
        for end in _END.finditer(text + "\n"):
            yield "".join([*held, text[start : end.end()]]), True
            held, start = [], end.end()
        held.append(text[start:])
    yield "".join(held), False


def _parsed(text: str, features: bool, place: str) -> Any:
    scanners = import_extra("Bio.GenBank.Scanner", "formats")
    text = _with_name_apart(_EMPTY_LINE.sub("", text.replace("\xa0", " "))) + "\n"
    if text.startswith("LOCUS") and not text.startswith(_LOCUS):  # or Biopython sees no record
        text = _LOCUS + text.removeprefix("LOCUS").lstrip(" ")
    try:
        with _WARNINGS, warnings.catch_warnings():
            # They are about layout. What matters, the length, is checked below.
            warnings.filterwarnings("ignore", module=r"Bio\.")
            if _UNIPROT.match(text):
                record = import_extra("Bio.SeqIO", "formats").read(io.StringIO(text), "swiss")
            else:
                scanner = scanners.GenBankScanner if text[0] == "L" else scanners.EmblScanner
                record = scanner().parse(io.StringIO(text), do_features=features)
    except MemoryError:
        raise
    except UnicodeEncodeError as error:
        found = error.object[error.start]
        raise InputError(f"{place}: its sequence has {found!r}, which is not a letter.") from None
    except Exception as error:  # Biopython also fails by assertions and bad indices
        cause = " ".join(str(error).split())[:200].rstrip(".") or "its layout is not the format's"
        raise InputError(f"{place}: {cause}. Mend it, or pass the FASTA file.") from None
    stated = _STATED_LENGTH.search(text, 0, text.index("\n"))
    if stated and int(stated[1]) != len(record):
        raise InputError(
            f"{place}: its first line promises {int(stated[1]):,} letters, and it has "
            f"{len(record):,}. Mend it, or fetch the file again."
        )
    if re.sub(r"\.\d+$", "", record.id or "") in _NO_ACCESSION:
        record.id = record.name
    return record


def _with_name_apart(text: str) -> str:
    """Prokka lets a long name run into the length. The sequence shows where the two meet."""
    if not (joined := _NAME_AND_LENGTH.match(text)):
        return text
    sequence = text.partition("\nORIGIN")[2].partition("\n")[2]
    length = str(len(sequence.encode().translate(None, b"0123456789 /\n")))
    if not joined[1].endswith(length):
        return text
    name = joined[1].removesuffix(length) or "unnamed"
    topology = "circular" if "circular" in joined[2] else "linear"
    return f"{_LOCUS}{name} {length} bp DNA {topology} UNK 01-JAN-1980{text[joined.end() :]}"

"""What BAM, SAM and CRAM share: which reads count, and what to say of those that are not whole."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Lock
from typing import Any

from seqdice.errors import InputError, import_extra
from seqdice.io.sequences import blocks
from seqdice.notes import note

_SECONDARY_OR_SUPPLEMENTARY = 0x900
_REVERSED = 0x10
_COMPLEMENT = bytes.maketrans(b"ACGTMRWSYKVHDB", b"TGCAKYWSRMBDHV")
_MOST_IN_A_BATCH = 4096

_HTSLIB = Lock()  # its settings belong to the process, and threads may each read a file


def missing_sequence(file_name: str, read: str) -> InputError:
    return InputError(
        f"{file_name}: the read {read!r} is aligned, but its sequence was left out ('*'). "
        "Pass the file of reads that it was made from."
    )


def reference_bases(file_name: str, read: str) -> InputError:
    return InputError(
        f"{file_name}: the read {read!r} has '=' for bases that match the reference. "
        "Pass a file that spells them out, such as the one from before 'samtools calmd -e'."
    )


def note_hard_clips(file_name: str, reads: int) -> None:
    if reads:
        note(f"{file_name}: the file lacks the hard-clipped ends of {reads:,} of its reads.")


@contextmanager
def quiet_htslib() -> Iterator[Any]:
    """Give pysam, and keep its library from writing to standard error."""
    pysam = import_extra("pysam", "formats")
    with _HTSLIB:
        verbosity = pysam.set_verbosity(0)
        try:
            yield pysam
        finally:
            pysam.set_verbosity(verbosity)


def as_sequenced(
    alignments: Iterable[Any], file_name: str, settings: Callable[[], AbstractContextManager[Any]]
) -> Iterator[tuple[str, bytes]]:
    """The name and bases of each read among pysam's alignments, which are drawn in `settings`."""
    primaries = (read for read in alignments if not read.flag & _SECONDARY_OR_SUPPLEMENTARY)
    clipped = 0
    while True:
        batch = []
        size = 0
        with settings():  # which must not last while the caller runs
            for read in primaries:
                batch.append((read.query_name, _bases(read, file_name)))
                clipped += "H" in (read.cigarstring or "")
                size += read.query_length
                if size >= blocks.BLOCK_SIZE or len(batch) == _MOST_IN_A_BATCH:
                    break
        if not batch:
            break
        yield from batch
    note_hard_clips(file_name, clipped)


def _bases(read: Any, file_name: str) -> bytes:
    bases = (read.query_sequence or "").encode()
    if not bases and read.cigarstring:
        raise missing_sequence(file_name, read.query_name)
    if b"=" in bases:
        raise reference_bases(file_name, read.query_name)
    return bases.translate(_COMPLEMENT)[::-1] if read.flag & _REVERSED else bases

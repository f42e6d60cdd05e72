"""CRAM, through pysam. Its reference is sought on this machine only."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any

from seqdice.errors import InputError
from seqdice.io.sequences import in_memory
from seqdice.io.sequences.aligned_reads import as_sequenced, quiet_htslib
from seqdice.io.sequences.blocks import Coding, Part
from seqdice.io.sequences.stored import SeekableFile, seekable
from seqdice.io.signatures import CRAM, identify
from seqdice.io.streams import InputStream

# htslib's SAM_QNAME, SAM_FLAG, SAM_CIGAR and SAM_SEQ. Only the last needs the reference.
_NAME_FLAG_AND_CIGAR, _SEQUENCE = 0x23, 0x200

# From version 2.1 on, a file ends in an empty container whose position spells this.
_END_MARK, _LONGEST_END = b"\xe0EOF", 38

# One entry of a search path: a URL, with its port, or else a folder.
_SEARCH_ENTRY = re.compile(r"\|?(?:URL=)?[\w+.-]+::?//[^/:]*(?::+\d+)?[^:]*|(?:::|[^:])+")
_REFERENCE_PLACE = re.compile(r"\tUR:([^\t\n]*)")


def recognises(head: bytes) -> bool:
    return identify(head) is CRAM


def parts(stream: InputStream, coding: Coding) -> Iterator[Part]:
    has_end_marker = stream.peek(6)[4:] >= b"\2\1"
    with seekable(stream) as stored:
        end = os.pread(stored.file.fileno(), _LONGEST_END, max(0, stored.size - _LONGEST_END))
        if has_end_marker and _END_MARK not in end:
            raise InputError(f"{stream.name} is truncated: its CRAM end marker is missing.")
        reads = as_sequenced(_alignments(stored), stream.name, _offline_htslib)
        try:
            yield from stored.with_progress(in_memory.parts(reads, coding, stream.name))
        except UnicodeError:  # in a read's name
            raise _damaged(stream.name) from None


@contextmanager
def _offline_htslib() -> Iterator[None]:
    """Hide the servers in htslib's search paths. Since 1.22 it has none of its own."""
    with quiet_htslib(), ExitStack() as stack:
        for variable in os.environ.keys() & {"REF_PATH", "REF_CACHE"}:
            given = os.environ[variable]
            stack.callback(os.environ.__setitem__, variable, given)
            entries = _SEARCH_ENTRY.findall(given)
            folders = [entry for entry in entries if not re.search(":|URL=", entry)]
            # With its dot, a folder cannot join the next to make a name such as s3:bucket.
            os.environ[variable] = ":".join(os.path.join(".", folder) for folder in folders)
        yield


def _alignments(stored: SeekableFile) -> Iterator[Any]:
    places: list[str] = []
    count = 0
    try:
        with _opened(stored, _NAME_FLAG_AND_CIGAR | _SEQUENCE) as file:
            places = _REFERENCE_PLACE.findall(str(file.header))
            _refuse_hidden_urls(places, stored.name)
            for alignment in file.fetch(until_eof=True):
                yield alignment
                count += 1
    except InputError:
        raise
    except (OSError, ValueError):
        raise _failure(stored, count, places) from None


@contextmanager
def _opened(stored: SeekableFile, fields: int) -> Iterator[Any]:
    import pysam  # _offline_htslib has found it

    os.lseek(stored.file.fileno(), 0, os.SEEK_SET)
    options: list[Any] = [b"required_fields=%d" % fields, b"decode_md=0"]
    file = pysam.AlignmentFile(stored.file.fileno(), "rc", check_sq=False, format_options=options)
    try:
        yield file
    finally:
        with suppress(OSError):  # it repeats the failure of a read
            file.close()


def _refuse_hidden_urls(places: list[str], name: str) -> None:
    """htslib passes over a plain URL in the header, but would open one spelled otherwise."""
    for place in set(places):
        is_plain_url = "://" in place and not place.startswith("file:")
        if not is_plain_url and re.search(r"^[\w+.-]{2,}:|##idx##", place.removeprefix("file:")):
            raise InputError(
                f"{name} gives its reference as {place!r}, which may be on another machine. "
                "Change the header's UR tags to a local path with 'samtools reheader'."
            )


def _failure(stored: SeekableFile, count: int, places: list[str]) -> InputError:
    """Why reading failed after `count` alignments. pysam calls every failure a truncation."""
    try:
        with _opened(stored, _NAME_FLAG_AND_CIGAR) as file:
            has_references = file.nreferences > 0
            next(islice(file.fetch(until_eof=True), count, None), None)
    except (OSError, ValueError):
        return _damaged(stored.name)
    if not has_references:
        return _damaged(stored.name)
    given = f" Its header names {places[0]!r}." if places else ""
    return InputError(
        f"{stored.name} needs the reference that it was made with, which is missing or differs, "
        f"and is never downloaded.{given} Set REF_PATH to a folder that has it by checksum, or "
        "pipe the reads in: samtools view -u -T REFERENCE.fa FILE | seqdice COMMAND -"
    )


def _damaged(name: str) -> InputError:
    return InputError(f"{name} is damaged CRAM, or of a version that htslib cannot read.")

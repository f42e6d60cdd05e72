"""BAM. The calling thread finds where records end, and workers unpack them.

This has a kernel because pysam hands over one read at a time, and holds the GIL while it spells
it. For 60 Mb of long reads, with k = 8 and two threads, pysam took 0.53 s and this 0.28 s, of which
0.26 s is inflation. The aim was 0.33 s: half the speed of the same reads as BGZF FASTQ.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqdice._kernels.io.bam import survey_records, unpack_reads
from seqdice.errors import InputError
from seqdice.io.sequences import blocks, in_memory
from seqdice.io.sequences.aligned_reads import missing_sequence, note_hard_clips, reference_bases
from seqdice.io.sequences.blocks import Block, Codes, Coding, Part
from seqdice.io.sequences.stored import with_progress
from seqdice.io.signatures import BAM, identify
from seqdice.io.streams import InputStream

_NAME_OFFSET = 36  # in a record
_LONGEST_NAME = 255


def recognises(head: bytes) -> bool:
    return identify(head) is BAM


def parts(stream: InputStream, coding: Coding) -> Iterator[Part]:
    return with_progress(_whole_records(stream), lambda: stream.stored_bytes_read)


class _Records(NamedTuple):
    """Whole records, which are known to be sound, and how much their primary reads hold."""

    file_name: str
    data: Codes
    reads: int
    bases: int
    name_bytes: int

    @property
    def size(self) -> int:
        return len(self.data)

    def blocks(self, coding: Coding) -> Iterator[Block]:
        text, name_lines = bytearray(self.bases), bytearray(self.name_bytes)
        starts = np.empty(self.reads, np.int64)
        unpack_reads(self.data, text, starts, name_lines)
        whole = in_memory.BlockText(bytes(text), starts, bytes(name_lines))
        if (offset := text.find(b"=")) >= 0:
            raise reference_bases(self.file_name, whole.name_at(offset))
        for part in in_memory.decoded(whole.cut(blocks.BLOCK_SIZE), coding, self.file_name):
            yield part.block


def _whole_records(stream: InputStream) -> Iterator[_Records]:
    _skip_header(stream)
    unfinished = np.empty(0, np.uint8)
    records = clipped = 0
    while True:
        # A base takes a byte and a half, so this makes a block. It doubles for a long record.
        data = np.empty(
            len(unfinished) + max(3 * blocks.BLOCK_SIZE // 2, len(unfinished)), np.uint8
        )
        data[: len(unfinished)] = unfinished
        if not (size := stream.readinto(data[len(unfinished) :])):
            break
        data = data[: len(unfinished) + size]
        found = survey_records(data)
        records += found["records"]
        clipped += found["clipped"]
        unfinished = data[found["end"] :]
        if found["is_damaged"]:
            raise InputError(f"{stream.name}, record {records + 1}: the BAM file is damaged.")
        if found["lacks_sequence"]:
            name = unfinished[_NAME_OFFSET:][:_LONGEST_NAME].tobytes().partition(b"\0")[0]
            raise missing_sequence(stream.name, name.decode(errors="replace"))
        yield _Records(
            stream.name, data[: found["end"]], found["reads"], found["bases"], found["name_bytes"]
        )
    if len(unfinished):
        raise InputError(f"{stream.name} is truncated: it ends inside record {records + 1}.")
    note_hard_clips(stream.name, clipped)


def _skip_header(stream: InputStream) -> None:
    """Pass the signature, the text, and each reference's name and length."""

    def read(size: int) -> bytes:
        if len(data := stream.read(size) or b"") < size:
            raise InputError(f"{stream.name} is truncated: it ends inside its BAM header.")
        return data

    def number() -> int:
        return int.from_bytes(read(4), "little")

    def skip(size: int) -> None:
        for done in range(0, size, blocks.BLOCK_SIZE):  # since a damaged size may be huge
            read(min(blocks.BLOCK_SIZE, size - done))

    skip(4)
    skip(number())
    for _ in range(number()):
        skip(number() + 4)

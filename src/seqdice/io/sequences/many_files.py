"""Reading many files: several at once, and tiny ones in shared blocks."""

from collections import deque
from collections.abc import Iterable, Iterator
from logging import LogRecord
from threading import get_ident
from typing import Any

import numpy as np

from seqdice.io.sequences import blocks
from seqdice.io.sequences.blocks import BREAK, Block, Coding, DecodedPart, Part
from seqdice.io.sequences.formats import file_parts
from seqdice.io.streams import FilePath
from seqdice.notes import LOGGER
from seqdice.parallel import Workers


def interleaved_parts(paths: list[FilePath], coding: Coding, workers: Workers) -> Iterator[Part]:
    """The parts of all the files. Each thread inflates another file, so their parts alternate."""
    return workers.interleaved(file_parts(path, coding) for path in paths)


def raise_first_fault(paths: list[FilePath], coding: Coding) -> None:
    """Read the files in order, to meet the same fault as a single thread would."""
    thread = get_ident()

    def is_news(record: LogRecord) -> bool:
        return record.thread != thread  # the first reading has given its notes

    LOGGER.addFilter(is_news)
    try:
        for path in paths:
            for part in file_parts(path, coding):
                deque(part.blocks(coding), maxlen=0)
    finally:
        LOGGER.removeFilter(is_news)


def gathered(parts: Iterable[Part]) -> Iterator[Part]:
    """The same, with short files joined into one block, since a block has costs of its own."""
    waiting: list[DecodedPart] = []
    length = 0
    for part in parts:
        is_short = isinstance(part, DecodedPart) and len(part.block.codes) < blocks.BLOCK_SIZE // 2
        if waiting and not (is_short and _can_follow_any(part) and length < blocks.BLOCK_SIZE // 2):
            yield _joined(waiting)
            waiting, length = [], 0
        if is_short and isinstance(part, DecodedPart):
            waiting.append(part)
            length += len(part.block.codes) + len(part.block.name_lines) + 1
        else:
            yield part
    if waiting:
        yield _joined(waiting)


def _can_follow_any(part: Any) -> bool:
    """Whether its block opens a record at once, or has no codes of its own."""
    block = part.block
    return len(block.codes) == block.lead or block.codes[block.lead] == BREAK


def _joined(parts: list[DecodedPart]) -> DecodedPart:
    first, *later = (part.block for part in parts)
    if not later:
        return parts[0]
    codes = np.concatenate([first.codes, *(block.codes[block.lead :] for block in later)])
    name_lines = b"".join(part.block.name_lines for part in parts)
    return DecodedPart(Block(codes, first.lead, name_lines), sum(part.size for part in parts))

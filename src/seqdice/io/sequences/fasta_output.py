"""Blocks of codes back to text."""

from collections.abc import Iterable, Iterator

import numpy as np

from seqdice._kernels.io.text import fasta_lines
from seqdice.alphabet import DNA, Alphabet
from seqdice.io.sequences.blocks import BREAK, Block, Codes
from seqdice.parallel import slices

LINE_WIDTH = 60


def _symbols(alphabet: Alphabet) -> bytes:
    """The byte of each code."""
    letters = alphabet.letters + "U" * (alphabet == DNA)  # at URACIL
    return letters.encode().ljust(BREAK) + bytes(range(BREAK))


def spell(codes: Codes, alphabet: Alphabet) -> str:
    """Without the marks that open records."""
    return codes.tobytes().translate(_symbols(alphabet), bytes([BREAK])).decode()


def fasta_chunks(blocks: Iterable[Block], alphabet: Alphabet) -> Iterator[bytes]:
    column = np.zeros(1, np.int64)
    for block in blocks:
        names, done = block.name_lines.splitlines(keepends=True), 0
        for part in slices(len(block.codes), 1 << 22):
            codes = block.codes[part]
            opened = int(np.count_nonzero(codes == BREAK))
            name_lines, done = b"".join(names[done : done + opened]), done + opened
            out = np.empty(2 * len(codes) + len(name_lines), np.uint8)
            size = fasta_lines(codes, name_lines, _symbols(alphabet), LINE_WIDTH, column, out)
            yield out[:size].tobytes()
    yield b"\n" * bool(column[0])

"""Blocks of letter codes: what the sequence reader hands to kernels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.alphabet import Alphabet
from seqdice.parallel import slices

Codes = NDArray[np.uint8]
Offsets = NDArray[np.int64]

BLOCK_SIZE = 1 << 19  # bytes of text, so that a block and its codes stay in a core's cache
PART_SIZE = 1 << 23  # bytes of a file that a thread reads for itself

# As in _kernels/include/simd.h.
IGNORED, LINE_END, INVALID, BREAK = 0x7D, 0x7E, 0x7F, 0x80
THYMINE, URACIL = 3, 4

OTHER_ALPHABET = ' For protein sequences pass --alphabet protein (alphabet="protein").'


def count_letters(codes: Codes) -> int:
    return _kernels.decode.count_in_range(codes, 0, BREAK - 1)


@dataclass(frozen=True)
class Seen:
    """How much input there was."""

    records: int = 0
    positions: int = 0
    letters: int = 0  # the positions that hold valid letters

    def __add__(self, other: "Seen") -> "Seen":
        return Seen(
            self.records + other.records,
            self.positions + other.positions,
            self.letters + other.letters,
        )


@dataclass(frozen=True)
class Block:
    """A stretch of input that a kernel can work on without seeing any other.

    A letter's code is its place in the alphabet. A code of BREAK or more ends a word: BREAK itself
    opens a record, and BREAK + b is a position that holds the ambiguous or masked byte b. The first
    `lead` codes repeat the end of the block before. With a lead of 2:

        text     ...G A | T T  >b  A N C
        codes       2 0   3 3  128 0 206 1
                    lead       record_starts[0]

    `name_lines` has a line for each record that opens in the block, after its lead.
    """

    codes: Codes
    lead: int
    name_lines: bytes

    @cached_property
    def records(self) -> int:
        """How many records open in this block."""
        newline = ord("\n")
        return _kernels.decode.count_in_range(self.name_lines, newline, newline)

    @property
    def seen(self) -> Seen:
        new = self.codes[self.lead :]
        return Seen(self.records, len(new) - self.records, count_letters(new))

    @property
    def names(self) -> list[str]:
        return self.name_lines.decode(errors="surrogateescape").split("\n")[:-1]

    @cached_property
    def record_starts(self) -> Offsets:
        """The offsets in `codes` at which those records open."""
        starts = np.empty(self.records, np.int64)
        _kernels.decode.find_openings(self.codes, self.lead, starts)
        return starts

    @property
    def record_lengths(self) -> Offsets:
        """How many positions each of those records has in this block."""
        return np.diff(self.record_starts, append=len(self.codes)) - 1

    def cut(self, size: int) -> Iterator["Block"]:
        """Its new codes as blocks of at most `size`, with no lead."""
        lines = line_starts(self.name_lines)
        for part in slices(len(self.codes) - self.lead, size):
            start, stop = self.lead + part.start, self.lead + part.stop
            first, last = lines[self.record_starts.searchsorted([start, stop])]
            yield Block(self.codes[start:stop], 0, self.name_lines[first:last])


class Part(Protocol):
    """The work of one thread at one time. It pickles, so it can go to another machine too."""

    @property
    def size(self) -> int:
        """The stored bytes that it covers, for progress."""

    def blocks(self, coding: "Coding") -> Iterable[Block]: ...


class DecodedPart(NamedTuple):
    """A part of a stream, which only the thread that reads the stream can decode."""

    block: Block
    size: int

    def blocks(self, coding: "Coding") -> Iterable[Block]:
        return [self.block]


@dataclass(frozen=True)
class Coding:
    """How text becomes blocks. A block's lead is `overlap` codes, where the input has so many.

    With `marks_u`, DNA's U has the code URACIL instead of T's.
    """

    alphabet: Alphabet
    skip_masked: bool = False
    overlap: int = 0
    marks_u: bool = False

    @cached_property
    def table(self) -> bytes:
        """The code of each byte. Later rules override earlier ones."""
        alphabet = self.alphabet
        ambiguous = alphabet.ambiguous + alphabet.ambiguous.swapcase() + "-.*?"
        codes = dict.fromkeys(" \t0123456789", IGNORED) | dict.fromkeys("\r\n", LINE_END)
        codes |= {symbol: BREAK + ord(symbol) for symbol in ambiguous}
        uracil = dict.fromkeys("Uu", URACIL) if self.marks_u else {}
        for symbol, code in (alphabet.codes | uracil).items():
            masked = self.skip_masked and symbol.islower() and symbol not in alphabet.letters
            codes[symbol] = BREAK + ord(symbol) if masked else code
        return bytes(codes.get(chr(byte), INVALID) for byte in range(256))

    @cached_property
    def symbols(self) -> bytes:
        """The inverse of `table`: the byte of each code."""
        letters = self.alphabet.letters + ("U" if self.marks_u else "")
        return letters.encode().ljust(BREAK) + bytes(range(BREAK))

    def spell(self, codes: Codes) -> bytes:
        """The text of these codes, without the marks that open records."""
        return codes.tobytes().translate(self.symbols, bytes([BREAK]))

    def buffer_after(self, earlier: Codes, room: int) -> tuple[Codes, int]:
        """A buffer that starts with its lead, the end of `earlier`, and the length of that lead."""
        lead = min(self.overlap, len(earlier))
        codes = np.empty(lead + room, np.uint8)
        codes[:lead] = earlier[len(earlier) - lead :]
        return codes, lead

    def not_a_letter(self, byte: int) -> str:
        """Why `byte` is refused inside a sequence, and what to do."""
        if self.alphabet.is_named:
            kind = {"dna": "a DNA", "rna": "an RNA", "protein": "a protein"}[str(self.alphabet)]
            message = f"{quote_byte(byte)} is not {kind} letter."
        else:
            message = f"{quote_byte(byte)} is not in the alphabet {self.alphabet.letters!r}."
        if self.alphabet.has_strands and chr(byte).isalpha() and byte < 0x80:
            message += OTHER_ALPHABET
        return message


def quote_byte(byte: int) -> str:
    return repr(chr(byte)) if 0x20 <= byte < 0x7F else f"byte 0x{byte:02X}"


def line_starts(name_lines: bytes) -> Offsets:
    """Where each line starts, and the last one ends."""
    return np.append(0, np.flatnonzero(np.frombuffer(name_lines, np.uint8) == ord("\n")) + 1)

"""Blocks of letter codes: what the sequence reader hands to kernels."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.alphabet import PROTEIN, Alphabet

Codes = NDArray[np.uint8]

# As in _kernels/include/simd.h.
IGNORED, LINE_END, INVALID, BREAK = 0x7D, 0x7E, 0x7F, 0x80
THYMINE, URACIL = 3, 4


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
    opens a record, and BREAK + b is a position that holds the ambiguous or masked byte b.

    The first `lead` codes repeat the end of the block before.
    """

    codes: Codes
    lead: int
    name_lines: bytes

    @cached_property
    def records(self) -> int:
        """How many records open in this block."""
        return int(np.count_nonzero(np.frombuffer(self.name_lines, np.uint8) == ord("\n")))

    @property
    def seen(self) -> Seen:
        new = self.codes[self.lead :]
        return Seen(self.records, len(new) - self.records, _kernels.decode.count_letters(new))

    @property
    def names(self) -> list[str]:
        return self.name_lines.decode(errors="surrogateescape").split("\n")[:-1]

    @property
    def record_starts(self) -> NDArray[np.int64]:
        """The offsets in `codes` at which those records open."""
        starts = np.empty(self.records, np.int64)
        _kernels.decode.find_openings(self.codes, self.lead, starts)
        return starts


class Part(NamedTuple):
    """One task for a thread, and the stored bytes that it covers."""

    blocks: Iterable[Block]
    size: int


@dataclass(frozen=True)
class Coding:
    """How text becomes blocks. A block's lead is `overlap` codes, where the input has so many.

    With `marks_u`, DNA's U has the code URACIL instead of T's.
    """

    alphabet: Alphabet
    skip_masked: bool
    overlap: int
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

    def buffer_after(self, earlier: Codes, room: int) -> tuple[Codes, int]:
        """A buffer that starts with its lead, the end of `earlier`, and the length of that lead."""
        lead = min(self.overlap, len(earlier))
        codes = np.empty(lead + room, np.uint8)
        codes[:lead] = earlier[len(earlier) - lead :]
        return codes, lead

    def not_a_letter(self, byte: int) -> str:
        """Why `byte` is refused inside a sequence, and what to do."""
        if self.alphabet.has_strands or self.alphabet == PROTEIN:
            kind = {"dna": "a DNA", "rna": "an RNA", "protein": "a protein"}[str(self.alphabet)]
            message = f"{quote_byte(byte)} is not {kind} letter."
        else:
            message = f"{quote_byte(byte)} is not in the alphabet {self.alphabet.letters!r}."
        if self.alphabet.has_strands and chr(byte).isalpha() and byte < 0x80:
            message += ' For protein sequences pass --alphabet protein (alphabet="protein").'
        return message


def quote_byte(byte: int) -> str:
    return repr(chr(byte)) if 0x20 <= byte < 0x7F else f"byte 0x{byte:02X}"

"""The MEME Suite's text format, minimal or as a full report."""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, takewhile

import numpy as np

from seqdice.alphabet import ALPHABET_BY_SIZE, DNA, Alphabet
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.formats.motifs.motif import (
    Lines,
    Motif,
    alphabet_of,
    decimals,
    from_log_odds,
    row_numbers,
    sections,
)
from seqdice.io.numbers import is_number
from seqdice.io.text import fields
from seqdice.notes import warn
from seqdice.words import Strands

NAMES = ("MEME",)
SUFFIXES = (".meme",)

# How the headings of the two kinds of matrix begin.
_PROBABILITIES, _LOG_ODDS = "letter-probability", "log-odds matrix"


def _places(lines: Lines, opening: str) -> list[int]:
    """Where in `lines` those are that begin with this pattern, in either case."""
    return [at for at, (_, line) in enumerate(lines) if re.match(opening, line, re.I)]


def recognises(lines: Lines) -> bool:
    return bool(_places(lines, f"MEME version|{_PROBABILITIES}|{_LOG_ODDS}"))


def read(lines: Lines, _default_name: str) -> Iterator[Motif]:
    starts = [at for at in _places(lines, r"MOTIF\s") if not _is_subtitle(lines, at)]
    preamble = lines[: starts[0]] if starts else lines
    declared = _declared_alphabet(preamble)
    for (start, header), *body in sections(lines, starts):
        words = re.split(r"\swidth\s*=", header)[0].split()  # a full report adds "width = 8 ..."
        name, alt_name = " ".join(words[1:]).partition(" ")[::2]  # either may be missing
        matrices = _places(body, _PROBABILITIES) or _places(body, _LOG_ODDS)
        if len(matrices) != 1:
            raise InputError(f"line {start}: motif {name!r} needs one letter-probability matrix.")
        matrix = body[matrices[0] :]
        rows, sites = _matrix(matrix, declared[0].size if declared else None)
        size = rows.shape[1]
        if declared is None and size not in ALPHABET_BY_SIZE:
            raise InputError(f"line {start}: for {size} letters, add a line 'ALPHABET= ...'.")
        alphabet, order = declared or (ALPHABET_BY_SIZE[size], slice(None))
        table: Floats | None = rows[:, order]
        if _places(matrix[:1], _LOG_ODDS):
            table = from_log_odds(rows[:, order], _background(preamble, alphabet))
        if table is None:
            raise InputError(f"line {matrix[0][0]}: these are not log-odds against the background.")
        probabilities = table / table.sum(axis=1, keepdims=True)
        strand = _strand(preamble) if alphabet.has_strands else None
        yield Motif(probabilities, name, alphabet, alt_name, sites, strand)


def _is_subtitle(lines: Lines, at: int) -> bool:
    """Whether this is a title inside a full report: those start with "Motif", between two rules."""
    beside = lines[max(0, at - 1) : at + 2 : 2]
    return not lines[at][1].startswith("MOTIF") and all(line[:4] == "----" for _, line in beside)


def _declared_alphabet(preamble: Lines) -> tuple[Alphabet, list[int]] | None:
    """What `alphabet_of` gives for a line "ALPHABET= ACGT", or else for a definition."""
    declared = None
    for at in _places(preamble, "ALPHABET"):
        number, line = preamble[at]
        if match := re.match(r"ALPHABET\s*=\s*(\S+)", line, re.I):
            declared = alphabet_of(match[1], number)
        elif declared is None:
            declared = alphabet_of(_defined_letters(line for _, line in preamble[at + 1 :]), number)
    return declared


def _in_meme_order(letters: Iterable[str]) -> list[str]:
    """Letters, then digits, then the rest, as MEME orders a matrix's columns."""
    return sorted(letters, key=lambda letter: (not letter.isalpha(), not letter.isdigit(), letter))


def _defined_letters(lines: Iterable[str]) -> str:
    """The core letters of an alphabet's definition, which a full report puts between rules."""
    lines = dropwhile(lambda line: line.startswith("****"), lines)
    lines = takewhile(lambda line: not re.match(r"END ALPHABET|\*{4}", line), lines)
    # A line is 'A "Adenine" ~ T "Thymine"' for a pair of complements, or 'R = AG' for an ambiguity.
    core = (re.sub(r'"[^"]*"', "", line) for line in lines)
    letters = (side.strip()[:1] for line in core if "=" not in line for side in line.split("~"))
    return "".join(_in_meme_order(letters))


def _strand(preamble: Lines) -> Strands | None:
    for at in _places(preamble, r"strands\s*:"):
        return "both" if "-" in preamble[at][1] else "forward"
    return None


def _background(preamble: Lines, alphabet: Alphabet) -> Floats:
    """The background, given as "A 0.3 C 0.2 ..." on one or more lines; uniform if absent."""
    for at in _places(preamble, "Background letter"):
        cells = [cell for _, line in preamble[at + 1 :] for cell in line.split()]
        given = dict(zip(cells[: 2 * alphabet.size : 2], cells[1::2], strict=False))
        if sorted(given) == sorted(alphabet.letters):
            place = f"line {preamble[at][0] + 1}"
            return np.array(row_numbers([given[letter] for letter in alphabet.letters], place))
    return np.full(alphabet.size, 1 / alphabet.size)


def _matrix(lines: Lines, size: int | None) -> tuple[Floats, float | None]:
    """The rows under a matrix's heading, and its number of sites."""
    (start, header), *body = lines
    stated = dict(re.findall(r"\b(alength|w|nsites)\s*=\s*(\S+)", header.lower()))
    values = dict(zip(stated, row_numbers(list(stated.values()), f"line {start}"), strict=True))
    is_odds = header.lower().startswith(_LOG_ODDS)
    rows = []
    for number, line in takewhile(lambda row: any(map(is_number, fields(row[1])[:2])), body):
        size = size or int(values.get("alength", 0)) or len(fields(line))
        rows.append(row_numbers(fields(line), f"line {number}", size, signed=is_odds))
        if not is_odds and abs(sum(rows[-1]) - 1) > 0.05:
            raise InputError(f"line {number}: the probabilities sum to {sum(rows[-1]):.4g}, not 1.")
    if not rows or len(rows) != values.get("w", len(rows)):
        wanted = stated.get("w", "1 or more")
        raise InputError(f"line {start}: the matrix has {len(rows)} rows, not w= {wanted}.")
    return np.array(rows), values.get("nsites") or None


def text(motifs: list[Motif]) -> str:
    """A file in the minimal format. Sites are rounded, since readers take only whole numbers."""
    alphabet = motifs[0].alphabet
    if any(motif.alphabet != alphabet for motif in motifs):
        raise InputError("The motifs in a MEME file must share an alphabet.")
    letters = _in_meme_order(alphabet.letters)
    if alphabet.is_named:
        lines = ["MEME version 4", "", f"ALPHABET= {alphabet.letters}", ""]
    elif re.fullmatch(r"[A-Za-z0-9.*-]+", alphabet.letters):
        lines = ["MEME version 4", "", 'ALPHABET "custom"', *letters, "END ALPHABET", ""]
    else:
        raise InputError("MEME's alphabets have only letters, digits and . * -; write JASPAR's.")
    if alphabet == DNA:
        one_strand = all(motif.strand == "forward" for motif in motifs)
        if not one_strand and any(motif.strand == "forward" for motif in motifs):
            warn("A MEME file names its strands once, so all these motifs are written with both.")
        lines += ["strands: +" if one_strand else "strands: + -", ""]
    uniform = " ".join(f"{letter} {1 / alphabet.size:.6g}" for letter in letters)
    lines += ["Background letter frequencies", uniform]
    for motif in motifs:
        shape = f"alength= {alphabet.size} w= {len(motif.probabilities)}"
        sites = f" nsites= {max(1, round(motif.sites))} E= 0" if motif.sites else ""
        lines += ["", f"MOTIF {motif.title}", f"letter-probability matrix: {shape}{sites}"]
        lines += map(decimals, motif.probabilities[:, list(map(alphabet.letters.index, letters))])
    return "\n".join([*lines, ""])

"""JASPAR and MEME motif files."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seqdice.alphabet import DNA, NAMED, PROTEIN, Alphabet
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.streams import FilePath, display_name
from seqdice.io.text import fields, is_number, numbered_lines, numbers

Lines = list[tuple[int, str]]

_JASPAR_ROW = re.compile(r"(?:([^\s\d.+-])(?=[\s,;:|\[])|(\d)(?=\s*\[))?[\s,;:|\[]*(.*)")
# The titles inside MEME's full report also start with "Motif".
_MEME_MOTIF = r"MOTIF\s(?!.*(sites sorted|diagrams|in BLOCKS|position-specific|regular exp|Descr))"
_SITES_IF_UNKNOWN = 100


class Motif(NamedTuple):
    probabilities: Floats
    name: str
    alphabet: Alphabet
    alt_name: str
    sites: float | None


def read_motif_file(path: FilePath) -> list[Motif]:
    name = display_name(path)
    lines = [(number, line) for number, line in numbered_lines(path) if line[0] != "#"]
    is_meme = any(re.match(r"MEME version|letter-probability", line, re.I) for _, line in lines)
    try:
        motifs = list(
            _read_meme(lines) if is_meme else _read_jaspar(lines, Path(name).name.split(".")[0])
        )
    except InputError as error:
        raise InputError(f"{name}, {error}") from None
    if not motifs:
        raise InputError(f"{name}: there are no motifs in JASPAR's or MEME's format.")
    return motifs


def _sections(lines: Lines, opening: str) -> list[Lines]:
    starts = [at for at, (_, line) in enumerate(lines) if re.match(opening, line, re.I)]
    return [lines[start:stop] for start, stop in pairwise([*starts, len(lines)])]


def _alphabet(letters: str, line: int) -> tuple[Alphabet, list[int]]:
    """The alphabet, and where each of its letters is among these."""
    for known in NAMED.values():
        if sorted(known.letters) == sorted(letters.upper()):
            return known, [letters.upper().index(letter) for letter in known.letters]
    try:
        return Alphabet(letters), list(range(len(letters)))
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None


def _read_jaspar(lines: Lines, unnamed: str) -> Iterator[Motif]:
    sections = _sections(lines, ">")
    if not any(line[0] == ">" for _, line in lines[:1]):
        before = lines[: len(lines) - sum(map(len, sections))]
        first = [
            at
            for at, (_, line) in enumerate(before)
            if all(map(is_number, _jaspar_row(line)[1][:2]))
        ]
        if first:  # what comes before is a title
            sections.insert(0, [(before[first[0]][0], f">{unnamed}"), *before[first[0] :]])
    for (start, header), *body in sections:
        name, _, alt_name = " ".join(header[1:].split()).partition(" ")
        letters, rows = "", list[list[float]]()
        for number, line in body:
            letter, cells = _jaspar_row(line)
            rows.append(numbers(cells, f"line {number}", len(rows[0]) if rows else None))
            letters += letter
        if not letters and rows and rows[0] and _by_position(np.array(rows)):
            raise InputError(
                f"line {start}: motif {name!r} seems to have a row for each position. JASPAR's "
                "format has one for each letter; transpose it, or convert it to MEME's."
            )
        if not letters and len(rows) in (4, 20):
            letters = (DNA if len(rows) == 4 else PROTEIN).letters
        cut_short = (len(letters) < 4 and set(letters.upper()) < set("ACGTU")) or (
            PROTEIN.letters[:-1].startswith(letters.upper())
        )
        if len(letters) != len(rows) or not rows or not rows[0] or cut_short:
            raise InputError(
                f"line {start}: motif {name!r} has {len(rows)} rows. It needs a row of counts for "
                "each letter, such as 'A [ 3 0 9 ]'."
            )
        alphabet, order = _alphabet(letters, start)
        counts = np.array(rows)[order].T
        if not (totals := counts.sum(axis=1)).all():
            raise InputError(f"line {start}: column {totals.argmin() + 1} of {name!r} is all 0.")
        sites = round(float(totals.max()), 9) if totals.max() > 1.05 else None
        yield Motif(counts / totals[:, None], name or unnamed, alphabet, alt_name, sites)


def _by_position(table: Floats) -> bool:
    """Whether unlabelled rows have totals more alike than their columns', as positions would."""
    rows, columns = (np.ptp(sums) / (sums.max() or 1) for sums in (table.sum(1), table.sum(0)))
    could_be = table.shape[1] in (4, 5, 20)  # the letters, perhaps after the position's number
    return bool(could_be and columns > 0.02 and (rows < columns or len(table) != 4))


def _jaspar_row(line: str) -> tuple[str, list[str]]:
    letter, digit, rest = _JASPAR_ROW.fullmatch(line).groups("")  # type: ignore[union-attr]
    return letter or digit, fields(rest.rstrip("],; \t"))


def _read_meme(lines: Lines) -> Iterator[Motif]:
    sections = _sections(
        lines,
        _MEME_MOTIF,
    )
    declared = None
    for at, (number, line) in enumerate(lines[: len(lines) - sum(map(len, sections))]):
        if match := re.match(r"ALPHABET\s*=\s*(\S+)", line, re.I):
            declared = _alphabet(match[1], number)
        elif line.upper().startswith("ALPHABET") and declared is None:
            declared = _alphabet(_defined_letters(lines[at + 1 :]), number)
    for (start, header), *body in sections:
        name, alt_name = [*re.split(r"\swidth\s*=", header)[0].split()[1:], "", ""][:2]
        matrices = _sections(body, "letter-probability")
        if len(matrices) != 1:
            raise InputError(f"line {start}: motif {name!r} needs one letter-probability matrix.")
        rows, sites = _meme_matrix(matrices[0], declared and declared[0].size)
        if declared is None and rows.shape[1] not in (4, 20):
            raise InputError(
                f"line {start}: for {rows.shape[1]} letters, add a line 'ALPHABET= ...'."
            )
        alphabet, order = declared or (DNA if rows.shape[1] == 4 else PROTEIN, slice(None))
        yield Motif(rows[:, order], name, alphabet, alt_name, sites)


def _defined_letters(lines: Lines) -> str:
    """The core letters of an alphabet's definition, in the order of a matrix's columns."""
    own = takewhile(
        lambda line: not re.match(r"END ALPHABET|\*{4}", line), (line for _, line in lines)
    )
    core = (re.sub(r'"[^"]*"', "", line) for line in own)
    letters = [side.strip()[:1] for line in core if "=" not in line for side in line.split("~")]
    return "".join(
        sorted(letters, key=lambda letter: (not letter.isalpha(), not letter.isdigit(), letter))
    )


def _meme_matrix(lines: Lines, size: int | None) -> tuple[Floats, float | None]:
    (start, header), *body = lines
    stated = dict(re.findall(r"\b(alength|w|nsites)\s*=\s*(\S+)", header.lower()))
    values = dict(zip(stated, numbers(list(stated.values()), f"line {start}"), strict=True))
    rows = list[list[float]]()
    for number, line in takewhile(lambda own: any(map(is_number, fields(own[1])[:2])), body):
        size = size or int(values.get("alength", 0)) or len(fields(line))
        rows.append(numbers(fields(line), f"line {number}", size))
        if abs(sum(rows[-1]) - 1) > 0.05:
            raise InputError(f"line {number}: the probabilities sum to {sum(rows[-1]):.4g}, not 1.")
    if not rows or len(rows) != values.get("w", len(rows)):
        raise InputError(
            f"line {start}: the matrix has {len(rows)} rows, not w= {stated.get('w', '1 or more')}."
        )
    table = np.array(rows)
    return table / table.sum(axis=1, keepdims=True), values.get("nsites") or None


def _decimals(values: Floats) -> str:
    return " ".join(np.format_float_positional(x, 15, fractional=False, trim="-") for x in values)


def _title(motif: Motif) -> str:
    return " ".join(["_".join(motif.name.split()) or "motif", *motif.alt_name.split()])


def jaspar_text(motifs: list[Motif]) -> str:
    """The counts are probabilities times sites, with their fractions."""
    lines = []
    for motif in motifs:
        counts = motif.probabilities.T * max(motif.sites or _SITES_IF_UNKNOWN, 1)
        rows = zip(motif.alphabet.letters, map(_decimals, counts), strict=True)
        lines += [f">{_title(motif)}", *(f"{letter} [ {row} ]" for letter, row in rows)]
    return "\n".join([*lines, ""])


def meme_text(motifs: list[Motif]) -> str:
    alphabet = motifs[0].alphabet
    if any(motif.alphabet != alphabet for motif in motifs):
        raise InputError("The motifs in a MEME file must share an alphabet.")
    uniform = " ".join(f"{letter} {1 / alphabet.size:.6g}" for letter in alphabet.letters)
    lines = ["MEME version 4", "", f"ALPHABET= {alphabet.letters}", ""]
    lines += ["strands: + -", ""] * alphabet.has_strands + [
        "Background letter frequencies",
        uniform,
    ]
    for motif in motifs:
        shape = f"alength= {alphabet.size} w= {len(motif.probabilities)}"
        sites = f" nsites= {motif.sites:.12g} E= 0" if motif.sites else ""
        lines += ["", f"MOTIF {_title(motif)}", f"letter-probability matrix: {shape}{sites}"]
        lines += map(_decimals, motif.probabilities)
    return "\n".join([*lines, ""])

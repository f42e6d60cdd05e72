"""Motif files. A format is a module with `recognises(lines)` and `read(lines, unnamed)`."""

from pathlib import Path

from seqdice.errors import InputError
from seqdice.io.formats.motifs import by_position, jaspar, meme
from seqdice.io.formats.motifs.motif import Motif
from seqdice.io.streams import FilePath, display_name
from seqdice.io.text import text_of

# The first that recognises a file reads it.
FORMATS = (meme, by_position, jaspar)


def read_motif_file(path: FilePath) -> list[Motif]:
    """Every motif of a file in one of FORMATS."""
    name, text = display_name(path), text_of(path, "motifs", readable=["MEME's format"])
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    # A comment is kept only if it names the columns, as NumPy's savetxt writes a header.
    lines = [
        (number, line)
        for number, line in numbered
        if line.strip(",;/ \t") and (line[0] != "#" or by_position.letters_of(line))
    ]
    reader = next((known for known in FORMATS if known.recognises(lines)), None)
    try:
        motifs = list(reader.read(lines, Path(name).name.split(".")[0])) if reader else []
    except InputError as error:
        raise InputError(f"{name}, {error}") from None
    if not motifs:
        raise InputError(
            f"{name}: there are no motifs in the format of MEME, JASPAR, HOMER, TRANSFAC, CIS-BP "
            "or HOCOMOCO."
        )
    return motifs

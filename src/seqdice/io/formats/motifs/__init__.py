"""Motif files. A format is a module, named in `FORMATS`, that has:

NAMES
    Whose files it reads, for a message.
recognises(lines)
    Whether a file is in this format.
read(lines, default_name)
    The file's motifs. An error begins "line N", and the file's name is put before that.
SUFFIXES, text(motifs)
    If it can be written: the endings of file names that ask for it, and the text of a file.
"""

from importlib import import_module
from pathlib import Path

from seqdice.errors import InputError
from seqdice.io.formats.motifs.motif import Motif, letters_of
from seqdice.io.streams import FilePath, display_name
from seqdice.io.text import text_of

# The first that recognises a file reads it. The last takes any bare numbers, so add before it.
FORMATS = {name: import_module(f"{__name__}.{name}") for name in ("meme", "by_position", "jaspar")}
WRITERS = {name: module.text for name, module in FORMATS.items() if hasattr(module, "text")}


def read_motif_file(path: FilePath) -> list[Motif]:
    """Every motif of a file. One that has no name of its own takes the file's."""
    name = display_name(path)
    text = text_of(path, "motifs", readable=["MEME's format"])
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    filled = [(number, line) for number, line in numbered if line.strip(",;/ \t")]
    # A comment is kept only if it names the columns, as NumPy's savetxt writes a header.
    lines = [(number, line) for number, line in filled if line[0] != "#" or letters_of(line)]
    reader = next((module for module in FORMATS.values() if module.recognises(lines)), None)
    try:
        motifs = list(reader.read(lines, Path(name).name.split(".")[0])) if reader else []
    except InputError as error:
        raise InputError(f"{name}, {error}") from None
    if not motifs:
        *others, last = (known for module in FORMATS.values() for known in module.NAMES)
        known = f"{', '.join(others)} or {last}"
        raise InputError(f"{name}: there are no motifs in the format of {known}.")
    return motifs

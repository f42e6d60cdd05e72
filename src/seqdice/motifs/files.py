"""Profiles from motif files, and back. io/formats/motifs has the formats."""

from __future__ import annotations  # so that help() shows the names of aliases

from collections.abc import Iterable

from seqdice.errors import InputError
from seqdice.io.archive import is_archive, load
from seqdice.io.formats.motifs import FORMATS, WRITERS, read_motif_file
from seqdice.io.formats.motifs.motif import Motif
from seqdice.io.output import Destination, content_suffix, write_file
from seqdice.io.streams import FilePath
from seqdice.motifs.profile import Profile

_FORMAT_BY_SUFFIX = {suffix: name for name in WRITERS for suffix in FORMATS[name].SUFFIXES}


def read_motifs(path: FilePath) -> list[Profile]:
    """Read the profiles in a motif file, with no pseudocounts added.

    Parameters
    ----------
    path : str or Path
        A file in the format of MEME, JASPAR, HOMER, TRANSFAC, CIS-BP or HOCOMOCO, which is told
        from its content; or a saved `Profile`.

    Returns
    -------
    list of Profile
        In the order of the file.
    """
    if is_archive(path):
        return [load(path, Profile)]
    motifs = read_motif_file(path)
    return [Profile(**motif._asdict())._amend(_from_motif_file=True) for motif in motifs]


def _motif_text(profiles: Iterable[Profile], format: str) -> bytes:
    """The content of the file that `write_motifs` writes."""
    motifs = [Motif._make(getattr(each, field) for field in Motif._fields) for each in profiles]
    if format not in WRITERS or not motifs:
        formats = " or ".join(f'"{name}"' for name in WRITERS)
        raise InputError(f"A motif file needs a profile or more, and the format {formats}.")
    return WRITERS[format](motifs).encode(errors="surrogateescape")


def write_motifs(
    profiles: Profile | Iterable[Profile], path: Destination, format: str | None = None
) -> None:
    """Write profiles as a motif file, with 15 digits.

    Parameters
    ----------
    profiles : Profile or iterable of Profile
        For MEME's format they must share an alphabet.
    path : str, Path or binary file
        Where to write. A name such as ``x.meme.gz`` asks for compression.
    format : "meme" or "jaspar", optional
        By default JASPAR's for a name in .jaspar or .pfm, and otherwise MEME's. JASPAR's does
        not keep a motif's `strand`.
    """
    listed = [profiles] if isinstance(profiles, Profile) else profiles
    write_file(
        [_motif_text(listed, format or _FORMAT_BY_SUFFIX.get(content_suffix(path), "meme"))], path
    )

"""The zip file of NCBI Datasets. Only its genomes are read: the other FASTA files repeat them."""

import re
from collections.abc import Iterator
from typing import Any

from seqdice.errors import InputError
from seqdice.io.sequences import fastx
from seqdice.io.sequences.blocks import Coding, Part
from seqdice.io.sequences.stored import SeekableFile, seekable
from seqdice.io.signatures import ZIP, identify, refusal
from seqdice.io.streams import InputStream
from seqdice.notes import abridged, note

# An assembly has a folder of its own, and viruses share one file. A Mac adds names with a dot.
_GENOME = re.compile(
    r"(?:^|/)ncbi_dataset/data/(?:[^/]+/(?:[^/.][^/]*(?<!_from)_)?)?genomic\.fna(?:\.gz)?$"
)
_ASSEMBLY = re.compile(
    r"/GC(?P<database>[AF])_(?P<number>\d+)\.\d+(?:_|/(?=genomic))(?P<name>[^/]+)$"
)


def recognises(head: bytes) -> bool:
    return identify(head) is ZIP


def parts(stream: InputStream, coding: Coding) -> Iterator[Part]:
    with seekable(stream) as stored:
        yield from stored.with_progress(_genome_parts(stored, coding))


def _genome_parts(stored: SeekableFile, coding: Coding) -> Iterator[Part]:
    from zipfile import BadZipFile, ZipFile  # which takes 10 ms

    try:
        with ZipFile(stored.file) as package:
            for member in _genomes(package.namelist(), stored.name):
                file: Any = package.open(member)
                with file:
                    yield from fastx.parts(InputStream(f"{stored.name}: {member}", file), coding)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each codec has its own type, beside those of zipfile
        cause = "" if isinstance(error, BadZipFile) else f" ({error})"
        raise InputError(f"{stored.name} is truncated or damaged{cause}. Fetch it again.") from None


def _genomes(members: list[str], name: str) -> list[str]:
    """The members to read, which are reported."""
    if not any("ncbi_dataset/" in member for member in members):
        raise InputError(refusal(name, ZIP, "sequences"))
    genomes = list(filter(_GENOME.search, members))
    if not genomes and any(member.endswith("ncbi_dataset/fetch.txt") for member in members):
        raise InputError(
            f"{name} is a dehydrated package, with no sequences yet. Unpack it, run "
            "'datasets rehydrate --directory FOLDER', and pass the files *_genomic.fna."
        )
    if not genomes:
        raise InputError(
            f"{name} is a package with no genome in FASTA. Download it with '--include genome', "
            "or unpack it and pass the files that you want."
        )
    copies = _genbank_copies(genomes)
    genomes = [member for member in genomes if member not in copies]
    note(f"{name}: reading {_listed(genomes)}.")
    if copies:
        note(f"{name}: left out {_listed(sorted(copies))}, as RefSeq's copy of each is read.")
    return genomes


def _genbank_copies(genomes: list[str]) -> set[str]:
    """A download may have one assembly from both GenBank and RefSeq, which would count twice."""
    assemblies = list(filter(None, map(_ASSEMBLY.search, genomes)))
    in_refseq = {found.group("number", "name") for found in assemblies if found["database"] == "F"}
    return {
        found.string
        for found in assemblies
        if found["database"] == "A" and found.group("number", "name") in in_refseq
    }


def _listed(members: list[str]) -> str:
    names = abridged([member.rpartition("/")[2] for member in members], 10)
    return names if len(members) == 1 else f"{len(members):,} files: {names}"

"""Formats by their first bytes, so that a reader can name a file that is not for it."""

import re
from typing import Literal, NamedTuple

Holds = Literal["sequences", "an alignment", "motifs", "something else"]

HEAD_SIZE = 4096


class Signature(NamedTuple):
    name: str
    holds: Holds
    pattern: bytes  # matched at the start, after any blank space
    advice: str = ""  # where there is more to say than "convert it"


_UNPACK = "Unpack it, and pass the files inside."
_TITLE = rb"(?:[^>@\r\n][^\r\n]*+[\r\n]++)*?"  # any lines, unless FASTA or FASTQ has begun

ZIP = Signature("a zip file", "something else", rb"PK\x03\x04", _UNPACK)
GFF = Signature(
    "GFF",
    "something else",
    _TITLE + rb"(?:##gff-version|[^>@\s]++(?:\t[^\t\r\n]++){2}\t\d+\t\d+\t\S+\t[-+.?]\t[012.]\t)",
    "Pass the genome's FASTA file.",
)
BAM = Signature("BAM", "sequences", rb"BAM\x01")
CRAM = Signature("CRAM", "sequences", rb"CRAM[\x01-\x04]")
SAM = Signature(
    "SAM",
    "sequences",
    # A header, or else a read as far as its CIGAR, which may be too long to see the end of.
    rb"@(?:HD|SQ|RG|PG)\t[A-Za-z]\w:|@CO\t|[^>@\s]\S*+\t\d+\t\S+\t\d+\t\d+\t"
    rb"(?:\d+[MIDNSHP=X]|\*\t\S+\t\d+\t-?\d+\t[A-Za-z=*])",
)
TWO_BIT = Signature("2bit", "sequences", rb"\x1aA'C|C'A\x1a")
GENBANK = Signature("GenBank", "sequences", _TITLE + rb"LOCUS {2,}\S")
EMBL = Signature(
    "EMBL or UniProt text", "sequences", _TITLE + rb"ID   \S[^\r\n]* (?:BP|AA)\.[ \t]*(?:\r|$)"
)
COLOUR_SPACE = Signature(
    "SOLiD colour space",
    "something else",
    rb"(?:#.*\n)*[>@].*\n[ACGT]\.*[0-3][0-3.]{2,}\s*$",
    "Its digits are not bases; map the reads, and pass the bases that come out.",
)
SIGNATURES = [
    Signature(
        "a seqdice or NumPy archive",
        "something else",
        rb"PK\x03\x04(?s:.{26})[\w/]+\.npy",
        "Pass the file that it was made from.",
    ),
    Signature(
        "an Excel or Word file",
        "something else",
        rb"\xd0\xcf\x11\xe0|PK\x03\x04(?s:.{26})(?:\[Content_Types]|_rels/|docProps/|xl/)",
        "Save it as plain text.",
    ),
    ZIP,
    Signature("a tar file", "something else", rb"(?s:.{257})ustar", _UNPACK),
    Signature(
        "a 7z, RAR or LZ4 file", "something else", rb"7z\xbc\xaf|Rar!|\x04\x22M\x18", _UNPACK
    ),
    Signature("compressed twice", "something else", rb"\x1f\x8b\x08", "Unpack it once."),
    Signature("rich text or PDF", "something else", rb"\{\\rtf|%PDF", "Save it as plain text."),
    Signature(
        "a web page", "something else", rb"(?i:<!DOCTYPE html|<html)", "Did its download fail?"
    ),
    Signature(
        "a Git LFS pointer", "something else", rb"version https://git-lfs", "Run: git lfs pull"
    ),
    Signature("UTF-16 text", "something else", rb"\xff\xfe|\xfe\xff", "Save it as UTF-8."),
    Signature("VCF", "something else", rb"##fileformat=VCF", "Pass the reference's FASTA file."),
    GFF,
    Signature("FAST5 or POD5", "something else", rb"\x89HDF|\x8bPOD", "Call its bases first."),
    Signature("an SRA archive", "sequences", rb"NCBI\.sra", "Convert it with: fasterq-dump FILE"),
    BAM,
    CRAM,
    SAM,
    TWO_BIT,
    GENBANK,
    EMBL,
    Signature("GFA", "sequences", rb"H\tVN:Z:|S\t\S+\t[A-Z*]+\s"),
    Signature("an ABI trace or SFF", "sequences", rb"ABIF|\.sff"),
    Signature("PIR", "sequences", rb">(?:P1|F1|D[LC13]|R[LC]|N[13]|XX);\S+\s*$"),
    COLOUR_SPACE,
    Signature("Stockholm", "an alignment", rb"# *STOCKHOLM"),
    Signature(
        "Clustal", "an alignment", rb"CLUSTAL|\w.*(?:multiple sequence alignment|ClustalW format)"
    ),
    Signature("NEXUS", "an alignment", rb"(?i:#NEXUS)"),
    Signature("MEGA", "an alignment", rb"(?i:#MEGA)\b"),
    Signature("XMFA", "an alignment", rb"#FormatVersion Mauve"),
    Signature("MAF", "an alignment", rb"##maf\b"),
    Signature("MSF", "an alignment", rb"!![AN]A_MULTIPLE|PileUp\b|[^>@]*\bMSF: *\d+ .*\.\.\s*$"),
    Signature("PHYLIP", "an alignment", rb"\d+[ \t]+\d+[ \t]*\r?\n\s*\S+ *[A-Za-z?-]"),
    Signature("MEME's format", "motifs", rb"[*\s]*MEME (?:version|- Motif)"),
    Signature(
        "the MEME Suite's XML",
        "motifs",
        rb"<(?s:.*?)<(?:!DOCTYPE )?(?i:MEME|STREME|DREME)\b",
        "Pass the text file beside it, such as meme.txt, or convert it with meme2meme.",
    ),
    Signature(
        "a HMMER or Infernal model",
        "motifs",
        rb"HMMER\d|INFERNAL\d",
        "Pass its alignment to seqdice profile.",
    ),
    Signature("XML", "something else", rb"<\?xml"),
]
_ANY = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:%b)"
    % b"|".join(b"(?P<s%d>%b)" % (at, known.pattern) for at, known in enumerate(SIGNATURES)),
    re.MULTILINE,
)
_WANTED_FORMAT = {
    "sequences": "FASTA or FASTQ",
    "an alignment": "aligned FASTA or Stockholm",
    "motifs": "a motif file such as MEME's",
}


def identify(head: bytes) -> Signature | None:
    """The format that starts with these bytes, if it is one of SIGNATURES."""
    match = _ANY.match(head[:HEAD_SIZE])
    return SIGNATURES[int(str(match.lastgroup)[1:])] if match else None


def refusal(name: str, found: Signature, wanted: Holds) -> str:
    """Why the file `name` cannot be read for the `wanted` content, and what to do."""
    if found.advice:
        advice = found.advice
    elif found.holds == "motifs" and wanted != "motifs":
        advice = "It holds motifs, which seqdice scan takes as its first argument."
    elif wanted == "motifs":
        advice = "To make a motif from aligned sites, use seqdice profile."
    else:
        advice = f"Convert it to {_WANTED_FORMAT[wanted]}."
    return f"{name} is {found.name}, not {_WANTED_FORMAT[wanted]}. {advice}"

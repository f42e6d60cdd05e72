"""Plain writers of the sequence formats, from their specifications."""

import io
import re
import struct
import zipfile

from support import bgzf_block, wrap


def fasta(records):
    return "".join(f">{name} more\n" + "\n".join([*wrap(text, 60), ""]) for name, text in records)


def genbank(records, unit="bp"):
    """A name with a version is an accession."""
    lines = []
    for name, text in records:
        locus, dot, _ = name.partition(".")
        kind = "DNA" if unit == "bp" else ""
        lines += [
            f"LOCUS       {locus:16} {len(text):11} {unit}    {kind:6}  linear   UNK 01-JAN-2000"
        ]
        lines += [f"ACCESSION   {locus}", f"VERSION     {name}"] if dot else []
        lines += ["FEATURES             Location/Qualifiers", "     CDS             1..3", "ORIGIN"]
        for row, letters in enumerate(wrap(text.lower(), 60)):
            lines.append(f"{60 * row + 1:9} " + " ".join(wrap(letters, 10)))
        lines.append("//")
    return "\n".join([*lines, ""])


def embl(records):
    lines = []
    for name, text in records:
        accession, _, version = name.partition(".")
        lines += [f"ID   {accession}; SV {version}; linear; genomic DNA; STD; UNC; {len(text)} BP."]
        lines += ["XX", f"AC   {accession};", "XX", f"SQ   Sequence {len(text)} BP;"]
        for row, letters in enumerate(wrap(text.lower(), 60)):
            lines.append(f"     {' '.join(wrap(letters, 10)):65}{60 * row + len(letters):10}")
        lines.append("//")
    return "\n".join([*lines, ""])


def gff3(records):
    features = "".join(f"{name}\t.\tgene\t1\t3\t.\t+\t.\tNote=a>b\n" for name, _ in records)
    return f"##gff-version 3\n{features}##FASTA\n{fasta(records)}"


def two_bit(records, order="<", version=0):
    def numbers(*values):
        return struct.pack(f"{order}{len(values)}I", *values)

    def blocks(pattern, text):
        runs = list(re.finditer(pattern, text))
        return numbers(len(runs), *(run.start() for run in runs), *(len(run[0]) for run in runs))

    def packed(text):
        digits = text.upper().translate(str.maketrans("TCAGN", "01230")) + "0" * (-len(text) % 4)
        return int(digits or "0", 4).to_bytes(len(digits) // 4)

    offset = struct.Struct(order + "IQ"[version])
    start = 16 + sum(1 + len(name) + offset.size for name, _ in records)
    index = bodies = b""
    for name, text in records:
        index += bytes([len(name)]) + name.encode() + offset.pack(start + len(bodies))
        bodies += numbers(len(text)) + blocks("[Nn]+", text) + blocks("[a-z]+", text)
        bodies += numbers(0) + packed(text)
    return numbers(0x1A412743, version, len(records), 0) + index + bodies


def sam(records):
    return "".join(f"{name}\t4\t*\t0\t0\t*\t*\t0\t0\t{text or '*'}\t*\n" for name, text in records)


def inflated_bam(records):
    data = b"BAM\1" + struct.pack("<II", 0, 0)
    for name, text in records:
        digits = "".join(f"{'=ACMGRSVTWYHKDBN'.index(base):x}" for base in text.upper())
        fields = (-1, -1, len(name) + 1, 0, 4680, 0, 4, len(text), -1, -1, 0)
        record = struct.pack("<iiBBHHHIiii", *fields) + name.encode() + b"\0"
        record += bytes.fromhex(digits + "0" * (len(text) % 2)) + b"\xff" * len(text)
        data += struct.pack("<I", len(record)) + record
    return data


def bgzf(data):
    return b"".join(map(bgzf_block, [*wrap(data, 60_000), b""]))


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
        for name, text in members.items():
            package.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def datasets(records):
    folder = "ncbi_dataset/data/GCF_000000001.1"
    return zipped(
        {
            "README.md": "# NCBI Datasets",
            f"{folder}/cds_from_genomic.fna": ">cds\nATG\n",
            f"{folder}/GCF_000000001.1_ASM1v1_genomic.fna": fasta(records),
            f"{folder}/GCF_000000001.1_ASM1v1_rna_from_genomic.fna": ">rna\nATG\n",
            f"{folder}/rna.fna": ">rna\nATG\n",
            f"{folder}/protein.faa": ">protein\nMKL\n",
        }
    )


WRITERS = {
    "genbank": lambda records: genbank(records).encode(),
    "embl": lambda records: embl(records).encode(),
    "gff3": lambda records: gff3(records).encode(),
    "2bit": two_bit,
    "sam": lambda records: sam(records).encode(),
    "bam": inflated_bam,
    "datasets": datasets,
}

"""Counting from other formats, against their usual libraries and against FASTA or FASTQ."""

import re

import numpy as np
import pysam
import pytest
from Bio import SeqIO
from format_samples import genbank, two_bit
from harness import THREADS, seconds
from support import ECOLI

import seqdice as sd

K = 8


def count(source, threads=THREADS):
    return sd.count_kmers(source, K, threads=threads)


@pytest.fixture(scope="module")
def long_reads(tmp_path_factory):
    """4,000 reads of 15 kb with varied qualities, as unaligned BAM and as BGZF FASTQ."""
    folder = tmp_path_factory.mktemp("long_reads")
    genome = next(sd.read_sequences(ECOLI)).sequence
    rng = np.random.default_rng(0)
    header = pysam.AlignmentHeader.from_text("@HD\tVN:1.6\n")
    with (
        pysam.AlignmentFile(folder / "long.bam", "wb", header=header) as bam,
        pysam.BGZFile(str(folder / "long.fq.gz"), "wb") as fastq,
    ):
        for number, start in enumerate(rng.integers(len(genome) - 15_000, size=4000)):
            bases = genome[start : start + 15_000]
            qualities = rng.integers(ord("5"), ord("J"), len(bases), np.uint8).tobytes().decode()
            line = f"read{number}\t4\t*\t0\t0\t*\t*\t0\t0\t{bases}\t{qualities}"
            bam.write(pysam.AlignedSegment.fromstring(line, header))
            fastq.write(f"@read{number}\n{bases}\n+\n{qualities}\n".encode())
    return folder / "long.bam", folder / "long.fq.gz"


def test_bam_against_pysam(race, long_reads):
    bam, _ = long_reads

    def through_pysam():
        with pysam.AlignmentFile(bam, check_sq=False) as reads:
            return count(iter(reads))

    job = f"`count_kmers`, BAM of long reads, k = {K}"
    ours, theirs = race(job, lambda threads: count(bam, threads), "pysam's reads", through_pysam)
    assert ours == theirs


def test_bam_against_fastq(race, long_reads):
    bam, fastq = long_reads
    job = f"`count_kmers`, BAM of long reads, k = {K}"
    ours, theirs = race(
        job, lambda threads: count(bam, threads), "BGZF FASTQ", lambda: count(fastq), alone=False
    )
    assert ours == theirs


def test_two_bit(race, chr20, tmp_path):
    """With every other 300 bases masked, which is about as many blocks as RepeatMasker makes."""
    name, text = next(sd.read_sequences(chr20))
    masked = re.sub("(.{300})(.{300})", lambda pair: pair[1] + pair[2].lower(), text)
    (path := tmp_path / "chr20.2bit").write_bytes(two_bit([(name, masked)]))

    def through_biopython():
        with open(path, "rb") as file:
            return count(SeqIO.parse(file, "twobit"))

    job = f"`count_kmers`, `chr20.2bit`, k = {K}"
    ours, theirs = race(
        job, lambda threads: count(path, threads), "Biopython's records", through_biopython
    )
    assert ours == theirs == count(chr20)


def test_genbank(note, tmp_path):
    genome = next(sd.read_sequences(ECOLI)).sequence
    (path := tmp_path / "ecoli.gb").write_text(genbank([("NC_008253.1", genome)]))
    assert count(path) == count(ECOLI)
    note(f"`count_kmers`, E. coli as GenBank, k = {K}", f"{seconds(lambda: count(path)):.2f} s")

import shutil

import numpy as np
import pytest
from harness import THREADS, run
from support import real_data

import seqdice as sd

PEAKS, WIDTH = 10_000, 300


@pytest.fixture
def peaks(tmp_path):
    """In no order, and on both strands."""
    starts = np.random.default_rng(0).integers(0, 62_000_000, PEAKS).tolist()
    lines = [f"20\t{start}\t{start + WIDTH}\tpeak\t0\t{'+-'[start % 2]}\n" for start in starts]
    (path := tmp_path / "peaks.bed").write_text("".join(lines))
    return path


def test_peaks_against_a_count(race, peaks):
    genome = real_data("chr20.fa.gz")
    counts, _ = race(
        f"Letters of {PEAKS:,} peaks, `{genome.name}`",
        lambda threads: sd.count_kmers(sd.regions(genome, peaks), 1, threads=threads),
        "our own count of all its letters",
        lambda: sd.count_kmers(genome, 1, threads=THREADS),
    )
    assert counts.records == PEAKS


def test_peaks_against_bedtools(race, peaks, chr20, tmp_path):
    ours, theirs = tmp_path / "ours.fa", tmp_path / "theirs.fa"
    command = ["bedtools", "getfasta", "-s", "-fi", chr20, "-bed", peaks, "-fo", theirs]
    race(
        f"FASTA of {PEAKS:,} peaks, `{chr20.name}`",
        lambda threads: sd.write_fasta(
            sd.regions(sd.Sequences(chr20, threads=threads), peaks), ours
        ),
        "bedtools getfasta, with its index",
        shutil.which("bedtools") and (lambda: run(*command)),
    )
    assert sd.count_kmers(ours, 8) == sd.count_kmers(theirs, 8)

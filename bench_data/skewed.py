"""Reads that put most of their words into a few bins."""

import numpy as np

LENGTH = 150
LETTERS = np.frombuffer(b"ACGT", np.uint8)
ADAPTER = b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCACATCACGATCTCGTATGCCGTCTTCTGCTTG"
LEAST_HASHED = b"GACCTGTCCGCC"  # of all 12-mers, by the hash that chooses minimisers
KINDS = ["poly-A", "one satellite", "amplicons", "adapter dimers", "one large bin"]


def skewed_reads(kind: str, count: int, rng: np.random.Generator) -> np.ndarray:
    """A row of letters for each read."""
    templates = np.random.default_rng(0).choice(LETTERS, (20, 171))
    if kind == "poly-A":
        return np.full((count, LENGTH), ord("A"), np.uint8)
    if kind == "one large bin":  # every word has the same 12-mer, between random letters
        reads = rng.choice(LETTERS, (count, LENGTH))
        for start in range(0, LENGTH - 12, 20):
            reads[:, start : start + 12] = np.frombuffer(LEAST_HASHED, np.uint8)
        return reads
    if kind == "one satellite":
        units = np.lib.stride_tricks.sliding_window_view(np.tile(templates[0], 2), LENGTH)
        reads = units[rng.integers(171, size=count)]
    elif kind == "amplicons":
        reads = templates[rng.integers(len(templates), size=count), :LENGTH]
    else:
        reads = np.full((count, LENGTH), ord("G"), np.uint8)
        reads[:, : len(ADAPTER)] = np.frombuffer(ADAPTER, np.uint8)
    errors = rng.integers(reads.size, size=reads.size // 200)
    reads.flat[errors] = rng.choice(LETTERS, len(errors))
    return reads


def write_skewed(file, kind: str, count: int) -> None:
    """As FASTA."""
    rng = np.random.default_rng(1)
    for _ in range(count // 100_000):
        rows = np.tile(np.frombuffer(b">\n" + b"N" * LENGTH + b"\n", np.uint8), (100_000, 1))
        rows[:, 2:-1] = skewed_reads(kind, 100_000, rng)
        file.write(rows.data)

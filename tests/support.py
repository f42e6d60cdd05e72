"""Paths, and the plain versions that the kernels are compared with."""

import gzip
import os
import re
import struct
import zlib
from collections import Counter
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from seqdice.io.sequences import blocks

ROOT = Path(__file__).resolve().parents[1]
ECOLI = ROOT / "bench_data/ecoli536.fa.gz"
LAMBDA = ROOT / "bench_data/lambda.fa.gz"
SHARED = ROOT.parent / "shared/data"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public test files are absent")


def each_shared(pattern):
    """Run a test on each public test file that matches, as `path`."""
    paths = sorted(SHARED.glob(pattern))
    cases = [pytest.param(path, id=path.name) for path in paths]
    return pytest.mark.parametrize("path", cases or [pytest.param(None, marks=needs_shared)])


@contextmanager
def tiny_blocks(block_size, part_size=1 << 23):
    """Make the reader cut small inputs as it cuts genomes."""
    with mock.patch.multiple(blocks, BLOCK_SIZE=block_size, PART_SIZE=part_size):
        yield


def reverse_complement(word):
    return word.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def runs_of(sequences, letters="ACGT", skip_masked=False):
    for sequence in sequences:
        yield from re.findall(f"[{letters}]+", sequence if skip_masked else sequence.upper())


def plain_count(sequences, k, letters="ACGT", strand="forward", skip_masked=False):
    words = [
        run[i : i + k]
        for run in runs_of(sequences, letters, skip_masked)
        for i in range(len(run) - k + 1)
    ]
    if strand == "canonical":
        return Counter(min(word, reverse_complement(word)) for word in words)
    return Counter(words + [reverse_complement(word) for word in words if strand == "both"])


def as_dict(counts):
    return {
        counts.alphabet.word(word, counts.k): count
        for words, own in counts.blocks()
        for word, count in zip(words.tolist(), own.tolist(), strict=True)
    }


def random_text(length, letters="ACGT", seed=0, p=None):
    return "".join(np.random.default_rng(seed).choice(list(letters), length, p=p))


def solve_exactly(matrix, right):
    """A linear system, by Gauss-Jordan elimination in fractions."""
    rows = [list(map(Fraction, [*row, value])) for row, value in zip(matrix, right, strict=True)]
    for at in range(len(rows)):
        pivot = rows.pop(next(i for i in range(at, len(rows)) if rows[i][at]))
        pivot = [value / pivot[at] for value in pivot]
        rows = [[a - row[at] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows.insert(at, pivot)
    return [row[-1] for row in rows]


def wrap(text, width):
    return [text[i : i + width] for i in range(0, len(text), width)]


def bgzf_block(data):
    deflated = zlib.compress(data, wbits=-15)
    header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(deflated) + 25)
    return header + deflated + struct.pack("<II", zlib.crc32(data), len(data))


def real_data(name):
    """A large public file, from the folder that docs/performance.md describes."""
    path = Path(os.environ.get("SEQDICE_BENCH_DATA", ROOT / "bench_data/large")) / name
    if not path.exists():
        pytest.skip(f"{name} is not in SEQDICE_BENCH_DATA")
    return path


def bacteria():
    """The genomes of two strains of each of four species."""

    def genome(path):
        lines = gzip.decompress(path.read_bytes()).splitlines()
        return b"".join(line for line in lines if not line.startswith(b">"))

    folders = sorted(real_data("bacteria").glob("*/references"))
    return {own.parent.name: list(map(genome, sorted(own.glob("*.gz"))[:2])) for own in folders}

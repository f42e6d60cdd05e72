"""What super-k-mers must be like beyond giving the right counts: equal ones have to merge."""

import numpy as np
import pytest
from support import random_text, reverse_complement

from seqdice import _kernels

CODES = bytes.maketrans(b"ACGTN", b"\0\1\2\3\x80")
MOST_BASES = 52


def cut(text, k, either_strand):
    """The head, the tail and the bucket of each super-k-mer."""
    codes = np.frombuffer(text.encode().translate(CODES), np.uint8)
    entries, buckets = np.empty((len(codes), 2), np.uint64), np.empty(len(codes), np.uint16)
    found = _kernels.super_kmers.cut(codes, k, either_strand, entries, buckets)
    return list(zip(*entries[:found].T.tolist(), buckets[:found].tolist(), strict=True))


def words_in(tail):
    return tail >> 8 & 31


@pytest.mark.parametrize("k", [1, 2, 11, 16, 21, 31, 32])
@pytest.mark.parametrize("either_strand", [False, True])
def test_every_level_cuts_alike(level, monkeypatch, k, either_strand):
    """A cluster's workers may have different processors, and must agree on each word's bin."""
    text = random_text(5000, "ACGT" * 40 + "N") + "A" * 300 + "N" * 2100 + "CAG" * 900
    blocks = [text, *(text[:length] for length in range(k, k + 70))]
    at_this_level = [cut(block, k, either_strand) for block in blocks]
    monkeypatch.setenv("SEQDICE_SIMD", "portable")
    assert at_this_level == [cut(block, k, either_strand) for block in blocks]


@pytest.mark.parametrize("k", [11, 21, 32])
def test_each_has_the_next_words_and_then_only_zeros(level, k):
    text, start = random_text(5000), 0
    for head, tail, _ in cut(text, k, either_strand=False):
        bits = head << 64 | tail
        spelled = "".join("ACGT"[bits >> (126 - 2 * place) & 3] for place in range(MOST_BASES))
        assert spelled == text[start : start + words_in(tail) + k - 1].ljust(MOST_BASES, "A")
        start += words_in(tail)
    assert start == len(text) - k + 1


@pytest.mark.parametrize("k", [11, 21, 32])
def test_both_strands_give_the_same_ones(level, k):
    """All but those of a repeated minimiser, whose words are divided from the other end."""
    text = random_text(1000)
    forward, reverse = (set(cut(strand, k, True)) for strand in (text, reverse_complement(text)))
    assert len(forward & reverse) > 0.9 * len(forward)


def test_a_repeated_minimiser_fills_them(level):
    assert [words_in(tail) for _, tail, _ in cut("A" * (65 + 30), 31, True)] == [20, 20, 20, 5]

"""Genomes and shotgun reads whose truth is known. A genome is an array of the codes 0 to 3."""

import numpy as np

import seqdice as sd

READ_LENGTH = 150


def genome(length, seed=0):
    return np.random.default_rng([seed, length]).integers(4, size=length, dtype=np.uint8)


def mutated(codes, rate, seed=0):
    rng = np.random.default_rng([seed, 1])
    places = rng.choice(codes.size, round(rate * codes.size), replace=False)
    changed = codes.copy()
    changed.flat[places] = (changed.flat[places] + rng.integers(1, 4, len(places))) % 4
    return changed


def reads_of(haplotypes, depth, errors=0.004, seed=0):
    """Reads of circular haplotypes, to this depth in all. Canonical counts need only one strand."""
    rng = np.random.default_rng([seed, 2])
    codes = np.array(haplotypes)
    length = codes.shape[1]
    circles = np.hstack([codes, codes[:, :READ_LENGTH]])
    windows = np.lib.stride_tricks.sliding_window_view(circles, READ_LENGTH, axis=1)
    count = depth * length // READ_LENGTH
    reads = windows[rng.integers(len(codes), size=count), rng.integers(length, size=count)]
    return list(map(bytes, np.frombuffer(b"ACGT", np.uint8)[mutated(reads, errors, seed)]))


def histogram_of(reads):
    return sd.kmer_histogram(reads, 21)

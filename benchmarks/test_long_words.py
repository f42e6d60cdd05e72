"""Canonical words of 21 and 31 letters. Each job is a process of its own, as KMC is."""

import mmap
import os
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pytest
from harness import THREADS, kmc_command, kmc_totals
from support import real_data
from xopen import xopen

from bench_data.generate import write_reads
from bench_data.skewed import KINDS, write_skewed
from seqdice.machine import usable_memory

# A job that fills gigabytes varies twofold with how lately a virtual machine has used that memory.
KMC_ROUNDS = 7
GROWTH_ROUNDS = 3
BUDGET = 200_000_000
IDLING = 8  # seconds
FRAGMENTED = 5 << 30  # bytes at most, which is more than any job here takes

# A child inherits the peak memory of whoever starts it, so a bare interpreter does.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stderr=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
COUNT = """
import sys, seqdice
counted = seqdice.{}(sys.argv[1], {}, "dna", "canonical", {}, threads={}, temp_dir=sys.argv[2])
print(counted.total, counted.distinct)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    temporary: float  # megabytes

    def __str__(self):
        disk = f", {self.temporary:,.0f} MB of files" if self.temporary else ""
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB{disk}"


def size_of(folder):
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.path.getsize(os.path.join(parent, name))
    return total


def measured(command, folder):
    """The cost of a command whose temporary files go to `folder`, and its output."""
    sizes, done = [0], threading.Event()

    def watch():
        while not done.wait(0.02):
            sizes.append(size_of(folder))

    (watcher := threading.Thread(target=watch)).start()
    start = time.perf_counter()
    try:
        lines = subprocess.check_output([sys.executable, "-Sc", MEASURE, *map(str, command)])
    finally:
        done.set()
    elapsed = time.perf_counter() - start
    watcher.join()
    output, _, peak = lines.decode().rstrip().rpartition("\n")
    return Cost(elapsed, int(peak) * 1024 / 1e6, max(sizes) / 1e6), output


def ours(function, path, k, folder, budget=None):
    return [sys.executable, "-c", COUNT.format(function, k, budget, THREADS), path, folder]


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def generated_reads(path, length):
    with open(path, "wb") as file:
        write_reads(file, length, depth=30)
    return path


@pytest.fixture(scope="module")
def reads(tmp_path_factory):
    try:
        return real_data("reads30.fq")
    except pytest.skip.Exception:
        return generated_reads(tmp_path_factory.mktemp("reads") / "generated30.fq", 10_000_000)


@pytest.fixture(scope="module")
def gzipped(reads, tmp_path_factory):
    with xopen(path := tmp_path_factory.mktemp("gz") / f"{reads.name}.gz", "wb") as file:
        file.write(reads.read_bytes())
    return path


@pytest.fixture
def fragmented_memory():
    """Leave gigabytes free in pieces too small for a huge page, as a machine long in use has.

    KMC then takes those and gives them back, so the huge pages that are free mostly lie unused.
    """
    piece = 1 << 19
    size = min(FRAGMENTED, usable_memory() // 4) // piece * piece
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        np.frombuffer(memory, np.uint8)[:: mmap.PAGESIZE] = 1
        for start in range(0, size, piece):  # its first page stays
            memory.madvise(mmap.MADV_DONTNEED, start + mmap.PAGESIZE, piece - mmap.PAGESIZE)
        yield


def race(path, k, tmp_path, budget=None, pause=0):
    """KMC and our jobs take turns, each after a pause. Yield the name and the figures of each."""
    (folder := tmp_path / "temporary").mkdir()
    if not (kmc := kmc_command(path, k, tmp_path, canonical=True)):
        pytest.skip("KMC is not installed")
    jobs = {
        "KMC": [*kmc[:-1], folder],
        "table": ours("count_kmers", path, k, folder),
        "histogram": ours("kmer_histogram", path, k, folder),
    }
    if budget:
        name = f"histogram in {budget / 1e6:.0f} MB"
        jobs[name] = ours("kmer_histogram", path, k, folder, budget)
    costs = {name: [] for name in jobs}
    for _ in range(KMC_ROUNDS):
        totals = set()
        for name, command in jobs.items():
            time.sleep(pause)
            cost, output = measured(command, folder)
            costs[name].append(cost)
            totals.add(kmc_totals(output) if name == "KMC" else tuple(map(int, output.split())))
        assert len(totals) == 1
    for name, rounds in costs.items():
        ratio = median(costs["KMC"]).seconds / median(rounds).seconds
        times = [cost.seconds for cost in rounds]
        spread = f"rounds of {min(times):.2f} to {max(times):.2f} s"
        yield name, f"{median(rounds)}; {ratio:.1f}× KMC; {spread}"


@pytest.mark.parametrize(
    ("source", "k"), [("reads", 31), ("genome", 31), ("reads", 21), ("genome", 21), ("gzipped", 31)]
)
def test_against_kmc(request, note, tmp_path, source, k):
    path = request.getfixturevalue(source)
    budget = BUDGET if (source, k) == ("reads", 31) else None
    for name, figures in race(path, k, tmp_path, budget):
        note(f"`{path.name}`, k = {k}, {name}", figures)


def test_growth_to_3_gb(note, tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    paths = [generated_reads(tmp_path / f"{size}.fq", size) for size in (10**7, 10**8)]
    for function in "kmer_histogram", "count_kmers":
        rounds = [
            [measured(ours(function, path, 31, folder, BUDGET), folder)[0] for path in paths]
            for _ in range(GROWTH_ROUNDS)
        ]
        small, large = map(median, zip(*rounds, strict=True))
        figures = f"0.3 Gb: {small}. 3 Gb: {large}. {large.seconds / small.seconds:.1f}-fold"
        note(f"`{function}`, 30× reads, k = 31, in 200 MB", figures)
    paths[1].unlink()


@pytest.mark.parametrize("kind", KINDS)
def test_skewed(note, tmp_path, kind):
    (folder := tmp_path / "temporary").mkdir()
    with open(path := tmp_path / "reads.fa", "wb") as file:
        write_skewed(file, kind, 2_000_000)
    cost, output = measured(ours("kmer_histogram", path, 31, folder, BUDGET), folder)
    assert int(output.split()[0]) == 2_000_000 * 120
    note(f"Histogram of 2 million reads in 200 MB, k = 31: {kind}", str(cost))


def test_after_idling(note, tmp_path, genome):
    """A virtual machine may by then have handed the last job's memory back to its host."""
    for name, figures in race(genome, 31, tmp_path, pause=IDLING):
        note(f"`{genome.name}`, k = 31, after {IDLING} s idle, {name}", figures)


# Last, since memory stays fragmented for minutes.
@pytest.mark.skipif(sys.platform != "linux", reason="It is about Linux's huge pages")
def test_in_fragmented_memory(note, tmp_path, genome, fragmented_memory):
    for name, figures in race(genome, 31, tmp_path):
        note(f"`{genome.name}`, k = 31, in fragmented memory, {name}", figures)

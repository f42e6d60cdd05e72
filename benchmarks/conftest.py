"""Each benchmark alternates seqdice with its peer, so that both see the same machine."""

import gzip
import os
import statistics
import time
from unittest import mock

import pytest
from harness import THREADS, added_megabytes, kmc_command, run, seconds, tenth_of
from report import Race, Results
from support import ROOT, real_data

from bench_data.generate import write_genome

RESULTS = Results()
SETTLING = 0.25  # seconds after a peer's turn, while the idle threads of its BLAS still spin
KMC_SECONDS_THEN = 11  # in the hour in which the MEME Suite's times were recorded


@pytest.fixture
def race(benchmark):
    """Time `ours(threads)` and `peer()` in turn, record the medians, and give both results.

    `tenth` is `ours` on a tenth of the input. A `peer` of None is one that is not installed. With
    `alone` off, our side is not also measured on one thread, at the portable level and for memory.
    """

    def race(job, ours, peer_name, peer, tenth=None, rounds=7, alone=True):
        times, answers = [], [None]

        def run_peer():
            if peer is not None:
                times.append(seconds(lambda: answers.append(peer()), rounds=1))
            del answers[:-1]
            time.sleep(SETTLING)

        def run_ours():
            return ours(THREADS)

        def after_a_pause(job):
            """Under like conditions: a warm processor would favour whatever is timed last."""
            return statistics.median(time.sleep(SETTLING) or seconds(job, 1) for _ in range(3))

        result = benchmark.pedantic(
            run_ours, setup=run_peer, rounds=rounds, warmup_rounds=int(rounds > 1)
        )
        row = Race(job, benchmark.stats["median"], peer_name)
        row.peer_seconds = statistics.median(times[-rounds:]) if times else None
        if alone:
            row.one_thread = after_a_pause(lambda: ours(1))
            with mock.patch.dict(os.environ, SEQDICE_SIMD="portable"):
                row.portable = after_a_pause(run_ours)
            row.megabytes = added_megabytes(run_ours)
        if tenth is not None:
            row.growth = row.seconds / seconds(lambda: tenth(THREADS), rounds=5)
        RESULTS.races.append(row)
        if peer is None:
            pytest.skip(f"{peer_name} is not installed")
        return result, answers[-1]

    return race


@pytest.fixture
def note():
    """Record a figure that is no race."""
    return lambda job, figure: RESULTS.notes.append((job, figure))


@pytest.fixture(scope="session")
def peer_scale(tmp_path_factory):
    """What to multiply a peer's recorded time by, to estimate its time on this machine.

    It goes by KMC's time on reads30.fq at k = 31, and is None without KMC or that file.
    """
    try:
        reads = real_data("reads30.fq")
    except pytest.skip.Exception:
        return None
    if not (kmc := kmc_command(reads, 31, tmp_path_factory.mktemp("kmc"), canonical=True)):
        return None
    return seconds(lambda: run(*kmc)) / KMC_SECONDS_THEN


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line("\n" + RESULTS.write(ROOT / "build/benchmarks"))


def _generated(factory, name, length, **shape):
    with open(path := factory.mktemp("genome") / name, "wb") as file:
        write_genome(file, length, **shape)
    return path


@pytest.fixture(scope="session")
def genome(tmp_path_factory):
    """real250.fa, or else a generated genome of the same size."""
    try:
        return real_data("real250.fa")
    except pytest.skip.Exception:
        return _generated(tmp_path_factory, "generated250.fa", 250_000_000, records=3)


@pytest.fixture(scope="session")
def genome_tenth(genome, tmp_path_factory):
    return tenth_of(genome, tmp_path_factory.mktemp("tenth"))


@pytest.fixture(scope="session")
def huge_record(tmp_path_factory):
    """One record of 3 Gb on one line."""
    yield (path := _generated(tmp_path_factory, "generated3000.fa", 3_000_000_000, width=0))
    path.unlink()


@pytest.fixture(scope="session")
def chr20(tmp_path_factory):
    path = tmp_path_factory.mktemp("chr20") / "chr20.fa"
    path.write_bytes(gzip.decompress(real_data("chr20.fa.gz").read_bytes()))
    return path

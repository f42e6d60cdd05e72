import sys

import pytest
from harness import (
    SEQDICE,
    THREADS,
    kmc_command,
    kmc_totals,
    peak_megabytes,
    run,
)
from support import LAMBDA, real_data

import seqdice as sd


def race_kmc(race, path, k, folder, tenth=None):
    command = kmc_command(path, k, folder)

    def count(path, threads):
        counts = sd.count_kmers(path, k, threads=threads)
        return counts.total, counts.distinct

    totals, report = race(
        f"`count_kmers`, `{path.name}`, k = {k}",
        lambda threads: count(path, threads),
        "KMC",
        command and (lambda: run(*command)),
        tenth and (lambda threads: count(tenth, threads)),
    )
    assert totals == kmc_totals(report)


@pytest.mark.parametrize("k", [6, 8, 12])
def test_plain(race, genome, genome_tenth, tmp_path, k):
    race_kmc(race, genome, k, tmp_path, genome_tenth)


def test_compressed(race, tmp_path):
    race_kmc(race, real_data("chr20.fa.gz"), 8, tmp_path)


def test_whole_process(race, genome, tmp_path):
    command = kmc_command(genome, 6, tmp_path)
    lines, _ = race(
        f"`seqdice count -k 6`, `{genome.name}`",
        lambda threads: run(SEQDICE, "count", genome, "-k", 6, "-t", threads),
        "KMC",
        command and (lambda: run(*command)),
        alone=False,
    )
    assert lines == run("kmc_dump", tmp_path / "kmc", "/dev/stdout")


def test_start_up(race):
    lines, _ = race(
        "`seqdice count -k 2`, lambda",
        lambda _: run(SEQDICE, "count", LAMBDA, "-k", 2),
        "`import numpy` alone",
        lambda: run(sys.executable, "-c", "import numpy"),
        rounds=21,
        alone=False,
    )
    assert len(lines.splitlines()) == 16


def test_memory_of_short_words(note, huge_record):
    peak = peak_megabytes(SEQDICE, "count", huge_record, "-k", 6, "-t", THREADS)
    note("Peak memory, k = 6, one line of 3 Gb", f"{peak:.0f} MB")

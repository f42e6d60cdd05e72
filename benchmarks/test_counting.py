import pytest
from harness import SEQDICE, THREADS, kmc_command, kmc_totals, peak_megabytes, program, run
from support import real_data

import seqdice as sd


def race_kmc(race, path, k, folder):
    command = kmc_command(path, k, folder)
    counts, report = race(
        f"`count_kmers`, `{path.name}`, k = {k}",
        lambda: sd.count_kmers(path, k, threads=THREADS),
        "KMC",
        lambda: run(*command),
    )
    assert (counts.total, counts.distinct) == kmc_totals(report)


@pytest.mark.parametrize("k", [6, 8, 12])
def test_plain(race, genome, tmp_path, k):
    race_kmc(race, genome, k, tmp_path)


def test_compressed(race, tmp_path):
    race_kmc(race, real_data("chr20.fa.gz"), 8, tmp_path)


def test_whole_process(race, genome, tmp_path):
    command = kmc_command(genome, 6, tmp_path)
    lines, _ = race(
        f"`seqdice count -k 6`, `{genome.name}`, whole process",
        lambda: run(SEQDICE, "count", genome, "-k", 6, "-t", THREADS),
        "KMC",
        lambda: run(*command),
    )
    assert lines == run(program("kmc_dump"), tmp_path / "kmc", "/dev/stdout")


def test_memory(note, huge_record):
    peak = peak_megabytes(SEQDICE, "count", huge_record, "-k", 6, "-t", THREADS)
    note("Peak memory, k = 6, one line of 3 Gb", f"{peak:.0f} MB")

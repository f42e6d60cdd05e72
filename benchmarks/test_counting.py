import sys

import pytest
from harness import (
    SEQDICE,
    THREADS,
    cost,
    kmc_command,
    kmc_totals,
    peak_megabytes,
    run,
    tenth_of,
)
from support import LAMBDA, real_data

import seqdice as sd
from bench_data.generate import write_reads


def race_kmc(race, path, k, folder, tenth=None):
    long = k > 14
    command, strand = kmc_command(path, k, folder, long), "canonical" if long else "forward"

    def count(path, threads):
        counts = sd.count_kmers(path, k, strand=strand, threads=threads)
        return counts.total, counts.distinct

    totals, report = race(
        f"`count_kmers`, `{path.name}`, {'canonical ' * long}k = {k}",
        lambda threads: count(path, threads),
        "KMC",
        command and (lambda: run(*command)),
        tenth and (lambda threads: count(tenth, threads)),
        rounds=3 if long else 7,
    )
    assert totals == kmc_totals(report)


def library_count(path, k, folder, max_memory=None):
    """A process that counts, and writes nothing but temporary files."""
    settings = f"{k}, 'dna', 'canonical', {max_memory}, threads={THREADS}"
    call = f"count_kmers(a[1], {settings}, temp_dir=a[2])"
    return (
        sys.executable,
        "-c",
        f"import seqdice; from sys import argv as a; seqdice.{call}",
        path,
        folder,
    )


@pytest.mark.parametrize("k", [6, 8, 12, 21, 31])
def test_plain(race, genome, genome_tenth, tmp_path, k):
    race_kmc(race, genome, k, tmp_path, genome_tenth)


def test_compressed(race, tmp_path):
    race_kmc(race, real_data("chr20.fa.gz"), 8, tmp_path)


def test_deep_reads(race, tmp_path):
    with open(path := tmp_path / "reads30x.fq", "wb") as file:
        write_reads(file, 10_000_000, depth=30)
    race_kmc(race, path, 31, tmp_path)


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


@pytest.mark.parametrize("k", [21, 31])
def test_memory_of_long_words(note, genome, tmp_path, k):
    command = kmc_command(genome, k, tmp_path, canonical=True)
    theirs = f"{peak_megabytes(*command):,.0f} MB" if command else "skipped"
    ours = peak_megabytes(*library_count(genome, k, tmp_path))
    note(f"Peak memory, `{genome.name}`, k = {k}", f"{ours:,.0f} MB; KMC {theirs}")
    note(
        f"The same with `max_memory` of 500 MB, k = {k}",
        cost(library_count(genome, k, tmp_path, 5e8)),
    )


@pytest.mark.parametrize(
    ("budget", "where"), [(18e9, "18 GB, in memory"), (5e8, "500 MB, on disk")]
)
def test_growth_to_3_gb(note, huge_record, tmp_path, budget, where):
    paths = tenth_of(huge_record, tmp_path), huge_record
    small, large = (cost(library_count(path, 21, tmp_path, budget)) for path in paths)
    note(f"k = 21, generated genome, `max_memory` of {where}", f"0.3 Gb: {small}. 3 Gb: {large}")

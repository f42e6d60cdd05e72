"""What is done with tables of 21-mers: intersecting, filtering reads, and comparing genomes."""

import shutil

import numpy as np
import pytest
from harness import SEQDICE, THREADS, kmc_command, run, seconds
from support import ECOLI, real_data

import seqdice as sd

K = 21
CHROMOSOME_X = "root/usr/share/doc/smalt/test/data/hs37chrXtrunc.fa.gz"
KMC_TOOLS = ["kmc_tools", f"-t{THREADS}", "-hp"]

needs_kmc = pytest.mark.skipif(not shutil.which("kmc_tools"), reason="KMC is not installed")


def kmc_database(path, folder):
    folder.mkdir()
    run(*kmc_command(path, K, folder, canonical=True))
    return folder / "kmc"


def count(path, threads=THREADS):
    return sd.count_kmers(path, K, strand="canonical", threads=threads)


@needs_kmc
def test_intersection(race, tmp_path):
    paths = real_data("chr20.fa.gz"), real_data(CHROMOSOME_X)
    tables = list(map(count, paths))
    databases = [kmc_database(path, tmp_path / str(n)) for n, path in enumerate(paths)]
    ours, _ = race(
        "`a & b`, the 21-mers of chr20 and 70 Mb of chrX",
        lambda threads: sd.combine_kmers(tables, "intersection", threads=threads),
        "`kmc_tools simple`",
        lambda: run(*KMC_TOOLS, "simple", *databases, "intersect", tmp_path / "both"),
        rounds=5,
    )
    assert b"".join(ours.lines()).decode() == run("kmc_dump", tmp_path / "both", "/dev/stdout")


@needs_kmc
@pytest.mark.parametrize("genome", ["chr20", "*E. coli*"])
def test_filter(race, tmp_path, genome):
    """The reads are from chr20, so nearly all match it, and none match the other."""
    reads, path = real_data("reads30.fq"), real_data("chr20.fa.gz") if genome == "chr20" else ECOLI
    count(path).save(saved := tmp_path / "table.npz")
    database = kmc_database(path, tmp_path / "kmc")
    ours, theirs = tmp_path / "ours.fq", tmp_path / "theirs.fq"
    race(
        f"`seqdice filter`, `reads30.fq` against {genome}",
        lambda threads: run(
            SEQDICE, "filter", saved, reads, "--min-share=0.25", "-t", threads, "-o", ours
        ),
        "`kmc_tools filter`",
        lambda: run(*KMC_TOOLS, "filter", database, reads, "-ci0.25", "-cx1.0", theirs),
        rounds=1,
        alone=False,
    )
    # KMC rounds the threshold down, counts words with an N, and changes the order.
    assert ours.stat().st_size == pytest.approx(theirs.stat().st_size, rel=1e-3, abs=1e4)


def test_all_pairs(race):
    genomes = sorted(real_data("bacteria").rglob("*.fasta.gz"))
    pairs, sizes = race(
        f"`compare_kmers`, {len(genomes)} bacterial genomes",
        lambda threads: sd.compare_kmers(genomes, threads=threads),
        "counting them",
        lambda: [count(path).distinct for path in genomes],
        rounds=3,
    )
    assert pairs["shared"][0] == (count(genomes[0]) & count(genomes[1])).distinct
    assert pairs["containment_first"][0] == pairs["shared"][0] / sizes[0]


def test_hundreds_of_strains(note):
    """Copies of 2 Mb of E. coli, each with 1% of its letters drawn anew. Most wait on disk."""
    ((_, text),) = sd.read_sequences(ECOLI)
    rng = np.random.default_rng(0)
    strains = []
    for _ in range(200):
        letters = np.frombuffer(text[:2_000_000].encode(), np.uint8).copy()
        letters[rng.integers(len(letters), size=20_000)] = rng.choice(list(b"ACGT"), 20_000)
        strains.append(letters.tobytes())
    counting = seconds(lambda: [count(strain).distinct for strain in strains], rounds=1)
    comparing = seconds(
        lambda: sd.compare_kmers(strains, max_memory=1e9, threads=THREADS), rounds=1
    )
    note(
        "`compare_kmers`, 200 strains in 1 GB",
        f"{comparing:.1f} s; counting them, {counting:.1f} s",
    )

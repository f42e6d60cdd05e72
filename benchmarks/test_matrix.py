import shutil
import subprocess

import numpy as np
import pytest
from harness import tenth_of

import seqdice as sd
from bench_data.generate import chunks

# R stays up and answers each line, so its start-up is not timed.
BIOSTRINGS = """
suppressMessages(library(Biostrings))
requests <- file("stdin", "r")
while (length(path <- readLines(requests, 1))) {
    cat(colSums(oligonucleotideFrequency(readDNAStringSet(path), 4)), "\\n")
    flush(stdout())
}
"""


@pytest.fixture
def biostrings():
    check = ["Rscript", "-e", "library(Biostrings)"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True).returncode:
        yield None
        return
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["Rscript", "-e", BIOSTRINGS], **pipes) as process:

        def column_sums(path):
            print(path, file=process.stdin, flush=True)
            return np.array(process.stdout.readline().split(), float)

        yield column_sums


def test_contigs(race, biostrings, tmp_path):
    lines = b"".join(chunks(240_000_000, records=1, width=60, seed=0)).splitlines(True)[1:]
    with open(path := tmp_path / "contigs.fa", "wb") as file:
        for contig in range(100_000):
            file.writelines([b">contig%d\n" % contig, *lines[40 * contig : 40 * contig + 40]])
    tenth = tenth_of(path, tmp_path)
    matrix, sums = race(
        "`kmer_matrix`, k = 4, 100,000 contigs of 2.4 kb",
        lambda threads: sd.kmer_matrix(path, 4, threads=threads),
        "Biostrings",
        biostrings and (lambda: biostrings(path)),
        lambda threads: sd.kmer_matrix(tenth, 4, threads=threads),
    )
    assert np.array_equal(matrix.counts.sum(axis=0), sums)

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from spectrum_samples import genome, histogram_of, mutated, reads_of
from support import random_text

import seqdice as sd

READS = reads_of([genome(30_000), mutated(genome(30_000), 0.01)], 40)
FASTA = b"".join(b">r\n%s\n" % read for read in READS)
HISTOGRAM = histogram_of(READS)
ROWS = list(zip(HISTOGRAM["count"].tolist(), HISTOGRAM["words"].tolist(), strict=True))


@pytest.fixture(scope="module")
def size():
    return sd.Spectrum.fit(READS).genome_size


def lines(form="{} {}\n"):
    return "".join(form.format(count, words) for count, words in ROWS)


@pytest.mark.parametrize(
    "source",
    [
        HISTOGRAM,
        HISTOGRAM[:],
        (HISTOGRAM["count"], HISTOGRAM["words"]),
        ROWS,
        dict(ROWS),
        np.array(ROWS[::-1]),
        pd.DataFrame(ROWS),
        pd.DataFrame(ROWS, columns=["count", "words"])[["words", "count"]],
    ],
)
def test_histograms_in_memory(source, size):
    assert sd.Spectrum.fit(source).genome_size == size


@pytest.mark.parametrize(
    "content",
    [
        FASTA,
        lines(),
        "0\t0\n" + lines("{}\t{}\n") + "9999\t0\n10000\t0\n",
        gzip.compress(lines().encode()),
        "\ufeffRun 7, 21-mers\r\n\r\ncount,frequency\r\n" + lines("{},{}\r\n,\r\n"),
        lines('{};"{:,}"\n').encode("utf-16"),
        lines("{}\t{:,}\n").replace(",", "."),
        pd.DataFrame(ROWS, columns=["count", "words"]).to_csv(),
    ],
    ids=["reads", "jellyfish", "kmc", "gzip", "title", "thousands", "points", "index"],
)
def test_files(write, content, size):
    assert sd.Spectrum.fit(write(content)).genome_size == size


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 50\n2 x\n3 4\n", "line 2: 'x' is not a number"),
        ("1 x\n2 5\n3 4\n", "line 1: 'x' is not a number"),
        ("count,words\nNaN,50\n2,5\n", "line 2: 'NaN' is not a number"),
        ("count,words\n", "no line has a count"),
        ("1 50\n2 -5\n3 4\n", "line 2: -5 is not a whole number"),
        ("1 50\n2 0.5\n3 4\n", "line 2: 0.5 is not a whole number"),
        ("1 50\n2 5\n3\n", "line 3: expected a count and a number"),
        ("1 50 7\n2 5 7\n", "line 1: expected a count and a number"),
        ("1 50\n2 5\n1 4\n", "line 3: the count 1 is there twice"),
        ("1 0\n2 0\n", "has no words"),
        ('{"k": 21}', "not the JSON of a whole histogram"),
    ],
)
def test_bad_files(write, content, message):
    with pytest.raises(sd.InputError, match=message):
        sd.Spectrum.fit(write(content))


def test_histograms_do_not_add(write):
    with pytest.raises(sd.InputError, match="do not add"):
        sd.Spectrum.fit([write(lines()), write(lines())])


def test_counts_keep_their_k(tmp_path):
    counts = sd.count_kmers(READS, 25, strand="canonical")
    counts.save(path := tmp_path / "counts.npz")
    assert sd.Spectrum.fit(counts).k == 25
    assert sd.Spectrum.fit(path).genome_size == sd.Spectrum.fit(READS, k=25).genome_size
    with pytest.raises(sd.InputError, match="25 letters, not 21"):
        sd.Spectrum.fit(path, k=21)


@pytest.mark.parametrize("count", [sd.count_kmers, sd.kmer_histogram])
def test_only_canonical_dna_is_fitted(count):
    for strand in ("forward", "both"):
        with pytest.raises(sd.InputError, match="double the size"):
            sd.Spectrum.fit(count(READS[:9], 21, strand=strand))
    with pytest.raises(sd.InputError, match="needs reads of DNA"):
        sd.Spectrum.fit(count(b"MKVLAA", 3, "protein"))


def test_the_json_of_count_names_its_strand(cli, write, tmp_path, size):
    path = tmp_path / "histogram.json"
    counting = "count", write(FASTA), "-k", 21, "--histogram", "-o", path, "--strand"
    cli(*counting, "canonical")
    assert sd.Spectrum.fit(path).genome_size == size
    cli(*counting, "forward")
    assert "double the size" in cli("spectrum", path).stderr


def test_the_command(cli, write, tmp_path, size):
    path = write(lines())
    assert f"{size:,} bases" in cli("spectrum", path, "--plot", tmp_path / "fit.png").stdout
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    facts = json.loads(cli("spectrum", path, "--json").stdout)
    low, high = facts["intervals"]["genome_size"]
    assert low < facts["genome_size"] == size < high
    assert facts["alternative"] is None


@pytest.mark.parametrize("content", [lines().encode(), FASTA], ids=["histogram", "reads"])
def test_standard_input(spawn, content, size):
    output, _ = spawn("spectrum", "-", "--json").communicate(gzip.compress(content, 1))
    assert json.loads(output)["genome_size"] == size


def test_the_default_histogram_of_the_count_command_is_not_fitted(cli, write, tmp_path):
    genome, rng = random_text(20_000), np.random.default_rng(0)
    reads = write(
        "".join(f">r\n{genome[at : at + 100]}\n" for at in rng.integers(19_900, size=6000))
    )
    cli("count", reads, "-k21", "--histogram", "-o", path := tmp_path / "reads.txt")
    assert 'counted with strand "forward"' in cli("spectrum", path).stderr
    chosen = cli("count", reads, "-k21", "--histogram", "--strand=forward").stdout
    assert path.read_text().partition("\n")[2] == chosen


def test_derived_counts_are_not_fitted():
    derived = sd.count_kmers(random_text(99).encode(), 21, strand="canonical").between(1)
    for source in derived, derived.histogram():
        with pytest.raises(sd.InputError, match="no longer describe one set of reads"):
            sd.Spectrum.fit(source)

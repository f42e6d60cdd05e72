"""All pairs of samples, against Python's sets."""

import json
import math
from itertools import combinations

import numpy as np
import pytest
from spectrum_samples import genome, reads_of
from support import ECOLI, LAMBDA, plain_count, random_text, real_data, reverse_complement

import seqdice as sd
from seqdice.counts.sorted import segments


def strains(count, length=600):
    """Copies of one genome with errors, and of another that only a few have."""
    rng = np.random.default_rng(count)
    core, island = random_text(length, "AAAAAACGT"), random_text(200, seed=1)
    genomes = {}
    for number in range(count):
        letters = np.array(list(core + island * (number % 13 < 2)))
        letters[rng.integers(len(letters), size=3)] = "G"
        text = "".join(letters)
        genomes[f"s{number}"] = reverse_complement(text) if number % 2 else text
    return genomes


def assert_equals_sets(pairs, genomes, k):
    words = {
        name: set(plain_count([text], k, strand="canonical")) for name, text in genomes.items()
    }
    assert list(zip(pairs["first"], pairs["second"], strict=True)) == list(combinations(words, 2))
    for row, (a, b) in enumerate(combinations(words.values(), 2)):
        jaccard = len(a & b) / len(a | b)
        ani = 1 + math.log(2 * jaccard / (1 + jaccard)) / k if jaccard else math.nan
        expected = len(a & b), jaccard, len(a & b) / len(a), len(a & b) / len(b), ani
        found = [pairs[name][row] for name in pairs.columns[2:]]
        assert found == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("count", "k"), [(2, 32), (5, 11), (30, 21)])
def test_against_sets(level, monkeypatch, count, k):
    monkeypatch.setattr(segments, "SEGMENT_WORDS", 11)
    genomes = strains(count) | {"unrelated": random_text(99, "CG")}
    assert_equals_sets(sd.compare_kmers(genomes, k), genomes, k)


def test_many_words_with_one_prefix(level):
    """More than one stretch of keys, and more columns of bits than there is room for."""
    rng = np.random.default_rng(0)
    pool = ["AAAAAA" + "".join(word) + "A" for word in rng.choice(list("ACGT"), (9000, 14))]
    genomes = {name: "N".join(rng.choice(pool, 7000)) for name in "abcd"}
    assert_equals_sets(sd.compare_kmers(genomes), genomes, 21)


def test_samples_that_do_not_fit_wait_on_disk(tmp_path):
    genomes, spilled = strains(4, 20_000), []

    def look(*_):
        spilled.append(len(list(tmp_path.iterdir())))

    pairs = sd.compare_kmers(genomes, max_memory=400_000, temp_dir=tmp_path, progress=look)
    assert_equals_sets(pairs, genomes, 21)
    assert spilled[-1] >= 2
    assert not list(tmp_path.iterdir())


def test_files_counts_and_archives_of_either_strand(cli, write, tmp_path):
    genomes = strains(4)
    paths = [write(f">x\n{text}\n") for text in genomes.values()]
    sd.count_kmers(paths[1], 25).save(forward := tmp_path / "forward.npz")
    halves = [write(f">x\n{half}\n") for half in (genomes["s3"][:300], genomes["s3"][276:])]
    samples = paths[0], forward, sd.count_kmers(paths[2], 25, strand="canonical"), halves
    assert_equals_sets(sd.compare_kmers(dict(zip(genomes, samples, strict=True))), genomes, 25)

    done = cli("compare", paths[0], forward, "--json", "--plot", plot := tmp_path / "map.png")
    (row,) = json.loads(done.stdout)
    assert (row["second"], row["shared"]) == (
        str(forward),
        sd.compare_kmers(genomes, 25)["shared"][0],
    )
    assert plot.stat().st_size > 1000


def test_progress_runs_on_through_the_files():
    calls = []
    sd.compare_kmers([LAMBDA, LAMBDA, LAMBDA], progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[-1] == (3 * LAMBDA.stat().st_size,) * 2


def test_the_errors_of_reads_are_left_out_and_a_genome_is_whole(caplog):
    reads = reads_of([codes := genome(20_000)], 30)
    whole = codes.tobytes().translate(b"ACGT".ljust(256))
    assert sd.compare_kmers([reads, whole], min_count=1)["ani"] < 0.98
    pairs = sd.compare_kmers({"reads": reads, "genome": whole})
    assert pairs["ani"] > 0.999
    assert "reads is taken for reads" in caplog.text
    with pytest.warns(sd.InputWarning, match="sample2 does not look like deep reads"):
        sd.compare_kmers([reads, whole], min_count=3)


def test_short_words_come_with_a_warning():
    with pytest.warns(sd.InputWarning, match="Use a larger k"):
        sd.compare_kmers([LAMBDA, random_text(3000).encode()], 9)


def test_a_name_in_a_mapping_is_never_a_file(write):
    first, second = (write(f">x\n{random_text(99, seed=n)}\n", f"{n}.fa") for n in range(2))
    pairs = sd.compare_kmers({str(first): second, "0.fa": first})
    assert (pairs["first"][0], pairs["second"][0], pairs["shared"][0]) == (str(first), "0.fa", 0)


def test_the_records_of_one_file(write):
    genomes = strains(3)
    path = write("".join(f">{name}\n{text}\n" for name, text in genomes.items()))
    assert_equals_sets(sd.compare_kmers(sd.read_sequences(path)), genomes, 21)


def test_one_sample_or_a_missing_one_is_refused():
    with pytest.raises(sd.InputError, match="two samples or more"):
        sd.compare_kmers(LAMBDA)
    with pytest.raises(sd.InputError, match=r"missing\.fa: No such file"):
        sd.compare_kmers({"a": LAMBDA, "b": "missing.fa"})
    with pytest.raises(sd.InputError, match=r"first\.fa\.gz: No such file"):
        sd.compare_kmers([LAMBDA, ("first.fa.gz", LAMBDA)])
    with pytest.raises(sd.InputError, match="rare words of each strand are lost"):
        sd.compare_kmers([LAMBDA, sd.count_kmers(LAMBDA, 21, min_count=2)])


def test_the_heat_map_puts_like_samples_together():
    a, b = random_text(500), random_text(500, seed=1)
    pairs = sd.compare_kmers({"$a$": a, "b": b, "c": a[:400], "d": b[100:]})
    axes = sd.plot.similarity(pairs).axes[0]
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert abs(names.index(r"\$a\$") - names.index("c")) == 1
    assert axes.images[0].get_array().mask.sum() == 8


def test_two_strains_have_mash_s_distance():
    pairs = sd.compare_kmers([real_data("bacteria/E.Coli/references/MG1655-K12.fasta.gz"), ECOLI])
    assert pairs["shared"] == 2_438_532
    assert 1 - pairs["ani"] == pytest.approx(0.031147, abs=1e-6)

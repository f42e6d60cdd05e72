"""Set algebra, against collections.Counter and against kmc_tools."""

import operator
import pickle
from collections import Counter
from functools import reduce

import numpy as np
import pytest
from support import ECOLI, LAMBDA, as_dict, plain_count, random_text, real_data, reverse_complement

import seqdice as sd
from seqdice.counts.sorted import segments
from seqdice.counts.sorted.storage import OnDisk

PLAIN = {
    "intersection": (operator.and_, operator.and_),
    "union": (operator.or_, operator.or_),
    "difference": (operator.sub, operator.sub),
    "within": (sd.KmerCounts.within, lambda a, b: Counter({w: a[w] for w in a if w in b})),
    "without": (sd.KmerCounts.without, lambda a, b: Counter({w: a[w] for w in a if w not in b})),
}
COMMON = random_text(1500, "AAAACGT")
FIRST = [COMMON, COMMON[:400], random_text(700, seed=1), "A" * 900, "T" * 40]
SECOND = [COMMON[200:], COMMON[300:800] * 2, random_text(500, seed=2), "A" * 300, "GC" * 400]


def counted(sequences, k, strand="canonical", **options):
    return sd.count_kmers([text.encode() for text in sequences], k, strand=strand, **options)


def is_on_disk(counts):
    return all(isinstance(each.stored, OnDisk) for some in counts._store.segments for each in some)


@pytest.mark.parametrize("rule", PLAIN)
@pytest.mark.parametrize(
    ("k", "strand", "max_memory"),
    [(1, "both", None), (7, "forward", None), (21, "canonical", None), (32, "forward", 20_000)],
)
def test_against_a_counter(monkeypatch, rule, k, strand, max_memory):
    monkeypatch.setattr(segments, "SEGMENT_WORDS", 7)
    ours, plain = PLAIN[rule]
    a, b = (counted(each, k, strand, max_memory=max_memory) for each in (FIRST, SECOND))
    plain_a, plain_b = (plain_count(each, k, strand=strand) for each in (FIRST, SECOND))
    for result, expected in (
        (ours(a, b), plain(plain_a, plain_b)),
        (ours(b, a), plain(plain_b, plain_a)),
    ):
        assert list(as_dict(result).items()) == sorted(expected.items())
        assert (result.total, result.distinct) == (expected.total(), len(expected))
        assert result.is_derived
        assert max_memory is None or is_on_disk(result)


def test_dense_and_sorted_counts_mix_and_rare_words_stay_out():
    dense, listed = counted(FIRST, 11), counted(SECOND, 11, max_memory=1e6, min_count=2)
    a, b = (plain_count(each, 11, strand="canonical") for each in (FIRST, SECOND))
    often = Counter({word: count for word, count in b.items() if count >= 2})
    assert as_dict(dense - listed) == a - often
    assert as_dict(listed | dense.at_least(3)) == often | Counter(
        {w: n for w, n in a.items() if n > 2}
    )


@pytest.mark.parametrize("k", [4, 21])
@pytest.mark.parametrize(
    ("least", "most"), [(0, 1), (2, 2), (2, 255), (255, None), (3, np.inf), (10**30, None)]
)
def test_between(k, least, most):
    plain = plain_count(FIRST, k, strand="canonical")
    expected = {word: n for word, n in plain.items() if least <= n <= (most or np.inf)}
    assert as_dict(counted(FIRST, k).between(least, most)) == expected


@pytest.mark.parametrize("k", [3, 21])
def test_results_save_load_and_combine_again(tmp_path, k):
    a, b = counted(FIRST, k), counted(SECOND, k)
    (a - b).save(path := tmp_path / "difference.npz")
    loaded = sd.load(path)
    assert loaded.is_derived
    assert pickle.loads(pickle.dumps(loaded)).is_derived
    assert loaded + (a & b) == a
    assert (loaded + b).is_derived
    assert not (a + b).is_derived
    (a - a).save(path)
    assert (sd.count_kmers(path).distinct, sd.load(path) | b) == (0, b)


@pytest.mark.parametrize(
    "use",
    [
        lambda counts: counts.shorter(2),
        lambda counts: counts.with_strand("both"),
        lambda counts: sd.count_kmers(counts, 2),
        lambda counts: sd.exceptional_words(counts, 4),
        sd.MarkovModel.fit,
        sd.Die.fit,
    ],
)
def test_a_result_describes_no_one_input(use):
    a = sd.count_kmers(LAMBDA, 4)
    with pytest.raises(sd.InputError, match="no longer describe one input"):
        use(a & a)


def test_what_cannot_be_combined():
    a = sd.count_kmers(b"ACGUACG", 3)
    for setting, other in {
        "k: 3, 4": sd.count_kmers(b"ACGTACG", 4),
        "alphabet: dna, rna": sd.count_kmers(b"ACGUACG", 3, "rna"),
        "strand: forward, both": a.with_strand("both"),
    }.items():
        with pytest.raises(sd.InputError, match=f"Cannot combine counts that differ in {setting}"):
            a & other
    with pytest.raises(sd.InputError, match="not with str"):
        a.without("other.npz")
    with pytest.raises(sd.InputError, match="greatest count must be a whole number, 5 or more"):
        a.between(5, 2)


def test_two_strains_as_kmc_tools_has_them():
    k12 = real_data("bacteria/E.Coli/references/MG1655-K12.fasta.gz")
    a, b = (sd.count_kmers(path, 21, strand="canonical") for path in (k12, ECOLI))
    results = a, b, a & b, a.within(b), a | b, a - b, a.without(b)
    assert [(each.distinct, each.total) for each in results] == [
        (4_543_849, 4_639_655),
        (4_836_681, 4_938_900),
        (2_438_532, 2_473_162),
        (2_438_532, 2_484_204),
        (6_941_998, 7_105_393),
        (2_110_396, 2_166_493),
        (2_105_317, 2_155_451),
    ]


@pytest.fixture
def three_files(write):
    texts = FIRST, SECOND, [COMMON[:250], "T" * 500]
    return texts, [write("".join(f">r\n{text}\n" for text in each)) for each in texts]


@pytest.mark.parametrize("rule", PLAIN)
def test_the_command_folds_saved_counts_and_sequences(cli, three_files, tmp_path, rule):
    texts, (first, second, third) = three_files
    sd.count_kmers(second, 15, strand="canonical").save(saved := tmp_path / "second.npz")
    plain = reduce(PLAIN[rule][1], (plain_count(each, 15, strand="canonical") for each in texts))
    done = cli("combine", rule, first, saved, third, "--max-count", 700, "--max-memory", "1M")
    assert done.stdout == "".join(f"{w}\t{n}\n" for w, n in sorted(plain.items()) if n <= 700)


def test_the_command_selects_a_range_and_saves_it(cli, three_files, tmp_path):
    _, (first, *_) = three_files
    saved = tmp_path / "range.npz"
    done = cli("combine", "between", first, "--min-count", 2, "--max-count", 30, "-o", saved)
    expected = counted(FIRST, 21).between(2, 30)
    assert sd.load(saved) == expected
    assert done.stdout.startswith(f"{expected.total} words")
    assert cli("count", saved, "--histogram").stdout == "2 380\n"
    assert "two files or more" in cli("combine", "union", first).stderr


@pytest.mark.parametrize("k", [5, 21])
def test_forward_counts_become_canonical_only_on_request(three_files, k):
    _, (first, second, _) = three_files
    samples = [sd.count_kmers(first, k), counted(SECOND, k)]
    with pytest.raises(sd.InputError, match="strand: sample1 is forward; sample2 is canonical"):
        sd.combine_kmers(samples, "union")
    expected = counted(FIRST, k) | counted(SECOND, k)
    assert sd.combine_kmers(samples, "union", strand="canonical") == expected
    with pytest.raises(sd.InputError, match=f"differ in k: a has {k}; b has 9"):
        sd.combine_kmers({"a": samples[0], "b": sd.count_kmers(second, 9)}, "union")
    with pytest.raises(sd.InputError, match=r"sample1 .* cannot give the words"):
        sd.combine_kmers(samples[:1], "union", k + 1)


def test_forward_counts_of_opposite_orientations():
    genome = random_text(3000)
    a, b = (sd.count_kmers(text.encode(), 21) for text in (genome, reverse_complement(genome)))
    with pytest.warns(sd.InputWarning, match="opposite strands"):
        assert a.without(b) == a
    with pytest.raises(sd.InputError, match="Give the strand"):
        sd.combine_kmers([a, b], "without")
    assert sd.combine_kmers([a, b], "without", strand="forward") == a
    assert sd.combine_kmers([a, b], "without", strand="canonical").distinct == 0
    with pytest.warns(sd.InputWarning, match="Give the strand"):
        sd.kmer_matrix([a, b], min_samples=2)


def test_a_range_of_one_sample_keeps_to_the_budget(tmp_path):
    counts = sd.count_kmers(LAMBDA, 21)
    rare = sd.combine_kmers([counts], "union", max_count=5, max_memory=100_000, temp_dir=tmp_path)
    assert is_on_disk(rare)
    assert list(tmp_path.iterdir())

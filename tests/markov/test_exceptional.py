import gzip
import itertools

import numpy as np
import pytest
from scipy import stats
from support import ECOLI, LAMBDA

import seqdice as sd
from seqdice.markov.exceptional import _two_sided


def row(table, word):
    own = table[table["word"] == word]
    return own["observed"][0], round(own["expected"][0], 3), round(own["z"][0], 3)


def test_ecoli(ecoli_counts):
    assert row(sd.exceptional_words(ecoli_counts, 4), "CTAG") == (1048, 3625.834, -48.974)
    table = sd.exceptional_words(ecoli_counts, 8)
    assert row(table, "GCTGGTGG") == (462, 409.505, 4.115)
    tested = np.isfinite(table["z"])
    np.testing.assert_allclose(
        table["q"][tested], stats.false_discovery_control(table["p"][tested])
    )


def test_chi_is_first_on_the_leading_strands():
    genome = b"".join(gzip.decompress(ECOLI.read_bytes()).splitlines()[1:])
    lagging = genome[1_546_778:4_109_385].translate(bytes.maketrans(b"ACGT", b"TGCA"))[::-1]
    table = sd.exceptional_words([genome[4_109_385:] + genome[:1_546_778], lagging], 8)
    assert table["word"][np.nanargmax(table["z"])] == "GCTGGTGG"
    assert row(table, "GCTGGTGG") == (750, 601.215, 10.220)


def null_model(order, strand):
    skewed = sd.MarkovModel([[0.4, 0.1, 0.2, 0.3]]).sample(400, rng=0)
    return sd.MarkovModel.fit(skewed.encode(), order, 5, strand=strand)


@pytest.mark.parametrize("strand", ["forward", "both"])
@pytest.mark.parametrize("order", [0, 1, 2, 3])
def test_z_has_unit_variance_for_every_word(order, strand):
    text, repeats = null_model(order, strand).sample(30_000_000, rng=order).encode(), 500
    tables = [
        sd.exceptional_words(text[start : start + 60_000], 5, order, strand=strand, threads=1)
        for start in range(0, len(text), 60_000)
    ]
    z = np.array([table["z"] for table in tables])
    assert np.abs(z.mean(axis=0)).max() < 0.25
    assert z.var() == pytest.approx(1, abs=0.015)
    # 1,024 words, AAAAA and ATATA among them, each within the sampling error of its variance.
    assert np.abs(z.var(axis=0) - 1).max() < 5 * (2 / repeats) ** 0.5


@pytest.mark.parametrize("order", [0, 2])
def test_pooled_palindromes_and_short_reads(order):
    text = null_model(order, "both").sample(18_000_000, rng=1).encode()
    reads = b"N".join(text[start : start + 60] for start in range(0, len(text), 60))
    parts = (reads[start : start + 61_000] for start in range(0, 300 * 61_000, 61_000))
    tables = [sd.exceptional_words(part, 4, order, strand="both", threads=1) for part in parts]
    z = np.array([table["z"] for table in tables])
    assert np.abs(z.mean(axis=0)).max() < 0.25
    assert np.abs(z.var(axis=0) - 1).max() < 0.35


@pytest.mark.parametrize("strand", ["forward", "both"])
@pytest.mark.parametrize("order", [0, 2, 5, 7])
def test_rare_words_get_valid_p_values(order, strand):
    text = null_model(min(order, 2), strand).sample(100_000, rng=2).encode()
    table = sd.exceptional_words(text, 9, order, strand=strand)
    p = table["p"][np.isfinite(table["z"])]
    for size in (1e-2, 1e-3, 1e-4):
        assert np.mean(p < size) < size


def test_null_sequences_seldom_give_any_discovery():
    model = null_model(0, "forward")
    least = [
        sd.exceptional_words(model.sample(20_000, seed).encode(), 7, 0)["q"].min()
        for seed in range(60)
    ]
    assert np.mean(np.array(least) < 0.1) <= 0.1


def test_the_tail_covers_the_hypergeometric():
    for middle, prefix, suffix in itertools.product([8, 40, 400], [2, 4, 7], [1, 3, 7]):
        exact, counts = (
            stats.hypergeom(middle, prefix, suffix),
            np.arange(min(prefix, suffix) + 1.0),
        )
        variance = exact.mean() * (1 - prefix / middle) * (1 - suffix / middle)
        p = _two_sided(counts, np.full(len(counts), exact.mean()), np.full(len(counts), variance))
        assert all(exact.pmf(counts)[p <= own].sum() <= own + 1e-9 for own in p[p < 0.1])


def test_a_planted_rare_word_is_found():
    text = null_model(1, "forward").sample(50_000, rng=3)
    planted = "CGCCGTCG".join(text[start : start + 5000] for start in range(0, 50_000, 5000))
    table = sd.exceptional_words(planted.encode(), 8, 1)
    assert table["word"][table["q"].argmin()] == "CGCCGTCG"
    assert table["q"].min() < 1e-6


def short_records(letters):
    """Rows of letter numbers, as one sequence in which N parts them."""
    return np.frombuffer(b"ACGTN", np.uint8)[np.c_[letters, np.full(len(letters), 4)]].tobytes()


@pytest.mark.parametrize("length", [6, 8, 12, 30])
@pytest.mark.parametrize("order", [None, 0])
def test_a_word_planted_in_short_records_is_first(length, order):
    rng = np.random.default_rng(length)
    letters = rng.integers(4, size=(20_000, length))
    starts = rng.integers(length - 5, size=(1000, 1))
    np.put_along_axis(letters[:1000], starts + np.arange(6), [2, 0, 3, 3, 0, 1], axis=1)
    table = sd.exceptional_words(short_records(letters), 6, order)
    assert table["word"][np.nanargmax(table["z"])] == "GATTAC"
    assert table[table["word"] == "GATTAC"]["q"] < 1e-6


@pytest.mark.parametrize("strand", ["forward", "both"])
@pytest.mark.parametrize(("length", "order"), [(4, 0), (5, 0), (6, 1), (6, 2), (9, 0)])
def test_z_has_unit_variance_on_short_records(length, order, strand):
    repeats, records = 400, 8000
    text = null_model(order, strand).sample(repeats * records * length, rng=0).encode()
    letters = np.searchsorted(list(b"ACGT"), np.frombuffer(text, np.uint8))
    tables = [
        sd.exceptional_words(short_records(sample), 4, order, strand=strand, threads=1)
        for sample in letters.reshape(repeats, records, length)
    ]
    z = np.array([table["z"] for table in tables])
    assert np.abs(z.mean(axis=0)).max() < 0.25
    assert np.abs(z.var(axis=0) - 1).max() < 5 * (2 / repeats) ** 0.5


def test_too_many_words_are_refused_unread(write, monkeypatch):
    monkeypatch.setattr("seqdice.machine.usable_memory", lambda: 8 * 10**9)
    with pytest.raises(sd.InputError, match="all words of 14 letters needs"):
        sd.exceptional_words(write("not FASTA"), 14)


def test_refusals():
    with pytest.raises(sd.InputError, match="use 2 or less"):
        sd.exceptional_words(LAMBDA, 4, 3)
    with pytest.raises(sd.InputError, match="canonical"):
        sd.exceptional_words(LAMBDA, 4, strand="canonical")

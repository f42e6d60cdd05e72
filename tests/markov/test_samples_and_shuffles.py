import itertools
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import LAMBDA, plain_count, random_text, tiny_blocks

import seqdice as sd
from seqdice.markov import sampling


@pytest.mark.parametrize(("letters", "order"), [("ACGT", 0), ("ACGT", 3), ("XYZ", 2)])
def test_a_sample_refits_to_its_model(letters, order):
    alphabet = sd.Alphabet(letters)
    table = np.random.default_rng(order).dirichlet([2] * len(letters), len(letters) ** order)
    text = sd.MarkovModel(table, alphabet).sample(1_500_000, rng=0)
    counts = sd.count_kmers(text.encode(), order + 1, alphabet).to_numpy().reshape(table.shape)
    expected = counts.sum(axis=1, keepdims=True) * table
    assert stats.chisquare(counts.ravel(), expected.ravel(), ddof=len(table) - 1).pvalue > 0.001


def test_samples_start_from_the_stationary_state():
    model, rng = (
        sd.MarkovModel(np.random.default_rng(0).dirichlet([2, 2], 4), sd.Alphabet("HT")),
        np.random.default_rng(1),
    )
    starts = Counter(model.sample(2, rng) for _ in range(4000))
    observed = [starts[word] for word in ("HH", "HT", "TH", "TT")]
    assert stats.chisquare(observed, 4000 * model.stationary()).pvalue > 0.001


def test_a_seed_gives_one_sequence_however_it_is_cut(monkeypatch):
    model = sd.MarkovModel.fit(LAMBDA, 3)
    whole = model.sample(500, rng=7)
    monkeypatch.setattr(sampling, "_BLOCK_SIZE", 7)
    assert (model.sample(500, rng=7), model.sample(2, rng=7), model.sample(0)) == (
        whole,
        whole[:2],
        "",
    )
    assert model.sample(500, rng=8) != whole


@pytest.mark.parametrize(
    ("text", "k"), [("AACG", 1), ("ACAGAACCG", 2), ("ACAACCAGA", 2), ("AACAAACCAACAC", 3)]
)
def test_the_shuffle_is_uniform_by_enumeration(text, k):
    everything = map("".join, itertools.product(sorted(set(text)), repeat=len(text)))
    alike = {
        other
        for other in everything
        if all(plain_count([other], n) == plain_count([text], n) for n in range(1, k + 1))
    }
    drawn = Counter(own for _, own in sd.shuffle([text.encode()] * 2000 * len(alike), k, rng=0))
    assert set(drawn) == alike
    assert len(alike) > 5
    assert stats.chisquare(list(drawn.values())).pvalue > 0.001


@given(
    st.lists(st.integers(0, 300), min_size=1, max_size=4),
    st.integers(1, 9),
    st.sampled_from([5, 64]),
)
def test_shuffles_keep_counts_and_breaks(write, lengths, k, block):
    sequences = [random_text(n, "AAAC" * 9 + "GTNR", seed=n) for n in lengths]
    path = write("".join(f">r{n}\n{text}\n" for n, text in enumerate(sequences)))
    with tiny_blocks(block, 100):
        shuffled = list(sd.shuffle(path, k, rng=1))
    assert shuffled == list(sd.shuffle(path, k, rng=1, threads=1))
    assert [name for name, _ in shuffled] == [f"r{n}" for n in range(len(sequences))]
    for text, (_, other) in zip(sequences, shuffled, strict=True):
        assert plain_count([other], k) == plain_count([text], k)
        assert re.sub("[ACGT]", "_", other) == re.sub("[ACGT]", "_", text)


@pytest.mark.parametrize(("alphabet", "k"), [("dna", 12), ("protein", 3)])
def test_long_words_and_other_alphabets(alphabet, k):
    ((_, text),) = sd.shuffle(LAMBDA, k, rng=0, alphabet=alphabet)
    assert sd.count_kmers(text.encode(), k, alphabet) == sd.count_kmers(LAMBDA, k, alphabet)
    assert sd.count_kmers(text.encode(), k + 1, alphabet) != sd.count_kmers(LAMBDA, k + 1, alphabet)


def test_a_shuffle_keeps_u(cli, write):
    records = {"rna": "GAUUACANuUAG", "dna": "GATTACA", "empty": ""}
    shuffled = dict(sd.shuffle(records, 2, rng=0))
    assert [sorted(text) for text in shuffled.values()] == [
        sorted(text.upper()) for text in records.values()
    ]
    assert cli("shuffle", write(">a\nUUUU\n"), "-k1").stdout == ">a\nUUUU\n"

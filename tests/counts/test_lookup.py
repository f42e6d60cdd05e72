"""Streaming sequences against a table, against lookups in a dictionary."""

import pickle
import statistics

import numpy as np
import pytest
from support import LAMBDA, plain_count, random_text, reverse_complement, tiny_blocks

import seqdice as sd
from seqdice.counts import index

GENOME = random_text(3000, "AAAAAAAACGT")  # so that some lines overflow
TABLE = [GENOME, GENOME[:900], GENOME[300:600], "A" * 400]
QUERIES = {
    "same": GENOME[200:1100],
    "other strand": reverse_complement(GENOME[500:1000]),
    "empty": "",
    "short": "ACG",
    "broken": GENOME[:100] + "NN" + GENOME[100:140].lower() + "-" + random_text(90, seed=5),
    "all N": "N" * 70,
    "first and last": "A" * 40 + "T" * 40,
}


def plain_along(plain, text, k, strand, letters="ACGT"):
    """None where there is no valid word."""
    words = [text[at : at + k].upper() for at in range(len(text))]
    valid = [word if len(word) == k and set(word) <= set(letters) else None for word in words]
    if strand == "canonical":
        valid = [word and min(word, reverse_complement(word)) for word in valid]
    return [word and plain[word] for word in valid]


def assert_equals_dictionary(counts, plain, queries):
    rows = counts.coverage(queries, threads=2)
    assert rows["record"].tolist() == list(queries)
    for row, text in enumerate(queries.values()):
        expected = plain_along(plain, text, counts.k, counts.strand, counts.alphabet.letters)
        assert counts.along(text).tolist() == [count or 0 for count in expected]
        valid = [count for count in expected if count is not None]
        assert (rows["words"][row], rows["found"][row]) == (len(valid), np.count_nonzero(valid))
        np.testing.assert_equal(rows["median"][row], statistics.median(valid or [np.nan]))


@pytest.mark.parametrize("strand", ["forward", "canonical", "both"])
@pytest.mark.parametrize(("k", "max_memory"), [(1, None), (6, None), (21, None), (32, 20_000)])
def test_against_a_dictionary(level, k, max_memory, strand):
    counts = sd.count_kmers([text.encode() for text in TABLE], k, "dna", strand, max_memory)
    with tiny_blocks(173):
        assert_equals_dictionary(counts, plain_count(TABLE, k, strand=strand), QUERIES)


def test_protein_and_words_left_out():
    letters = "ACDEFGHIKLMNPQRSTVWY"
    text = random_text(500, letters)
    counts = sd.count_kmers([text.encode(), text[:200].encode()], 9, "protein").at_least(2)
    plain = plain_count([text[:200]] * 2, 9, letters)
    assert_equals_dictionary(counts, plain, {"a": text[100:300] + "X" + text[:50]})


def test_a_count_too_large_for_the_index():
    counts = sd.count_kmers([b"A" * 70_031, GENOME.encode()], 32)
    assert counts.along("A" * 33)[:3].tolist() == [counts["A" * 32]] * 2 + [0]
    assert counts._index_cache.index.cap < 70_000 <= counts["A" * 32]


def test_a_few_words_need_no_index_and_a_pickle_has_none(monkeypatch):
    monkeypatch.setattr(index, "_COST_WITHOUT_INDEX", 10)
    counts = sd.count_kmers(GENOME.encode(), 21)
    before = counts.along(GENOME[:100])
    assert counts._index_cache.index is None
    assert counts.along(GENOME)[:80].tolist() == before[:80].tolist() == [1] * 80
    assert counts._index_cache.index is not None
    assert pickle.loads(pickle.dumps(counts))._index_cache.index is None


def test_an_empty_table_a_file_and_masking():
    counts = sd.count_kmers(LAMBDA, 21)
    assert counts.along(LAMBDA).sum() == counts.total
    assert not (counts - counts).along(LAMBDA).any()
    ((_, text),) = sd.read_sequences(LAMBDA)
    assert counts.coverage({"a": text[:30] + text[30:].lower()}, skip_masked=True)["words"] == 10


def test_what_is_refused():
    counts = sd.count_kmers(LAMBDA, 21)
    with pytest.raises(sd.InputError, match=r"An index of 48,482 words needs 0\.6\d+ MB"):
        counts.coverage(LAMBDA, max_memory=100_000)
    with pytest.raises(sd.InputError, match="cannot use an executor"):
        counts.coverage(LAMBDA, executor=object())
    with pytest.raises(sd.InputError, match="several records"):
        counts.along(QUERIES)
    with pytest.raises(sd.InputError, match="'E' is not a DNA letter"):
        counts.along("ACGTE")
    with pytest.raises(sd.InputError, match=r"genome\.fa: No such file"):
        counts.along("genome.fa")

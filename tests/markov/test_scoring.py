import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import random_text, tiny_blocks

import seqdice as sd


def letter_scores(sequence, training, order, alphabet):
    """Each position's log-probability, from a separate fit of the order that its context allows."""
    tables = [
        sd.MarkovModel.fit(training, m, 0.5, alphabet=alphabet).transitions
        for m in range(order + 1)
    ]
    scores, run = [], ""
    for letter in sequence:
        context = run[max(0, len(run) - order) :]
        run = "" if letter == "-" else run + letter
        row = tables[len(context)][alphabet.index(context)]
        scores.append(0 if letter == "-" else math.log(row[alphabet.index(letter)]))
    return scores


@pytest.mark.parametrize("letters", ["ACGT", "XYZ"])
@given(
    lengths=st.lists(st.integers(0, 120), min_size=1, max_size=4),
    order=st.integers(0, 4),
    window=st.sampled_from([1, 7, 50, 1000]),
    cuts=st.tuples(*[st.sampled_from([3, 11, 64, 5000])] * 2),
)
def test_against_a_plain_sum(write, level, letters, lengths, order, window, cuts):
    alphabet, training = sd.Alphabet(letters), random_text(300, letters).encode()
    model = sd.MarkovModel.fit(training, order, 0.5, alphabet=alphabet)
    uniform = sd.MarkovModel([[1 / len(letters)] * len(letters)], alphabet)
    sequences = [random_text(n, letters * 9 + "-", seed=n) for n in lengths]
    scores = [letter_scores(text, training, order, alphabet) for text in sequences]
    path = write("".join(f">r{n}\n{text}\n" for n, text in enumerate(sequences)))
    with tiny_blocks(*cuts):
        assert_allclose(model.log_likelihood(path, threads=1), list(map(sum, scores)))
        assert np.array_equal(
            model.log_likelihood(path, threads=1), model.log_likelihood(path, threads=3)
        )
        found = sd.log_odds(path, model, uniform, window)

    places, odds = [], []
    for number, text in enumerate(sequences):
        for start in range(0, len(text), window):
            if valid := len(text[start : start + window].replace("-", "")):
                places.append((f"r{number}", start, min(start + window, len(text))))
                odds.append(
                    sum(scores[number][start : start + window]) + valid * math.log(len(letters))
                )
    assert list(zip(found["record"], found["start"], found["stop"], strict=True)) == places
    assert_allclose(found["log_odds"], odds, atol=1e-12)


def test_a_given_table_starts_from_its_stationary_state():
    model = sd.MarkovModel([[0.9, 0.1], [0.3, 0.7]], sd.Alphabet("HT"))
    assert_allclose(np.exp(model.log_likelihood([b"HT", b"T"])), [0.75 * 0.1, 0.25])


def test_classify():
    models = [sd.MarkovModel([row]) for row in ([0.5, 0.5, 0, 0], [0.25, 0.25, 0.5, 0])]
    table = sd.classify({"a": "AC", "b": "GA", "empty": "NN", "impossible": "T"}, models)
    assert table["best"].tolist() == [0, 1, "", ""]
    assert_allclose(table["posterior"], [0.8, 1, np.nan, np.nan])
    with pytest.raises(sd.InputError, match="differ in alphabet"):
        sd.classify(b"A", [models[0], sd.MarkovModel([[0.25] * 4], "rna")])

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import ECOLI, LAMBDA, random_text, reverse_complement, tiny_blocks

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
    table = sd.classify(
        {"a": "AC", "b": "GA", "empty": "NN", "impossible": "T"}, models, strand="forward"
    )
    assert table["best"].tolist() == [0, 1, "", ""]
    assert_allclose(table["posterior"], [0.8, 1, np.nan, np.nan])
    with pytest.raises(sd.InputError, match="differ in alphabet"):
        sd.classify(b"A", [models[0], sd.MarkovModel([[0.25] * 4], "rna")])


@pytest.mark.parametrize(("order", "pseudocount"), [(0, 1), (1, "auto"), (4, "auto"), (3, 0)])
def test_both_orientations_are_averaged(write, level, order, pseudocount):
    training = [random_text(150, seed=seed, p=[0.4, 0.3, 0.2, 0.1]) for seed in (1, 2)]
    models = [sd.MarkovModel.fit(text.encode(), order, pseudocount) for text in training]
    texts = [random_text(length, "ACGT" * 5 + "N", seed=length) for length in range(1, 60)]
    texts += [training[0][:90], reverse_complement(training[1][50:])]
    with tiny_blocks(17):
        table = sd.classify(write("".join(f">r\n{text}\n" for text in texts)), models)
    for number, model in enumerate(models):
        forward = model.log_likelihood([text.encode() for text in texts])
        reverse = model.log_likelihood([reverse_complement(text).encode() for text in texts])
        expected = np.logaddexp(forward, reverse) - math.log(2)
        assert_allclose(table[f"log_likelihood_{number}"], expected)


def test_rna_and_protein_have_one_strand():
    rna = [sd.MarkovModel([row], "rna") for row in ([0.7, 0.1, 0.1, 0.1], [0.1, 0.1, 0.1, 0.7])]
    assert sd.classify(b"A", rna)["posterior"] == pytest.approx([7 / 8])
    assert sd.classify(b"A", rna, strand="both")["posterior"] == pytest.approx([1 / 2])
    with pytest.raises(sd.InputError, match="for DNA and RNA"):
        sd.classify(b"A", [sd.MarkovModel([[0.05] * 20], "protein")] * 2, strand="both")


def test_the_gain_shows_a_record_that_no_model_describes():
    models = {"ecoli": sd.MarkovModel.fit(ECOLI, 5), "phage": sd.MarkovModel.fit(LAMBDA, 3)}
    records = {"own": models["ecoli"].sample(3000, rng=0), "foreign": random_text(3000)}
    table = sd.classify(records, models, strand="forward")
    assert (table["posterior"] > 0.99).all()
    assert table["log_gain"][0] > 50 > -50 > table["log_gain"][1]
    letters = sd.MarkovModel.fit(ECOLI, 0).log_likelihood(records)
    assert table["log_gain"][0] == pytest.approx(table["log_likelihood_ecoli"][0] - letters[0])

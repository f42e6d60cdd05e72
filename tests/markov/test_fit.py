import math
import pickle
from collections import Counter

import numpy as np
import pytest
from support import LAMBDA, random_text, reverse_complement, runs_of

import seqdice as sd

fit = sd.MarkovModel.fit


def predictive_log_evidence(sequences, order, pseudocount, skip):
    """Predict each letter from those already seen: the chain rule gives the evidence."""
    seen, total = Counter(), 0
    for run in runs_of(sequences):
        for i in range(skip, len(run)):
            context = run[i - order : i]
            total += math.log(
                (seen[context, run[i]] + pseudocount) / (seen[context] + 4 * pseudocount)
            )
            seen.update([context, (context, run[i])])
    return total


@pytest.mark.parametrize(
    ("order", "expected"),
    [(0, -6846539.953), (5, -6645426.719), (6, -6650386.532), (10, -6960367.567)],
)
def test_ecoli_evidence(ecoli_counts, order, expected):
    assert fit(ecoli_counts, order, 1).log_evidence == pytest.approx(expected, abs=1e-3)


def test_ecoli_order(ecoli_counts):
    model = fit(ecoli_counts)
    assert model.order == 6
    assert model.orders["pseudocount"][5:7] == pytest.approx([7.609, 7.247], abs=1e-3)
    assert model.orders["log_evidence"][5:7] == pytest.approx([-6643420.51, -6642832.10], abs=0.01)
    direct = fit(ecoli_counts, order=6)
    assert model.fitted == direct.fitted
    assert np.array_equal(model.transitions, direct.transitions)


def test_smoothed_rows():
    transitions = fit(b"AACAG", 1, 1).transitions
    assert transitions[0] == pytest.approx(np.array([2, 2, 2, 1]) / 7)
    assert (transitions[2:] == 0.25).all()


def test_unseen_contexts_take_their_longest_seen_suffix():
    model = fit(b"AACAG", 2, 0)
    row = lambda context: model.transitions[model.alphabet.index(context)].tolist()  # noqa: E731
    assert row("CA") == [0, 0, 1, 0]
    assert row("TA") == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0])
    assert row("AG") == row("TT") == [0.6, 0.2, 0.2, 0]
    assert "13 of 16 (each takes" in model.summary()
    assert math.isnan(model.log_evidence)


def test_evidence_and_bic_against_plain_versions():
    sequences = [random_text(400, "ACGT" * 9 + "N", seed) for seed in range(3)]
    source = dict(enumerate(sequences))
    orders = fit(source, pseudocount=0.3).orders
    for order in (0, 1, 4):
        alone = predictive_log_evidence(sequences, order, 0.3, skip=order)
        compared = predictive_log_evidence(sequences, order, 0.3, skip=len(orders) - 1)
        assert fit(source, order, 0.3).log_evidence == pytest.approx(alone, rel=1e-12)
        assert orders["log_evidence"][order] == pytest.approx(compared, rel=1e-12)
    # A is followed by A, C and G once each, and C by A.
    assert fit(b"AACAG", 1).fitted.bic == pytest.approx(12 * math.log(4) + 6 * math.log(3))


def test_both_strands_halve_the_scores_not_the_counts():
    text = random_text(2000, p=[0.4, 0.3, 0.2, 0.1])
    both = fit(text.encode(), 2, 1, strand="both")
    doubled = fit([text.encode(), reverse_complement(text).encode()], 2, 1)
    assert np.array_equal(both.transitions, doubled.transitions)
    assert both.log_evidence == doubled.log_evidence / 2
    assert both.fitted.bic == doubled.fitted.bic / 2
    assert both.summary().count("approximate") == 2


@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.parametrize("pseudocount", ["auto", 0, 1])
def test_a_simulated_chain_is_recovered(order, pseudocount):
    rng = np.random.default_rng(order)
    truth = rng.dirichlet([3] * 4, size=4**order)
    context, letters, ends = 0, [], truth.cumsum(axis=1)
    for u in rng.random(60_000):
        letters.append(int(np.searchsorted(ends[context], u)))
        context = (4 * context + letters[-1]) % 4**order
    model = fit(bytes(b"ACGT"[letter] for letter in letters), pseudocount=pseudocount)
    assert model.order == order
    assert np.abs(model.transitions - truth).mean() < 0.02


@pytest.mark.parametrize("length", [30, 1000, 100_000])
def test_uniform_letters_get_order_zero(length):
    assert {fit(random_text(length, seed=seed).encode()).order for seed in range(4)} == {0}


def test_short_runs_lower_the_top_order():
    reads = [random_text(6, seed=seed).encode() for seed in range(50)]
    assert fit(reads).orders["order"].tolist() == [0, 1, 2, 3]
    assert fit(b"A").order == 0


def test_the_top_order_winning_is_said():
    model = fit(sd.count_kmers(LAMBDA, 3))
    assert model.order == 2
    assert "top order won" in model.summary()
    assert "top order won" not in fit(LAMBDA).summary()


def test_large_alphabets_compare_fewer_orders():
    protein = random_text(500, "ACDEFGHIKLMNPQRSTVWY").encode()
    assert len(fit(protein, alphabet="protein").orders) == 5


def test_counts_give_the_same_model_as_sequences(tmp_path):
    sd.count_kmers(LAMBDA, 6).save(path := tmp_path / "counts.npz")
    expected = fit(LAMBDA, 3, strand="both")
    for model in (fit(path, 3, strand="both"), fit(sd.count_kmers(LAMBDA, 6, strand="both"), 3)):
        assert model.fitted == expected.fitted
        assert np.array_equal(model.transitions, expected.transitions)


@pytest.mark.parametrize(
    "model",
    [fit(LAMBDA), fit(b"AACAG", 2, 0), sd.MarkovModel([[0.9, 0.1], [0.3, 0.7]], sd.Alphabet("HT"))],
    ids=repr,
)
def test_saving_and_pickling(tmp_path, model):
    model.save(tmp_path / "model.npz")
    for copy in (sd.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.transitions, model.transitions)
        assert copy.summary() == model.summary()


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        (b"NNNN", {}, "no valid word"),
        (b"ACGT", {"order": 4}, "no valid word of length 5"),
        (b"ACGT", {"order": 14}, "too long"),
        (b"ACGT", {"order": -1}, "whole number"),
        (b"ACGT", {"pseudocount": -1}, "0 or more"),
        (b"ACGT", {"pseudocount": math.nan}, "finite"),
        (b"ACGT", {"strand": "canonical"}, "Canonical"),
        (sd.count_kmers(b"ACGT", 2, strand="canonical"), {}, "Canonical"),
        (sd.count_kmers(b"ACGT", 2, strand="both"), {"strand": "forward"}, "Cannot turn"),
        (sd.count_kmers(b"ACGT", 2), {"order": 2}, "3 are needed"),
        (sd.count_kmers(b"ACGT", 2), {"alphabet": "protein"}, "over dna"),
        (sd.count_kmers(b"ACGT", 2), {"skip_masked": True}, "case"),
    ],
)
def test_refusals(source, arguments, message):
    with pytest.raises(sd.InputError, match=message):
        fit(source, **arguments)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0.5, 0.5]] * 3, "shape"),
        ([[0.5, 0.5], [1.0]], "rows of one length"),
        ([[0.5, 0.5], [0.5, 0.4]], r"Row 1 \(context 'T'\) sums to 0.9"),
        ([[1.5, -0.5], [0.5, 0.5]], "Row 0.*-0.5 is not a probability"),
        ([[0.5, 0.5], [math.nan, 1]], "Row 1.*nan is not a probability"),
    ],
)
def test_bad_transitions(rows, message):
    with pytest.raises(sd.InputError, match=message):
        sd.MarkovModel(rows, sd.Alphabet("HT"))

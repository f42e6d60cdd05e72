from collections import Counter

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from support import random_text, tiny_blocks

import seqdice as sd


def test_three_estimates(tmp_path):
    prior = sd.Dirichlet([2, 2, 2, 2])
    expected = {"ml": [3, 1, 0, 0], "map": [4, 2, 1, 1], "mean": [5, 3, 2, 2]}
    for estimate, odds in expected.items():
        for source in (b"AANCA", [3, 1, 0, 0], sd.count_kmers(b"AACA", 1)):
            die = sd.Die.fit(source, prior, estimate)
            np.testing.assert_allclose(die.probabilities * sum(odds), odds)
    die.save(tmp_path / "die.npz")
    assert sd.load(tmp_path / "die.npz").log_evidence == pytest.approx(
        np.log(2 * 3 * 4 * 2 / (8 * 9 * 10 * 11))
    )
    with pytest.raises(sd.InputError, match='estimate="map"'):
        sd.Die.fit(b"AC", sd.EntropicPrior(1))


@pytest.mark.parametrize("block", [7, 1000])
def test_codons_stay_in_frame(block):
    records = [random_text(n, "ACGT" * 5 + "N", n) for n in (200, 0, 2, 61)]
    codons = [
        [w for i in range(0, len(r) - 2, 3) if "N" not in (w := r[i : i + 3])] for r in records
    ]
    with tiny_blocks(block):
        die = sd.Die.fit(dict(enumerate(records)), k=3)
        logs = die.log_likelihood(dict(enumerate(records)))
    assert +Counter(dict(zip(die.faces, die.counts, strict=True))) == Counter(
        w for own in codons for w in own
    )
    p = dict(zip(die.faces, die.probabilities, strict=True))
    np.testing.assert_allclose(logs, [sum(np.log(p[w]) for w in own) for own in codons])
    assert len(die.sample(5, rng=0)) == 15


@pytest.mark.parametrize("counts", [[3, 0, 2], [1_000_050_000, 1e9, 2e9], [1e9, 3e9, 0]])
def test_multinomial(counts):
    die = sd.Die([0.25, 0.25, 0.5])
    with mp.workdps(50):
        terms = (
            n * mp.log(p) - mp.loggamma(n + 1)
            for n, p in zip(counts, die.probabilities, strict=True)
        )
        exact = float(sum(terms) + mp.loggamma(sum(counts) + 1))
    assert die.log_multinomial(counts) == pytest.approx(exact, rel=1e-11)
    large_n = -sum(counts) * sd.Die.fit(counts, estimate="ml").relative_entropy(die)
    assert die.log_multinomial(counts, large_n=True) == pytest.approx(large_n, rel=1e-5)
    assert 0 < large_n - exact < 2 * np.log(sum(counts))
    assert die.entropy_bits() == 1.5


def test_two_samples():
    first, same = (
        sd.Die.fit(sd.Die([0.4, 0.1, 0.1, 0.4]).sample(5000, seed).encode()) for seed in (0, 1)
    )
    assert first.log_bayes_factor(same) > 3 > -3 > first.log_bayes_factor(sd.Die.fit(b"ACGT" * 100))
    low, high = first.interval(0.999).T
    assert ((low < [0.4, 0.1, 0.1, 0.4]) & (high > [0.4, 0.1, 0.1, 0.4])).all()


def test_pandas_labels_are_followed():
    counts = pd.Series(list("TTTTGGGCCA")).value_counts()
    assert sd.Die.fit(counts).counts.tolist() == [1, 2, 3, 4]
    assert sd.Profile(pd.DataFrame([counts[["G", "T", "A", "C"]] / 10])).probabilities.tolist() == [
        [0.1, 0.2, 0.3, 0.4]
    ]
    with pytest.raises(sd.InputError, match="labels"):
        sd.Die.fit(pd.Series(list("ACGN")).value_counts())

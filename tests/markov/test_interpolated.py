import gzip
import math

import numpy as np
import pytest
from support import ECOLI, LAMBDA, bacteria, random_text

import seqdice as sd

GENOME = b"".join(gzip.decompress(ECOLI.read_bytes()).splitlines()[1:])


@pytest.mark.parametrize(
    ("pseudocount", "interpolated", "bits"),
    [(1, False, 2.02753), (25, True, 1.93693), ("auto", True, 1.9317)],
)
def test_held_out_ecoli_at_order_10(pseudocount, interpolated, bits):
    model = sd.MarkovModel.fit(GENOME[:4_000_000], 10, pseudocount, interpolated)
    held_out = GENOME[4_000_000:]
    assert -model.log_likelihood(held_out)[0] / len(held_out) / math.log(2) == pytest.approx(
        bits, abs=1e-4
    )


def test_the_formula():
    below = (np.array([3, 1, 1, 0]) + 2 * 0.25) / (5 + 2)
    model = sd.MarkovModel.fit(b"AACAG", 1, 0.5, interpolated=True)
    assert model.transitions[0] == pytest.approx((np.array([1, 1, 1, 0]) + 2 * below) / (3 + 2))
    assert model.transitions[3] == pytest.approx(below)


def test_the_automatic_order_is_the_last_that_adds(tmp_path):
    text = sd.MarkovModel.fit(LAMBDA, 2).sample(200_000, rng=0).encode()
    model = sd.MarkovModel.fit(text, interpolated=True)
    assert model.order == 2
    assert sd.MarkovModel.fit(random_text(9000).encode(), interpolated=True).order == 0
    model.save(tmp_path / "model.npz")
    assert sd.load(tmp_path / "model.npz").summary() == model.summary()


def test_reads_of_four_species():
    species, rng = bacteria(), np.random.default_rng(0)
    models = {
        name: sd.MarkovModel.fit(strains[0], 10, interpolated=True, strand="both")
        for name, strains in species.items()
    }
    right = []
    for name, strains in species.items():
        genome = strains[1]
        reads = [
            genome[start : start + 100] for start in rng.integers(len(genome) - 100, size=5000)
        ]
        right.append(np.mean(sd.classify(reads, models)["best"] == name))
    assert np.mean(right) > 0.92

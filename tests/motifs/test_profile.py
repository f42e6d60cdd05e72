import numpy as np
import pytest
from support import SHARED, needs_shared, random_text, real_data

import seqdice as sd

FLAT = sd.Dirichlet([1] * 4)


def test_gaps_and_ambiguity(tmp_path):
    rows = [b"AC-G", b"A--G", b"ANTT", b"CC-G"]
    sd.Profile.fit(rows, "dna", FLAT, weights="none", name="m").save(tmp_path / "m.npz")
    profile = sd.load(tmp_path / "m.npz")
    assert (profile.columns.tolist(), profile.gap_frequencies.tolist()) == ([0, 1, 3], [0, 0.25, 0])
    np.testing.assert_allclose(profile.probabilities[1] * 6, [1, 3, 1, 1])
    np.testing.assert_allclose(np.exp(profile.log_likelihood(rows)), [1 / 8, 1 / 4, 1 / 8, 1 / 16])
    assert profile.log_likelihood(b"ACG") == pytest.approx(np.log(1 / 8))
    assert profile.log_evidence == pytest.approx(np.log(1 / 140 * 1 / 10 * 1 / 140))
    assert profile.interval().shape == (3, 4, 2)


def test_position_weights():
    """The example of Henikoff and Henikoff (1994)."""
    weights = sd.read_alignment([b"GYVGS", b"GFDGF", b"GYDGF", b"GYQGG"], "protein").weights()
    np.testing.assert_allclose(weights / 4, [4 / 15, 4 / 15, 3 / 15, 4 / 15])


def test_identity_weights(level):
    rows = np.array([list(random_text(150, "A" * 18 + "C-", seed % 45)) for seed in range(60)])
    alignment = sd.read_alignment(["".join(row).encode() for row in rows])
    plain = 1 / ((rows[:, None] == rows).sum(axis=2) >= 123).sum(axis=1)
    assert np.array_equal(alignment.weights("identity", 0.82), plain)
    assert sd.read_alignment([b"AC-U", b"AC.U", b"GCAU"]).weights("identity").tolist() == [
        0.5,
        0.5,
        1,
    ]


@pytest.mark.parametrize(
    "prior", [None, sd.EntropicPrior(1), sd.DirichletMixture([0.5, 0.5], [[1] * 4, [0.1] * 4])]
)
def test_recovery_from_samples(prior):
    truth = sd.Profile(FLAT.sample(12, rng=0))
    found = sd.Profile.fit([row.encode() for row in truth.sample(5000, rng=0)], prior=prior)
    np.testing.assert_allclose(found.probabilities, truth.probabilities, atol=0.025)


@pytest.mark.parametrize("copies", [1, 10])
def test_identical_rows_rule_nothing_out(copies):
    profile = sd.Profile.fit([b"GATTACA"] * copies)
    assert (profile.consensus, profile.probabilities.min() > 1e-3) == ("GATTACA", True)


def test_information():
    assert sd.Profile([[1, 0, 0, 0], [0.5, 0, 0.5, 0]]).information_bits().tolist() == [2, 1]


@needs_shared
def test_blocks9_beats_a_flat_prior():
    family = sd.read_alignment(real_data("alignments/fn3.sto"))
    rows = [bytes(b"ACDEFGHIKLMNPQRSTVWY-X"[code] for code in row) for row in family.matches]
    priors = sd.DirichletMixture.read(SHARED / "priors/blocks9.txt"), sd.Dirichlet([1] * 20)
    gains = []
    for seed in range(40):  # at random, since neighbouring rows are alike and not typical
        np.random.default_rng(seed).shuffle(rows)
        blocks9, flat = (sd.Profile.fit(rows[:5], prior=p).log_likelihood(rows[5:]) for p in priors)
        gains.append((blocks9 - flat).mean())
    assert np.mean(gains) > 4 * np.std(gains) / np.sqrt(len(gains))


def test_one_gapped_row_has_the_effect_of_one_row():
    sites = [b"TATAAT"] * 95 + [b"GCCGGC", b"CGGCCG", b"AGCTTA", b"GGACTC", b"CCGTGA"]
    before, after = (sd.Profile.fit(rows).probabilities for rows in (sites, [*sites, b"TATAA-"]))
    assert np.abs(after - before).max() < 0.02


def test_a_family_is_weighted_by_position():
    family = sd.read_alignment([b"AC-T", b"AC-T", b"GCAT", b"GTAA"])
    assert family.weights("auto") == pytest.approx(family.weights("position"))


@pytest.mark.parametrize("rows", [20, 2000])
def test_unaligned_sequences_carry_no_signal(cli, write, rows):
    peaks = sd.Profile([[0.3, 0.2, 0.2, 0.3]] * 200).sample(rows, rng=0)
    assert "The columns carry no signal" in cli("profile", write("\n".join(peaks))).stdout
    aligned = [peak[:97] + "TGACTC" + peak[103:] for peak in peaks]
    assert "no signal" not in cli("profile", write("\n".join(aligned))).stdout
    assert sd.Profile.fit([b"TTTTTT"] * rows).has_signal

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import rel_entr, softmax

import seqdice as sd

ENERGIES, DEGENERACIES = np.array([0, 0.5, 2, 3.25]), [1, 4, 2, 7]
DIE = np.arange(1.0, 7)


@pytest.mark.parametrize("beta", [-1.5, 0.3, 4])
def test_moments_are_derivatives(beta):
    gibbs, step = sd.Gibbs(ENERGIES, beta, DEGENERACIES), 1e-4
    low, middle, high = (gibbs.at(beta + own).log_partition for own in (-step, 0, step))
    assert gibbs.mean_energy == pytest.approx((low - high) / (2 * step), rel=1e-6)
    assert gibbs.heat_capacity == pytest.approx(
        beta**2 * (low - 2 * middle + high) / step**2, rel=1e-4
    )
    assert gibbs.free_energy == pytest.approx(gibbs.mean_energy - gibbs.entropy / beta)
    listed = np.repeat(gibbs.probabilities / DEGENERACIES, DEGENERACIES)
    assert gibbs.entropy == pytest.approx(-listed @ np.log(listed))
    q = np.array([0.1, 0.6, 0, 0.3])
    assert gibbs.free_energy_of(q) - gibbs.free_energy == pytest.approx(
        rel_entr(q, gibbs.probabilities).sum() / beta
    )
    assert sd.Gibbs.from_mean(ENERGIES, gibbs.mean_energy, DEGENERACIES).beta == pytest.approx(beta)


@pytest.mark.parametrize("offset", [-1e12, 1e12])
def test_an_offset_changes_nothing(tmp_path, offset):
    sd.Gibbs([*ENERGIES + offset, np.inf]).save(tmp_path / "gibbs.npz")
    plain, moved = sd.Gibbs(ENERGIES), sd.load(tmp_path / "gibbs.npz")
    assert moved.probabilities.tolist() == [*plain.probabilities, 0]
    assert (moved.entropy, moved.heat_capacity) == (plain.entropy, plain.heat_capacity)


def test_a_die_with_mean_4_5():
    """Jaynes's Brandeis dice."""
    expected = [0.05435, 0.07877, 0.11416, 0.16545, 0.23977, 0.34749]
    for found in (sd.Gibbs.from_mean(DIE, 4.5), sd.maxent(DIE * 1e-9 + 1e-6, 4.5e-9 + 1e-6)):
        np.testing.assert_allclose(found.probabilities, expected, atol=5e-6)
    with pytest.raises(sd.InputError, match="strictly between 1 and 6"):
        sd.Gibbs.from_mean(DIE, 6)


@pytest.mark.parametrize("seed", range(20))
def test_maxent_recovers_an_exponential_family(tmp_path, seed):
    rng = np.random.default_rng(seed)
    features, base = (
        rng.normal(size=(40, 5)) * 10.0 ** rng.integers(-6, 6, 5),
        rng.random(40).round(1),
    )
    p = base * softmax(-features @ (rng.normal(size=5) * 2 / features.std(axis=0)))
    redundant = np.c_[features, 2 * features[:, 0] + 1e-3, np.ones(40)]
    sd.maxent(redundant, p @ redundant / p.sum(), base).save(tmp_path / "found.npz")
    found = sd.load(tmp_path / "found.npz")
    np.testing.assert_allclose(found.probabilities, p / p.sum(), atol=1e-8)
    again = base * softmax(-redundant @ found.multipliers)
    np.testing.assert_allclose(again / again.sum(), p / p.sum(), atol=1e-8)


def test_targets_on_the_edge():
    np.testing.assert_allclose(sd.maxent(DIE, 6).probabilities, np.eye(6)[5], atol=1e-11)
    found = sd.maxent(np.c_[DIE, DIE**2], [3.5, 12.5])
    np.testing.assert_allclose(found.probabilities, [0, 0, 0.5, 0.5, 0, 0], atol=1e-11)


@pytest.mark.parametrize(
    ("features", "targets", "cause"),
    [
        (DIE, 6.5, "runs from 1 to 6"),
        (np.c_[DIE, DIE % 2, 2 * DIE], [4, 0.5, 7], r"\[0, 2\] contradict"),
        (np.c_[DIE, DIE**2], [3.5, 12.49], "all at once"),
        (np.c_[DIE, DIE**2], [5, 2], "all at once"),
    ],
)
def test_impossible_constraints(features, targets, cause):
    with pytest.raises(sd.InputError, match=f"impossible.*{cause}"):
        sd.maxent(features, targets)


@pytest.mark.parametrize("targets", [[4.5, 22, 9], [7, 3, 1]])
def test_a_penalty_gives_the_map_estimate(targets):
    features = np.c_[DIE, DIE**2, 2 * DIE]

    def objective(p):
        return rel_entr(p, 1 / 6).sum() + 0.05 * ((p @ features - targets) ** 2).sum() / 2

    direct = softmax(minimize(lambda logs: objective(softmax(logs)), np.zeros(6), tol=1e-12).x)
    found = sd.maxent(features, targets, penalty=0.05)
    np.testing.assert_allclose(found.probabilities, direct, atol=1e-5)
    np.testing.assert_allclose(found.multipliers, 0.05 * (found.expectations - targets), atol=1e-9)


def test_a_growing_penalty_tends_to_the_exact_answer():
    exact = sd.maxent(DIE, 4.5).probabilities
    for penalty in (1, 1e3, 1e9):
        assert (
            0
            < np.abs(sd.maxent(DIE, 4.5, penalty=penalty).probabilities - exact).max()
            < 1 / penalty
        )


@pytest.mark.parametrize(
    ("states", "mean", "deviation", "moments"), [(10_001, 100, 10, 4), (100_001, 150, 3, 2)]
)
def test_a_narrow_answer_among_many_states(states, mean, deviation, moments):
    x = np.arange(float(states))
    p, features = (
        softmax(-((x - mean) ** 2) / (2 * deviation**2)),
        x[:, None] ** np.arange(1, moments + 1),
    )
    np.testing.assert_allclose(sd.maxent(features, p @ features).probabilities, p, atol=1e-7)


def test_a_corner_of_polynomial_features():
    assert sd.maxent(np.arange(300.0)[:, None] ** np.arange(1, 5), [0] * 4).probabilities[
        0
    ] == pytest.approx(1)

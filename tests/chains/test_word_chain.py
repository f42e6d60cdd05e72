import numpy as np
import pytest
from support import random_text

import seqdice as sd


def by_linear_solve(transitions):
    contexts, size = transitions.shape
    matrix = np.zeros((contexts, contexts))
    for context, letter in np.ndindex(contexts, size):
        matrix[context, (context * size + letter) % contexts] = transitions[context, letter]
    system = matrix.T - np.eye(contexts)
    system[0] = 1
    return np.linalg.solve(system, np.eye(contexts)[0])


def test_ecoli(ecoli_counts):
    model = sd.MarkovModel.fit(ecoli_counts, 5, 0)
    expected = [0.24756896, 0.25341193, 0.25176342, 0.24725569]
    assert model.composition() == pytest.approx(expected, abs=6e-9)
    assert model.entropy_rate_bits() == pytest.approx(1.9379317, abs=6e-8)


def test_ecoli_order_10_is_identical_across_threads(ecoli_counts):
    model = sd.MarkovModel.fit(ecoli_counts, 10, 0.5)
    state = model.stationary(threads=1)
    assert np.array_equal(state, model.solve_stationary(threads=3).distribution)
    stepped = (state[:, None] * model.transitions).reshape(4, -1).sum(axis=0)
    assert np.abs(stepped - state).sum() < 1e-13


@pytest.mark.parametrize(
    ("letters", "order"), [("ACGT", 1), ("ACGT", 5), ("HT", 9), ("XYZ", 4), ("ACDEFGHIKL", 3)]
)
@pytest.mark.parametrize("method", ["auto", "power", "gth"])
def test_against_a_linear_solve(level, letters, order, method):
    table = np.random.default_rng(order).dirichlet([0.8] * len(letters), len(letters) ** order)
    solution = sd.MarkovModel(table, sd.Alphabet(letters)).solve_stationary(method)
    assert np.abs(solution.distribution - by_linear_solve(table)).sum() < 1e-11
    assert method in ("auto", solution.method)


def test_order_zero():
    model = sd.MarkovModel([[0.5, 0.25, 0.25, 0]])
    assert model.stationary().tolist() == [1]
    assert model.composition().tolist() == [0.5, 0.25, 0.25, 0]
    assert model.entropy_rate_bits() == pytest.approx(1.5)


@pytest.mark.parametrize("method", ["auto", "power"])
def test_periodic_with_unequal_classes(method):
    model = sd.MarkovModel([[0, 1, 0], [0.25, 0, 0.75], [0, 1, 0]], sd.Alphabet("XYZ"))
    solution = model.solve_stationary(method)
    assert solution.distribution == pytest.approx([1 / 8, 1 / 2, 3 / 8], abs=1e-12)
    assert solution.period == 2


def test_a_tandem_repeat_is_one_long_cycle():
    model = sd.MarkovModel.fit((random_text(171, seed=3) * 3).encode(), 9, 0)
    state = model.stationary()
    assert state[state > 0] == pytest.approx([1 / 171] * 171)
    assert model.entropy_rate_bits() == 0


def test_several_closed_classes():
    rows = [[0, 0.25, 0, 0.75], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
    with pytest.raises(sd.NotUniqueError, match=r"2 closed classes.* C and T"):
        sd.MarkovModel(rows).stationary()
    with pytest.raises(sd.NotUniqueError):
        sd.MarkovModel.fit([b"A" * 20, b"C" * 20], 6, 0).stationary()


def two_traps(order):
    """Uniform, but for poly-A and poly-T, which are left with chances of 3e-14 and 9e-14."""
    table = np.full((4**order, 4), 0.25)
    table[0], table[-1] = [1 - 3e-14, 1e-14, 1e-14, 1e-14], [3e-14, 3e-14, 3e-14, 1 - 9e-14]
    return sd.MarkovModel(table)


@pytest.mark.parametrize("order", [5, 8])
def test_traps_are_skipped_through(order):
    solution = two_traps(order).solve_stationary("power")
    assert solution.distribution[[0, -1]] == pytest.approx([0.75, 0.25], abs=1e-8)
    assert solution.iterations < 100


def satellite(divergence, copies=300, seed=0):
    rng = np.random.default_rng(seed)
    letters = np.tile(rng.integers(4, size=171), copies)
    letters += rng.integers(1, 4, len(letters)) * (rng.random(len(letters)) < divergence)
    return np.frombuffer(b"ACGT", np.uint8)[letters % 4].tobytes()


@pytest.mark.parametrize("divergence", [0, 0.001, 0.01])
def test_the_shortcut_agrees_with_elimination(level, divergence):
    model = sd.MarkovModel.fit(satellite(divergence), 5, 1e-4)
    quick, exact = (model.solve_stationary(method).distribution for method in ("power", "gth"))
    assert np.abs(quick - exact).sum() < 1e-11


@pytest.mark.parametrize("pseudocount", [0, 0.001])
def test_a_satellite_too_large_for_elimination(pseudocount):
    """Closed into a ring, a record enters each context as often as it leaves it."""
    text = satellite(0.01, copies=3000)
    counts = sd.count_kmers(text + text[:9], 10)
    words = counts.to_numpy().reshape(-1, 4) + pseudocount
    model = sd.MarkovModel.fit(counts, 9, pseudocount)
    solution = model.solve_stationary(threads=1)
    assert np.abs(solution.distribution - words.sum(axis=1) / words.sum()).sum() < 1e-11
    assert (solution.method, solution.period) == ("power", 1)
    assert solution.iterations < 2000
    assert np.array_equal(solution.distribution, model.solve_stationary(threads=3).distribution)


def two_blocks(order):
    """Words of A and C, and words of G and T, barely lead to each other."""
    own, other = 0.5 - 1e-14, 1e-14
    rows = [[own, own, other, other]] * 2 + [[3 * other] * 2 + [0.5 - 3 * other] * 2] * 2
    return sd.MarkovModel(np.tile(rows, (4 ** (order - 1), 1)))


def test_slow_mixing_is_solved_another_way_or_refused():
    assert two_blocks(5).composition() == pytest.approx([3 / 8, 3 / 8, 1 / 8, 1 / 8], abs=1e-11)
    with pytest.raises(sd.ConvergenceError, match="too slowly"):
        two_blocks(5).solve_stationary("power")
    with pytest.raises(sd.ConvergenceError, match=r"too slowly.*too large for elimination"):
        two_blocks(8).stationary()


def test_progress_and_max_memory():
    table, calls = np.random.default_rng(0).dirichlet(np.ones(4), 4**5), []
    model = sd.MarkovModel(table)
    solution = model.solve_stationary(max_iterations=500, progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[-1] == (solution.iterations, 500)
    with pytest.raises(sd.InputError, match=r"0\.001 MB may be used"):
        model.stationary(max_memory=1000)

import json
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import each_shared, solve_exactly

import seqdice as sd
from seqdice.chains.stationary import stationary_solutions

N = 100_000


@each_shared("chains/*.json")
@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix])
def test_hard_chains(level, path, form):
    chain = json.loads(path.read_text())
    matrix, normalize = form(np.array(chain["matrix"])), not chain["row_stochastic"]
    exact = [[float(Fraction(p)) for p in row] for row in chain["stationary_exact"]]
    assert_allclose(sd.stationary_distributions(matrix, normalize=normalize), exact, rtol=1e-12)
    if len(exact) > 1 or normalize:
        with pytest.raises(sd.InputError if normalize else sd.NotUniqueError):
            sd.stationary(matrix)
        return
    try:
        assert np.abs(sd.stationary(matrix, "power") - exact[0]).sum() < 1e-11
    except sd.ConvergenceError:
        assert chain["name"] in ("ncd_1e-12", "double_well21")


def hard_weights():
    """Whole-number weights, which a double holds exactly, so that each chain is rational."""
    rng = np.random.default_rng(0)
    blocks = np.kron(np.eye(3, dtype=int), np.ones((4, 4), int))
    up = np.where(np.arange(24) < 12, 1, 1000)
    cycle = np.roll(np.eye(12, dtype=int), 1, axis=1)
    return {
        "barely coupled": rng.integers(1, 9, (12, 12)) * (1 + blocks * 10**14),
        "three scales": rng.integers(1, 9, (9, 9)) * 10 ** (7 * rng.integers(3, size=(9, 9))),
        "two wells": np.diag(up, 1) + np.diag(3 * up[::-1], -1) + np.diag(np.full(25, 7)),
        "steep drift": np.diag(np.ones(19, int), 1) + np.diag(np.full(19, 10**12), -1),
        "nearly periodic": cycle * 10**13 + np.diag(rng.integers(1, 9, 12)),
        "period 3": np.kron(np.roll(np.eye(3, dtype=int), 1, 1), rng.integers(1, 9, (3, 3))),
        "sticky": rng.integers(1, 9, (6, 6)) + np.diag(10 ** np.arange(5, 16, 2)),
        "transient start": np.array([[10**15, 1, 0], [0, 1, 3], [0, 2, 5]]),
    }


@pytest.mark.parametrize("case", hard_weights())
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_hard_chains_against_rational_arithmetic(level, case, form):
    weights = hard_weights()[case]
    chain = np.array([[Fraction(w, sum(row)) for w in row] for row in weights.tolist()])
    balance = chain.T - np.eye(len(chain), dtype=int)
    balance[0] = 1
    exact = np.array(solve_exactly(balance.tolist(), [1] + [0] * (len(chain) - 1)), float)
    assert_allclose(sd.stationary(form(weights), normalize=True), exact, rtol=1e-12)
    with suppress(sd.ConvergenceError):  # right or refused
        assert np.abs(sd.stationary(form(weights), "power", normalize=True) - exact).sum() < 1e-11


def walk_on(rows, columns, weights):
    """A walk on an undirected graph, and its stationary state: the weighted degrees."""
    edges = sparse.coo_array((weights, (rows, columns)), shape=(N, N))
    edges = (edges + edges.T).tocsr()
    return edges, edges.sum(axis=1) / edges.sum()


@pytest.mark.parametrize("period", [2, 7])
def test_large_periodic_chains(period):
    """Closed walks through the classes in turn leave each state as often as they enter it."""
    rng = np.random.default_rng(period)
    classes = np.split(
        rng.permutation(N), np.sort(rng.choice(range(N // 4, N // 2), period - 1, replace=False))
    )
    loops = np.array([rng.permutation(np.resize(own, 4 * N)) for own in classes])
    flows = sparse.coo_array((np.ones(loops.size), (loops.ravel(), np.roll(loops, 1, 0).ravel())))
    solution = sd.solve_stationary(flows, normalize=True)
    assert (solution.method, solution.period) == ("power", period)
    assert np.abs(solution.distribution - flows.sum(axis=1) / loops.size).sum() < 1e-11


def test_one_long_cycle_with_a_transient_state():
    targets = np.r_[np.arange(1, N - 1), 0, 0]
    solution = sd.solve_stationary(sparse.csr_array((np.ones(N), (np.arange(N), targets)), (N, N)))
    assert solution.period == N - 1
    assert_allclose(solution.distribution, np.r_[np.full(N - 1, 1 / (N - 1)), 0], rtol=1e-12)


@pytest.mark.parametrize("coupling", [1e-3, 1e-8, 1e-16])
@pytest.mark.parametrize("first_block", [1, N // 3])
def test_large_nearly_split_chains_are_refused(coupling, first_block):
    rng, states = np.random.default_rng(0), np.tile(np.arange(N), 4)
    inside = states < first_block
    targets = np.where(
        inside, rng.integers(first_block, size=4 * N), rng.integers(first_block, N, 4 * N)
    )
    edges, _ = walk_on(np.r_[states, 0], np.r_[targets, N - 1], np.r_[1 + 2 * inside, coupling])
    with pytest.raises(sd.ConvergenceError, match="too slowly"):
        sd.stationary(edges, normalize=True)


def test_a_large_slow_chain_in_a_band_is_eliminated():
    rng = np.random.default_rng(0)
    states, weights = rng.permutation(N), rng.uniform(1, 2, 2 * N - 3)
    weights[[N // 2, N - 2 + N // 2, N - 1 + N // 2]] = 1e-15
    edges, exact = walk_on(np.r_[states[:-1], states[:-2]], np.r_[states[1:], states[2:]], weights)
    solution = sd.solve_stationary(edges, normalize=True)
    assert solution.method == "gth"
    assert_allclose(solution.distribution, exact, rtol=1e-11)


def test_two_wells_with_a_barrier_beyond_floating_point():
    up = np.r_[np.full(1000, 0.005), np.full(1000, 0.45)]
    matrix = sparse.diags_array([up[::-1], up], offsets=[-1, 1]).toarray()
    matrix += np.diag(1 - matrix.sum(axis=1))
    assert_allclose(sd.stationary(matrix)[[0, -1]], (1 - 1 / 90) / 2, rtol=1e-12)


def test_harmless_underflow():
    gaps = np.subtract.outer(np.arange(300), np.arange(300))
    kernel = np.exp(-(gaps**2) / 2)
    assert_allclose(sd.stationary(kernel, normalize=True), kernel.sum(1) / kernel.sum(), rtol=1e-12)


@pytest.mark.parametrize("method", ["gth", "power"])
def test_methods_agree_and_threads_change_no_bit(level, method):
    matrix = np.random.default_rng(0).dirichlet([0.1] * 800, 800)
    one, three = (sd.solve_stationary(matrix, method, threads=threads) for threads in (1, 3))
    assert np.array_equal(one.distribution, three.distribution)
    assert (one.method, one.iterations > 0, one.residual < 1e-12) == (
        method,
        method == "power",
        True,
    )
    assert_allclose(one.distribution, np.linalg.matrix_power(matrix, 64)[0], rtol=1e-11)


def test_stored_zeros_join_nothing_and_the_input_is_untouched():
    matrix = sparse.csr_array(([1.0, 0, 0, 1], [0, 1, 0, 1], [0, 2, 4]))
    assert sd.stationary_distributions(matrix).tolist() == [[1, 0], [0, 1]]
    assert matrix.nnz == 4


def test_a_frame_is_matched_by_its_labels():
    frame = pd.DataFrame([[0.1, 0.9], [0.7, 0.3]], index=["a", "b"], columns=["b", "a"])
    assert_allclose(sd.stationary(frame), [0.75, 0.25])


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0.5, 0.5], [0.333, 0.666]], "Row 1 sums to 0.999, not 1.*normalize=True"),
        ([[0.9, 0.3], [0.1, 0.7]], "Row 0 sums to 1.2.*columns sum to 1"),
        ([[1, 0], [-0.5, 1.5]], "Row 1, column 0: -0.5 is not a probability"),
        ([[1, 0], [0, np.nan]], "Row 1, column 1: nan"),
        ([[1, 0, 0], [0, 1, 0]], "square"),
        ([[1], [0, 1]], "rows of one length"),
    ],
)
def test_refusals(matrix, message):
    with pytest.raises(sd.InputError, match=message):
        sd.stationary(matrix)


def test_the_margins_of_a_crosstab_are_no_state(caplog):
    days = pd.Series(list("ssrsrrrsss"))
    counts = pd.crosstab(days, days.shift(-1), margins=True)
    assert_allclose(sd.stationary(counts, normalize=True), [4 / 9, 5 / 9])
    assert "totals" in caplog.text


@pytest.mark.parametrize(
    "solve", [sd.stationary, sd.solve_stationary, sd.stationary_distributions, stationary_solutions]
)
def test_progress_and_max_memory(solve):
    chain, calls = np.random.default_rng(0).dirichlet(np.ones(200), 200), []
    solve(chain, "power", max_iterations=99, progress=lambda *call: calls.append(call))
    steps = sd.solve_stationary(chain, "power").iterations
    assert calls == [(step + 1, 99) for step in range(steps)]
    with pytest.raises(sd.ConvergenceError, match=r"too large for elimination.* 0.1 MB may be"):
        solve(chain, "gth", max_memory=100_000)


def test_auto_iterates_if_elimination_does_not_fit():
    chain = np.random.default_rng(0).dirichlet(np.ones(200), 200)
    assert sd.solve_stationary(chain, max_memory=10**6).method == "gth"
    solution = sd.solve_stationary(chain, max_memory=10**5)
    assert solution.method == "power"
    assert_allclose(solution.distribution, sd.stationary(chain), rtol=1e-10)

    chain[:100, 100:] *= 1e-12
    chain[100:, :100] *= 1e-12
    with pytest.raises(sd.ConvergenceError, match=r"too large for elimination.*mixes too slowly"):
        sd.stationary(chain, normalize=True, max_memory=10**5)


def test_a_solution_names_its_states(write):
    rows, names = [[1, 0, 0], [0, 0, 1], [0, 1, 0]], ["sun", "rain", "fog"]
    solutions = stationary_solutions(pd.DataFrame(rows, names, names))
    assert [each.states.tolist() for each in solutions] == [names, names]
    assert [each.distribution.tolist() for each in solutions] == [[1, 0, 0], [0, 0.5, 0.5]]
    assert [each.states.tolist() for each in stationary_solutions(rows)] == [[0, 1, 2]] * 2
    listed = write("from,to,count\nup,down,2\ndown,up,1\n")
    assert sorted(sd.solve_stationary(listed, normalize=True).states) == ["down", "up"]
    model = sd.MarkovModel.fit(b"GATTACA", 1)
    assert model.solve_stationary().states.tolist() == [0, 1, 2, 3]

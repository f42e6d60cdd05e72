import numpy as np
import pytest
from scipy.sparse import csr_array
from support import ECOLI

import seqdice as sd


def scipy_power_iteration(transposed):
    state = np.full(transposed.shape[0], 1 / transposed.shape[0])
    while True:
        state, last = transposed @ state, state
        if np.abs(state - last).sum() < 1e-13:
            return state


def test_order_10(race):
    model = sd.MarkovModel.fit(ECOLI, order=10, pseudocount=0.5)
    cells = np.arange(4**11, dtype=np.int32)
    transposed = csr_array((model.transitions.ravel(), (cells % 4**10, cells // 4)))
    ours, theirs = race(
        "Stationary state, *E. coli*, order 10",
        lambda threads: model.solve_stationary(threads=threads).distribution,
        "SciPy CSR power iteration",
        lambda: scipy_power_iteration(transposed),
    )
    assert np.abs(ours - theirs).sum() < 1e-11


@pytest.mark.parametrize("graph", ["word", "random"])
def test_a_million_sparse_states(race, graph):
    """From the matrix as a user holds it. SciPy neither checks it nor looks for slow mixing."""
    rng, states = np.random.default_rng(0), 4**10
    if graph == "word":
        weights, targets = sd.MarkovModel.fit(ECOLI, 10, 0.5).transitions, np.arange(4**11) % states
    else:
        weights, targets = rng.dirichlet([1] * 8, states), rng.integers(states, size=8 * states)
    ends = np.arange(0, weights.size + 1, weights.shape[1], dtype=np.int32)
    matrix = csr_array((weights.flatten(), targets.astype(np.int32), ends), shape=(states, states))
    matrix.sum_duplicates()
    ours, theirs = race(
        f"`sd.stationary`, a million states, {graph} graph",
        lambda threads: sd.stationary(matrix, threads=threads),
        "SciPy CSR power iteration",
        lambda: scipy_power_iteration(matrix.T.tocsr()),
        rounds=5,
    )
    assert np.abs(ours - theirs).sum() < 1e-11

import numpy as np
from harness import ECOLI, THREADS
from scipy.sparse import csr_array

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
        lambda: model.solve_stationary(threads=THREADS).distribution,
        "SciPy CSR power iteration",
        lambda: scipy_power_iteration(transposed),
    )
    assert np.abs(ours - theirs).sum() < 1e-11

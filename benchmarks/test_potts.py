import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax
from support import SHARED, needs_shared

import seqdice as sd


def plain_fit(alignment, penalty, target):
    """The same objective with matrix products and SciPy's L-BFGS, stopped at the same value."""
    rows, weights = alignment.matches.clip(0, 20), alignment.weights("identity")
    indicators = np.eye(21)[rows].reshape(len(rows), -1)
    width = indicators.shape[1]
    upper = np.arange(width)[:, None] // 21 < np.arange(width) // 21

    def objective(point):
        fields, pairs, table = point[:width], point[width:], np.zeros((width, width))
        table[upper] = pairs
        scores = (indicators @ (table + table.T) + fields).reshape(len(rows), -1, 21)
        logs = log_softmax(scores, axis=2).reshape(len(rows), -1)
        errors = (np.exp(logs) - indicators) * weights[:, None]
        slopes = indicators.T @ errors
        value = (
            0.01 * fields @ fields
            + penalty * pairs @ pairs
            - weights @ (logs * indicators).sum(axis=1)
        )
        return value, np.r_[
            errors.sum(axis=0) + 0.02 * fields, (slopes + slopes.T)[upper] + 2 * penalty * pairs
        ]

    def stop(intermediate_result):
        if intermediate_result.fun <= target:
            raise StopIteration

    start = np.zeros(width + upper.sum())
    return minimize(objective, start, jac=True, method="L-BFGS-B", callback=stop, tol=0).fun


@needs_shared
def test_1atza(race):
    alignment = sd.read_alignment(path := SHARED / "alignments/1atzA.fas")
    fitted = sd.Potts.fit(path).fitted
    ours, theirs = race(
        "`Potts.fit`, 1atzA, 3,068 × 75",
        lambda threads: sd.Potts.fit(path, threads=threads).fitted.objective,
        "NumPy and L-BFGS",
        lambda: plain_fit(alignment, fitted.penalty, fitted.objective * (1 + 1e-5)),
        rounds=1,
    )
    assert ours == pytest.approx(theirs, rel=1.1e-5)

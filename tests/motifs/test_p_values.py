from itertools import product

import numpy as np
import pytest

from seqdice.motifs import p_values


@pytest.mark.parametrize(("size", "width"), [(2, 9), (3, 7), (4, 1), (4, 6), (20, 3)])
@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize("on_grid", [False, True])
def test_tails_match_a_sum_over_all_words(level, monkeypatch, size, width, order, on_grid):
    monkeypatch.setattr(p_values, "_CELLS_IN_A_CALL", 1)
    if on_grid:
        monkeypatch.setattr(p_values, "_MOST_WORDS", 0)
    rng = np.random.default_rng(order)
    tables = [rng.dirichlet([2] * size, size**k) for k in range(min(order + 1, width))]
    # Crowds of nearly equal scores are the hard case for the sort.
    scores = rng.integers(0, 3, (width, size)) + 1e-4 * rng.random((width, size))
    scores[0, 0] = -np.inf
    tail = p_values.tail_of(scores, tables, 0.5)

    words = np.array(list(product(range(size), repeat=width)))
    chances = np.ones(len(words))
    for column in range(width):
        k = min(column, len(tables) - 1)
        contexts = words[:, column - k : column] @ size ** np.arange(k)[::-1]
        chances *= tables[k][contexts, words[:, column]]
    lost = tail.losses[np.arange(width), words].sum(axis=1)
    ranks = np.argsort(lost)
    within = lost[ranks].searchsorted(tail.cutoffs + p_values.TIE)
    np.testing.assert_allclose(tail.p, np.r_[0, chances[ranks].cumsum()][within], rtol=1e-9)

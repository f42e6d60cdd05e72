import mpmath
import numpy as np
import pytest

from seqdice.markov.evidence import CountSpectrum, best_pseudocount
from seqdice.numerics.rising_factorials import log_rising


@pytest.mark.parametrize("x", [1e-3, 0.5, 7.2, 99.9, 100, 1e4, 1e9])
@pytest.mark.parametrize("n", [0, 1, 3, 1000, 6e9])
def test_log_rising_against_mpmath(x, n):
    with mpmath.workdps(50):
        assert log_rising(x, n) == pytest.approx(float(mpmath.log(mpmath.rf(x, n))), rel=1e-13)


def test_the_pseudocount_of_simulated_dice_is_recovered():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(6000, rng.dirichlet([0.7] * 4, size=5000)).astype(np.uint64)
    assert best_pseudocount(CountSpectrum(counts).log_evidence) == pytest.approx(0.7, rel=0.03)


def test_single_throws_say_nothing_about_the_pseudocount():
    assert best_pseudocount(CountSpectrum(np.eye(4, dtype=np.uint64)).log_evidence) == 1

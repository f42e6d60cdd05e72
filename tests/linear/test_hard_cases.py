"""Ill-conditioned regressions against exact answers, and columns that only look distinct."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from support import ROOT, solve_exactly

import seqdice as sd


def exact_fit(columns, y):
    """The coefficients and their standard errors, for the doubles as they are."""
    y = list(map(Fraction, y))
    gram = [[sum(map(Fraction.__mul__, a, b)) for b in columns] for a in columns]
    moments = [sum(map(Fraction.__mul__, column, y)) for column in columns]
    coef = solve_exactly(gram, moments)
    rss = sum(value**2 for value in y) - sum(map(Fraction.__mul__, coef, moments))
    units = np.eye(len(columns), dtype=int).tolist()
    variances = [rss / (len(y) - len(columns)) * solve_exactly(gram, e)[e.index(1)] for e in units]
    return np.array(coef, float), np.sqrt(np.array(variances, float))


def hard_cases():
    """Inputs, degree, y, and whether there is an intercept."""
    rng = np.random.default_rng(0)
    x, steps = rng.uniform(-9, -3, 80).round(9), np.arange(21.0)
    quintic = np.polyval(np.ones(6), steps)
    times = 1.7e9 + 60.0 * np.arange(50)
    trends = np.arange(16.0)[:, None] * [3, 2e4, 90, 1e3, 1] + [80, 2e5, 2e3, 1e5, 1950]
    trends += rng.integers(-9, 9, trends.shape) * [0.25, 100, 10, 5, 0]
    common = rng.normal(size=(40, 1))
    hilbert = 1 / np.add.outer(np.arange(1.0, 31), np.arange(7))
    return {
        "degree 10, off centre": (x, 10, np.tanh(x + 6) + rng.normal(0, 3e-3, 80), True),
        "quintic, little noise": (steps, 5, quintic + rng.normal(0, 1, 21), True),
        "quintic, much noise": (steps, 5, quintic + rng.normal(0, 1e7, 21), True),
        "cubic in timestamps": (times, 3, rng.normal(size=50), True),
        "shared trends": (trends, 1, trends @ rng.normal(size=5) + rng.normal(size=16), True),
        "near twins": (common + 1e-8 * rng.normal(size=(40, 3)), 1, rng.normal(size=40), True),
        "Hilbert": (hilbert, 1, rng.normal(size=30), False),
        "far from the origin": (times, 1, 2 * times + rng.normal(size=50), False),
        "wild scales": (rng.normal(size=(30, 3)) * [1e-60, 1, 1e60], 1, rng.normal(size=30), True),
    }


@pytest.mark.parametrize("chunks", [1, 5])
@pytest.mark.parametrize("case", hard_cases())
def test_against_rational_arithmetic(level, case, chunks):
    X, degree, y, intercept = hard_cases()[case]
    inputs = [list(map(Fraction, column)) for column in X.reshape(len(y), -1).T]
    columns = [[Fraction(1)] * len(y)] * intercept
    columns += [[v**power for v in column] for power in range(1, degree + 1) for column in inputs]
    coef, stderr = exact_fit(columns, y)

    streams = [sd.LeastSquares(intercept, sd.Polynomial(degree)) for _ in range(chunks)]
    shuffled = np.array_split(np.random.default_rng(1).permutation(len(y)), chunks)
    for stream, rows in zip(streams, shuffled, strict=True):
        stream.update(X[rows], y[rows])
    fit = sum(streams).solve()
    assert_allclose(fit.coef, coef, rtol=1e-12)
    assert_allclose(fit.stderr, stderr, rtol=1e-10)


def rounded_sums():
    rng = np.random.default_rng(0)
    a, b = rng.normal(5, 2, (2, 300)).astype(np.float32)
    single, shares = np.c_[a, b, a + b], rng.dirichlet([3, 3, 3], 300)
    return {
        "float32": single,
        "float32, widened": single.astype(float),
        "float32, printed": single.astype(str).astype(float),
        "ten decimals": shares.round(10),
        "four decimals": shares.round(4),
        "six digits": np.char.mod("%.6g", shares * 100).astype(float),
    }


@pytest.mark.parametrize("form", [np.asarray, lambda X: csr_array(np.c_[X, np.eye(300, 40)])])
@pytest.mark.parametrize("case", rounded_sums())
def test_a_term_is_aliased_at_the_precision_of_its_input(case, form, tmp_path):
    X = rounded_sums()[case]
    y = X[:, 0] + np.random.default_rng(1).normal(0, 0.01, 300)
    sd.least_squares(form(X), y).save(tmp_path / "fit.npz")
    fit = sd.load(tmp_path / "fit.npz")
    assert fit.aliased == ["x3"]
    assert_allclose(fit.coef[1:3], [1, 0], atol=0.02)
    assert np.isfinite(fit.predict(form(X))["mean"]).all()


def test_precision_shows_in_a_stream_of_single_rows():
    stream = sd.LeastSquares()
    for row, y in zip(rounded_sums()["float32"], np.sin(np.arange(300)), strict=True):
        stream.update([row], [y])
    assert stream.solve().aliased == ["x3"]


def test_exact_decimals_are_not_taken_for_rounded():
    rng, x = np.random.default_rng(0), np.arange(20_000, 20_200) / 10
    assert sd.least_squares(np.c_[x, x**2, x**3], rng.normal(size=200)).aliased == []
    price = rng.uniform(0, 1e4, 200).round(2)
    paid = (price + 0.05 * (np.arange(200) < 3)).round(2)
    fit = sd.least_squares(np.c_[price, paid], 100 * (paid - price) + rng.normal(0, 0.01, 200))
    assert_allclose(fit.coef[1:], [-100, 100], rtol=0.01)


def test_near_collinearity_is_named_and_exact_steps_are_not_rounding():
    rng = np.random.default_rng(0)
    fit = sd.least_squares(rng.dirichlet([3, 3, 3], 300).round(3), rng.normal(size=300))
    assert (fit.aliased, fit.nearly_aliased) == ([], ["x3"])
    assert (
        "Nearly collinear with earlier terms, so the coefficients are unstable: x3" in fit.summary()
    )
    dose = rng.integers(10, size=300) / 10
    close = np.c_[dose, dose + rng.normal(0, 1e-7, 300)]
    assert sd.least_squares(close, rng.normal(size=300)).aliased == []
    assert sd.least_squares(rng.normal(size=(50, 3)), np.arange(50)).nearly_aliased == []


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_threads_may_share_an_accumulator(form):
    rng, stream = np.random.default_rng(0), sd.LeastSquares(threads=1)
    X, y = rng.normal(size=(80, 200, 40)), rng.normal(size=(80, 200))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(stream.update, map(form, X), y))
    assert stream.n == 16_000
    assert_allclose(stream.solve().coef, sd.least_squares(np.vstack(X), y.ravel()).coef)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(("flag", "refused"), [("-O2", False), ("-ffast-math", True)])
def test_the_kernels_refuse_fast_math(flag, refused):
    header = ROOT / "src/seqdice/_kernels/include/double_double.h"
    result = subprocess.run(["cc", flag, "-fsyntax-only", "-xc", header], capture_output=True)
    assert (b"needs exact floating point" in result.stderr) == refused


def test_float32_columns_of_a_table_are_aliased():
    columns = dict(zip("abc", rounded_sums()["float32"].T, strict=True))
    assert sd.fit_table(columns | {"y": np.sin(np.arange(300))}, "y ~ a + b + c").aliased == ["c"]

import re
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import sparse
from support import each_shared

import seqdice as sd

X, Y = np.arange(5.0), np.array([1.0, 3, 2, 5, 4])


def in_chunks(x, y, weights=None, chunks=4, seed=0, **options):
    streams = []
    for rows in np.array_split(np.random.default_rng(seed).permutation(len(y)), chunks):
        streams.append(sd.LeastSquares(**options))
        streams[-1].update(x[rows], y[rows], None if weights is None else weights[rows])
    return sum(streams).solve()


def exact(columns, y, weights=None):
    """The coefficients and standard errors in 120-digit arithmetic."""
    with mpmath.workdps(120):
        roots = [mpmath.sqrt(w) for w in ([1] * len(y) if weights is None else weights)]
        design = mpmath.matrix(
            [[r * v for v in row] for r, row in zip(roots, columns, strict=True)]
        )
        response = mpmath.matrix([r * v for r, v in zip(roots, y, strict=True)])
        dispersion = (design.T * design) ** -1
        coef = dispersion * design.T * response
        variance = mpmath.norm(response - design * coef) ** 2 / (len(y) - design.cols)
        errors = [mpmath.sqrt(variance * dispersion[i, i]) for i in range(design.cols)]
        return np.array(list(coef), float), np.array(errors, float)


@each_shared("nist/*.dat")
@pytest.mark.parametrize("chunks", [1, 3, 40])
def test_nist(level, path, chunks):
    lines = path.read_text().splitlines()
    certified = [line.split()[1:] for line in lines[30:60] if re.match(r"\s*B\d", line)]
    coef, stderr = np.array(certified, float).T
    data, intercept = np.loadtxt(lines[60:]), not path.stem.startswith("NoInt")
    basis = sd.Polynomial(len(coef) - intercept) if data.shape[1] == 2 else None
    fit = in_chunks(data[:, 1:], data[:, 0], chunks=chunks, intercept=intercept, basis=basis)
    np.testing.assert_allclose(fit.coef, coef, rtol=1e-13)
    np.testing.assert_allclose(fit.stderr, stderr, rtol=1e-11, atol=0 if stderr.any() else 1e-8)


@pytest.mark.parametrize("x", [X, X + 1.7e9, X * 1e-9, X + 1e14, X * 1e100, X * 1e-100])
def test_units_and_offsets_change_no_test(x):
    fit = in_chunks(x, Y)
    assert fit.tvalues[1] == pytest.approx(0.8 / 0.12**0.5, rel=1e-13)
    assert (fit.df_resid, round(fit.pvalues[1], 6)) == (3, 0.104088)


@pytest.mark.parametrize("scale", [1e200, 1e-200])
@pytest.mark.parametrize(
    "form", [np.asarray, lambda x: sparse.csr_array(np.outer(x, np.eye(40)[0]))]
)
def test_squares_out_of_range_are_refused(scale, form):
    with pytest.raises(sd.InputError, match="Rescale"):
        sd.least_squares(form(X * scale), Y)


def test_rank_never_depends_on_units():
    fit = sd.least_squares(np.c_[X * 1e7, X % 2], [1, 7, 3, 9, 5])
    np.testing.assert_allclose(fit.coef, [1, 1e-7, 5], rtol=1e-14)


def test_complementary_dummies():
    d = np.array([0, 0, 1, 1, 1])
    fit = sd.least_squares({"d": d, "not d": 1 - d}, Y)
    np.testing.assert_allclose(fit.coef, [2, 5 / 3, np.nan])
    assert (fit.aliased, fit.df_resid) == (["not d"], 3)
    assert "left out: not d" in fit.summary()
    assert np.isnan(fit.cov[2]).all()
    mean = fit.predict([[1, 0], [0.5, 0.5], [1, 1]])["mean"]
    np.testing.assert_allclose(mean, [11 / 3, 17 / 6, np.nan])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("spread", [1, 1e7])
def test_timestamps_and_their_difference(level, intercept, spread):
    rng = np.random.default_rng(0)
    start = 1.7e9 + spread * rng.random(500)
    end = start + rng.random(500)
    inputs = np.c_[start, end, end - start]
    fit = in_chunks(inputs, rng.normal(size=500), intercept=intercept)
    assert fit.aliased == ["x3"]
    assert np.isfinite(fit.predict(inputs)["mean"]).all()
    assert np.isnan(fit.predict(inputs + np.array([0, 0, 0.5]))["mean"]).all()


def test_a_rounded_combination_is_aliased():
    inputs = np.random.default_rng(0).normal(1e6, 1, size=(300, 2))
    fit = sd.least_squares(np.c_[inputs, inputs @ [0.1, 0.7], np.full(300, 0.1)], inputs[:, 0] % 1)
    assert fit.aliased == ["x3", "x4"]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("columns", [2, 7, 13])
def test_scale_changing_along_the_stream(level, weighted, columns):
    rng = np.random.default_rng(columns)
    scales = np.geomspace(1e-8, 1e8, 200)
    inputs = rng.normal(size=(200, columns)) * scales[:, None] ** rng.choice([-1, 0, 1], columns)
    inputs[:, 1] = inputs[:, 0] * (1 + 1e-7 * rng.normal(size=200))
    y = inputs.sum(axis=1) + rng.normal(size=200)
    weights = scales**-2 if weighted else None
    stream = sd.LeastSquares()
    for rows in np.split(np.arange(200), [1, 2, 150]):
        stream.update(inputs[rows], y[rows], weights[rows] if weighted else None)
    coef, stderr = exact(np.c_[np.ones(200), inputs].tolist(), y, weights)
    np.testing.assert_allclose(stream.solve().stderr, stderr, rtol=1e-11)
    assert (np.abs(stream.solve().coef - coef) <= 1e-13 * np.abs(coef) + 1e-7 * stderr).all()


def test_a_polynomial_in_timestamps(level):
    rng = np.random.default_rng(0)
    x, y = 1.7e9 + np.sort(rng.uniform(0, 1000, 60)), rng.normal(size=60)
    fit = in_chunks(x, y, basis=sd.Polynomial(5))
    coef, stderr = exact([[Fraction(v) ** power for power in range(6)] for v in x], y)
    np.testing.assert_allclose([fit.coef, fit.stderr], [coef, stderr], rtol=1e-12)
    near_zero = np.polynomial.Polynomial.fit(x - 1.7e9, y, 5)
    np.testing.assert_allclose(fit.predict(x)["mean"], near_zero(x - 1.7e9), atol=1e-12)


def test_a_large_response_keeps_its_residuals():
    noise = np.round(np.random.default_rng(0).normal(size=1000) * 2**10) / 2**20
    x = np.arange(1000) // 10
    small, large = (in_chunks(x, offset + noise, replicates=True) for offset in (0, 2.0**32))
    assert large.sigma == pytest.approx(small.sigma, rel=1e-13)
    assert large.lack_of_fit().f == pytest.approx(small.lack_of_fit().f, rel=1e-11)

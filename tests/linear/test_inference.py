import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from support import SHARED, needs_shared

import seqdice as sd

X, Y = np.arange(5.0), np.array([1.0, 3, 2, 5, 4])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("constant", ["intercept", "own column", "none"])
def test_against_statsmodels(weighted, constant):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(2, 1, (40, 3)), rng.uniform(0.1, 9, 40) if weighted else np.ones(40)
    y = x @ [1, 0.2, 0] + rng.normal(size=40)
    design = x if constant == "none" else sm.add_constant(x)
    inputs = design if constant == "own column" else x
    fit = sd.least_squares(inputs, y, weights, intercept=constant == "intercept")
    peer = sm.WLS(y, design, weights).fit()

    same = ["pvalues", "tvalues", "df_resid", "aic", "bic"]
    renamed = {"coef": "params", "stderr": "bse", "variance": "scale", "rss": "ssr"}
    renamed |= {"r_squared": "rsquared", "r_squared_adjusted": "rsquared_adj"}
    renamed |= {"log_likelihood": "llf", "dispersion": "normalized_cov_params"}
    for ours, theirs in (renamed | {name: name for name in same}).items():
        assert_allclose(getattr(fit, ours), getattr(peer, theirs), rtol=1e-10, err_msg=ours)
    assert_allclose(fit.cov, peer.cov_params())
    assert_allclose(fit.variance_ml, peer.ssr / 40)
    assert_allclose(fit.conf_int(0.9), peer.conf_int(0.1))
    assert_allclose([fit.overall_f().f, fit.overall_f().p], [peer.fvalue, peer.f_pvalue])
    assert_allclose(fit.coef, np.linalg.pinv(design * weights[:, None] ** 0.5) @ (y * weights**0.5))

    expected = peer.get_prediction(design[:5], weights=weights[:5]).summary_frame(0.2)
    assert_allclose(fit.predict(inputs[:5], 0.8, weights[:5]).to_pandas(), expected)

    smaller = sd.least_squares(inputs[:, :-2], y, weights, intercept=constant == "intercept")
    test = smaller.compare(fit)
    assert_allclose(
        [test.f, test.p, test.df[0]], peer.compare_f_test(sm.WLS(y, design[:, :-2], weights).fit())
    )


def test_coverage_and_size_by_simulation():
    rng = np.random.default_rng(0)
    x = np.repeat([0.0, 1, 2, 4], [1, 3, 2, 2])
    weights = rng.uniform(0.2, 5, len(x))
    hits, p_values = [], []
    for _ in range(2000):
        y = 1 + 2 * x + rng.normal(size=len(x)) / np.sqrt(weights)
        fit = sd.least_squares(x, y, weights, replicates=True, threads=1)
        (low, high), at = fit.conf_int(0.8)[1], fit.predict([3], 0.8, weights=4)
        new = 7 + rng.normal() / 2
        test = fit.lack_of_fit(0.8)
        inside = [at["ci_low"][0] < 7 < at["ci_high"][0], at["pi_low"][0] < new < at["pi_high"][0]]
        hits.append([low < 2 < high, *inside, not test.significant])
        p_values.append(test.p)
    assert_allclose(np.mean(hits, axis=0), 0.8, atol=3 * (0.8 * 0.2 / 2000) ** 0.5)
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_no_intercept():
    fit = sd.least_squares([1, 2, 3], [10, 11, 10], intercept=False)
    assert (fit.coef[0], round(fit.r_squared, 5)) == (pytest.approx(31 / 7), 0.85536)
    assert "uncentred" in fit.summary()


def test_rows_of_weight_zero_do_not_count():
    fit = sd.least_squares([*X, 1e100, 2], [*Y, -7, 1e9], [1] * 5 + [0, 0], replicates=True)
    assert fit.summary() == sd.least_squares(X, Y, replicates=True).summary()
    assert_allclose([*fit.coef, fit.stderr[1], fit.df_resid], [1.4, 0.8, 0.12**0.5, 3])


def test_no_residual_degrees_of_freedom():
    fit = sd.least_squares([1, 2], [3, 5])
    assert_allclose([fit.coef, fit.stderr, fit.pvalues], [[1, 2], [np.nan] * 2, [np.nan] * 2])
    assert "undefined" in fit.summary()
    assert_allclose(fit.predict([3]).to_pandas(), [[7, *[np.nan] * 5]])


def test_an_exact_fit_and_a_constant_response():
    assert "exact" in sd.least_squares(X, 0.1 * X + 0.3).summary()
    assert np.isnan(sd.least_squares(X, [0.1] * 5).r_squared)


def test_fits_that_cannot_be_compared():
    line = sd.least_squares(X, Y)
    with pytest.raises(sd.InputError, match="same rows"):
        line.compare(sd.least_squares(X, Y + 1, basis=sd.Polynomial(2)))
    with pytest.raises(sd.InputError, match="nested"):
        line.compare(sd.least_squares(X**2, Y))


@needs_shared
@pytest.mark.parametrize(
    ("name", "degree", "f", "df", "p"),
    [
        ("kutner_bank", 1, 14.8013618038, (4, 5), 0.005593811719),
        ("massart97ex3", 1, 14.2016628874, (4, 24), 4.445847896e-06),
        ("pontius", 1, 214.746923654, (18, 20), 5.503717e-19),
        ("pontius", 2, 0.810723900310, (17, 20), 0.6661729448),
    ],
)
def test_lack_of_fit_against_r(name, degree, f, df, p):
    test = sd.fit_table(SHARED / f"lack_of_fit/{name}.csv", "y ~ x", degree=degree).lack_of_fit()
    assert (test.f, test.df, test.p) == (pytest.approx(f, rel=1e-10), df, pytest.approx(p, 1e-6, 0))
    assert test.critical == pytest.approx(stats.f.ppf(0.95, *df))
    assert test.verdict == "no " * (p > 0.05) + "significant lack of fit"


def test_weighted_unequal_replicates_equal_the_test_against_group_means():
    rng = np.random.default_rng(0)
    x = rng.integers(-3, 4, size=(500, 2)) * rng.choice([-1.0, 1.0], (500, 2))  # has both zeros
    y, weights = np.sin(x[:, 0]) + rng.normal(size=500), rng.uniform(0.1, 5, 500)
    stream = sd.LeastSquares(replicates=True)
    for rows in np.array_split(np.arange(500), 60):
        stream.update(x[rows], y[rows], weights[rows])
    group = np.unique(x + 0.0, axis=0, return_inverse=True)[1].ravel()
    means = sm.WLS(y, np.eye(49)[group], weights).fit()
    test = stream.solve().lack_of_fit()
    assert_allclose(
        [test.f, test.p, test.df[0]],
        means.compare_f_test(sm.WLS(y, sm.add_constant(x), weights).fit()),
    )
    assert_allclose(test.variances[1], means.scale)


@pytest.mark.parametrize(
    ("x", "y", "reason"),
    [
        (X, Y, "no input is repeated"),
        ([0, 0, 1, 1], [1, 2, 3, 5], "a term for every distinct input"),
        ([0, 0, 0, 1, 2], [0.1, 0.1, 0.1, 3, 2], "pure error is zero"),
    ],
)
def test_why_there_is_no_test(x, y, reason):
    fit = sd.least_squares(x, y, replicates=True)
    assert reason in fit.lack_of_fit().reason
    assert reason in fit.summary()
    assert (fit.lack_of_fit().significant, np.isnan(fit.lack_of_fit().p)) == (None, True)


@pytest.mark.parametrize("degree", [1, 3])
def test_a_prediction_that_overflows_is_nan(degree):
    x, y = [1, 2, 3, 5, 6], [2, 3.5, 4, 1, 2]
    by_arrays = sd.least_squares(x, y, basis=sd.Polynomial(degree))
    by_formula = sd.fit_table({"x": x, "y": y}, "y ~ scale(x)", degree=degree)
    for fit in (by_arrays, by_formula):
        for column in fit.predict([2, 1e300]).to_dict().values():
            assert np.isnan(column).tolist() == [False, True]

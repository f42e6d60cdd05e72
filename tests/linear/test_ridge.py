import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.linear_model import Ridge
from support import SHARED

import seqdice as sd

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 60)) + 50
Y = X @ RNG.normal(size=60) * 0.2 + RNG.normal(size=40)
W = RNG.uniform(0.5, 2, 40)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("columns", [5, 60])
def test_against_scikit_learn(intercept, columns, tmp_path):
    inputs = X[:, :columns]
    sd.least_squares(inputs, Y, W, intercept, ridge=7).save(path := tmp_path / "fit.npz")
    fit, theirs = sd.load(path), Ridge(7, fit_intercept=intercept).fit(inputs, Y, W)
    assert_allclose(fit.coef, np.r_[[theirs.intercept_] * intercept, theirs.coef_], rtol=1e-7)
    assert_allclose(fit.predict(inputs + 1)["mean"], theirs.predict(inputs + 1))
    assert fit.rss == pytest.approx(W @ (Y - theirs.predict(inputs)) ** 2)
    hat = Ridge(7, fit_intercept=intercept).fit(inputs, np.eye(40), W).predict(inputs)
    assert (fit.ridge, fit.effective_df) == (7, pytest.approx(np.trace(hat)))


def test_powers_are_penalised_as_given(trial):
    fit = sd.fit_table(trial, "y ~ a + x", degree=2, ridge=3)
    design = np.c_[trial.a == "q", trial.a == "r", trial.x, trial.x**2]
    assert_allclose(fit.coef[1:], Ridge(3).fit(design, trial.y).coef_)


@pytest.mark.parametrize("columns", [25, 60])
def test_the_chosen_penalty_is_the_best(columns):
    inputs = X[:, :columns]

    def gcv(penalty):
        fit = sd.least_squares(inputs, Y, ridge=penalty)
        return fit.rss / (40 - fit.effective_df) ** 2

    def surprise(penalty):
        basis = np.linalg.svd(np.ones((1, 40))).Vh[1:]  # of what the intercept leaves
        y, shape = basis @ Y, np.eye(39) + basis @ inputs @ inputs.T @ basis.T / penalty
        return -multivariate_normal(cov=shape * (y @ np.linalg.solve(shape, y)) / 39).logpdf(y)

    for method, loss in ("gcv", gcv), ("evidence", surprise):
        chosen = sd.least_squares(inputs, Y, ridge=method).ridge
        assert loss(chosen) <= min(map(loss, np.geomspace(0.1, 1e4, 40))) * (1 + 1e-4)


@pytest.mark.parametrize("method", ["gcv", "evidence"])
def test_a_term_on_a_far_larger_scale_does_not_hide_the_others(method):
    inputs = np.c_[X[:, 0], 1e7 * X[:, 1], np.full(40, 0.1)]
    fit = sd.least_squares(inputs, X[:, 0] + 0.1 * X[:, 2], ridge=method)
    assert fit.coef[1] == pytest.approx(1, abs=0.05)


def test_nothing_is_tested():
    fit = sd.least_squares(X, Y, ridge="auto")
    assert np.isnan([fit.stderr, fit.tvalues, fit.pvalues, *fit.conf_int().T]).all()
    assert np.isnan([fit.overall_f().p, fit.contrast("x1 - x2")["p"][0]]).all()
    assert np.isnan(fit.predict(X[:1])["pi_low"]).all()
    assert "effective df" in fit.summary()
    assert "stderr" not in fit.summary()
    for job in fit.anova, lambda: fit.compare(fit), lambda: fit.diagnostics(X, Y):
        with pytest.raises(sd.InputError, match="A ridge fit has no"):
            job()
    for bad in -1, "best":
        with pytest.raises(sd.InputError, match="ridge must be"):
            sd.least_squares(X, Y, ridge=bad)


def test_splice_sites(expected):
    known = expected["ridge_mpsa"]
    data = pd.read_csv(SHARED / "activity/mpsa_data.csv.gz")
    train, test = data[data.set == "training"][:300], data[data.set == "test"]
    ours, new = (
        sd.features.positions(part.x, "rna") | sd.features.pairs(part.x, "rna")
        for part in (train, test)
    )
    (stream := sd.LeastSquares()).update(ours, train.y)

    def r_squared(fit):
        return 1 - ((test.y - fit.predict(new)["mean"]) ** 2).mean() / test.y.var(ddof=0)

    for penalty in 1, 10, 30, 100:
        fit, theirs = stream.solve(penalty), known[f"alpha{penalty}"]
        values = [theirs["intercept"], *theirs["coef_0A_0C_0G_0T"], theirs["test_r2"]]
        assert_allclose([*fit.coef[:5], r_squared(fit)], values, rtol=1e-6)
    for method in "gcv", "auto":
        assert r_squared(stream.solve(method)) > 0.26

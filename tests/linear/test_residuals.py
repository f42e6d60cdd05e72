import os
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import sparse
from statsmodels.stats.anova import anova_lm
from support import SHARED

import seqdice as sd
from seqdice.io.tables import delimited
from seqdice.linear.formula import accumulation

FORMULA = "y ~ a + x"


@pytest.fixture(params=["kept", "read again"])
def table(request, monkeypatch, trial, write):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 900)
    if request.param == "read again":
        monkeypatch.setattr(accumulation, "MOST_ROWS_KEPT", 20)
    return write(trial.to_csv(index=False))


def options_for(kind, trial):
    if kind == "clustered":
        return {"cluster": "g"}, {"cov_type": "cluster", "cov_kwds": {"groups": trial.g}}
    return {"errors": kind}, {"cov_type": kind}


def whitened_fit(trial, **options):
    """statsmodels' leverages are right only for rows that are weighted beforehand."""
    roots = np.sqrt(trial.w.to_numpy())
    design = smf.ols(FORMULA, trial).exog
    return sm.OLS(roots * trial.y.to_numpy(), roots[:, None] * design).fit(use_t=True, **options)


@pytest.mark.parametrize("kind", ["HC0", "HC1", "HC2", "HC3", "clustered"])
def test_robust_errors_against_statsmodels(table, trial, kind, tmp_path):
    options, their_options = options_for(kind, trial)
    theirs = whitened_fit(trial, **their_options)
    sd.fit_table(table, FORMULA, weights="w", **options).save(path := tmp_path / "fit.npz")
    design = smf.ols(FORMULA, trial).exog[:, 1:]
    options = {"cluster": trial.g} if "cluster" in options else options
    for fit in (
        sd.load(path),
        sd.least_squares(design, trial.y, trial.w, **options),
        sd.least_squares(sparse.csr_array(design), trial.y, trial.w, **options),
    ):
        assert fit.errors == kind
        assert_allclose(fit.cov, theirs.cov_params())
        assert_allclose(fit.pvalues, theirs.pvalues)
        assert_allclose(fit.conf_int(), theirs.conf_int())
        test = theirs.f_test(np.eye(4)[1:])
        assert_allclose([fit.overall_f().f, fit.overall_f().p], [test.fvalue, test.pvalue])
    assert_allclose(
        fit.predict(design[:2])["stderr"], theirs.t_test(sm.add_constant(design)[:2]).sd
    )
    assert f"robust: {kind}" in fit.summary()


def test_against_r(expected):
    known = expected["robust"]["ChickWeight"]
    for key, options in (
        ("ols", {}),
        ("HC1", {"errors": "HC1"}),
        ("HC3", {"errors": "HC3"}),
        ("cluster_Chick", {"cluster": "Chick"}),
    ):
        fit = sd.fit_table(SHARED / "regression/ChickWeight.csv", known["formula"], **options)
        assert_allclose([fit.coef, fit.stderr], [known["coef"], known[key]], rtol=1e-8)


def test_tests_of_several_terms_are_robust_too(trial):
    fit = sd.fit_table(trial, "y ~ a * b", errors="HC3")
    theirs = smf.ols("y ~ C(a, Sum) * C(b, Sum)", trial).fit()
    assert_allclose(fit.anova(3)["f"], anova_lm(theirs, typ=3, robust="hc3").F)
    assert fit.anova(2)["f"][2] == pytest.approx(fit.anova(3)["f"][3])
    assert fit.compare(sd.fit_table(trial, "y ~ a + b")).f == pytest.approx(fit.anova()["f"][2])
    by_cell = sd.fit_table(trial, "y ~ 0 + a:b", errors="HC3")
    assert by_cell.overall_f().f == pytest.approx(fit.overall_f().f)
    assert_allclose(by_cell.pairs("a")["p"], fit.pairs("a")["p"])
    with pytest.raises(sd.InputError, match="Type 1 has no form"):
        fit.anova(1)


@pytest.mark.parametrize("is_clustered", [False, True])
def test_robust_intervals_cover_where_classical_ones_do_not(is_clustered):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(50), 4)
    covered = []
    for _ in range(600):
        x, errors = rng.normal(size=(2, 200))
        if is_clustered:
            x, errors = x[groups], errors + 2 * rng.normal(size=50)[groups]
        y = x + errors * (1 if is_clustered else x)
        options = {"cluster": groups} if is_clustered else {"errors": "HC3"}
        fits = sd.least_squares(x, y, threads=1, **options), sd.least_squares(x, y, threads=1)
        covered.append([low < 1 < high for low, high in (fit.conf_int()[1] for fit in fits)])
    robust, classical = np.mean(covered, axis=0)
    assert robust == pytest.approx(0.95, abs=0.027)  # three standard errors
    assert classical < 0.8


def test_diagnostics_against_statsmodels(table, trial):
    fit = sd.fit_table(table, FORMULA, weights="w", influence=True)
    theirs = whitened_fit(trial).get_influence()
    design = smf.ols(FORMULA, trial).exog[:, 1:]
    of_arrays = sd.least_squares(design, trial.y, trial.w).diagnostics(design, trial.y, trial.w)
    for found, first_row in (
        (fit.diagnostics(table), 2),
        (fit.diagnostics(trial), 0),
        (of_arrays, 0),
    ):
        assert found["row"].tolist() == list(range(first_row, first_row + 150))
        assert_allclose(found["fitted"] + found["residual"], trial.y)
        assert_allclose(found["leverage"], theirs.hat_matrix_diag)
        assert_allclose(found["studentized"], theirs.resid_studentized_external)
        assert_allclose(found["cooks"], theirs.cooks_distance[0])
    worst = 2 + np.argsort(-theirs.cooks_distance[0])[:3]
    assert fit.influential["row"].tolist() == worst.tolist()
    assert f"Most influential: row {worst[0]} (Cook's" in fit.summary()


def test_an_outlier_is_named_unasked(trial, tmp_path):
    assert "influential" not in sd.fit_table(trial, FORMULA).summary()
    wild = trial.assign(y=trial.y + 30 * (trial.index == 107))
    sd.fit_table([wild[:100], wild[100:]], FORMULA).save(path := tmp_path / "fit.npz")
    assert "Most influential: row 7 of table 2 (" in sd.load(path).summary()
    found = sd.load(path).diagnostics([wild[:100], wild[100:]])
    assert (found["table"][107], found["row"][107], found["cooks"].argmax()) == (2, 7, 107)


def test_rows_that_do_not_count_and_rows_alone(trial):
    data = trial.assign(x=trial.x.mask(trial.index == 3), w=trial.w.mask(trial.index == 5, 0))
    data.loc[8, "a"] = "s"
    fit = sd.fit_table(data, "y ~ a + x + offset(z)", weights="w", errors="HC3")
    found = fit.diagnostics(data).to_pandas().set_index("row")
    assert data.index.difference(found.index).tolist() == [3, 5]
    assert found.loc[8, ["fitted", "leverage"]].tolist() == pytest.approx([data.y[8], 1])
    assert np.isnan(found.loc[8, ["studentized", "cooks"]]).all()
    assert fit.stderr[fit.terms.index("a[T.s]")] > fit.sigma / np.sqrt(data.w[8])


def test_what_fits_a_cluster_has_no_clustered_error(trial, tmp_path, caplog):
    sd.fit_table(trial, "y ~ x + g", cluster="g").save(path := tmp_path / "fit.npz")
    fit = sd.load(path)
    theirs = smf.ols("y ~ x + g", trial).fit(cov_type="cluster", cov_kwds={"groups": trial.g})
    assert fit.stderr[1] == pytest.approx(theirs.bse["x"])
    assert np.isnan([*np.delete(fit.pvalues, 1), *fit.pairs("g")["p"], fit.overall_f().p]).all()
    assert np.isnan(fit.anova()["p"]).tolist() == [False, True, True]
    assert "cannot test g" in caplog.text
    assert "can have no clustered error" in fit.summary()


def test_other_rows_are_refused(trial):
    fit = sd.fit_table(trial, FORMULA)
    for other in trial[1:], trial.assign(y=trial.y + 1), trial.assign(a="new"):
        with pytest.raises(sd.InputError, match="not the rows that were fitted"):
            fit.diagnostics(other)


def test_a_pipe_is_kept_for_the_second_pass(table, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[table.read_bytes()], daemon=True).start()
    fits = [sd.fit_table(source, FORMULA, cluster="g") for source in (pipe, table)]
    assert fits[0].summary() == fits[1].summary()


def test_a_cluster_may_lie_in_several_files(table, trial, write):
    numbered = trial.assign(g=trial.g.str[1:].astype(int))
    parts = numbered[:70], numbered[70:].astype({"g": float}), numbered[:0]
    paths = [write(part.to_csv(index=False)) for part in parts]
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        fit = sd.fit_table(paths, FORMULA, cluster="g", executor=executor)
    assert fit.clusters == 12
    assert_allclose(fit.cov, sd.fit_table(table, FORMULA, cluster="g").cov)


def test_threads_change_nothing(table):
    one, three = (sd.fit_table(table, "y ~ a * x + g", errors="HC3", threads=n) for n in (1, 3))
    assert (one.cov.tolist(), one.coef.tolist()) == (three.cov.tolist(), three.coef.tolist())


def test_bad_options(trial):
    for options, message in (
        ({"errors": "HC9"}, "errors must be"),
        ({"errors": "HC3", "cluster": "g"}, "cannot be HC3"),
        ({"cluster": "nothing"}, "no column is named 'nothing'"),
        ({"cluster": "one"}, "at least two clusters"),
        ({"errors": "HC1", "ridge": 1}, "ridge fit has no errors"),
    ):
        with pytest.raises(sd.InputError, match=message):
            sd.fit_table(trial.assign(one=1), FORMULA, **options)
    with pytest.warns(sd.InputWarning, match="only 3 clusters"):
        sd.fit_table(trial, "y ~ x", cluster="a")
    with pytest.raises(sd.InputError, match="row 1: the label is missing"):
        sd.least_squares([1, 2, 3], [1, 3, 2], cluster=[1, np.nan, 2])

"""A factor that is absorbed must give all that the dense solution gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import seqdice as sd
from seqdice.io.tables import delimited
from seqdice.linear.formula import survey

CASES = [
    ("y ~ g", {}),
    ("y ~ x + g + a * b", {"weights": "w"}),
    ("y ~ 0 + g + x:a", {}),
    ("y ~ 0 + z + g", {}),
    ("y ~ time + g + C(a, Sum)", {"degree": 3}),
    ("y ~ g + x + constant_in_g", {}),
    ("y ~ a + g + x", {"errors": "HC3", "weights": "w"}),
    ("y ~ x + g + b", {"cluster": "subject"}),
]


@pytest.fixture
def data(trial):
    constant = trial.g.str[1:].astype(int) % 5 / 7
    return trial.assign(time=1e9 + 100 * trial.x, constant_in_g=constant, subject=trial.index // 5)


def assert_same(ours, theirs):
    for name in theirs:
        if theirs[name].dtype.kind == "f":
            assert_allclose(ours[name], theirs[name], rtol=1e-7, atol=1e-12, err_msg=name)
        else:
            assert ours[name].tolist() == theirs[name].tolist()


@pytest.mark.parametrize(("formula", "options"), CASES)
def test_against_the_dense_solution(level, data, write, monkeypatch, tmp_path, formula, options):
    dense = sd.fit_table(data, formula, **options)
    monkeypatch.setattr(survey, "_LEAST_ABSORBED", 10)
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 2000)
    table = write(data.sort_values("x").to_csv(index=False))
    sd.fit_table(table, formula, **options).save(path := tmp_path / "fit.npz")
    fit = sd.load(path)
    assert fit._statistic.levels is not None
    assert (fit.terms, fit.aliased, fit.rank) == (dense.terms, dense.aliased, dense.rank)
    for name in "coef", "stderr", "cov", "rss", "r_squared", "aic":
        assert_allclose(getattr(fit, name), getattr(dense, name), 1e-7, 1e-13, err_msg=name)
    rows = data[:9].assign(constant_in_g=data.constant_in_g[:9].mask(data.index[:9] == 4, 9))
    assert_same(fit.predict(rows), dense.predict(rows))
    assert_same(fit.diagnostics(data), dense.diagnostics(data))
    if "time" not in formula:  # whose printed coefficients cancel
        assert_same(fit.means("g"), dense.means("g"))
        assert_same(fit.pairs("g"), dense.pairs("g"))
    is_robust = dense.errors != "classical"
    for kind in [2] if is_robust or dense.aliased or "time" in formula else [1, 2, 3]:
        ours, theirs = fit.anova(kind), dense.anova(kind)
        is_tested = (ours["term"] != "g") | (not is_robust)
        assert_same(ours[is_tested], theirs[is_tested])


def test_a_term_that_is_constant_in_each_level_is_the_one_that_is_aliased(data, monkeypatch):
    dense = sd.fit_table(data, formula := "y ~ constant_in_g + g")
    monkeypatch.setattr(survey, "_LEAST_ABSORBED", 10)
    fit = sd.fit_table(data, formula)
    assert fit.aliased == ["constant_in_g"]
    for kind in 1, 2:
        assert_same(fit.anova(kind), dense.anova(kind))


def test_thousands_of_levels_need_little_memory():
    rng = np.random.default_rng(0)
    g, x = rng.integers(5000, size=40_000), rng.normal(size=40_000)
    y = g % 7 + 2 * x + rng.normal(size=40_000)
    fit = sd.fit_table({"g": g, "x": x, "y": y}, "y ~ x + C(g)", max_memory=5e6)
    within_x, within_y = (v - (np.bincount(g, v) / np.bincount(g).clip(1))[g] for v in (x, y))
    assert fit.coef[1] == pytest.approx(within_x @ within_y / (within_x @ within_x))
    assert fit.anova()["df"][1] == len(set(g)) - 1
    with pytest.raises(sd.InputError, match="up to 500"):
        fit.pairs("g")


def test_a_factor_that_is_not_yet_large_is_not_refused(write, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 1000)
    table = write("g,y\n" + "".join(f"g{n // 3},{n % 7}\n" for n in range(1200)))
    assert sd.fit_table(table, "y ~ g", max_memory=1e6).rank == 400

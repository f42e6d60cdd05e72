import pickle
import re

import formulaic
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import seqdice as sd
from seqdice.io.tables import delimited

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": RNG.uniform(1, 9, 120),
        "x": RNG.uniform(1, 2, 120),
        "z z": RNG.normal(size=120),
        "g": np.repeat(["c", "a", "b"], 40),
        "n": np.tile([10, 2], 60),
    }
)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 500)


@pytest.fixture
def table(write):
    return write(DATA.to_csv(index=False))


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ 1",
        "y ~ .",
        "y ~ . - `z z`",
        "y ~ x + C(g)",
        "y ~ 0 + g + x",
        "log(y) ~ x * g + np.sqrt(x)",
        "y ~ g * C(n)",
        "y ~ g:C(n) + x:C(n)",
        "y ~ g / x - 1",
        "y ~ (x + `z z` + n)**2",
        "scale(y) ~ center(x) + I(center(x)**2) + scale(exp(center(n) / 9))",
        "I(y / x) ~ {1 / x} + abs(`z z`)",
    ],
)
def test_against_formulaic_on_the_whole_table(table, formula):
    y, design = formulaic.model_matrix(formula, DATA, context={"abs": abs})
    peer, fit = sm.OLS(y, design).fit(), sd.fit_table(table, formula)
    assert fit.terms == list(design.columns)
    assert_allclose([fit.coef, fit.stderr], [peer.params, peer.bse], rtol=1e-8, atol=1e-13)
    assert_allclose(fit.predict(DATA[50:60])["mean"], peer.fittedvalues[50:60])


def test_levels_first_seen_late(write, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 15)
    fit = sd.fit_table(write("g,y\na,0\na,2\nb,10\nb,12\na,0\na,2\nc,100\nc,102\n"), "y ~ g")
    assert_allclose(fit.coef, [1, 10, 100])


def test_center_over_several_files(write):
    paths = [write("x,y\n0,0\n1,1\n2,2\n"), write("y;x\n0;10\n1;11\n2;12\n")]
    assert_allclose(sd.fit_table(paths, "y ~ center(x)").coef, [1, 2 / 77])


def test_many_levels_and_a_polynomial():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"g": rng.integers(60, size=900), "x": rng.normal(size=900)})
    data["y"] = rng.normal(size=900)
    for degree, powers in [(1, ""), (3, "+ I(x**2) + I(x**3)")]:
        y, design = formulaic.model_matrix(f"y ~ x + C(g) {powers}", data)
        fit = sd.fit_table(data, "y ~ x + C(g)", degree=degree)
        assert_allclose(fit.coef, sm.OLS(y, design).fit().params, atol=1e-12)


def test_reference_level_and_comparisons(table):
    fit = sd.fit_table(table, "y ~ C(g, contr.treatment('b'))")
    assert fit.terms == ["Intercept", "C(g)[T.a]", "C(g)[T.c]"]
    assert fit.coef[0] == pytest.approx(DATA.y[DATA.g == "b"].mean())
    assert_allclose(sd.fit_table(table, "y ~ I(n > 5)").coef, sd.fit_table(table, "y ~ C(n)").coef)


def test_names_match_in_any_case(table):
    assert sd.fit_table(table, "Y ~ . - G - `Z Z`").terms == ["Intercept", "x", "n"]


def test_categorical_types_are_labels_in_their_own_order():
    frame = pd.DataFrame({"g": pd.Categorical([1, 2, 3, None], [3, 1, 2]), "y": [0, 2, 9, 1]})
    frame["bin"], frame["mixed"] = pd.cut(frame.y, [-1, 1, 9]), ["a", 1, pd.NA, "a"]
    assert sd.fit_table(frame, "y ~ g").terms == ["Intercept", "g[T.1]", "g[T.2]"]
    assert sd.fit_table(frame, "y ~ bin").terms[1] == "bin[T.(1, 9]]"
    assert sd.fit_table(frame, "y ~ C(mixed)").dropped_rows == 1


def test_a_weight_column_with_an_odd_name_and_truth_values(write):
    fit = sd.fit_table(write("g,y,1/y\nTRUE,1,3\nTRUE,5,1\nFALSE,4,1\n"), "y ~ g", weights="1/y")
    assert_allclose(fit.predict({"unused": 0, "g": [True, False]})["mean"], [2, 4])


def test_a_long_formula():
    columns = dict(
        zip(["y", *(f"c{n}" for n in range(600))], RNG.normal(size=(601, 9)), strict=True)
    )
    assert len(sd.fit_table(columns, "y ~ " + " + ".join(list(columns)[1:])).terms) == 601


@pytest.mark.parametrize("formula", ["y ~ t + C(g)", "y ~ 0 + t + C(g)", "y ~ 0 + t"])
@pytest.mark.parametrize("levels", [5, 50])
def test_large_offsets_beside_many_levels(formula, levels):
    rng = np.random.default_rng(0)
    t, noise = 1.7e9 + 100 * rng.random(2000), 5e-5 * rng.normal(size=2000)
    fit = sd.fit_table({"t": t, "y": t + noise, "g": rng.integers(levels, size=2000)}, formula)
    assert fit.sigma == pytest.approx(noise.std(), rel=0.01)


def test_weights(table):
    fit = sd.fit_table(table, "y ~ x", weights="1 / n**2")
    assert_allclose(fit.stderr, sd.least_squares(DATA.x, DATA.y, 1 / DATA.n**2).stderr)
    assert "n" not in sd.fit_table(table, "y ~ .", weights="n").terms
    with pytest.raises(sd.InputError, match=r"row \d+: z z = -.* is a negative weight"):
        sd.fit_table(table, "y ~ x", weights="z z")


def test_missing_values_drop_rows_and_their_levels(write):
    text = "x,y,g\n0,1,a\n1,3,a\n5,NaN,b\n2,2,a\n,1,a\n3,5,a\n4,4,a\n9,9,NA\n,,\n"
    fit = sd.fit_table(write(text), "y ~ x + g")
    assert (fit.terms, fit.dropped_rows) == (["Intercept", "x"], 3)
    assert_allclose(fit.coef, [1.4, 0.8])
    assert "dropped for a missing value: 3" in fit.summary()


def test_replicates_are_of_the_inputs_up_to_a_limit():
    data = {"x": [-1, 1, -1, 1, 2, 2], "y": [1, 2, 2, 4, 7, 9]}
    assert sd.fit_table(data, "y ~ I(x**2)", max_distinct=3).lack_of_fit().df == (1, 3)
    assert "more than 2 distinct" in sd.fit_table(data, "y ~ x", max_distinct=2).summary()


def test_prediction_of_the_unknown(table):
    fit = sd.fit_table(table, "y ~ x + g + C(n)")
    mean = fit.predict({"x": [1, None, 1, 1], "g": ["a", "a", "d", "a"], "n": [2.0, 2, 2, 3]})[
        "mean"
    ]
    assert_allclose(mean, [fit.coef[:2].sum(), np.nan, np.nan, np.nan])
    line = sd.fit_table(table, "y ~ log(x)")
    assert_allclose(line.predict([1])["mean"], line.coef[0])


def test_saving_and_pickling(table, tmp_path):
    fit = sd.fit_table(table, "y ~ scale(x) * g", degree=2)
    fit.save(tmp_path / "fit.npz")
    for copy in (sd.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit))):
        assert copy.summary() == fit.summary()
        assert np.array_equal(copy.predict(DATA)["pi_low"], fit.predict(DATA)["pi_low"])


def test_names_and_cells_are_never_evaluated(write):
    fit = sd.fit_table(write("y,1/0,exit()\n1,1,quit()\n2,2,a\n4,3,a\n3,5,quit()\n"), "y ~ .")
    assert fit.terms == ["Intercept", "1/0", "exit()[T.quit()]"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + x^2", "Write I(x**2)"),
        ("y ~ (x)^2", "Write I(x**2)"),
        ("y ~ x + x**2", "Write I(x**2)"),
        ("y ~ x*x", "Write I(x**2)"),
        ("y ~ n*x*x", "Write I(x**2)"),
        ("y - x ~ n", "one response"),
        ("y ~ . - gg", "no column is named 'gg'"),
        ("y ~ lag(x)", "lag() is not allowed"),
        ("y ~ I(x - x.mean())", "x.mean() is not allowed"),
        ("y ~ poly(x, n, degree=2)", "--degree"),
        ("y ~ poly(x, 2, raw=FALSE)", "raw powers"),
        ("y ~ I(x[0])", "x[0] is not allowed"),
        ("y ~ sqrt(x, 2)", "one argument"),
        ("y ~ 2:x", "2 is not a term"),
        ("y ~ C(g, contr.poly)", "write C(g)"),
        ("y ~ relevel(factor(n), ref=2)", "write C(g)"),
        ("y ~ factor(g, levels=c('a', 'b'))", "does not list the level 'c'"),
        ("y ~ I(g == 'A')", "g has no level 'A'; it has 'a', 'b', 'c'"),
        ("y ~ x + n > 3", "inside I()"),
        ("y ~ x + (1 | g)", "random effects"),
        ("y ~ x - offset(n)", "can only be added"),
        ("y ~ x:offset(n)", "can only be added"),
        ("factor(n) ~ x", "makes labels"),
        ("y ~ C(g, contr.treatment('q'))", "no level 'q'"),
        ("y + x ~ n", "one response"),
        ("~ x", "one response"),
        ("y ~", "one response"),
        ("y = x", "one response"),
        ("y ~ x | g", "one response"),
        ("y ~ (x", "Cannot read the formula"),
        ("y ~ (x + n + g)**40", "expands to more than"),
        ("y ~ 0", "no terms"),
        ("y ~ w", "no column is named 'w'; the header has 'y', 'x'"),
        ("g ~ x", "row 2, column 'g': 'c' is not a number"),
        ("y ~ log(n - 2)", "row 3: log(n - 2) = -inf with n = 2 is not finite"),
    ],
)
def test_refusals(table, formula, message):
    with pytest.raises(sd.InputError, match=re.escape(message)):
        sd.fit_table(table, formula)

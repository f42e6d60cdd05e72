"""Formulas as R users type them, against statsmodels and against designs built here."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import seqdice as sd

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": RNG.uniform(1, 9, 90),
        "x": RNG.uniform(1, 2, 90),
        "z": RNG.normal(size=90),
        "g": RNG.choice(["a", "b", "c"], 90),
        "n": RNG.choice([4, 6, 8], 90),
        "flag": RNG.random(90) < 0.5,
    }
)


@pytest.fixture
def table(write):
    renamed = DATA.assign(**{"class": DATA.g, "yield": DATA.y, "x.1": DATA.x, "in": DATA.z})
    return write(renamed.to_csv(index=False))


def check_against(fit, peer):
    """The two may order their terms differently."""
    assert_allclose(sorted(fit.coef), sorted(peer.params), rtol=1e-7)
    assert_allclose(sorted(fit.stderr), sorted(peer.bse), rtol=1e-7)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("y ~ I(x^2) + factor(g)", "y ~ I(x**2) + g"),
        ("y ~ I(-x^2 + 2^-z * 3)", "y ~ I(-(x**2) + 3 * 2**(-z))"),
        ("y ~ as.factor(n) * x", "y ~ C(n) * x"),
        ("y ~ (x + z + g)^2", "y ~ (x + z + g)**2"),
        ("y ~ I(x * n %in% c(4, 6))", "y ~ I(x * ((n == 4) | (n == 6)))"),
        ("y ~ I((2 * n) %in% c(8))", "y ~ I(n == 4)"),
        ("y ~ ifelse(n == 4, TRUE, FALSE):x", "y ~ I(n == 4):x"),
        ("y ~ poly(x, 3)", "y ~ x + I(x**2) + I(x**3)"),
        ("y ~ poly(log(x), degree=2, raw=T) * g", "y ~ (np.log(x) + I(np.log(x)**2)) * g"),
        ("y ~ sin(2*pi*x) + np.cos(np.pi * z)", "y ~ np.sin(2*np.pi*x) + np.cos(np.pi*z)"),
        ("y ~ I(n == 4):x", "y ~ I(n == 4):x"),
        ("y ~ 0 + I(x > 1.5)", "y ~ 0 + I(x > 1.5)"),
        ("y ~ (n > 4) * z", "y ~ I(n > 4) * z"),
        ("y ~ I(flag):x + round(z, 1) + I(n > 4L)", "y ~ flag:x + np.round(z, 1) + I(n > 4)"),
        ("y ~ n >= 6", "y ~ I(n >= 6)"),
        ("y ~ I(x > 1.5 & z < 0 | n == 8)", "y ~ I(((x > 1.5) & (z < 0)) | (n == 8))"),
        ("y ~ I((x > 1.5) & (z < 0)):x", "y ~ I((x > 1.5) & (z < 0)):x"),
        ("y ~ I(!flag) + I(!x > 1.5)", "y ~ I(~flag) + I(x <= 1.5)"),
        ("y ~ I(flag == TRUE) * x", "y ~ flag * x"),
        ('y ~ x + I(g == "a")', "y ~ x + I(g == 'a')"),
        ("y ~ x + g == 'a'", "y ~ x + I(g == 'a')"),
        ("y ~ x:(g != 'b')", "y ~ x:I(g != 'b')"),
        ("y ~ I(g %in% c('a', 'c'))", "y ~ I(g != 'b')"),
        ("y ~ (n %in% c(4, 8))", "y ~ I(n != 6)"),
        ("y ~ I(x * (g == 'a'))", "y ~ I(x * (g == 'a'))"),
        ("y ~ x + I((x - 1.5) * (x > 1.5))", "y ~ x + np.maximum(x - 1.5, 0)"),
        ("y ~ pmax(z, 0) + ifelse(n > 4, x, 0)", "y ~ np.maximum(z, 0) + np.where(n > 4, x, 0)"),
        ("y ~ factor(n > 4)", "y ~ C(n > 4)"),
        ("y ~ C(g, Treatment(reference='b'))", "y ~ C(g, Treatment('b'))"),
        ("y ~ C(n, Treatment(reference=8))", "y ~ C(n, Treatment(8))"),
        ("y ~ relevel(factor(n), ref='6')", "y ~ C(n, Treatment(6))"),
        ("y ~ factor(g, levels=c('c', 'a', 'b'))", "y ~ C(g, Treatment('c'))"),
        ("y ~ C(g, contr.sum)", "y ~ C(g, Sum)"),
        ("y ~ C(g, Sum) * C(factor(n), contr.sum) + x", "y ~ C(g, Sum) * C(n, Sum) + x"),
        ("y ~ C(n) * C(g, sum) * x", "y ~ C(n) * C(g, Sum) * x"),
        ("y ~ 0 + C(g, contr.sum)", "y ~ 0 + g"),
        ("yield ~ class + in", "y ~ g + z"),
        ("log(yield) ~ factor(class) + sqrt(x.1)", "np.log(y) ~ g + np.sqrt(x)"),
        ("1/y ~ log(x, 2) + log(n, base=10)", "I(1/y) ~ np.log2(x) + np.log10(n)"),
        ("y^0.5 ~ x %in% g", "np.sqrt(y) ~ x:g"),
        ("y ~ I((x - mean(x)) / sd(x))", "y ~ I((x - x.mean()) / x.std())"),
        ("y ~ scale(x, scale=FALSE) + as.numeric(flag)", "y ~ center(x) + flag"),
        ("y ~ z + I(x^2) - I(x**2)", "y ~ z"),
    ],
)
def test_against_statsmodels(table, tmp_path, ours, theirs):
    fit, peer = sd.fit_table(table, ours), smf.ols(theirs, DATA).fit()
    check_against(fit, peer)
    fit.save(tmp_path / "fit.npz")
    predicted = sd.load(tmp_path / "fit.npz").predict(pd.read_csv(table)[:9])
    assert_allclose(predicted["mean"], peer.fittedvalues[:9])


def test_names_of_terms(table):
    fit = sd.fit_table(table, "y ~ poly(x, 2) + C(g, contr.sum) + I(n == 4):z")
    assert fit.terms[1:] == [
        *("poly(x, 2)[1]", "poly(x, 2)[2]", "C(g, contr.sum)[S.a]", "C(g, contr.sum)[S.b]"),
        *("I(n == 4)[False]:z", "I(n == 4)[True]:z"),
    ]
    assert "poly(x, 2) is raw powers" in fit.summary()


def test_all_other_columns_in_pairs():
    check_against(
        sd.fit_table(DATA[["y", "x", "z", "g"]], "y ~ .^2"),
        smf.ols("y ~ (x + z + g)**2", DATA).fit(),
    )


def test_a_column_named_pi_is_not_the_number():
    fit = sd.fit_table(DATA.assign(pi=DATA.x), "y ~ I(pi * z)")
    check_against(fit, smf.ols("y ~ x:z", DATA).fit())


def test_an_offset(table, tmp_path):
    sd.fit_table(table, "y ~ x + offset(2 * log(n))").save(tmp_path / "fit.npz")
    fit, peer = sd.load(tmp_path / "fit.npz"), smf.ols("I(y - 2 * np.log(n)) ~ x", DATA).fit()
    check_against(fit, peer)
    expected = peer.get_prediction().summary_frame().obs_ci_lower + 2 * np.log(DATA.n)
    assert_allclose(fit.predict(DATA)["pi_low"], expected)


@pytest.mark.parametrize(
    ("ours", "degree", "theirs"),
    [
        ("y ~ x * g", 2, "y ~ (x + I(x**2)) * g"),
        ("y ~ z * g", 3, "y ~ (z + I(z**2) + I(z**3)) * g"),
        ("y ~ g / x", 2, "y ~ g / (x + I(x**2))"),
        ("y ~ x * I(n > 4)", 2, "y ~ (x + I(x**2)) * I(n > 4)"),
        ("y ~ x * g + z", 2, "y ~ (x + I(x**2)) * g + z + I(z**2) + x:z"),
        ("y ~ (x + z) * g", 2, "y ~ (x + z + I(x**2) + x:z + I(z**2)) * g"),
    ],
)
def test_each_group_has_its_own_polynomial(table, ours, degree, theirs):
    fit, peer = sd.fit_table(table, ours, degree=degree), smf.ols(theirs, DATA).fit()
    check_against(fit, peer)
    assert_allclose(fit.predict(DATA)["mean"], peer.fittedvalues)


@pytest.mark.parametrize(
    ("expression", "weights"),
    [
        ("1/x", 1 / DATA.x),
        ("1/n^2", 1 / DATA.n**2),
        ("ifelse(g == 'a', 2, pi)", np.where(DATA.g == "a", 2, np.pi)),
    ],
)
def test_the_weights_apply_to_new_rows(table, tmp_path, expression, weights):
    sd.fit_table(table, "y ~ x", weights=expression).save(tmp_path / "fit.npz")
    fit, design = sd.load(tmp_path / "fit.npz"), sm.add_constant(DATA.x)
    peer = sm.WLS(DATA.y, design, weights).fit()
    for given, used in [(None, weights), (3, np.full(90, 3))]:
        expected = peer.get_prediction(design, weights=used).summary_frame()
        assert_allclose(fit.predict(DATA, weights=given)["pi_high"], expected.obs_ci_upper)


def test_weights_are_not_paired_with_new_rows_against_their_labels(table):
    with pytest.raises(sd.InputError, match="X and weights have different indexes"):
        sd.fit_table(table, "y ~ x").predict(DATA, weights=DATA.n[::-1])


def test_new_rows_that_do_not_show_their_weight(table, caplog):
    fit = sd.fit_table(table, "y ~ x", weights="1 / n")
    predicted = fit.predict({"x": [1, 1, 1], "n": [4, None, -4]})
    assert np.isnan(predicted["pi_low"]).tolist() == [False, True, True]
    assert_allclose(predicted["mean"], fit.coef.sum())
    assert np.isnan(fit.predict([1])["pi_low"][0])
    assert "the weights need n" in caplog.text


@pytest.mark.parametrize(
    ("terms", "remedy"), [("0 + {}", "1"), ("0 + {}", "g"), ("{}:g", "g"), ("{}:z", "z")]
)
def test_poly_that_r_would_fit_otherwise(table, terms, remedy):
    with pytest.raises(sd.InputError, match="orthogonal polynomials"):
        sd.fit_table(table, "y ~ " + terms.format("poly(x, 2)"))
    sd.fit_table(table, "y ~ " + terms.format("poly(x, 2, raw=TRUE)"))
    sd.fit_table(table, f"y ~ {terms.format('poly(x, 2)')} + {remedy}")


def test_a_table_with_an_empty_column_says_nothing_of_its_kind():
    empty = {"g": [None, None], "y": [5.0, 6.0]}
    full = {"g": list("aabb"), "y": [0.0, 2.0, 10.0, 12.0]}
    assert sd.fit_table([empty, full], "y ~ g").coef == pytest.approx([1, 10])


def test_a_response_of_its_own_predictor_beside_a_factor():
    fit = sd.fit_table({"x": [1, 2, 3, 5], "g": list("abab")}, "I(2 * x) ~ x + g")
    assert fit.coef == pytest.approx([0, 2, 0], abs=1e-12)

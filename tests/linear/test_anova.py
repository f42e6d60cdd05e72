import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.stats import studentized_range, t, tukey_hsd
from statsmodels.stats.anova import anova_lm
from support import SHARED, needs_shared

import seqdice as sd
from seqdice.numerics.studentized_range import StudentizedRange

FOLDER = SHARED / "regression"
IN_R = "MASS_genotype carData_Moore datasets_warpbreaks MASS_quine datasets_npk"


def rows_of(table, key="term"):
    return table.to_pandas().set_index(key)


@pytest.mark.parametrize("name", [*IN_R.split(), "palmerpenguins_penguins"])
@pytest.mark.parametrize(("kind", "key"), [(1, "type1"), (2, "type2"), (3, "type3_sum_coding")])
def test_against_r(expected, name, kind, key):
    known = expected["anova"][name]
    fit = sd.fit_table(FOLDER / f"{name}.csv", known["formula"])
    if isinstance(known[key], str):
        with pytest.raises(sd.InputError, match=r"Type 3 is not defined here, since \w+:"):
            fit.anova(3)
        return
    ours = rows_of(fit.anova(kind))
    renamed = {"Residuals": "Residual", "(Intercept)": "Intercept"}
    theirs = {renamed.get(row["term"], row["term"]): row for row in known[key]}
    assert ours.index[-1] == "Residual"
    assert not ours.df[ours.index.difference(theirs)].any()  # R's anova leaves those out
    for term, row in theirs.items():
        values = np.array([row[each] for each in ("Df", "Sum Sq", "F value", "Pr(>F)")], float)
        assert_allclose(ours.loc[term].to_numpy(float), values, rtol=1e-7, err_msg=term)


@needs_shared
@pytest.mark.parametrize(
    ("name", "digits"),
    [("AtmWtAg", 9), ("SiRstv", 12), ("SmLs01", 14), ("SmLs04", 9), ("SmLs07", 3.5)],
)
@pytest.mark.parametrize("kind", [1, 2, 3])
def test_against_nist(name, digits, kind):
    """The digits are as many as the data keep once they are doubles."""
    lines = (FOLDER / f"{name}.dat").read_text().splitlines()
    between, within = (
        [float(cell) for cell in re.findall(r"\s(\d[\d.E+-]*)", line)]
        for line in lines[30:50]
        if line.startswith(("Between", "Within"))
    )
    group, y = np.loadtxt(lines[60:]).T
    table = sd.fit_table({"g": group, "y": y}, "y ~ C(g)").anova(kind)[-2:]
    assert table["df"].tolist() == [between[0], within[0]]
    found = [*table["sum_sq"], table["f"][0]]
    assert_allclose(found, [between[1], within[1], between[3]], rtol=10**-digits)


@pytest.mark.parametrize("formula", ["y ~ a * b + x", "y ~ a * x + b * z", "y ~ a * b * x"])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("coding", ["{}", "C({}, Sum)", 'C({}, Treatment("{}"))'])
def test_against_statsmodels_whatever_the_coding(trial, formula, weights, coding):
    def coded(template):
        text = re.sub(r"\ba\b", template.format("a", "r"), formula)
        return re.sub(r"\bb\b", template.format("b", "v"), text)

    fit = sd.fit_table(trial, coded(coding), weights=weights)
    theirs = smf.wls(coded("C({}, Sum)"), trial, weights=trial.w if weights else 1).fit()
    for kind in 2, 3:
        ours, known = rows_of(fit.anova(kind)), anova_lm(theirs, typ=kind)
        for table in ours, known:
            table.index = table.index.str.replace(r"C\((\w)(, Sum)?\)", r"\1", regex=True)
        assert_allclose(ours[["sum_sq", "df", "f", "p"]].loc[known.index], known, rtol=1e-7)


@pytest.mark.parametrize(
    ("formula", "steps"),
    [
        ("y ~ x + a + poly(z, 2)", ["x", "a", "poly(z, 2)"]),
        ("y ~ 0 + a + x", ["a", "x"]),
        ("y ~ x + a:b", ["x", "a:b"]),
        ("y ~ a / b", ["a", "a:b"]),
    ],
)
def test_type_1_is_the_fall_in_rss(trial, formula, steps):
    table = sd.fit_table(trial, formula).anova(1)
    assert table["term"].tolist() == [*steps, "Residual"]
    has_intercept = "0" not in formula
    start = " + ".join(["y ~ 1" if has_intercept else "y ~ 0"])
    fits = [sd.fit_table(trial, " + ".join([start, *steps[: n + 1]])) for n in range(len(steps))]
    total = ((trial.y - has_intercept * trial.y.mean()) ** 2).sum()
    assert_allclose(table["sum_sq"][:-1], -np.diff([total, *(fit.rss for fit in fits)]))


def test_a_power_contains_its_base_far_from_zero_too(trial):
    near = sd.fit_table(trial, "y ~ x * b", degree=2).anova()
    far = sd.fit_table(trial.assign(x=trial.x + 1e4), "y ~ x * b", degree=2).anova()
    assert near["term"].tolist() == ["x", "b", "x:b", "x^2:b", "x^2", "Residual"]
    line, means = (sd.fit_table(trial, formula).rss for formula in ("y ~ x + b", "y ~ b"))
    assert near["sum_sq"][0] == pytest.approx(means - line)
    assert_allclose(far["sum_sq"], near["sum_sq"], rtol=1e-5)


def test_arrays_have_a_row_for_each_term(trial):
    X = trial[["x", "z"]].assign(both=trial.x + trial.z, w=trial.w)
    fit = sd.least_squares(X, trial.y)
    table = fit.anova()
    assert table["df"].tolist() == [0, 0, 0, 1, 146]
    assert table["f"][3] == pytest.approx(fit.tvalues[4] ** 2)
    assert fit.anova(1)["df"].tolist() == [1, 1, 0, 1, 146]
    with pytest.raises(sd.InputError, match="type must be"):
        fit.anova(4)


def test_means_and_pairs_against_r(expected):
    known = expected["anova"]
    fit = sd.fit_table(FOLDER / "MASS_genotype.csv", "Wt ~ Litter * Mother")
    keys = "emmean", "SE", "lower.CL", "upper.CL"
    theirs = [[row[key] for key in keys] for row in known["genotype_emmeans_Mother"]]
    assert_allclose(rows_of(fit.means("Mother"), "level"), theirs, rtol=1e-8)
    pairs = fit.pairs("Mother").to_pandas()
    assert list(pairs["first"] + " - " + pairs.second) == [
        row["contrast"] for row in known["genotype_pairs"]
    ]
    keys = "estimate", "SE", "t.ratio", "p.value"
    theirs = [[row[key] for key in keys] for row in known["genotype_pairs"]]
    assert_allclose(pairs[["difference", "stderr", "t", "p"]], theirs, rtol=1e-6)
    ours = sd.fit_table(FOLDER / "datasets_warpbreaks.csv", "breaks ~ wool + tension").pairs(
        "tension"
    )
    theirs = [
        [row[key] for key in ("diff", "upr", "lwr", "p adj")] for row in known["warpbreaks_tukey"]
    ]
    found = np.c_[-ours["difference"], -ours["ci_low"], -ours["ci_high"], ours["p"]]
    assert_allclose(found, theirs, rtol=1e-5)


@pytest.mark.parametrize(
    ("formula", "degree"),
    [
        ("y ~ a * b + log(x) * a + offset(z)", 1),
        ("y ~ C(a, Sum) * x + b", 2),
        ("y ~ 0 + b + a:x", 1),
    ],
)
def test_a_mean_is_the_average_prediction(trial, formula, degree):
    fit = sd.fit_table(trial, formula, degree=degree, weights="w")
    grid = {"a": np.repeat(list("pqr"), 2), "b": list("uv") * 3}
    grid |= {name: [trial[name].mean()] * 6 for name in "xz"}
    cells = fit.predict(grid, weights=1)
    assert_allclose(fit.means("a")["mean"], cells["mean"].reshape(3, 2).mean(axis=1))
    both = fit.means("a:b")
    assert both["level"][:3].tolist() == ["p:u", "p:v", "q:u"]
    assert_allclose([both["mean"], both["stderr"]], [cells["mean"], cells["stderr"]])


def test_a_mean_that_needs_an_empty_cell_is_nan(trial):
    fit = sd.fit_table(trial[(trial.a != "r") | (trial.b != "v")], "y ~ a * b")
    assert np.isnan(fit.means("a")["mean"]).tolist() == [False, False, True]
    pairs = fit.pairs("a")
    assert np.isnan(pairs["p"]).tolist() == [False, True, True]
    assert pairs["p"][0] == pytest.approx(2 * t.sf(abs(pairs["t"][0]), fit.df_resid))


def test_pairs_against_scipy(trial):
    ours = sd.fit_table(trial, "y ~ a").pairs("a", 0.9)
    theirs = tukey_hsd(*(group.y for _, group in trial.groupby("a")))
    upper = np.triu_indices(3, 1)
    assert_allclose(ours["p"], theirs.pvalue[upper], rtol=1e-5)
    assert_allclose(ours["ci_low"], theirs.confidence_interval(0.9).low[upper], rtol=1e-6)


@pytest.mark.parametrize("df", [1, 4, 60, 90_000])
def test_the_studentized_range(df):
    q = np.array([0.01, 1, 3.5, 6])
    for means in 3, 100:
        found = StudentizedRange(means, df).upper_tail(q)
        assert_allclose(found, studentized_range.sf(q, means, df), rtol=1e-5, atol=1e-9)
    far = np.array([0, 2, 12, 40])
    assert_allclose(StudentizedRange(2, df).upper_tail(far), 2 * t.sf(far / 2**0.5, df), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "message"), [("x", r"write C\(x\)"), ("c", "no factor 'c'; it has a")]
)
def test_what_is_no_factor(trial, name, message):
    with pytest.raises(sd.InputError, match=message):
        sd.fit_table(trial, "y ~ a + x").means(name)


def test_a_condition_is_a_factor_however_it_is_spaced(trial):
    assert sd.fit_table(trial, "y ~ I(x>3)").means("I(x>3)")["level"].tolist() == ["False", "True"]


def test_contrasts(trial):
    fit = sd.fit_table(trial, "y ~ a + x", degree=2)
    theirs = smf.ols("y ~ a + x + I(x**2)", trial).fit().t_test([1, -1, 0.5, 0, 2])
    weights = {"Intercept": 1, "a[T.q]": -1, "a[T.r]": 0.5, "x^2": 2}
    text = "Intercept - a[T.q] + 0.5*a[T.r] + 2*x^2"
    table = fit.contrast([weights, text])
    assert table["contrast"].tolist() == [text] * 2
    for row in np.c_[table["estimate"], table["stderr"], table["p"]]:
        assert_allclose(row, [theirs.effect[0], theirs.sd[0, 0], theirs.pvalue])
    for bad, message in ({"c": 1}, "no term 'c'"), ("x + c", "Cannot read"), ({}, "A contrast"):
        with pytest.raises(sd.InputError, match=message):
            fit.contrast(bad)


def test_a_contrast_of_aliased_terms(trial):
    X = {level: trial.a == level for level in "pqr"}
    fit = sd.least_squares(X, trial.y)
    assert fit.aliased == ["r"]
    ours, pairs = fit.contrast({"q": 1, "r": -1}), sd.fit_table(trial, "y ~ a").pairs("a")
    assert_allclose(
        [ours["estimate"][0], ours["stderr"][0]], [pairs["difference"][2], pairs["stderr"][2]]
    )
    for weights in {"r": 1}, {"q": 1}, {"q": 1e-20}:
        with pytest.raises(sd.InputError, match="is not estimable"):
            fit.contrast(weights)

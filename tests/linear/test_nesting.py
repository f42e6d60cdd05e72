import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import seqdice as sd


def table(rows):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.uniform(1, 3, (rows, 3)), columns=list("abc"))
    data["batch"] = rng.choice(list("pqrs"), rows)
    data["site"] = data["batch"].map({"p": "x", "q": "x", "r": "z", "s": "z"})
    data["dose"] = data["batch"].map({"p": 1, "q": 2, "r": 5, "s": 9})
    data["other"] = rng.choice(list("uv"), rows)
    return data.assign(y=3 * data["a"] + data["dose"] ** 0.5 + rng.normal(size=rows))


@pytest.mark.parametrize("rows", [60, 20_000])
@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("1", "a"),
        ("I(a + b)", "a + b"),
        ("site", "batch"),
        ("dose", "C(dose)"),
        ("dose", "batch"),
        ("a", "scale(a) * b"),
    ],
)
def test_nested_in_other_words(rows, small, large):
    data, formulas = table(rows), [f"y ~ {large}", f"y ~ {small}"]
    ours = [sd.fit_table(data, formula) for formula in formulas]
    theirs = [smf.ols(formula, data).fit() for formula in formulas]
    assert ours[0].compare(ours[1]).f == pytest.approx(theirs[0].compare_f_test(theirs[1])[0])


@pytest.mark.parametrize("rows", [60, 20_000])
@pytest.mark.parametrize(
    ("small", "large"),
    [("c", "a + b"), ("log(b)", "a + b"), ("b:c", "a + b + c"), ("other", "a + batch")],
)
def test_models_that_are_not_nested(rows, small, large):
    fits = [sd.fit_table(table(rows), f"y ~ {terms}") for terms in (small, large)]
    with pytest.raises(sd.InputError, match="Neither model is nested"):
        fits[0].compare(fits[1])


def test_saved_fits_and_named_columns(tmp_path):
    data = table(60)
    sd.fit_table(data, "y ~ c").save(tmp_path / "fit.npz")
    with pytest.raises(sd.InputError, match="nothing for 'c'"):
        sd.load(tmp_path / "fit.npz").compare(sd.fit_table(data, "y ~ a + b"))
    large = sd.least_squares(data[["a", "b"]], data["y"])
    with pytest.raises(sd.InputError, match="nothing for 'c'"):
        large.compare(sd.least_squares(data[["c"]], data["y"]))
    assert large.compare(sd.least_squares(data["b"], data["y"])).significant

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import t
from support import ROOT, SHARED

import seqdice as sd

FOLDER = SHARED / "regression"
DOSES = np.repeat([1.0, 2, 4, 8, 16, 32], 2)
NOISE = np.random.default_rng(0).normal(size=len(DOSES))


def assert_equals_chemcal(found, known):
    reach = (found["high"] - found["low"]) / 2
    values = [known[key] for key in ("Prediction", "Standard Error", "Confidence")]
    assert_allclose(np.r_[found["x"], found["stderr"], reach], values, rtol=1e-6)


def test_against_chemcal(expected):
    known = expected["calibration"]
    fit = sd.fit_table(FOLDER / "massart97ex1.csv", "y ~ x")
    for key, y, replicates in ("y15", 15, 1), ("y90", 90, 1), ("y90x5", 90, 5):
        assert_equals_chemcal(fit.inverse(y, replicates), known["massart97ex1"][key])
    table = pd.read_csv(FOLDER / "massart97ex3_means_weights.csv")
    for fit in (
        sd.fit_table(table, "y ~ x", weights="w"),
        sd.least_squares(table.x, table.y, table.w),
    ):
        for y, weight in (15, 1.67), (90, 0.145):
            theirs = known["massart97ex3_means_weights"][f"y{y}_ws{weight}"]
            assert_equals_chemcal(fit.inverse(y, weights=weight), theirs)
    fit, din = sd.fit_table(FOLDER / "din32645.csv", "y ~ x"), known["din32645"]
    assert_equals_chemcal(fit.inverse(3500, level=0.99), din["y3500_alpha0.01"])
    limits = fit.detection_limits(0.01)
    assert limits.decision == pytest.approx(din["critical_alpha0.01"], rel=1e-6)
    # chemCal finds the other two by an optimiser, to four digits or so.
    assert_allclose([limits.detection, limits.quantification], [din["lod_din"], din["loq"]], 2e-4)


@pytest.mark.parametrize("slope", [3, -3])
def test_a_line_against_the_closed_form(slope):
    y = 5 + slope * DOSES + NOISE
    fit = sd.least_squares(DOSES, y)
    a, b = fit.coef

    def stderr(x, replicates):
        spread = (x - DOSES.mean()) ** 2 / (len(y) * DOSES.var())
        return fit.sigma / abs(b) * np.sqrt(1 / replicates + 1 / len(y) + spread)

    x = np.array([-50, 1, 7, 32, 40, np.nan])
    found = fit.inverse(a + b * x, replicates=3)
    assert_allclose([found["x"], found["stderr"]], [x, stderr(x, 3)])
    assert found["flag"].tolist() == ["below range", "", "", "", "above range", "missing"]
    limits = fit.detection_limits(0.01, 0.1, k=4, replicates=2)
    assert limits.decision == pytest.approx(t.ppf(0.99, 10) * stderr(0, 2))
    assert limits.detection == pytest.approx(t.ppf([0.99, 0.9], 10).sum() * stderr(0, 2))
    loq = limits.quantification
    assert loq == pytest.approx(4 * t.ppf(0.995, 10) * stderr(loq, 2))


@pytest.mark.parametrize(
    ("formula", "options", "mean", "spread"),
    [
        ("y ~ x", {}, lambda x: 2 * x, lambda x: 1 + 0 * x),
        ("y ~ x", {"weights": "1 / x^2"}, lambda x: 2 * x, lambda x: 0.1 * x),
        ("y ~ x", {"degree": 2}, lambda x: 4 * x - 0.04 * x**2, lambda x: 1 + 0 * x),
        ("y ~ log10(x)", {}, lambda x: 35 - 3.3 * np.log10(x), lambda x: 0.1 + 0 * x),
    ],
)
def test_intervals_cover(formula, options, mean, spread):
    rng = np.random.default_rng(1)
    covered = []
    for _ in range(120):
        table = {"x": DOSES, "y": rng.normal(mean(DOSES), spread(DOSES))}
        fit = sd.fit_table(table, formula, influence=False, threads=1, **options)
        x = rng.uniform(2, 30, 40)
        found = fit.inverse(rng.normal(mean(x), spread(x) / 2**0.5), replicates=2, level=0.9)
        covered.append(np.mean((found["low"] < x) & (x < found["high"])))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.025)  # about three standard errors


def test_a_logarithmic_curve_has_the_interval_of_its_logarithm():
    table = {"x": 10 ** (DOSES / 5), "log_x": DOSES / 5, "y": 38 - DOSES + 2 * NOISE}
    ours, of_logs = (
        sd.fit_table(table, f"y ~ {x}").inverse([28, 37]) for x in ("log10(x)", "log_x")
    )
    for name in "x", "low", "high":
        assert_allclose(np.log10(ours[name]), of_logs[name])


def test_a_jump_is_no_solution():
    table = {"x": range(8), "y": [0, 1.2, 1.9, 3.1, 8, 8.8, 10.2, 11]}
    assert sd.fit_table(table, "y ~ x + I(x > 3)").inverse([5, 2])["flag"].tolist() == [
        "no solution",
        "",
    ]


def test_a_slope_that_may_be_zero(caplog):
    fit = sd.least_squares(DOSES, NOISE)
    found = fit.inverse([0, 5])
    assert found["flag"].tolist() == ["no slope"] * 2
    assert (found["low"].tolist(), found["high"].tolist()) == ([-np.inf] * 2, [np.inf] * 2)
    assert "no slope (2)" in caplog.text
    assert sd.least_squares(DOSES, 0 * NOISE).inverse(1)["flag"].tolist() == ["no slope"]
    with pytest.raises(sd.InputError, match="slope does not differ from 0"):
        fit.detection_limits()


def test_a_curve_that_turns():
    fit = sd.least_squares(DOSES, DOSES * (50 - DOSES) + NOISE, basis=sd.Polynomial(2))
    found = fit.inverse([400, 600, 700, 0])
    assert found["flag"].tolist() == ["", "ambiguous", "no solution", "below range"]
    assert_allclose(found["x"], [10, np.nan, np.nan, 0], atol=0.05)


def test_a_basis_of_functions_and_streams_keep_their_range(tmp_path):
    first, second = sd.LeastSquares(basis=[np.log]), sd.LeastSquares(basis=[np.log])
    first.update(DOSES[:4], np.log(DOSES[:4]))
    second.update([*DOSES[4:], 1e6], [*np.log(DOSES[4:]), 0], [1] * 8 + [0])
    (first + second).solve().save(path := tmp_path / "fit.npz")
    found = sd.load(path).with_basis([np.log]).inverse(np.log([0.01, 1, 32, 33]))
    assert_allclose(found["x"], [0.01, 1, 32, 33])
    assert found["flag"].tolist() == ["below range", "", "", "above range"]


def test_timestamps():
    fit = sd.least_squares(1.7e9 + DOSES, 2 * DOSES + NOISE)
    near = sd.least_squares(DOSES, 2 * DOSES + NOISE).inverse(20)
    assert fit.inverse(20)["x"] - 1.7e9 == pytest.approx(near["x"], abs=1e-5)
    assert fit.inverse(20)["stderr"] == pytest.approx(near["stderr"], rel=1e-4)


def test_each_batch_has_its_own_curve():
    batch = np.tile(["a", "b"], 6)
    signal = DOSES ** np.where(batch == "a", 1, 2) * np.exp(NOISE / 1000)
    fit = sd.fit_table({"x": DOSES, "batch": batch, "s": signal}, "log(s) ~ log(x) * batch")
    found = fit.inverse({"s": [9, 9, 9, -1, 9], "batch": ["a", "b", "c", "a", None]})
    assert_allclose(found["x"], [9, 3, np.nan, np.nan, np.nan], rtol=0.01)
    assert found["flag"].tolist() == ["", "", "missing", "missing", "missing"]
    with pytest.raises(sd.InputError, match="depends on batch too"):
        fit.inverse(2)
    with pytest.raises(sd.InputError, match="would depend on batch"):
        fit.detection_limits()


def test_weights_of_readings(caplog):
    table = {"x": DOSES, "y": 2 * DOSES + NOISE / 9, "sd": DOSES / 9}
    by_y = sd.fit_table(table, "y ~ x", weights="1 / y^2")
    assert_allclose(by_y.inverse(20)["stderr"], by_y.inverse(20, weights=1 / 400)["stderr"])
    by_column = sd.fit_table(table, "y ~ x", weights="1 / sd^2")
    given = by_column.inverse({"y": [20], "sd": [2]})
    assert_allclose(given["stderr"], by_column.inverse(20, weights=0.25)["stderr"])
    assert not caplog.text
    for fit in by_column, sd.least_squares(DOSES, table["y"], 1 / DOSES):
        caplog.clear()
        assert np.isnan(fit.inverse(20)["stderr"]).all()
        assert "weights" in caplog.text
    by_x = sd.fit_table(table, "y ~ x", weights="1 / x")
    assert by_x.inverse(-1)["stderr"] == by_x.inverse(-1, weights=1)["stderr"]
    assert by_y.detection_limits().decision > 0
    assert by_x.detection_limits().decision == by_x.detection_limits(weights=1).decision


def test_what_is_no_calibration(trial):
    two = sd.fit_table(trial, "y ~ x + w")
    solved = two.inverse({"y": two.predict({"x": 2, "w": 1})["mean"], "w": [1]}, x="x")
    assert solved["x"] == pytest.approx(2)
    for job, message in (
        (lambda: two.inverse(1), "--solve-for"),
        (lambda: sd.least_squares(trial[["x", "w"]], trial.y).inverse(1), "has one input"),
        (lambda: sd.least_squares(DOSES, NOISE).inverse(1, replicates=0), "replicates must"),
        (lambda: sd.least_squares(DOSES, NOISE).inverse([[1, 2]]), "one finite number"),
        (lambda: sd.least_squares([1, 1, 1], [1, 2, 3]).inverse(1), "all have one x"),
        (lambda: sd.fit_table(trial, "y ~ log(x)").detection_limits(), "no value at x = 0"),
    ):
        with pytest.raises(sd.InputError, match=message):
            job()


@pytest.mark.parametrize(
    ("name", "given"),
    [("table_fit", {"g": ["b"]}), ("table_fit_degree", {"g": ["a"]}), ("linear_fit", {})],
)
def test_a_released_archive_is_read_backwards(caplog, name, given):
    fit = sd.load(ROOT / f"tests/archives/version_1/{name}.npz")
    y = fit.predict({"x": [8.0], **given})["mean"]
    (found,) = sd.prediction_batches(fit, {"y": y, **given}, inverse=True)
    assert found["x"] == pytest.approx(8)
    assert "saved without its range" in caplog.text


def test_a_table_of_readings_under_a_basis_of_functions():
    x = np.array([1, 2, 4, 8, 16.0])
    fit = sd.least_squares(x, np.log(x) + np.array([1, -1, 0, 1, -1]) / 100, basis=[np.log])
    (found,) = sd.prediction_batches(fit, {"y": [1.0]}, inverse=True)
    assert found["x"] == pytest.approx(fit.inverse([1.0])["x"])
    assert found["x"] == pytest.approx([np.e], rel=0.01)


def test_a_response_that_uses_the_unknown_is_refused():
    fit = sd.fit_table({"x": [1, 2, 3, 4], "y": [2, 6.1, 12, 20]}, "I(y/x) ~ x")
    with pytest.raises(sd.InputError, match="uses x, which is the unknown"):
        fit.inverse({"y": [3.0]})


def test_no_given_column_is_lost_to_a_result_of_its_name():
    fit = sd.fit_table({"x": [1, 2, 3, 4], "y": [2, 4.1, 6, 8]}, "y ~ x")
    (found,) = sd.prediction_batches(fit, {"x": [1], "given_mean": [7], "mean": [8]})
    assert [found[name][0] for name in ("given_mean", "given_given_mean")] == ["7", "8"]


def test_a_limit_of_quantification_below_the_decision_limit():
    fit = sd.least_squares(np.arange(8.0), np.arange(8) + np.tile([0.1, -0.1], 4))
    low, high = (fit.detection_limits(k=k).quantification for k in (0.3, 0.6))
    assert low == pytest.approx(high / 2, rel=0.02)


def test_bare_readings_are_as_measured():
    fit = sd.fit_table({"x": DOSES, "y": 3 * DOSES * np.exp(NOISE / 99)}, "log(y) ~ log(x)")
    assert_allclose(fit.inverse([30])["x"], 10, rtol=0.02)
    assert_allclose(fit.inverse([30])["stderr"], fit.inverse({"y": [30]})["stderr"])


def test_uneven_scatter_is_noted_also_by_a_saved_fit(tmp_path, caplog):
    x = np.repeat([1.0, 5, 25, 125, 625, 3125], 4)
    noise = np.random.default_rng(0).normal(size=len(x))
    table = {"x": x, "y": 2 * x * (1 + noise / 20)}
    assert not sd.fit_table(table, "y ~ x", weights="1/x^2").notes
    assert not sd.fit_table(table, "log(y) ~ log(x)").notes
    sd.fit_table(table, "y ~ x").save(tmp_path / "curve.npz")
    sd.load(tmp_path / "curve.npz").inverse(30)
    assert caplog.text.count("as wide where x is high") == 1


@pytest.mark.parametrize(
    "x", [np.repeat([1.0, 2, 5, 10, 20, 50, 100, 200, 500], 3), np.arange(60.0)]
)
def test_a_curve_that_saturates_does_not_pass_for_uneven_scatter(x):
    noise = np.random.default_rng(0).normal(size=(50, len(x)))
    assert not any(
        sd.fit_table({"x": x, "y": y}, "y ~ x").notes for y in 1000 * x / (30 + x) + noise
    )


def test_uneven_scatter_without_replicates():
    x = np.arange(1.0, 91)
    y = x * (1 + np.random.default_rng(0).normal(size=len(x)) / 10)
    assert "where x is high" in sd.fit_table({"x": x, "y": y}, "y ~ x").notes[0]


def test_unknowns_off_a_curve_that_misses_its_standards(caplog):
    sd.fit_table({"x": DOSES, "y": np.sqrt(DOSES) + NOISE / 99}, "y ~ x").inverse(3)
    assert "the unknowns may be biased" in caplog.text


def test_predict_takes_further_missing_words_and_a_weight(cli, write, tmp_path):
    fit = sd.fit_table({"x": DOSES, "y": DOSES + NOISE / 9, "w": 1 / DOSES}, "y ~ x", weights="w")
    fit.save(saved := tmp_path / "curve.npz")
    options = "--inverse", "--missing", "OVER", "--reading-weight", 0.2, "--json"
    first, second = json.loads(cli("predict", saved, write("y\n5\nOVER\n"), *options).stdout)
    assert first["stderr"] == pytest.approx(fit.inverse(5, weights=0.2)["stderr"][0])
    assert second["flag"] == "missing"


@pytest.mark.parametrize(("x", "scale"), [(10.0 ** np.arange(1, 7), "log"), (DOSES, "linear")])
def test_a_dilution_series_is_drawn_on_a_logarithmic_axis(x, scale):
    fit = sd.fit_table({"x": x, "y": 40 - np.log2(x) + NOISE[: len(x)] / 9}, "y ~ log10(x)")
    top, _ = sd.plot.least_squares(fit).axes
    assert (top.get_xscale(), top.get_yscale()) == (scale, "linear")

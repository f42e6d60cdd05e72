import gzip
import json

import numpy as np
import pytest

import seqdice as sd

TABLE = "x,y\n0,1\n1,3\n2,2\n3,5\n4,4\n5,\n"


def test_json(cli, write):
    report = json.loads(cli("fit", write(TABLE), "y ~ x", "--json").stdout)
    assert report["coef"] == pytest.approx([1.4, 0.8])
    assert report["p"][1] == pytest.approx(0.104088, abs=1e-6)
    keys = ("terms", "n", "df_resid", "dropped_rows", "lack_of_fit")
    assert [report[key] for key in keys] == [["Intercept", "x"], 5, 3, 1, None]


def test_two_passes_over_a_pipe(spawn):
    text = "g,y\n" + "a,0\na,2\n" * 700_000 + "b,11\n"
    output, _ = spawn("fit", "-", "y ~ g", "--json").communicate(gzip.compress(text.encode()))
    assert json.loads(output)["coef"] == pytest.approx([1, 10])


def test_saving_and_plotting(cli, write, tmp_path):
    table = write("$x_$,y,g\n0,1,_$a^$\n1,3,_$a^$\n2,2,_$a^$\n3,5,b\n4,4,b\n")
    for formula in ("y ~ .", "y ~ g", "y ~ 1"):
        result = cli("fit", table, formula, "-o", tmp_path / "f.npz", "--plot", tmp_path / "f.png")
        assert result.stdout == sd.load(tmp_path / "f.npz").summary() + "\n"
        assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")


def test_a_plot_holds_a_sample_with_the_extremes():
    x = np.random.default_rng(0).normal(size=200_000)
    y = np.where(np.arange(len(x)) == 77_777, 50, x)
    points = sd.plot.least_squares(sd.fit_table({"x": x, "y": y}, "y ~ x")).axes[0].collections[0]
    assert 3900 < len(points.get_offsets()) < 4100
    assert points.get_offsets().max(axis=0).tolist() == [x.max(), 50]
    curve = sd.plot.least_squares(sd.least_squares(x, 2 * x), x, 2 * x).axes[0].lines[0]
    assert curve.get_ydata() == pytest.approx(2 * curve.get_xdata())


def test_json_says_what_was_left_out(cli, write):
    table = write("Assay\nid,x,y\na,0:00:00,1\n#b,0:00:09,9\nc,0:00:01,3\nd,?,7\ne,0:00:02,n.d.\n")
    report = json.loads(cli("fit", table, "y ~ x", "--missing", "?,n.d.", "--json").stdout)
    assert report["coef"] == pytest.approx([1, 2])
    assert (report["dropped_rows"], report["units"]) == (2, {"x": "seconds"})
    assert report["notes"][:2] == [
        "Left out above the header: row 1 ('Assay').",
        "Left out as comments: row 4.",
    ]


@pytest.mark.parametrize("formula", ["y ~ x * I(g == 'a')", "y ~ I(x > 2):x", "y ~ offset(x)"])
def test_the_plotted_bands_follow_the_weights(formula):
    data = {"x": [1, 2, 3, 4, 5, 6], "g": ["a"] * 5 + ["b"], "y": [1, 3, 2, 5, 4, 9]}
    fit = sd.fit_table(data, formula, weights="1 / x")
    band = sd.plot.least_squares(fit).axes[0].lines[1]
    expected = fit.predict({"x": band.get_xdata(), "g": ["a"] * 200}, weights=1 / band.get_xdata())
    assert band.get_ydata() == pytest.approx(expected["pi_low"])

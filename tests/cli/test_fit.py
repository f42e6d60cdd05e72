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

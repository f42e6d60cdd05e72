import gzip
import json

import numpy as np
import pytest
from support import ROOT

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


STANDARDS = "dose,signal,plate\n" + "".join(
    f"{dose},{2 * dose + noise},{plate}\n"
    for plate, noises in {"a": [0.1, -0.2, 0, 0.3], "b": [0.4, 0.3, 0.6, 0.2]}.items()
    for dose, noise in zip([1, 2, 4, 8], noises, strict=True)
)


def test_each_analysis_is_what_python_gives(cli, write):
    table, formula = write(STANDARDS), "signal ~ dose + plate"
    asked = ["--anova", "--means", "plate", "--pairs", "plate", "--contrast", "dose - plate[T.b]"]
    facts = json.loads(cli("fit", table, formula, *asked, "--errors", "hc3", "--json").stdout)
    fit = sd.fit_table(table, formula, errors="HC3")
    assert (facts["errors"], facts["stderr"]) == ("HC3", fit.stderr.tolist())
    assert facts["anova"]["f"] == [*fit.anova()["f"][:2], None]
    assert facts["means"]["mean"] == fit.means("plate")["mean"].tolist()
    assert facts["pairs"]["p"] == fit.pairs("plate")["p"].tolist()
    assert facts["contrasts"]["estimate"] == pytest.approx([fit.coef[1] - fit.coef[2]])
    text = cli("fit", table, formula, *asked).stdout
    assert all(word in text for word in ("type 2", "Marginal means", "Tukey", "Contrasts"))
    ridge = json.loads(cli("fit", table, formula, "--ridge", "auto", "--json").stdout)
    assert (ridge["ridge"], ridge["p"]) == (
        sd.fit_table(table, formula, ridge="auto").ridge,
        [None] * 3,
    )


def test_unknowns_and_limits(cli, write):
    fit = sd.fit_table(table := write(STANDARDS), "signal ~ dose")
    asked = ["--inverse", "5", "-1", "--replicates", "2", "--limits", "--level", "0.99", "--json"]
    facts = json.loads(cli("fit", table, "signal ~ dose", *asked).stdout)
    assert facts["inverse"]["high"] == fit.inverse([5, -1], 2, 0.99)["high"].tolist()
    assert facts["inverse"]["flag"] == ["", "below range"]
    assert facts["limits"]["detection"] == pytest.approx(
        [fit.detection_limits(0.01, replicates=2).detection]
    )


def test_diagnostics_go_to_a_file(cli, write, tmp_path):
    table, rows = write(STANDARDS), tmp_path / "rows.tsv"
    assert (
        "Most influential: row" in cli("fit", table, "signal ~ dose", "--diagnostics", rows).stdout
    )
    header, *lines = rows.read_text().splitlines()
    assert (header.split()[:3], len(lines)) == (["row", "fitted", "residual"], 8)
    assert "save the pipe" in cli("fit", "-", "signal ~ dose", "--diagnostics", rows).stderr


def test_a_failed_analysis_loses_no_fit(cli, write, tmp_path):
    done = cli(
        "fit",
        write(STANDARDS),
        "signal ~ dose",
        "--means",
        "dose",
        "-o",
        saved := tmp_path / "f.npz",
    )
    assert "write C(dose)" in done.stderr
    assert sd.load(saved).n == 8


def test_predict_keeps_the_columns_of_the_table(cli, write, tmp_path):
    cli("fit", write(STANDARDS), "signal ~ dose + plate", "-o", saved := tmp_path / "fit.npz")
    new = write("Run 2\nid;dose;plate;signal;x\n007;3;a;6,5;\n008;NA;b;;1\n009;3;c;40;\n")
    forwards = json.loads(cli("predict", saved, new, "--json").stdout)
    mean = sd.load(saved).predict({"dose": 3, "plate": "a"})["mean"][0]
    assert [(row["id"], row["mean"]) for row in forwards] == [
        ("007", mean),
        ("008", None),
        ("009", None),
    ]
    header, first, *others = cli("predict", saved, new, "--inverse").stdout.splitlines()
    assert header.split() == [
        "id",
        "dose",
        "plate",
        "signal",
        "given_x",
        "x",
        "stderr",
        "low",
        "high",
        "flag",
    ]
    x = sd.load(saved).inverse({"signal": 6.5, "plate": "a"})["x"][0]
    assert float(first.split("\t")[5]) == pytest.approx(x)
    assert all(line.endswith("missing") for line in others)
    assert "--replicates" in cli("predict", saved, new, "--replicates", "2").stderr


@pytest.mark.parametrize(
    "name",
    ["table_fit", "table_fit_comparison", "table_fit_degree", "table_fit_levels", "linear_fit"],
)
def test_predict_from_a_released_archive(cli, write, name):
    path = ROOT / f"tests/archives/version_1/{name}.npz"
    (row,) = json.loads(cli("predict", path, write("x,g,n\n3,b,2\n"), "--json").stdout)
    given = [3] if name == "linear_fit" else {"x": [3], "g": ["b"], "n": [2]}
    assert row["pi_high"] == sd.load(path).predict(given)["pi_high"][0]
    assert row["pi_high"] > row["mean"]

"""Fits from CSV files, against reading the table whole and forming its cross-products in NumPy."""

from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from harness import SEQDICE, THREADS, cost, peak_megabytes, seconds

import seqdice as sd

ROWS = 3_000_000


def write_table(path, rows, kind, levels=(16, 100)):
    """Measured numbers have all their digits. Whole ones repeat, so lack of fit is tested too."""
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, rows))
    if kind == "whole":
        a, b = np.rint(20 * a).astype(int), 100 * np.rint(np.exp(2 + b / 2)).astype(int)
    g, h = (rng.integers(count, size=rows) for count in levels)
    y = 1 + a + 0.01 * b + g % 7 + h % 3 + 9 * noise
    columns = {"y": np.rint(y).astype(int) if kind == "whole" else y, "a": a, "b": b}
    columns |= {"g": np.char.add("g", g.astype(str)), "h": np.char.add("h", h.astype(str))}
    pa.csv.write_csv(pa.table(columns), path, pa.csv.WriteOptions(quoting_style="none"))
    return path


@pytest.fixture(scope="module", params=["measured", "whole"])
def table(request, tmp_path_factory):
    return write_table(
        tmp_path_factory.mktemp("table") / f"{request.param}.csv", ROWS, request.param
    )


def by_arrow(path, factors):
    pa.set_cpu_count(THREADS)
    labels = dict.fromkeys(factors, pa.dictionary(pa.int32(), pa.string()))
    options = pa.csv.ConvertOptions(include_columns=["y", "a", "b", *factors], column_types=labels)
    read = pa.csv.read_csv(path, convert_options=options)
    codes = [read[name].combine_chunks().indices.to_numpy() for name in factors]
    return [read[name].to_numpy() for name in "aby"], codes


def by_polars(path, factors):
    read = pl.read_csv(path, columns=["y", "a", "b", *factors])
    codes = [
        read[name].cast(pl.Enum(read[name].unique())).to_physical().to_numpy() for name in factors
    ]
    return [read[name].to_numpy() for name in "aby"], codes


def slopes(read, path, factors):
    numbers, codes = read(path, factors)
    columns = np.array([np.ones(len(numbers[0])), *numbers])
    sums = columns @ columns.T
    if codes:
        g, h = (each.astype(np.intp) for each in codes)
        by_g, by_h = (np.array([np.bincount(f, column)[1:] for column in columns]) for f in (g, h))
        both = np.bincount(g * (h.max() + 1) + h).reshape(g.max() + 1, -1)[1:, 1:]
        sums = np.block(
            [
                [sums, by_g, by_h],
                [by_g.T, np.diag(by_g[0]), both],
                [by_h.T, both.T, np.diag(by_h[0])],
            ]
        )
    terms = np.delete(sums, 3, axis=0)
    return np.linalg.solve(np.delete(terms, 3, axis=1), terms[:, 3])[1:3]


@pytest.mark.parametrize("factors", [[], ["g", "h"]], ids=["numbers", "factors"])
@pytest.mark.parametrize(("peer", "read"), [("pyarrow", by_arrow), ("polars", by_polars)])
def test_fit(race, note, table, factors, peer, read):
    formula = " + ".join(["y ~ a + b", *factors])

    def ours(threads):
        fit = sd.fit_table(table, formula, threads=threads)
        return fit.coef[1:3], fit.stderr

    job = f"`{formula}`, 3 million rows of {table.stem} numbers"
    theirs = partial(slopes, read, table, factors)
    (coef, _), expected = race(job, ours, f"{peer} and NumPy", theirs, None, 7, peer == "pyarrow")
    np.testing.assert_allclose(coef, expected, rtol=1e-7)
    if peer == "pyarrow":
        peak = peak_megabytes(SEQDICE, "fit", table, formula, "-t", THREADS)
        note(f"Peak memory of `seqdice fit`, {job}", f"{peak:.0f} MB")


def test_a_factor_of_4000_levels(note, tmp_path):
    path = write_table(tmp_path / "planes.csv", 337_000, "whole", levels=(4000, 2))
    formula = "y ~ a + g"
    call = seconds(lambda: sd.fit_table(path, formula, threads=THREADS).summary())
    peaks = []
    command = seconds(lambda: peaks.append(peak_megabytes(SEQDICE, "fit", path, formula)))
    figures = f"{call:.2f} s; the command {command:.2f} s, {max(peaks):.0f} MB"
    note("337,000 rows with a factor of 4,000 levels, with the summary", figures)


def test_many_factors(note):
    rng = np.random.default_rng(0)
    numbers = {f"x{at}": column for at, column in enumerate(rng.integers(2, size=(150, 100_000)))}
    labels = {name: np.array(["a", "b"])[column] for name, column in numbers.items()}
    y = {"y": sum(numbers.values()) + rng.normal(size=100_000)}
    tables = [pa.table(y | columns) for columns in (labels, numbers)]
    times = [seconds(partial(sd.fit_table, table, "y ~ .", threads=THREADS)) for table in tables]
    figures = "{:.1f} s; {:.1f} s".format(*times)
    note("100,000 rows of 150 two-level factors; of the same as 0 and 1", figures)


def test_unknowns(note, tmp_path):
    rng = np.random.default_rng(0)
    x = np.repeat([0.0, 1, 2, 4, 8, 16], 3)
    fit = sd.fit_table({"x": x, "y": 3 * x + rng.normal(size=len(x))}, "y ~ x")
    fit.save(saved := tmp_path / "curve.npz")
    pa.csv.write_csv(pa.table({"y": rng.uniform(5, 45, 100_000)}), path := tmp_path / "y.csv")
    note(
        "`seqdice predict --inverse`, 100,000 readings",
        cost([SEQDICE, "predict", saved, path, "--inverse"]),
    )

"""Labels, missing values, dates and durations mean the same in every kind of table."""

import datetime
import re
import shlex
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import seqdice as sd

Y = [1, 3, 2, 5, 4]


@pytest.fixture(params=["csv", "excel", "parquet", "feather", "pandas", "polars"])
def stored(request, tmp_path):
    def store(frame):
        if request.param in ("pandas", "polars"):
            return frame if request.param == "pandas" else pl.from_pandas(frame)
        options = {} if request.param == "feather" else {"index": False}
        path = tmp_path / ("table.xlsx" if request.param == "excel" else "table")
        getattr(frame, f"to_{request.param}")(path, **options)
        return path

    return store


REGIONS = {"region": ["AS", "AS", "EU", "EU", "NA", "NA", None], "y": [5, 6, 1, 2, 10, 12, 0]}


def test_na_is_a_label_when_quoted_or_typed(write, tmp_path):
    frame = pd.DataFrame(REGIONS)
    frame.to_parquet(tmp_path / "table")
    frame.to_excel(tmp_path / "table.xlsx")
    text = 'region,y\n"AS",5\n"AS",6\n"EU",1\n"EU",2\n"NA",10\n"NA",12\nNA,0\n'
    for source in (REGIONS, frame, pl.DataFrame(REGIONS), *tmp_path.iterdir(), write(text)):
        fit = sd.fit_table(source, "y ~ C(region)")
        assert_allclose(fit.coef, [5.5, -4, 5.5])
        assert fit.dropped_rows == 1
        assert_allclose(fit.predict(["NA"])["mean"], 11)
        assert sd.fit_table(source, "y ~ C(region)", missing="NA").dropped_rows == 3


def test_a_bare_na_is_dropped_with_advice_that_keeps_it(cli, write):
    path = write("g,y\na,1\na,2\nNA,7\nb,NA\n")
    assert "(--missing '' keeps it): row 4." in cli("fit", path, "y ~ g").stdout
    assert "g[T.a]" in cli("fit", path, "y ~ g", "--missing", "").stdout


def test_words_for_missing(stored):
    frame = pd.DataFrame({"x": [*range(5), -999, 5], "y": [*map(str, Y), "9", "Undetermined"]})
    fit = sd.fit_table(stored(frame), "y ~ x", missing=["Undetermined", -999])
    assert_allclose(fit.coef, [1.4, 0.8])
    assert fit.dropped_rows == 2
    assert np.isnan(fit.predict([-999])["mean"][0])


@pytest.mark.parametrize("word", ["Undetermined", "n.d.", "-", "< 0,1", "not done, lost"])
@pytest.mark.parametrize("column", ["cell count", "y"])
def test_the_advice_on_a_stray_word_works(cli, write, word, column):
    frame = pd.DataFrame({"cell count": [9, *range(5)], "y": [9, *Y]}, dtype=object)
    frame.loc[0, column] = word
    command = "fit", write(frame.to_csv(index=False)), "y ~ `cell count`"
    message = cli(*command).stderr
    option = shlex.split(re.search(r"pass (--missing.*) \(missing=", message)[1])
    assert "5 rows; dropped for a missing value: 1" in cli(*command, *option).stdout
    if column == "y":
        assert "C(" not in message
    else:
        assert cli(*command[:2], "y ~ " + re.search(r"C\(.*\)", message)[0]).returncode == 0


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["1", "2"], ["1.0", "2.0"]),
        (["0.5", "100000"], ["0.50", "1e+05"]),
        (["0.5", "1.5"], ["0,5", "1,5"]),
        (["FALSE", "TRUE"], ["false", "True"]),
        (["café", "thé"], [unicodedata.normalize("NFD", word) for word in ("café", "thé")]),
        (["2024-03-01", "2024-03-02"], ["2024-03-01 00:00:00", "2024-03-02 00:00:00"]),
    ],
)
def test_spellings_of_one_label(write, first, second):
    paths = [
        write("g\ty\n{0}\t1\n{0}\t2\n{1}\t5\n{1}\t6\n".format(*first)),
        write("g\ty\n{}\t3\n{}\t7\n".format(*second)),
    ]
    for order in (paths, paths[::-1]):
        fit = sd.fit_table(order, "y ~ C(g)")
        assert_allclose(fit.coef, [2, 4])
        assert_allclose(fit.predict(first + second)["mean"], [2, 6, 2, 6])


@pytest.mark.parametrize("labels", [("WT", "wt"), ("1.1", "1.10"), ("1", "01")])
def test_near_twins_stay_apart_and_are_named(labels):
    fit = sd.fit_table({"g": labels * 2, "y": [1, 5, 3, 7]}, "y ~ C(g)")
    assert_allclose(fit.predict(list(labels))["mean"], [2, 6])
    assert "{!r} and {!r}".format(*labels) in fit.summary()


@pytest.mark.parametrize(
    "labels",
    [
        ["25-34", "35-44", "65+"],
        ["2seater", "compact", "suv"],
        ["<18", "18-64", ">64"],
        ["4", "f", "r"],
        ["1st", "2nd", "3rd"],
        ["2L", "2R", "3L"],
        ["3T3", "293T", "HeLa"],
    ],
)
def test_labels_that_start_like_numbers(stored, labels):
    fit = sd.fit_table(stored(pd.DataFrame({"g": labels * 2, "y": [1, 2, 3, 3, 4, 5]})), "y ~ g")
    assert_allclose(fit.predict(labels)["mean"], [2, 3, 4])


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "lost"],
        ["<0.1", "0.2", "0.4"],
        ["5 mg", "10 mg", "none"],
        ["$5", "$6", "$7"],
        ["01/02/2024", "02/02/2024", "03/02/2024"],
        ["1:30", "2:00", "2:30"],
        ["1 ± 0.1", "2 ± 0.1", "3 ± 0.2"],
    ],
)
def test_quantities_do_not_become_labels(stored, cells):
    with pytest.raises(sd.InputError, match=r"column 'x': .* is not a number"):
        sd.fit_table(stored(pd.DataFrame({"x": cells, "y": Y[:3]})), "y ~ x")


def test_numbers_below_a_thousand_words_do_not_become_labels():
    with pytest.raises(sd.InputError, match=r"row 0, column 'x': 'low' is not a number"):
        sd.fit_table({"x": ["low"] * 1200 + ["1", "2"], "y": np.arange(1202) % 7}, "y ~ x")


@pytest.mark.parametrize("hours", [24, 6])
def test_dates_are_days(stored, hours):
    days = pd.date_range("2024-03-01", periods=5, freq=f"{hours}h")
    fit = sd.fit_table(stored(pd.DataFrame({"day": days, "y": Y})), "y ~ day")
    assert fit.coef[1] == pytest.approx(0.8 * 24 / hours)
    assert "'day' is read as days since 1970-01-01" in fit.summary()
    for day in ("2024-03-01", datetime.date(2024, 3, 1), np.datetime64("2024-03-01"), 19783):
        assert_allclose(fit.predict({"day": [day]})["mean"], 1.4)


def test_time_zones(write):
    fit = sd.fit_table(write("t,y\n1970-01-01T12:00:00Z,1\n1970-01-02T14:00:00+02:00,3\n"), "y ~ t")
    assert_allclose(fit.coef, [0, 2], atol=1e-12)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations_are_seconds(write, unit):
    frame = pd.DataFrame({"t": pd.to_timedelta(np.arange(5) * 10, "h").as_unit(unit), "y": Y})
    for source in (frame, write(frame.to_parquet()), write(frame.to_csv())):
        fit = sd.fit_table(source, "y ~ t")
        assert_allclose(fit.coef, [1.4, 0.8 / 36_000])
        assert fit.units == {"t": "seconds"}
        assert_allclose(fit.predict([datetime.timedelta(hours=10)])["mean"], 2.2)


def test_coarse_units_of_time():
    hours = np.arange(5).astype("timedelta64[h]")
    assert_allclose(sd.fit_table({"t": hours, "y": Y}, "y ~ t").coef, [1.4, 0.8 / 3600])
    with pytest.raises(sd.InputError, match="cannot use periods"):
        sd.fit_table({"t": pd.period_range("2024-01", periods=5, freq="M"), "y": Y}, "y ~ t")


def test_a_column_has_one_unit():
    dates, numbers = {"t": ["2024-03-01", "2024-03-02"], "y": [1, 2]}, {"t": [1, 2], "y": [1, 2]}
    with pytest.raises(sd.InputError, match="'t' is read as plain numbers here, and as days"):
        sd.fit_table([dates, numbers], "y ~ t")
    with pytest.raises(sd.InputError, match="the fit had plain numbers"):
        sd.fit_table(numbers, "y ~ t").predict(dates)


class OnlyStream:
    def __init__(self, columns):
        self.__arrow_c_stream__ = pa.table(columns).to_reader(2).__arrow_c_stream__


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table, pa.record_batch, OnlyStream])
def test_any_frame_with_arrows_stream_interface(kind):
    columns = {"x": [0, 1, 2, 3, 4, None], "g": list("ababab"), "y": [*Y, 9], "other": [[1]] * 6}
    fit, expected = sd.fit_table(kind(columns), "y ~ x + g"), sd.fit_table(columns, "y ~ x + g")
    assert fit.summary() == expected.summary()
    assert_allclose(
        fit.predict(kind(columns))["mean"],
        [0.7333333, 3.2, 2.3333333, 4.8, 3.9333333, np.nan],
        1e-6,
    )


def test_the_categorical_types_of_polars():
    for kind, first in [(pl.Categorical, "a"), (pl.Enum(["c", "b", "a"]), "c")]:
        frame = pl.DataFrame({"g": pl.Series(list("bcabc"), dtype=kind), "y": Y})
        fit = sd.fit_table(frame, "y ~ 0 + g")
        assert fit.terms[0] == f"g[{first}]"
        assert_allclose(fit.predict(frame["g"])["mean"], [3, 3.5, 2, 3, 3.5])


def test_series_are_not_paired_against_their_labels():
    x = pd.Series([0, 1, 2])
    with pytest.raises(sd.InputError, match="different indexes"):
        sd.fit_table({"x": x, "y": x[::-1]}, "y ~ x")

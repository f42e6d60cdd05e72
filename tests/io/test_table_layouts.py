"""Titles, comments, totals, units and ragged rows: what is read, and what is reported."""

import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import seqdice as sd
from seqdice.io.tables import delimited
from seqdice.linear.formula import totals_filter

ROWS = [["a", 0, 1], ["b", 1, 3], ["c", 2, 2], ["d", 3, 5], ["e", 4, 4]]
HEADER = ["id", "x", "y"]
LINE = [1.4, 0.8]


@pytest.fixture(params=[7, 1 << 22], autouse=True)
def chunk_size(request, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", request.param)


def as_text(rows, separator):
    return "".join(separator.join("" if c is None else str(c) for c in row) + "\n" for row in rows)


def as_workbook(rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return saved(book)


def saved(book):
    book.save(data := io.BytesIO())
    return data.getvalue()


@pytest.fixture(params=[",", ";", "\t", "xlsx"])
def grid(request, write):
    """Rows of cells as a file of each kind that people lay out by hand."""
    kind = request.param
    return lambda rows: write(as_workbook(rows) if kind == "xlsx" else as_text(rows, kind))


@pytest.fixture(params=["csv", "xlsx", "parquet", "feather", "frame"])
def any_table(request, write):
    def make(rows):
        frame = pd.DataFrame(rows[1:], columns=rows[0])
        if request.param in ("parquet", "feather"):
            getattr(frame, f"to_{request.param}")(path := write(b""))
            return path
        if request.param == "frame":
            return frame
        return write(as_text(rows, ",") if request.param == "csv" else as_workbook(rows))

    return make


def check(source, note=None, **options):
    fit = sd.fit_table(source, "y ~ x", **options)
    assert_allclose(fit.coef, LINE)
    assert (fit.n, fit.dropped_rows) == (5, 0)
    assert note in fit.summary() if note else not fit.notes
    return fit


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, ["Total", 10, 15]],
        [["TOTAL:", 10, 15], *ROWS],
        [*ROWS, ["Grand Total", None, 15]],
        [*ROWS, ["All", 2, 3]],
        [*ROWS, ["Min", 0, 1], ["Max", 4, 5], ["Average", 2, 3]],
        [*ROWS, ["Mean", 2, 3], ["95% CI", 1.96, 1.96], ["IQR", 2, 2]],
        [*ROWS, ["Summe", 10, 15], ["Mean", 2, 3], ["SD", 1.58, 1.58], ["n", 5, 5]],
        [*ROWS[:2], ["Subtotal", 1, 4], *ROWS[2:], ["Subtotal", 9, 11], ["Total", 10, 15]],
        [*ROWS[:4], ["A total", 6, 11], ROWS[4], ["B total", 4, 4]],
        [["A total", 1, 4], *ROWS[:2], ["B total", 9, 11], *ROWS[2:]],
    ],
)
def test_totals_are_left_out(any_table, rows):
    check(any_table([HEADER, *rows]), "Left out as totals")
    check(any_table([row[::-1] for row in [HEADER, *rows]]), "Left out as totals")


def test_totals_named_in_other_places(grid):
    check(grid([["x", "y"], *(row[1:] for row in ROWS), ["Total", 15]]), "totals")
    frame = pd.DataFrame(ROWS, columns=HEADER).set_index("id")
    frame.loc["Total"] = frame.sum()
    check(frame, "totals")


def test_a_total_is_no_level_and_may_be_rounded(write):
    fit = sd.fit_table(write("g,y\na,0.33\na,0.33\nb,1.33\nb,1.33\nTotal,3.33\n"), "y ~ g")
    assert fit.terms == ["Intercept", "g[T.b]"]


@pytest.mark.parametrize("name", ["Total", "All", "Mean", "SD"])
@pytest.mark.parametrize("place", range(5))
def test_a_name_alone_makes_no_total(any_table, name, place):
    rows = [[name if at == place else row[0], *row[1:]] for at, row in enumerate(ROWS)]
    assert_allclose(sd.fit_table(any_table([HEADER, *rows]), "y ~ x").coef, LINE)


def test_south_dakota_is_no_statistic(any_table):
    check(any_table([HEADER, *ROWS[:4], ["SD", 4, 4], ["Total", 10, 15]]), "totals")
    rows = [HEADER, *ROWS[:2], ["East total", 1, 4], ["SD", 2, 2], *ROWS[3:], ["West total", 9, 11]]
    check(any_table(rows), "totals")


def test_a_common_label_is_no_total(write, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 1 << 14)
    y = np.random.default_rng(0).integers(4, size=30_000)
    frame = pd.DataFrame({"g": ["AML", "AML", "ALL"] * 10_000, "y": y})
    fit = sd.fit_table(write(frame.to_csv(index=False)), "y ~ 0 + g")
    assert (fit.n, fit.notes) == (30_000, [])
    assert_allclose(fit.coef, frame.groupby("g").y.mean())


def test_a_total_below_many_rows(write, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 1 << 14)
    rows = [HEADER, *ROWS * 5000, ["Total", 50_000, 75_000]]
    fit = sd.fit_table(write(as_text(rows, ",")), "y ~ x")
    assert_allclose(fit.coef, LINE)
    assert fit.notes == ["Left out as totals or means of other rows: row 25002."]


@pytest.mark.parametrize("last", [[None, 10, 15], ["Yhteensä", 10, 15], ["Total", 7, 15]])
def test_a_doubtful_total_is_an_error(any_table, last):
    with pytest.raises(sd.InputError, match=r"row \d: .*could be data or a total"):
        sd.fit_table(any_table([HEADER, *ROWS, last]), "y ~ x")


@pytest.mark.parametrize("comment", [["#bad", 1.5, 90], ["# bad", 1.5, 90], ['# a 5" "remark']])
@pytest.mark.parametrize("place", [0, 2, 5])
def test_comments(grid, comment, place):
    rows = [HEADER, *ROWS[:place], comment, *ROWS[place:]]
    check(grid(rows), f"Left out as comments: row {place + 2}.")


def test_a_number_commented_out(grid):
    check(grid([["x", "y"], ["#7", 90], *(row[1:] for row in ROWS)]), "comments: row 2.")


def test_names_that_start_like_comments(grid, write):
    check(grid([HEADER, *([f"#{row[0]}", *row[1:]] for row in ROWS)]), "read as data")
    check(grid([HEADER, ["#12", 0, 1], ["#ff00aa", 1, 3], ["#N/A", 2, 2], *ROWS[3:]]))
    check(grid([HEADER, ["#FF0000FF", 0, 1], *ROWS[1:]]))
    check(write('id,x,y\n"#a",0,1\n"b\n# of b",1,3\nc,2,2\nd,3,5\ne,4,4\n'))


@pytest.mark.parametrize(
    "units",
    [
        [None, "mg/L", "s"],
        ["-", "(µM)", "[AU]"],
        [None, "-", "-"],
        [None, "passages", "colonies"],
        [None, None, "%"],
    ],
)
def test_units(grid, units):
    check(grid([HEADER, units, *ROWS]), "Left out as units: row 2")


def test_titles_and_footnotes(grid):
    rows = [["x", "y"], *(row[1:] for row in ROWS)]
    fit = check(grid([["y against x"], [], *rows, ["Source: our lab"]]), "remarks: row 9")
    assert "above the header: row 1 ('y against x')" in fit.summary()


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("header", ["x y", "# x y", "#x y", "# y against x\n# run 3\n# x y"])
def test_numpy_savetxt(write, separator, header):
    *title, names = header.split("\n")
    names = names.replace("x y", f"x{separator}y")
    np.savetxt(
        path := write(""),
        [row[1:] for row in ROWS],
        delimiter=separator,
        comments="",
        header="\n".join([*title, names]),
    )
    check(path, "above the header" * bool(title))


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_row_names_as_r_writes_them(write, separator):
    rows = [[f'"{at}"', *row[1:]] for at, row in enumerate(ROWS, 1)]
    check(write(as_text([['"x"', '"y"'], *rows], separator)), "rows' names")
    check(write(as_text([["x", "y"], *ROWS], separator)), "rows' names")


def test_a_printed_data_frame(write):
    check(write(pd.DataFrame(ROWS, columns=HEADER).to_string()), "rows' names")


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_spare_and_omitted_last_cells(write, separator):
    spare = [[*row[1:], *[None] * (1 + at % 2)] for at, row in enumerate(ROWS)]
    check(write(as_text([["x", "y"], *spare], separator)))
    check(write(as_text([["x", "y"], *([*row[1:], None] for row in ROWS)], separator)))
    check(write(as_text([["x", "y"], *([*row[1:], " ", '""'] for row in ROWS)], separator)))
    check(write(as_text([[*HEADER, "note"], [*ROWS[0], '5" pipe'], *ROWS[1:]], separator)), "cells")
    short = [[*HEADER, "note", "more"], [*ROWS[0], '"two\nlines"', "z"], *ROWS[1:]]
    check(write(as_text(short, separator)), "last cells as empty: rows 3, 4, 5, 6.")


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("second", [1, 3])
def test_stray_quotation_marks(write, separator, place, second):
    rows = [["x", "y"], *(row[1:] for row in ROWS)]
    for at, row in enumerate(rows):
        row.insert(place, '"' if at - 1 in (0, second) else "note")
    with pytest.raises(sd.InputError, match=r"row 2: .*stray quotation mark"):
        sd.fit_table(write(as_text(rows, separator)), "y ~ x")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n0,1,5\n1,3,2\n2,2,7\n", "row 2: the header has 2 columns and this row has 3"),
        ('"x","y"\n"0.5","1","9"\n"2","3","7"\n', "row 2: the header has 2 columns"),
        ('a,b,x,y,z\nc,d,0,1,7\n",",1,3,7\n', "row 3: the header has 5 columns"),
        ("id,x,y\na,0,1\nb,1,3\nc,2,2\n,3,6\n", "row 5: the last row is the sum"),
        ("id,x,y\na,0,1\n#b,1,3\nc,2,2\nTotal,3,6\n", "rows that are now comments"),
        ('"x","y","z"\n"1",0,1,\n"2",1,2,\n', "either the rows have names or"),
        ("x,y\n2024-02-28,1\n2024-02-30,2\n", "row 3, column 'x': '2024-02-30' is not a date"),
        ("x,y\nn.d.,n.d.\n1,2\n2,3\n", "row 2, column 'y': 'n.d.' is not a number"),
        ("x,y\n1,2\n2,3\nAll,7\n", "row 4, column 'x': 'All' is not a number"),
    ],
)
def test_what_cannot_be_told_is_refused(write, content, message):
    with pytest.raises(sd.InputError, match=re.escape(message)):
        sd.fit_table(write(content), "y ~ x")


def test_merged_cells_fill_their_rows(write):
    y = [1, 1.4, 1.2, 3.1, 2.5, 2.8, 4, 5.2, 4.9]
    rows = [[None if at % 3 else at // 3, value] for at, value in enumerate(y)]
    merged = ["A1:B1", "A3:A5", "A6:A8", "A9:A11"]
    fit = sd.fit_table(write(as_workbook([["Assay"], ["dose", "y"], *rows], merged)), "y ~ dose")
    assert_allclose(fit.coef, [1.15, 1.75])


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_sheets(write, state):
    book = openpyxl.Workbook()
    for row in [["x", "y", "old"], [0, 9], [1, 7]]:
        book.active.append(row)
    book.active.sheet_state = state
    book.active = final = book.create_sheet("Final")
    for row in [HEADER, *ROWS]:
        final.append([None, *row])
    path = write(saved(book))
    check(path, "Read the sheet 'Final', and left out 'Sheet' (hidden).")
    assert_allclose(sd.fit_table(path, "y ~ x", sheet="Sheet").coef, [9, -2])
    with pytest.raises(sd.InputError, match="has no sheet"):
        sd.fit_table(write("x,y\n1,2\n"), "y ~ x", sheet="Final")


def test_long_codes_in_a_workbook_stay_apart(write):
    rows = [[f"1234567890123456789{at % 2}", y] for at, y in enumerate([1, 3, 2, 5, 4, 7])]
    fit = sd.fit_table(write(as_workbook([["g", "y"], *rows])), "y ~ C(g)")
    assert fit.coef[1] == pytest.approx(8 / 3)
    assert np.isnan(fit.predict(["12345678901234567892"])["mean"][0])


def test_the_decimal_mark_is_for_a_workbooks_text_alone(write):
    path = write(as_workbook([["y", "z"], [1.234, 1.234], ["0,5", 2]]))
    assert_allclose(sd.fit_table(path, "I(y + z) ~ 1", decimal=",").coef, 4.968 / 2)


def test_a_parquet_folder(tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER).assign(site=["01", "1", "01", "1", "a b"])
    frame.to_parquet(folder := tmp_path / "table", partition_cols=["site"])
    (folder / "_SUCCESS").touch()
    check(folder)
    assert_allclose(sd.fit_table(folder, "y ~ 0 + C(site)").coef, [1.5, 4, 4])
    (folder / "README").write_text("About the table")
    check(folder, "not Parquet or Feather: README.")


def test_a_value_near_the_mean_is_no_total(any_table):
    y = np.random.default_rng(0).normal(5, 0.3, 200).round(1).tolist()
    remarks = [f"not at all {at}" if at % 4 == 2 else "fine" for at in range(200)]
    rows = [["remark", "y"], *map(list, zip(remarks, y, strict=True))]
    assert sd.fit_table(any_table(rows), "y ~ 1").n == 200
    assert sd.fit_table(any_table([*rows, ["Total", sum(y)]]), "y ~ 1").n == 200
    rows = [["g", "y"], ["AML", 2], ["AML", 4], ["ALL", 3], ["CML", 5], ["CML", 8]]
    assert sd.fit_table(any_table(rows), "y ~ g").n == 5


def test_the_means_of_groups(any_table):
    rows = [["g", "y"], ["a", 2], ["a", 4], ["Mean a", 3], ["b", 5], ["b", 8], ["Mean b", 6.5]]
    assert sd.fit_table(any_table(rows), "y ~ g").n == 4


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, ["Total", 10, 3.2]],  # y is a ratio of sums
        [*ROWS[:2], ["Sum", 1, 4], *ROWS[2:4], ["Sum", 5, 7], *ROWS[:3], ["Sum", 1, 4]],
    ],
)
def test_totals_that_add_up_in_part_are_an_error(any_table, rows):
    with pytest.raises(sd.InputError, match="could be data or a total"):
        sd.fit_table(any_table([HEADER, *rows]), "y ~ x")


def test_statistics_beside_the_table_name_no_row(grid):
    box = [["Mean", 3], ["SD", 1.58], ["n", 5], [None, None], [None, None]]
    rows = [
        [g, y, None, *beside] for g, y, beside in zip("aabbb", [3, 1, 5, 2, 4], box, strict=True)
    ]
    fit = sd.fit_table(grid([["g", "y", None, None, None], *rows]), "y ~ g")
    assert (fit.n, fit.notes) == (5, [])


def rows_with_totals(subtotal_after=None):
    lines = [f"s{n},{n % 13},{2 * (n % 13) + n % 2}" for n in range(12_000)]
    sums = np.cumsum([[n % 13, 2 * (n % 13) + n % 2] for n in range(12_000)], axis=0)
    if subtotal_after:
        lines.append("Subtotal,{},{}".format(*sums[-1] - sums[subtotal_after - 1]))
        lines.insert(subtotal_after, "Subtotal,{},{}".format(*sums[subtotal_after - 1]))
    return "\n".join(["id,x,y", *lines, "Total,{},{}\n".format(*sums[-1])])


def test_a_total_above_chunks_of_blank_rows(write, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 4000)
    monkeypatch.setattr(totals_filter, "_SMALL_TABLE", 0)
    assert sd.fit_table(write(rows_with_totals() + ",,\n" * 9000), "y ~ x").n == 12_000


def test_late_subtotals_are_found_or_refused(write, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 4000)
    path = write(rows_with_totals(subtotal_after=11_000))
    assert sd.fit_table(path, "y ~ x").n == 12_000
    monkeypatch.setattr(totals_filter, "_SMALL_TABLE", 0)
    with pytest.raises(sd.InputError, match="subtotals in the middle"):
        sd.fit_table(path, "y ~ x")

import gzip
import re

import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import seqdice as sd
from seqdice.io import text
from seqdice.io.tables import delimited

CLEAN = "dose µg,y,site\n0.5,1,Köln\n1.5,-3.25,Köln\n2,2,a b\n3,5,a b\n4e-12,4,a b\n"
FORMULA = "y ~ `dose µg` + site"


def without_notes(fit):
    return "\n".join(line for line in fit.summary().split("\n") if line not in fit.notes)


@pytest.fixture(params=[7, 1 << 22], autouse=True)
def chunk_size(request, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", request.param)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        re.sub(r"(-?\d)\.(\d+)", r'"\1,\2"', CLEAN),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n \n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ',"two\nlines, quoted"\n').replace('"two\nlines, quoted"', "note", 1),
        CLEAN.replace("\n", ",\n").replace("site,", 'site,"Note\n(free)"'),
        CLEAN.replace(",a b", ', "a b"', 1),
        CLEAN.replace("-3", "−3"),
        CLEAN.replace(",y,site", ",Y,SITE").strip(),
        "Plot of y against dose µg, by site\nsep=,\n\n" + CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        gzip.compress(CLEAN.encode()),
    ],
    ids=range(20),
)
def test_files_as_people_save_them(write, content):
    fit, clean = sd.fit_table(write(content), FORMULA), sd.fit_table(write(CLEAN), FORMULA)
    assert without_notes(fit) == clean.summary()


def test_aligned_columns(write):
    assert_allclose(sd.fit_table(write("  x    y\n  0    1 \n 10   21\n"), "y ~ x").coef, [1, 2])


def test_parquet_and_workbooks(write, tmp_path):
    frame = pd.read_csv(write(CLEAN))
    frame.to_parquet(tmp_path / "table")
    book = openpyxl.Workbook()
    book.active.append(["Notes on y"])
    sheet = book.create_sheet("Data")
    for row in [["A title"], [], list(frame), [], *frame.to_numpy().tolist()]:
        sheet.append(row)
    book.save(tmp_path / "book")
    formula = "y ~ log(`dose µg`) + site"
    expected = sd.fit_table(write(CLEAN), formula).summary()
    for source in (frame, tmp_path / "table", tmp_path / "book"):
        assert without_notes(sd.fit_table(source, formula)) == expected

    sheet.append([1, "high", "a b"])
    book.save(tmp_path / "book")
    with pytest.raises(sd.InputError, match="sheet 'Data', row 10, column 'y': 'high'"):
        sd.fit_table(tmp_path / "book", formula)
    for name in ("table", "book"):
        with pytest.raises(sd.InputError, match="cannot be read"):
            sd.fit_table(write((tmp_path / name).read_bytes()[:-40]), formula)


def test_a_late_fraction_is_not_rounded(write, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 1 << 16)
    fit = sd.fit_table(write("y\n" + "0\n" * 400_000 + "2.5\n"), "y ~ 1")
    assert fit.coef[0] == pytest.approx(2.5 / 400_001)


def test_late_windows_1252_is_read_or_refused(write, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 1 << 16)
    path = write(("g,y\n" + "a,1\n" * 30_000 + "café,2\n").encode("cp1252"))
    assert sd.fit_table(path, "y ~ g").terms[1] == "g[T.café]"
    monkeypatch.setattr(text, "_HEAD", 100)
    with pytest.raises(sd.InputError, match="changes its encoding"):
        sd.fit_table(path, "y ~ g")


def test_a_late_windows_1252_byte_in_a_column_that_is_not_used(write, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 1 << 22)
    content = "x,y,note\n" + "0,1,plain text\n" * 300_000 + "1,3,café\n"
    assert_allclose(sd.fit_table(write(content.encode("cp1252")), "y ~ x").coef, [1, 2])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["€", "naïve €", "°C", "Å", "µg ± ½", "Zürich’s"])
def test_short_texts_keep_their_letters(write, label, encoding):
    content = f"{label};y\n{label};1\n{label};2\n"
    assert text.read_text(write(content.encode(encoding))) == content


def test_labels_stay_text(write):
    fit = sd.fit_table(write("g,y\n1,1\n01,2\n10,3\n2,4\nNone,5\n"), "y ~ 0 + C(g)")
    assert fit.terms == [f"C(g)[{label}]" for label in ("01", "1", "2", "10", "None")]


@pytest.mark.parametrize(("decimal", "mean"), [(".", 617.5), (",", 1.117)])
def test_the_decimal_option(write, decimal, mean):
    assert_allclose(
        sd.fit_table(write('y,x\n"1,234",0\n1,0\n'), "y ~ 1", decimal=decimal).coef, mean
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows to fit"),
        ("x,y\n1,\n", "1 have a missing value"),
        ("x,y,x\n1,2,3\n", "2 columns are named 'x'"),
        ("1,2\n3,4\n", "no column is named 'y'"),
        ("Title\nx y\n1 2\n\n3\n", "row 5: the header has 2 columns and this row has 1"),
        ("x,y\n1,2\n3,4,5\n", "row 3: the header has 2 columns and this row has 3"),
        ('x,y,z\n1,2,a\n3,4,"b\n5,6,c\n', "row 3: a quotation mark is never closed"),
        ("x,y\n1,2\n \n2,3\nn.d.,4\n", "row 5, column 'x': 'n.d.' is not a number"),
        ("x,y\nn.d.,4\n1,2\n2,3\n", "row 2, column 'x': 'n.d.' is not a number"),
        ("x,y\n5%,4\n6%,2\n", "row 2, column 'x': '5%' is not a number"),
        ("x,y\nn.d.,4\n−1,2\n", "row 2, column 'x': 'n.d.' is not a number"),
        ("x,y\nblank,4\n10%,2\n", "row 2, column 'x': 'blank' is not a number"),
        ("x,y,\n0,1,\n1,3,\nx,y,note\n3,50,a\n", "row 4, column 'y': 'y' is not a number"),
        ('x,y,z\n0,1,a\n1,3,"big\n2,2,b\n4,4,"odd" one\n', "row 3: a quoted cell runs on"),
        ('x\ty\tz\n0\t1\ta\n1\t3\t"\n2\t2\t"\n', "row 3: a quoted cell runs on"),
        ("x,y\n1,2\n2,inf\n", "row 3, column 'y': inf is not finite"),
        ("x\ty\n1\t1,234\n2\t987\n", "row 2, column 'y': '1,234' has a comma that may mark"),
        ("x;y\n1;1.234\n2;987\n", "row 2, column 'y': '1.234' has a point that may mark"),
        ("x;y\n1;1,5\n2;2.5\n", "row 3, column 'y': '2.5' has a point, unlike other"),
        ("x;y\n1;1.234,5\n", "'1.234,5' is not a plain number. Give the decimal mark"),
    ],
)
def test_bad_tables(write, content, message):
    with pytest.raises(sd.InputError, match=re.escape(message)):
        sd.fit_table(write(content), "y ~ x")

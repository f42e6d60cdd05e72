import re
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import io, sparse

import seqdice as sd
from seqdice.io.formats.transitions.opening import read_matrix

MATRIX = [[0.75, 0.25], [0.5, 0.5]]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("0.75 0.25\n  0.5   0.5", None),
        ("# a comment\r\n0.75,0.25,\r\n\r\n0.5,0.5,\r\n,,\r\n", None),
        ("0,75;0,25\n0,5;0,5\n".encode("utf-16"), None),
        ("The weather in 2020\n3/4\t1/4\n1/2\t1/2\n", None),
        ('{"matrix": [[0.75, 0.25], [0.5, 0.5]]}', None),
        ("sun,rain\n0.75,0.25\n0.5,0.5\n", ["sun", "rain"]),
        ("sun 0.75 0.25\nrain 0.5 0.5\n", ["sun", "rain"]),
        ('"sun" "light rain"\n"sun" 0.75 0.25\n"light rain" 0.5 0.5\n', ["sun", "light rain"]),
        ("Title\nfrom,rain,sun\nsun,0.25,0.75\nrain,0.5,0.5\n", ["sun", "rain"]),
        (",0,1\n0,0.75,0.25\n1,0.5,0.5\n", ["0", "1"]),
        ("state\t5\t7\n5\t0.75\t0.25\n7\t0.5\t0.5\n", ["5", "7"]),
        ("1,2\n0.75,0.25\n0.5,0.5\n", ["1", "2"]),
    ],
)
def test_text(write, text, labels):
    matrix, found = read_matrix(write(text))
    assert (np.array(matrix).tolist(), found) == (MATRIX, labels)


def test_binary_and_sparse_files(tmp_path):
    np.save(tmp_path / "m.npy", MATRIX)
    sparse.save_npz(tmp_path / "m.npz", sparse.csr_array(MATRIX))
    io.mmwrite(tmp_path / "m.mtx", sparse.coo_array(MATRIX))
    for path in tmp_path.iterdir():
        assert sd.stationary(path) == pytest.approx([2 / 3, 1 / 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("1,0,0\n0,1\n0,0,1\n", "line 2: there are 2 cells"),
        ("1,0,0\n0,one,0\n0,0,1\n", "line 2: 'one' is not a number"),
        ("1,0\n0,1\n0,1\n", "square"),
        (",a,c\na,1,0\nb,0,1\n", "the row 'b' has no column"),
        ("a,0.5,0.5\nb,0.2,0.7\n", r"Row 1 \('b'\) sums to 0.9"),
        ('{"rows": 1}', "cannot be read"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(sd.InputError, match=message):
        sd.stationary(write(text))


COUNTS = [["A", 2, 2, 1], ["B", 2, 1, 1], ["C", 1, 1, 1]]
MARGINS = [*([*row, sum(row[1:])] for row in COUNTS), ["All", 5, 4, 3, 12]]
TWELFTHS = {"A": 5 / 12, "B": 4 / 12, "C": 3 / 12}
PIVOT = [["", "A", "B", "C"], ["A", 2, 2, 1], ["B", 2, 1, ""], ["C", 1, "", ""]]
NINTHS = {"A": 5 / 9, "B": 3 / 9, "C": 1 / 9}
EDGES = [[1, 2, 1], [2, 1, 0.5], [2, 2, 0.5]]
THIRDS = {"1": 1 / 3, "2": 2 / 3}


@pytest.fixture(params=[",", ";", "\t", "|", "xlsx", "indented xlsx"])
def grid(request, write):
    """Rows of cells as a file of each kind."""

    def make(rows):
        if "xlsx" not in request.param:
            return write("".join(request.param.join(map(str, row)) + "\n" for row in rows))
        book = openpyxl.Workbook()
        for row in rows:
            indent = [None] * request.param.count("indented")
            book.active.append([*indent, *(None if cell == "" else cell for cell in row)])
        book.save(path := write(b""))
        return path

    return make


def solved(path):
    distribution = sd.stationary(path, normalize=True)
    labels = read_matrix(path)[1] or range(len(distribution))
    return pytest.approx(dict(zip(labels, distribution, strict=True)))


def renamed(rows, names):
    return [[names.get(cell, cell) for cell in row] for row in rows]


@pytest.mark.parametrize(
    ("rows", "expected", "remark"),
    [
        (PIVOT, NINTHS, "3 blank cells as 0"),
        ([PIVOT[0], PIVOT[1], PIVOT[2][:3], PIVOT[3][:2]], NINTHS, "3 blank cells"),
        ([["Table", 1], ["Counts"], PIVOT[0], *PIVOT[:0:-1], ["Source: us"]], NINTHS, "title"),
        (renamed(PIVOT, {"A": 7, "B": 8, "C": 9}), {"7": 5 / 9, "8": 3 / 9, "9": 1 / 9}, "blank"),
        ([row[1:] for row in PIVOT], NINTHS, "blank"),
        ([["", 1, 1], [1, "", 1], [1, 1, ""]], dict.fromkeys(range(3), 1 / 3), "blank"),
        (
            [PIVOT[0], ["A", "-", 1, ""], ["B", 1, "", 1], ["C", "", 1, ""]],
            {"A": 0.25, "B": 0.5, "C": 0.25},
            "blank",
        ),
        (
            [["from", "A", "B"], ["A", 1, 1], ["B", 1, 1], ["C", 1, 1]],
            {"A": 0.5, "B": 0.5, "C": 0},
            "Nothing enters 'C'",
        ),
        ([["row_0", "A", "B", "C", "All"], *MARGINS], TWELFTHS, "totals: the row 'All'"),
        ([["", "A", "B", "C", "Total"], *MARGINS[:3]], TWELFTHS, "the column 'Total'"),
        ([["", "A", "B", "C"], ["Sum", 5, 4, 3], *COUNTS], TWELFTHS, "the row 'Sum'"),
        (
            [
                ["Count of id", "Column Labels"],
                ["Row Labels", "A", "B", "C", "Grand Total"],
                *renamed(MARGINS, {"All": "Grand Total"}),
            ],
            TWELFTHS,
            "Count of id",
        ),
        (
            renamed([["from", "A", "B", "C", "All"], *MARGINS], {"A": 1, "B": 2, "C": 3}),
            {"1": 5 / 12, "2": 4 / 12, "3": 3 / 12},
            "totals",
        ),
        (
            [
                ["", "a", "b", "Total"],
                ["a", "90%", "10%", "100%"],
                ["b", "50%", "50%", "100%"],
                ["Total", "80%", "20%", "100%"],
            ],
            {"a": 5 / 6, "b": 1 / 6},
            "totals",
        ),
        (renamed([PIVOT[0], *COUNTS], {"C": "All"}), {"A": 5 / 12, "B": 4 / 12, "All": 0.25}, "^$"),
        (
            renamed([PIVOT[0], *COUNTS], {"A": "Total"}),
            {"Total": 5 / 12, "B": 4 / 12, "C": 0.25},
            "^$",
        ),
        (
            renamed([PIVOT[0], *COUNTS], {"A": "start", "C": "end"}),
            {"start": 5 / 12, "B": 4 / 12, "end": 0.25},
            "^$",
        ),
        (
            [["start", "B", "end"], *(row[1:] for row in COUNTS)],
            {"start": 5 / 12, "B": 4 / 12, "end": 0.25},
            "^$",
        ),
        (
            [["", "to B", "to A"], ["from A", 1, 9], ["from B", 5, 5]],
            {"from A": 5 / 6, "from B": 1 / 6},
            "^$",
        ),
        ([PIVOT[0], COUNTS[0], ["#B", 9, 9, 9], *COUNTS[1:]], TWELFTHS, "as comments"),
        ([["from", "to", "p"], *EDGES], THIRDS, "^$"),
        (
            [["A list"], ["weight", "Target", "Source"], *(row[::-1] for row in EDGES)],
            THIRDS,
            "A list",
        ),
        (
            [["", "from_state", "to_state", "n"], *([at, *row] for at, row in enumerate(EDGES))],
            THIRDS,
            "^$",
        ),
        ([["a", "b", "count"], *EDGES], THIRDS, "as a transition"),
        ([["from", "to"], [1, 2], [2, 1], [2, 2]], THIRDS, "^$"),
        ([["from", "to", "n"], *EDGES, ["Total", "", 2]], THIRDS, "as a total"),
        ([[1, 1, 0], *EDGES], THIRDS, "as a transition"),
        (
            [["x y", "z", 4], ["z", "x y", 2], ["z", "z", 1], ["z", "z", 1]],
            {"x y": 1 / 3, "z": 2 / 3},
            "Added",
        ),
        ([["", "a", "b"], ["a", "90%", "10 %"], ["b", "1/2", 0.5]], {"a": 5 / 6, "b": 1 / 6}, "^$"),
        ([["a", "1 200", 300], ["b", 50, 950]], {"a": 0.2, "b": 0.8}, "^$"),
    ],
)
def test_layouts(grid, caplog, rows, expected, remark):
    assert expected == solved(grid(rows))
    assert re.search(remark, caplog.text)


@pytest.mark.parametrize(
    "text",
    [
        "     [,1] [,2]\n[1,]  0.9  0.1\n[2,]  0.5  0.5\n",
        "> P\n     [,1]\n[1,]  0.9\n[2,]  0.5\n     [,2]\n[1,]  0.1\n[2,]  0.5\n",
        "    to\nfrom   a   b\n   a 0.9 0.1\n   b 0.5 0.5\n",
        "     to\nfrom   1  2 Sum\n  1    9  1  10\n  2    5  5  10\n  Sum 14  6  20\n",
        "   \n    1 2\n  1 9 1\n  2 5 5\n",
        '       "to" "a" "b"\n"from"\n"a"  9   1\n"b"  5   5\n',
        '"V1" "V2"\n"1" 0.9 0.1\n"2" 0.5 0.5\n',
        '"","V1","V2"\n"1",0.9,0.1\n"2",0.5,0.5\n',
        '"";"X2";"X1"\n"1";0,1;0,9\n"2";0,5;0,5\n',
        '"","Var1","Var2","Freq"\n"1","a","a",9\n"2","b","a",5\n"3","a","b",1\n"4","b","b",5\n',
        '"from" "to" "n"\n"1" 1 1 9\n"2" 2 1 5\n"3" 1 2 1\n"4" 2 2 5\n',
        "to    2  1\nfrom\n1     1  9\n2     5  5\n",
        "[[0.9 0.1]\n [0.5 0.5]]\n",
        "Table 1\n90 % 10 %\n50 % 50 %\n",
        "0,9 0,1\n0,5 0,5\n",
        "from \\ to a b\na 9 1\nb 5 5\n",
        "From,To\n,a,b\na,9,1\nb,5,5\n",
        ",,To,\n,,a,b\nFrom,a,9,1\n,b,5,5\n",
        "# to from p\n1 1 0.9\n2 1 0.1\n1 2 0.5\n2 2 0.5\n",
        "next_state,state,p\na,a,0.9\nb,a,0.1\na,b,0.5\nb,b,0.5\n",
        "| | a | b |\n|---|---|---|\n| a | 0.9 | 0.1 |\n| b | 0.5 | 0.5 |\n",
        '"9,000,000","1,000,000"\n"1,500",1500\n',
        "9.000.000;1.000.000\n1.500;1500\n",
        "1,800;0,200\n1,000;1\n",
    ],
)
def test_as_programs_print_them(write, text):
    assert sd.stationary(write(text), normalize=True) == pytest.approx([5 / 6, 1 / 6])


def test_a_crosstab_in_every_format(tmp_path):
    pairs = [
        (row[0], to)
        for row in COUNTS
        for to, n in zip("ABC", row[1:], strict=True)
        for _ in range(n)
    ]
    table = pd.crosstab(*map(pd.Series, zip(*pairs, strict=True)), margins=True)
    for kind, suffix in [("csv", "csv"), ("excel", "xlsx"), ("parquet", "pq"), ("string", "txt")]:
        getattr(table, f"to_{kind}")(path := tmp_path / f"table.{suffix}")
        assert solved(path) == TWELFTHS


def test_the_visible_sheet_with_numbers(tmp_path, caplog):
    book = openpyxl.Workbook()
    sheets = {"Old": [[1, 9], [9, 1]], "Notes": [["About"]], "P": [[0.7, 0.3], [0.2, 0.8]]}
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book["Old"].sheet_state = "hidden"
    book.save(tmp_path / "book.xlsx")
    assert sd.stationary(tmp_path / "book.xlsx") == pytest.approx([0.4, 0.6])
    assert "Read the sheet 'P', and left out 'Sheet', 'Old' (hidden), 'Notes'" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (',a,b\na,"1,200",300\nb,50,950\n', "line 2: the comma in '1,200' could mark"),
        ("1,200;300\n50;950\n", "line 1: the comma in '1,200' could mark"),
        ("1.200\t300\n50\t950\n", "line 1: the point in '1.200' could mark"),
        ('from,to,n\na,b,"1,200"\na,a,300\nb,a,5\n', "line 2: the comma"),
        ("0,5;0,5\n0.5;0.5\n", "another decimal mark"),
        ("1,2,1\n2,1,0.5\n2,2,0.5\n", "a 3 × 3 matrix or a list"),
        ("2,1,3\n1,4,5\n3,5,8\n", "could be totals or a state"),
        (",a,b,Total\na,2,1,3\nb,1,4,5\nTotal,3,9,8\n", "only its column adds up"),
        ("to,a,b\na,9,5\nb,1,5\n", "Transpose the matrix"),
        (",a,b\na,1,NA\nb,1,1\n", "line 2: 'NA' is not a number. Write 0"),
        (",a,b\na,1,1\nb,,\n", "the column 'b' has no row"),
        ("  a b\na 1 1\nb 1\n", "line 3: there are 2 cells"),
        (",a,b\na,1,1\nb,1,1\n\n,a,b\na,1,2\nb,3,4\n", "line 5"),
        ("from,to,n,p\na,b,2,1\nb,a,3,1\n", "'n' and 'p' could each be the weight"),
        ("1,1,1\n1,1,1_0\n1,1,1\n", "'1_0' is not a number"),
        ("3,1,\n1,2,1\n3,,\n", "line 1: this could be the states' numbers"),
        ("from,to,n\na,b,\nb,a,1\n", "line 2: the transition has no weight"),
    ],
)
def test_what_has_two_readings_is_refused(write, text, message):
    with pytest.raises(sd.InputError, match=re.escape(message)):
        sd.stationary(write(text), normalize=True)


def test_text_needs_no_extra(write):
    program = (
        "import sys, seqdice; print(*seqdice.stationary(sys.argv[1]));"
        "print(*{'pyarrow', 'pandas', 'python_calamine'} & {*sys.modules})"
    )
    output = subprocess.check_output([sys.executable, "-c", program, write("0,1\n1,0\n")])
    assert output.split() == [b"0.5", b"0.5"]


def test_only_a_column_named_like_a_weight_is_one(grid):
    rows = [[1, 2, 7], [2, 1, 8], [2, 2, 8]]
    with pytest.raises(sd.InputError, match="'id' could be the weight"):
        sd.stationary(grid([["from", "to", "id"], *rows]), normalize=True)
    assert solved(grid([["from", "to", 0], *rows])) == THIRDS


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (["Start", "P", "End"], [[0, 1, 0], [0, 0.5, 0.5], [1, 0, 0]]),
        (["Current", "Late", "N"], [[8, 2, 1], [3, 5, 2], [2, 1, 7]]),
        ([], [[0, 1, 0, 0], [1, 0, 0, 0], [2, 1, 1, 1], [3, 0, 1, 2]]),
    ],
)
def test_a_square_is_no_list(grid, header, rows):
    matrix, labels = read_matrix(grid([header, *rows]))
    assert (matrix.tolist(), labels) == (rows, header or None)


@pytest.mark.parametrize(("up", "down"), ["+-", "↑↓"])
def test_states_that_are_symbols(grid, up, down):
    assert solved(grid([["", up, down], [down, 5, 5], [up, 9, 1]])) == {up: 5 / 6, down: 1 / 6}
    steps = [["from", "to"], [up, down], [down, up], [down, down]]
    assert solved(grid(steps)) == {up: 1 / 3, down: 2 / 3}


def test_labels_and_numbers_are_not_taken_for_each_other(grid, write):
    rows = [["a", "b", "Sum"], [0.9, 0.1, 1], [0.5, 0.5, 1]]
    assert solved(grid(rows)) == {"a": 5 / 6, "b": 1 / 6}
    assert solved(write(",1.1,1.10\n1.1,9,1\n1.10,5,5\n")) == {"1.1": 5 / 6, "1.10": 1 / 6}
    with pytest.raises(sd.InputError, match="the states' numbers, or a row that starts with"):
        sd.stationary(grid([["", 2, 3], [1, 9, 1], [2, 5, 5]]), normalize=True)


@pytest.mark.parametrize("states", [["a", "b"], [0, 1]])
@pytest.mark.parametrize("index", [True, False])
def test_a_stacked_frame(write, states, index):
    stacked = pd.DataFrame(MATRIX, states, states).stack().reset_index()
    assert sd.stationary(write(stacked.to_csv(index=index))) == pytest.approx([2 / 3, 1 / 3])

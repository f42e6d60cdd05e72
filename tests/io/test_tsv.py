import io
import itertools
import re

import numpy as np
import pytest

import seqdice as sd

CELLS = [
    "".join(cell) for n in range(4) for cell in itertools.product('=+-@"1.é\t\n\0\x7f', repeat=n)
]


def written(table, **options):
    sd.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue().decode()


def plain_cell(cell):
    cell = re.sub(r"[\x00-\x1f\x7f]", " ", cell)
    is_number = re.fullmatch(r"[-+]?[0-9.]*", cell)
    return "'" * (cell[:1] in tuple('=+-@"') and not is_number) + cell


def test_every_short_cell_is_written_as_text():
    lines = written(sd.Table(cell=np.array(CELLS, object), n=np.arange(len(CELLS))))
    assert lines == "cell\tn\n" + "".join(f"{plain_cell(c)}\t{n}\n" for n, c in enumerate(CELLS))


def test_headings_are_guarded_too():
    assert written(sd.Table(**{"=a": [1], "b\nc": [2]})) == "'=a\tb c\n1\t2\n"


def test_bed_keeps_names_as_they_are():
    assert written(sd.Table(record=["=a"], start=[0], stop=[1]), bed=True) == "=a\t0\t1\n"


@pytest.mark.parametrize(
    ("cells", "expected"), [([True, False], "True\nFalse\n"), ([None, "a"], "None\na\n")]
)
def test_other_values_are_spelled(cells, expected):
    assert written(sd.Table(x=cells)) == "x\n" + expected


def test_bytes_and_dates_are_written_as_text():
    table = sd.Table(word=np.array(["é".encode()]), day=np.array(["2020-01-01"], "datetime64[ns]"))
    assert written(table).startswith("word\tday\né\t2020-01-01")

"""The quick reader of plain rows must give what Arrow gives, or leave the chunk to it."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import seqdice as sd
from seqdice.io.tables import delimited
from seqdice.io.tables.plain_chunks import PlainSplitter


def split(text, **columns):
    columns = {"numbers": [], "labels": [], "names": []} | columns
    width = text.partition("\n")[0].count("\t") + 1
    return PlainSplitter(width, "\t", ".", ["NA"], **columns).split(memoryview(text.encode()))


def numbers_of(cells):
    batch = split("".join(f"{cell}\tx\n" for cell in cells), numbers=[0])
    return batch and batch.columns[0].to_numpy()


@pytest.mark.parametrize("style", ["r", ".18e", ".15g", ".17g", ".3f"])
def test_numbers_are_the_nearest_doubles(level, style):
    rng = np.random.default_rng(0)
    reach = 12 if style == ".3f" else 250
    values = rng.normal(size=30_000) * 10.0 ** rng.integers(-reach, reach, 30_000)
    values = values[(abs(values) < 1e14) | (abs(values) > 1e24)]  # between, some are exact ties
    cells = [repr(x) if style == "r" else format(x, style) for x in values.tolist()]
    assert numbers_of(cells).tolist() == list(map(float, cells))


def test_spellings(level):
    cells = ["+1", "-0", ".5", "5.", " 7", '"8"', "1E+2", "0." + "0" * 30 + "12", "9" * 19]
    assert numbers_of(cells).tolist() == [float(cell.strip('"')) for cell in cells]
    assert np.isnan(numbers_of(["", "NA", "NaN", "nan"])).all()
    ties = "9007199254740993", "1.00000000000000011102230246251565404236316680908203125"
    for cell in (
        *ties,
        "1e400",
        "1e-320",
        "1e",
        "-",
        ".",
        "1,5",
        "0x1",
        "inf",
        "1 2",
        "1e99999999999",
    ):
        assert numbers_of(["1", cell]) is None, cell


def test_labels(level):
    cells = ["a", "NA", '"NA"', "", "a", "é" * 9, "x" * 8, "x" * 16, "x" * 15 + "y", '"b\tc"', "a"]
    batch = split("".join(f"{cell}\t1\n" for cell in cells), labels=[0], names=[0])
    expected = [None if cell == "NA" else cell.strip('"') for cell in cells]
    assert batch.columns[0].to_pylist() == batch.names[0].to_pylist() == expected
    assert len(batch.columns[0].dictionary) == len(set(cells))


ODD = ["", " ", "NA", '"NA"', "n/a", "#", "1,5", "1.500", "Total", "x y z", '"', '"a""b"', '"\n"']
ODD += ["\n", "\r", "é", "\xa0", ";", "\t", "2024-01-01", "1e999", "-999", " 3", "a ", '"4"']


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.integers(0, 29), st.integers(0, 3), st.sampled_from(ODD)), max_size=3),
    st.sampled_from(",;\t "),
    st.sampled_from([{}, {"missing": "-999"}, {"decimal": ","}]),
    st.sampled_from([40, 200]),
)
def test_odd_cells_mean_the_same_either_way(write, changes, separator, options, size):
    mark = options.get("decimal", "," if separator == ";" else ".").replace(separator, "")
    rows = [[f"s{n}", f"{n % 7}{mark}5", "ab"[n % 2], f"{n * n % 11}"] for n in range(30)]
    for row, column, cell in changes:
        rows[row][column] = cell
    path = write("\n".join(map(separator.join, [["id", "x", "g", "y"], *rows])))

    def outcome():
        try:
            return sd.fit_table(path, "y ~ x + g", **options).summary()
        except sd.InputError as error:
            return str(error)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "CHUNK_SIZE", size)
        quick = outcome()
        patch.setattr(PlainSplitter, "split", lambda *_: None)
        assert quick == outcome()

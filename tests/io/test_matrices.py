import numpy as np
import pytest
from scipy import io, sparse

import seqdice as sd
from seqdice.io.matrices import read_matrix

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

"""Rows by record or window, however blocks, batches and an executor's shares cut them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import plain_count, random_text, tiny_blocks, wrap

import seqdice as sd
from seqdice.io.sequences import windows


def plain_rows(records, k, width, step):
    for name, text in records:
        if width is None:
            yield name, plain_count([text], k)
            continue
        for start in range(0, len(text), step):
            stop = min(start + width, len(text))
            if start == 0 or start - step + width < stop:
                yield f"{name}:{start}-{stop}", plain_count([text[start:stop]], k)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("remote", [False, True])
@given(
    lengths=st.lists(st.integers(0, 90), min_size=1, max_size=4),
    shape=st.sampled_from([(None, None), (3, 3), (5, 1), (40, 3), (4, 9), (200, 7)]),
    cuts=st.tuples(st.integers(3, 40), st.integers(10, 200)),
    cells=st.sampled_from([20, 150, 10**6]),
)
def test_against_plain_rows(write, sparse, remote, lengths, shape, cuts, cells):
    records = [(f"r{n}", random_text(length, "ACGTACGTN", n)) for n, length in enumerate(lengths)]
    path = write("".join("\n".join([f">{name}", *wrap(text, 13), ""]) for name, text in records))
    with (
        tiny_blocks(*cuts),
        mock.patch.object(windows, "_CELLS_PER_BATCH", cells),
        ThreadPoolExecutor(2) if remote else nullcontext() as executor,
    ):
        matrix = sd.kmer_matrix(
            [path, write(""), path], 3, *shape, sparse=sparse, executor=executor
        )
    table = matrix.counts.toarray() if sparse else matrix.counts
    found = [
        (name, dict(zip(matrix.words[row > 0], row[row > 0], strict=True)))
        for name, row in zip(matrix.names, table, strict=True)
    ]
    assert found == list(plain_rows(records * 2, 3, *shape))

import copy
import pickle
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import seqdice as sd
from seqdice.linear import summation

RNG = np.random.default_rng(0)
X = RNG.normal(size=(5000, 40)) * (RNG.random((5000, 40)) < 0.2)
Y, W = RNG.normal(size=5000), RNG.random(5000)
CSR = sparse.csr_array(X)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(summation, "_NUMBERS_PER_PART", 1)
    monkeypatch.setattr(summation, "_PRODUCTS_PER_PART", 50_000)


@pytest.mark.parametrize(
    ("inputs", "size", "basis"),
    [
        (X, X.nbytes, None),
        (X.astype(np.float32), X.nbytes // 2, None),
        (pd.DataFrame(X), X.nbytes, None),
        (CSR, CSR.data.nbytes + CSR.indices.nbytes + CSR.indptr.nbytes, None),
        (X[:, 0], X.nbytes // 40, [np.sin]),
    ],
)
@pytest.mark.parametrize("replicates", [False, True])
def test_progress_rises_to_the_bytes_of_the_input(small_parts, inputs, size, basis, replicates):
    calls = []

    def record(done, total):
        calls.append((done, total, threading.get_ident()))

    options = {"basis": basis, "replicates": replicates, "threads": 3}
    fit = sd.least_squares(inputs, Y, W, progress=record, **options)
    done, totals, threads = zip(*calls, strict=True)
    assert len(done) > 3
    assert (np.diff([0, *done]) > 0).all()
    assert {*totals} == {done[-1]} == {size + Y.nbytes + W.nbytes}
    assert {*threads} == {threading.get_ident()}
    assert fit.summary() == sd.least_squares(inputs, Y, W, **options).summary()


def test_progress_can_stop_a_fit(small_parts):
    def stop(done, total):
        assert done < total
        raise TimeoutError

    with pytest.raises(TimeoutError):
        sd.least_squares(X, Y, progress=stop)


def peak_memory(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_too_many_terms_are_refused_before_the_sums_are_made(form):
    wide = form(np.ones((10, 3000)))

    def refused():
        with pytest.raises(sd.InputError, match=r"3,000 terms needs 86\d MB .* 100 MB may"):
            sd.least_squares(wide, Y[:10], max_memory=1e8)

    assert peak_memory(refused) < 5e6


def test_a_limit_that_suffices_is_kept_and_changes_nothing():
    wide = np.random.default_rng(1).normal(size=(5000, 500))
    fits = []
    peak = peak_memory(lambda: fits.append(sd.least_squares(wide, Y, threads=8, max_memory=3e7)))
    assert peak < 3e7
    np.testing.assert_array_equal(fits[0].coef, sd.least_squares(wide, Y).coef)


def test_many_sparse_rows_count():
    tall = sparse.csr_array((10**6, 40))
    with pytest.raises(sd.InputError, match="10 MB may be used"):
        sd.least_squares(tall, np.zeros(10**6), max_memory=1e7)


def test_too_many_groups_are_refused_and_nothing_is_added(small_parts):
    stream = sd.LeastSquares(replicates=True, max_memory=300_000)
    stream.update(np.arange(5000) % 10, Y)
    with pytest.raises(sd.InputError, match="groups of its replicates"):
        stream.update(np.arange(5000), Y)
    assert stream.solve().lack_of_fit().df == (8, 4990)


@pytest.mark.parametrize(
    "derive",
    [copy.copy, lambda a: pickle.loads(pickle.dumps(a)), lambda a: sum([a, sd.LeastSquares()])],
)
def test_the_limit_goes_with_the_accumulator(derive):
    with pytest.raises(sd.InputError, match="may be used"):
        derive(sd.LeastSquares(max_memory=10_000)).update(X, Y)


def test_the_limit_holds_for_rows_that_came_by_addition():
    unlimited = sd.LeastSquares()
    unlimited.update(X, Y)
    with pytest.raises(sd.InputError, match="may be used"):
        (sd.LeastSquares(max_memory=10_000) + unlimited).solve()


@pytest.mark.parametrize("bad", [0, 0.5, "1G"])
def test_a_bad_limit_is_refused_at_once(bad):
    with pytest.raises(sd.InputError, match="max_memory must be"):
        sd.LeastSquares(max_memory=bad)

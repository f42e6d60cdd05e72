import copy
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import seqdice as sd

RNG = np.random.default_rng(0)
X = RNG.integers(-5, 6, size=(300, 40)) * (RNG.random((300, 40)) < 0.2)
Y, W = RNG.normal(size=300), RNG.random(300)


def by_lstsq(columns, y=Y, weights=1.0):
    roots = np.sqrt(weights * np.ones(len(y)))
    return np.linalg.lstsq(np.c_[np.ones(len(y)), columns] * roots[:, None], y * roots)[0]


def halves_of_each_entry(dense):
    """Sparse rows that hold every entry twice, out of order."""
    rows, columns = np.nonzero(np.c_[dense, dense])
    ends = np.searchsorted(rows, np.arange(len(dense) + 1))
    columns %= dense.shape[1]
    return sparse.csr_array((dense[rows, columns] / 2, columns, ends), dense.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.ndarray.tolist,
        lambda x: np.asfortranarray(x, float),
        lambda x: x.astype(np.float32),
        lambda x: x.astype(">f8"),
        lambda x: np.repeat(x[::-1] * 1.0, 2, axis=1)[::-1, ::2],
        pd.DataFrame,
        sparse.csr_array,
        sparse.coo_matrix,
        halves_of_each_entry,
    ],
)
@pytest.mark.parametrize("weights", [None, W])
def test_forms_of_input(level, form, weights):
    fit = sd.least_squares(form(X), Y, weights)
    np.testing.assert_allclose(fit.coef, by_lstsq(X, Y, 1 if weights is None else W), atol=1e-13)


@pytest.mark.parametrize("columns", [*range(1, 18), 300])
def test_every_width(level, columns):
    rng = np.random.default_rng(columns)
    x, y = rng.normal(size=(517, columns)), rng.normal(size=517)
    np.testing.assert_allclose(sd.least_squares(x, y).coef, by_lstsq(x, y), atol=1e-13)


def test_sparse_and_dense_chunks_mix():
    stream = sd.LeastSquares(replicates=True)
    for number, rows in enumerate(np.array_split(np.arange(600) % 300, 31)):
        stream.update(
            X[rows] if number % 2 else sparse.csr_array(X[rows]), Y[rows] + 1e6 + number % 3
        )
    assert stream.solve().lack_of_fit().df == (300 - 41, 300)
    shifts = np.concatenate(
        [[n % 3] * len(r) for n, r in enumerate(np.array_split(range(600), 31))]
    )
    expected = by_lstsq(np.r_[X, X], np.r_[Y, Y] + shifts)
    np.testing.assert_allclose(stream.solve().coef[1:], expected[1:], atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_threads_change_no_bit(form):
    rng = np.random.default_rng(1)
    x = form(rng.normal(size=(60_000, 40)) * (rng.random((60_000, 40)) < 0.6))
    y = rng.normal(size=60_000)
    one, three = (sd.least_squares(x, y, threads=threads) for threads in (1, 3))
    assert np.array_equal(one.coef, three.coef)
    assert np.array_equal(one.stderr, three.stderr)


def test_a_memory_map_is_not_copied(tmp_path):
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (3_000_000, 6))
    x[:] = np.random.default_rng(0).random(x.shape, np.float32)
    sd.least_squares(x[:9], x[:9, 0])
    tracemalloc.start()
    fit = sd.least_squares(x, x[:, 2], threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2
    assert fit.coef[3] == pytest.approx(1)


def test_frames_keep_names_and_match_by_them():
    frame = pd.DataFrame(X[:, :2], columns=["dose", "age"])
    stream = sd.LeastSquares(basis=sd.Polynomial(2))
    stream.update(frame[:100], Y[:100])
    stream.update(frame[100:][["age", "dose"]], Y[100:])
    dose, age = X[:, :2].T
    assert stream.solve().terms == ["Intercept", "dose", "age", "dose^2", "dose:age", "age^2"]
    np.testing.assert_allclose(
        stream.solve().coef, by_lstsq(np.c_[dose, age, dose**2, dose * age, age**2])
    )


def test_a_polynomial_in_some_columns():
    a, b, c = (X[:, :3] + 50.0).T
    fit = sd.least_squares({"a": a, "b": b, "c": c}, Y, basis=sd.Polynomial(3, ["a", 2]))
    columns = np.c_[a, b, c, a * a, a * c, c * c, a**3, a * a * c, a * c * c, c**3]
    assert fit.terms[-3:] == ["a^2:c", "a:c^2", "c^3"]
    np.testing.assert_allclose(fit.coef, by_lstsq(columns), rtol=1e-5)


def test_a_sparse_polynomial_in_small_updates():
    x = np.c_[1000 + W, X]
    stream = sd.LeastSquares(basis=sd.Polynomial(2, [0, 1]))
    for rows in np.array_split(np.arange(300), [1, 2, 50, 51, 200]):
        stream.update(sparse.csr_array(x[rows]), Y[rows], W[rows])
    dense = sd.least_squares(x, Y, W, basis=sd.Polynomial(2, [0, 1]))
    np.testing.assert_allclose(stream.solve().coef, dense.coef, rtol=1e-13)
    predicted = stream.solve().predict(sparse.csr_array(x))
    np.testing.assert_allclose(predicted.to_pandas(), dense.predict(x).to_pandas())


def test_a_list_of_functions(tmp_path):
    basis = [np.sin, lambda x: x**2]
    fit = sd.least_squares(W, Y, basis=basis)
    assert fit.terms == ["Intercept", "sin", "f2"]
    np.testing.assert_allclose(fit.coef, by_lstsq(np.c_[np.sin(W), W**2]))
    fit.save(tmp_path / "fit.npz")
    loaded = sd.load(tmp_path / "fit.npz")
    assert loaded.summary() == fit.summary()
    with pytest.raises(sd.InputError, match="with_basis"):
        loaded.predict([1])
    assert loaded.with_basis(basis).predict([1])["mean"] == fit.predict([1])["mean"]


@pytest.mark.parametrize("rows", [0, 200])
def test_saving_and_pickling_resume_a_stream(tmp_path, rows):
    stream = sd.LeastSquares(basis=sd.Polynomial(2), replicates=True)
    stream.update(X[:rows, :2], Y[:rows], W[:rows])
    stream.save(tmp_path / "stream.npz")
    expected = sd.least_squares(X[:, :2], Y, W, basis=sd.Polynomial(2), replicates=True).summary()
    for resumed in (sd.load(tmp_path / "stream.npz"), pickle.loads(pickle.dumps(stream))):
        resumed.update(X[rows:, :2], Y[rows:], W[rows:])
        assert resumed.solve().summary() == expected


def test_a_sparse_update_changes_no_copy_sum_or_fit():
    stream = sd.LeastSquares()
    stream.update(sparse.csr_array(X), Y)
    others, fit = [copy.copy(stream), stream + sd.LeastSquares(), sum([stream])], stream.solve()
    before = pickle.dumps([others, fit])
    stream.update(sparse.csr_array(X[:2]), Y[:2])
    assert pickle.dumps([others, fit]) == before


def spoilt(values, place, value):
    values = np.array(values, object if isinstance(value, str) else float)
    values[place] = value
    return values


@pytest.mark.parametrize(
    ("x", "y", "weights", "message"),
    [
        (spoilt(X, (7, 3), np.nan), Y, None, "X, row 7, column 3: nan is not finite"),
        (spoilt(X, (7, 3), np.inf), Y, W * 0, "X, row 7, column 3: inf is not finite"),
        (sparse.csr_array(spoilt(X, (7, 3), np.inf)), Y, None, "X, row 7, column 3: inf"),
        (sparse.csr_array(spoilt(X, (7, 3), 1e200)), Y, None, "Rescale"),
        (spoilt(X, (7, 3), "2"), Y, None, "X, row 7, column 3: '2' is not a number"),
        (
            np.ma.masked_equal(spoilt(X, (7, 3), 99), 99),
            Y,
            None,
            "row 7, column 3: the value is masked",
        ),
        (X, spoilt(Y, 299, np.nan), None, "y, row 299: nan is not finite"),
        (X, Y, spoilt(W, 5, -1), "weights, row 5: -1.0 is not"),
        ([[1] * 40, [2] * 39], [1, 2], None, "X, row 1: its length differs"),
        (X[:, :39], Y, None, "40 inputs; it has 39"),
        (X, Y[:-1], None, "each of the 300 rows"),
        (X * 1j, Y, None, "real numbers"),
    ],
)
def test_a_failed_update_changes_nothing(x, y, weights, message):
    stream = sd.LeastSquares(replicates=True)
    stream.update(sparse.csr_array(X), Y)
    before = stream.solve().summary()
    with pytest.raises(sd.InputError, match=message):
        stream.update(x, y, weights)
    assert stream.solve().summary() == before


def named():
    stream = sd.LeastSquares()
    stream.update({"a": W}, Y)
    return stream


def filled(columns=1, **options):
    stream = sd.LeastSquares(**options)
    stream.update(X[:, :columns], Y)
    return stream


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: sd.LeastSquares().solve(), "no rows"),
        (lambda: sd.least_squares(X, Y, 0 * W), "no rows"),
        (lambda: filled() + filled(2), "inputs or terms"),
        (lambda: filled() + filled(intercept=False), "intercept"),
        (lambda: filled() + filled(replicates=True), "replicates"),
        (lambda: filled() + sd.LeastSquares(basis=sd.Polynomial(2)), "basis"),
        (lambda: filled(basis=[lambda x: x]) + filled(basis=[lambda x: -x]), "basis functions"),
        (lambda: named().update({"a": [1], "b": [1]}, [1]), "column 'b' that the earlier rows"),
        (lambda: filled(40, basis=sd.Polynomial(30)), "limit is 10,000"),
        (lambda: filled(basis=[lambda x: x - x.mean()]), "where chunks fall"),
        (lambda: filled(basis=[np.log]), r"row \d+, column 'log': .* is not finite"),
        (lambda: filled(2, basis=[np.sin]), "one real number a row"),
        (lambda: filled().solve().lack_of_fit(), "replicates=True"),
        (lambda: filled().solve().conf_int(95), "between 0 and 1"),
    ],
)
def test_refusals(action, message):
    with pytest.raises(sd.InputError, match=message):
        action()

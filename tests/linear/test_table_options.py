"""The progress of a fit from tables, and its limit on memory."""

import gzip
import os
import threading
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest

import seqdice as sd
from seqdice.io import text
from seqdice.io.tables import columnar, delimited, in_memory, workbook

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.normal(size=(6000, 2)), columns=["x", "y"]).assign(g=list("abc") * 2000)

WRITERS = {
    "csv": lambda path: DATA.to_csv(path, index=False),
    "csv.gz": lambda path: pd.concat([DATA] * 12).to_csv(path, index=False),  # over a read buffer
    "parquet": DATA.to_parquet,
    "parquet.gz": lambda path: path.write_bytes(gzip.compress(DATA.to_parquet())),
    "feather": lambda path: DATA.to_feather(path, chunksize=2500),
    "xlsx": lambda path: DATA.to_excel(path, index=False),
    "folder": lambda path: DATA.to_parquet(path, partition_cols=["g"]),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_SIZE", 1 << 14)
    monkeypatch.setattr(text, "_HEAD", 1 << 14)
    for module in (columnar, in_memory, workbook):
        monkeypatch.setattr(module, "BATCH_ROWS", 1000)


@pytest.fixture
def saved(tmp_path):
    def saved(kind):
        WRITERS[kind](path := tmp_path / f"table.{kind}")
        return path

    return saved


def stored_size(path):
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def progress_of(table, formula, **options):
    """The values of `done` in each pass, and the one value of `total`."""
    passes, totals, caller = [], set(), threading.current_thread()

    def progress(done, total):
        assert threading.current_thread() is caller
        if not done:
            passes.append([])
        passes[-1].append(done)
        totals.add(total)

    sd.fit_table(table, formula, progress=progress, **options)
    assert all(steps == sorted(steps) for steps in passes)
    (total,) = totals
    return passes, total


@pytest.mark.parametrize("kind", WRITERS)
def test_progress_moves_within_a_file(saved, kind):
    (steps,), total = progress_of(path := saved(kind), "y ~ x", threads=2)
    assert steps[-1] == total == stored_size(path)
    assert any(0 < done < total for done in steps)


@pytest.mark.parametrize(
    ("formula", "count"), [("y ~ x", 1), ("y ~ g", 1), ("y ~ scale(exp(center(x)))", 3)]
)
def test_each_pass_goes_through_all_the_files(saved, formula, count):
    paths = [saved("csv.gz"), saved("parquet"), saved("folder")]
    passes, total = progress_of(paths, formula)
    assert total == sum(map(stored_size, paths))
    assert [steps[-1] for steps in passes] == [total] * count


def test_progress_with_an_executor_comes_after_each_file(saved):
    paths = [saved("csv"), saved("parquet")]
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        passes, total = progress_of(paths, "y ~ g + center(x)", executor=executor)
    ends = list(accumulate(map(stored_size, paths)))
    assert (passes, total) == ([[0, *ends]] * 2, ends[-1])


def test_a_pipe_has_no_total(saved, tmp_path):
    path = saved("csv")
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
    passes, total = progress_of([pipe, path], "y ~ g + center(x)")
    assert total is None
    assert [steps[-1] for steps in passes] == [2 * stored_size(path)] * 2


def test_a_frame_has_no_total():
    (steps,), total = progress_of(DATA, "y ~ x")
    assert (len(set(steps)), total) == (7, None)


def test_an_error_in_progress_stops_the_fit(saved):
    def progress(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sd.fit_table(saved("parquet"), "y ~ x", progress=progress)


def test_many_terms_are_refused_before_any_pass():
    columns = {name: RNG.normal(size=9) for name in ["y", *(f"x{n}" for n in range(20))]}
    message = "A fit of 1,770 terms needs 301 MB of memory, and 100 MB may be used."
    with pytest.raises(sd.InputError, match=message):
        sd.fit_table(columns, "y ~ .", degree=3, max_memory=10**8, progress=pytest.fail)


def test_many_levels_are_refused_before_the_table_ends():
    steps = []
    with pytest.raises(sd.InputError, match="at least 999 terms needs 96\\.2 MB of memory"):
        sd.fit_table(
            DATA,
            "y ~ C(x, Sum)",
            max_memory=10**7,
            threads=1,
            progress=lambda *at: steps.append(at),
        )
    assert len(steps) == 3  # of seven


def test_two_spellings_of_a_level_count_once():
    labels = [spelling for n in range(30) for spelling in (f"{n}", f"{n}.0")]
    columns = {"g": labels, "y": RNG.normal(size=60)}
    assert len(sd.fit_table(columns, "y ~ C(g)", max_memory=100_000).terms) == 30


def test_a_workbook_is_held_whole_and_text_is_not(saved):
    with pytest.raises(sd.InputError, match=r"workbook .*xlsx needs .* MB of memory"):
        sd.fit_table(path := saved("xlsx"), "y ~ x", max_memory=500_000)
    assert sd.fit_table(path, "y ~ x", max_memory=1e7).n == len(DATA)
    assert sd.fit_table(saved("csv"), "y ~ x", max_memory=500_000).n == len(DATA)


def test_a_damaged_workbook_is_refused_as_such(write):
    with pytest.raises(sd.InputError, match="cannot be read"):
        sd.fit_table(write(b"PK\x03\x04 and no more"), "y ~ x", max_memory=10**6)


def test_a_limit_that_is_met_changes_nothing():
    free, limited = (sd.fit_table(DATA, "y ~ x * g", max_memory=size) for size in (None, 5000))
    assert np.array_equal(free.coef, limited.coef)


@pytest.mark.parametrize("size", [0, -1, 2.5, "1G", True])
def test_a_limit_is_a_number_of_bytes(size):
    with pytest.raises(sd.InputError, match="max_memory must be a whole number"):
        sd.fit_table(DATA, "y ~ x", max_memory=size)

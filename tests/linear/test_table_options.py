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
    "csv.gz": lambda path: DATA.to_csv(path, index=False),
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
    ("formula", "count"), [("y ~ x", 1), ("y ~ g", 2), ("y ~ scale(exp(center(x)))", 3)]
)
def test_each_pass_goes_through_all_the_files(saved, formula, count):
    paths = [saved("csv.gz"), saved("parquet"), saved("folder")]
    passes, total = progress_of(paths, formula)
    assert total == sum(map(stored_size, paths))
    assert [steps[-1] for steps in passes] == [total] * count


def test_progress_with_an_executor_comes_after_each_file(saved):
    paths = [saved("csv"), saved("parquet")]
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        passes, total = progress_of(paths, "y ~ g", executor=executor)
    ends = list(accumulate(map(stored_size, paths)))
    assert (passes, total) == ([[0, *ends]] * 2, ends[-1])


def test_a_pipe_has_no_total(saved, tmp_path):
    path = saved("csv")
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
    passes, total = progress_of([pipe, path], "y ~ g")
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

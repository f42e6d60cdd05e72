from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
import statsmodels.api as sm
from harness import SEQDICE, THREADS, peak_megabytes

import seqdice as sd

PEERS = {
    "`numpy.linalg.lstsq`": lambda design, y: np.linalg.lstsq(design, y)[0],
    "statsmodels": lambda design, y: (fit := sm.OLS(y, design).fit(), fit.bse)[0].params,
    "`X.T @ X`, `X.T @ y`": lambda design, y: np.linalg.solve(design.T @ design, design.T @ y),
}


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize("shape", [(2_000_000, 20), (400_000, 100)], ids=str)
def test_fit(race, shape, peer):
    rng = np.random.default_rng(0)
    design = rng.normal(size=shape)
    y = design @ rng.normal(size=shape[1]) + rng.normal(size=shape[0])

    def ours(threads, rows=None):
        fit = sd.least_squares(design[:rows], y[:rows], intercept=False, threads=threads)
        return fit.coef, fit.stderr

    job = f"Fit with standard errors, {shape[0]:,} × {shape[1]}"
    alone = peer == next(iter(PEERS))
    tenth = partial(ours, rows=len(y) // 10) if alone else None
    (coef, _), theirs = race(job, ours, peer, partial(PEERS[peer], design, y), tenth, 5, alone)
    np.testing.assert_allclose(coef, theirs, rtol=1e-9)


def test_memory(note, tmp_path):
    rng = np.random.default_rng(0)
    with open(path := tmp_path / "table.csv", "wb") as file:
        while file.tell() < 1e9:
            columns = {name: rng.normal(size=500_000) for name in ("y", "a", "b", "c", "d")}
            table = pa.table(columns | {"group": rng.integers(10, size=500_000)})
            pa.csv.write_csv(table, file, pa.csv.WriteOptions(include_header=not file.tell()))
    formula, plot = "y ~ a + b + c + d + C(group)", tmp_path / "fit.png"
    peak = peak_megabytes(SEQDICE, "fit", path, formula, "--plot", plot, "-t", THREADS)
    path.unlink()
    note("Peak memory, `seqdice fit --plot`, 1 GB of CSV", f"{peak:.0f} MB")

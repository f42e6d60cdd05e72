"""The second pass over a fit's rows: their diagnostics, and the sums of robust errors."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, hstack, issparse, vstack
from scipy.special import stdtr

from seqdice.arrays import Floats, compacted
from seqdice.errors import InputError
from seqdice.labels import require_same_rows
from seqdice.linear.covariance import CLUSTERED, Sandwich, dense
from seqdice.linear.estimator import Estimator, squared_norms
from seqdice.linear.rows import Rows, vector
from seqdice.linear.statistic import Design
from seqdice.linear.summation import Chunk
from seqdice.notes import warn
from seqdice.table import Table

MOST_INFLUENTIAL = 3
DIAGNOSTICS = "fitted", "residual", "leverage", "studentized", "cooks"

_ALONE = 1e-9  # 1 − leverage, below which a row is fitted by a term of its own
_OUTLIER = 0.01  # a p-value
_FEW_CLUSTERS = 10


class Observed(NamedTuple):
    """Some rows of a fit, each of positive weight."""

    numbers: NDArray[np.int64]  # as the user would count the rows
    inputs: Rows
    y: Floats
    weights: Floats
    clusters: NDArray[np.intp] | None = None  # a number for each label, from 0
    offsets: Floats | None = None  # that have been taken off y
    table: int = 0  # from 1, if there are several


def observed_rows(
    design: Design, X: Any, y: Any, weights: Any, cluster: Any = None
) -> Iterator[Observed]:
    """The rows of arrays, as `least_squares` takes them, a part at a time."""
    require_same_rows(X=X, y=y, weights=weights, cluster=cluster)
    _, inputs = design.read(X)
    length = inputs.shape[0]
    weights = None if weights is None else vector(weights, "weights", length)
    chunk = Chunk(inputs, vector(y, "y", length), weights)
    clusters = None
    if cluster is not None:
        is_counted = chunk.weights_of(slice(0, length)) > 0
        clusters = _numbered(cluster, is_counted)
    for part in chunk.parts(8 if inputs.sparse else 1 + inputs.shape[1]):
        chunk.check_finite(part)
        counted = np.flatnonzero(its_weights := chunk.weights_of(part))
        rows = inputs.sparse_part(part) if inputs.sparse else inputs[part]
        yield Observed(
            numbers=part.start + counted,
            inputs=Rows(rows[counted], "X"),
            y=chunk.y[part][counted, 0],
            weights=its_weights[counted],
            clusters=None if clusters is None else clusters[part][counted],
        )


def _numbered(labels: Any, is_counted: NDArray[np.bool_]) -> NDArray[np.intp]:
    """A cluster with no row that counts gets no number."""
    labels = np.asarray(labels)
    if labels.shape != is_counted.shape:
        raise InputError(f"cluster needs a label for each of the {len(is_counted):,} rows.")
    try:
        distinct, numbers = np.unique(labels, return_inverse=True)
    except TypeError:
        raise InputError("cluster has a missing label, or labels of mixed types.") from None
    if (is_missing := distinct != distinct).any():
        raise InputError(f"cluster, row {is_missing[numbers].argmax()}: the label is missing.")
    return (np.cumsum(np.bincount(numbers, is_counted) > 0) - 1)[numbers]


def checked_diagnostics(estimator: Estimator, batches: Iterable[Observed]) -> Iterator[Table]:
    """The diagnostics of all the fitted rows. Other rows are refused after the last table."""
    count, rss = 0, 0.0
    for rows in batches:
        for part, table, _ in diagnosed(estimator, rows):
            count += len(table)
            rss += float(rows.weights[part] @ table["residual"] ** 2)
            yield (
                Table(table=np.full(len(table), rows.table), **table.to_dict())
                if rows.table
                else table
            )
    require_fitted_rows(estimator, count, rss)


def diagnosed(estimator: Estimator, rows: Observed) -> Iterator[tuple[slice, Table, Any]]:
    """For each part of the rows, its diagnostics and the whitened form of its fitted values."""
    rank, df = estimator.rank, estimator.df_resid
    for part in estimator.parts(rows.inputs):
        fitted, whitened, _ = estimator.at_rows(rows.inputs, part)
        residuals = rows.y[part] - fitted
        leverage = np.minimum(1, rows.weights[part] * squared_norms(whitened))
        room = np.where(1 - leverage > _ALONE, 1 - leverage, np.nan)
        # Leaving a row out lowers the RSS by w e² / (1 − h).
        own = rows.weights[part] * residuals**2 / room
        with np.errstate(divide="ignore", invalid="ignore"):
            rss = estimator.rss or np.nan
            variance_without = np.maximum(rss - own, 0) / (df - 1 if df > 1 else np.nan)
            table = Table(
                row=rows.numbers[part],
                fitted=fitted if rows.offsets is None else fitted + rows.offsets[part],
                residual=residuals,
                leverage=leverage,
                studentized=np.copysign(np.sqrt(own / variance_without), residuals),
                cooks=own * leverage / room * df / (rank * rss),
            )
        yield part, table, whitened


@dataclass(frozen=True, eq=False)
class ResidualSums:
    """The statistic of a second pass.

    Row i has the *score* wᵢ eᵢ zᵢ, where zᵢ is the whitened form of its fitted value. The sandwich
    is the sum of the scores' outer products. Those of a cluster's rows are added first.
    """

    rows: int = 0
    rss: float = 0.0
    influential: Table | None = None
    products: Any = 0
    scores: tuple[csr_array, ...] = ()  # terms of a sum. A cluster's row is Σ w e z, Σ w z and Σ w

    @classmethod
    def of(cls, estimator: Estimator, kind: str, rows: Observed) -> Self:
        total = cls()
        for part, table, whitened in diagnosed(estimator, rows):
            weights, residuals = rows.weights[part], table["residual"]
            products: Any = 0
            scores: tuple[csr_array, ...] = ()
            if rows.clusters is not None:
                places = rows.clusters[part], np.arange(len(table))
                by_score, by_weight = (
                    csr_array((x, places)) for x in (weights * residuals, weights)
                )
                sums = [
                    csr_array(by_score @ whitened),
                    csr_array(by_weight @ whitened),
                    csr_array(by_weight.sum(axis=1)[:, None]),
                ]
                scores = (csr_array(hstack(sums)),)
            elif kind != "classical":
                squares = weights * _squared_errors(table, weights, kind, estimator)
                products = whitened.T @ (diags_array(squares) @ whitened)
            rss = float(weights @ residuals**2)
            total += cls(len(table), rss, _most_influential([table]), products, scores)
        return total

    def __add__(self, other: Self) -> Self:
        scores = tuple(
            compacted(self.scores + other.scores, lambda term: term.nnz, lambda *two: _sum(two))
        )
        tables = [each.influential for each in (self, other) if each.influential is not None]
        return type(self)(
            rows=self.rows + other.rows,
            rss=self.rss + other.rss,
            influential=_most_influential(tables) if tables else None,
            products=self.products + other.products,
            scores=scores,
        )

    def with_outliers_only(self, df_resid: int) -> Self:
        """With those of the influential rows that are outliers, allowing for the number of rows."""
        assert self.influential is not None
        p = 2 * stdtr(df_resid - 1, -np.abs(self.influential["studentized"]))
        return replace(self, influential=self.influential[p * self.rows < _OUTLIER])

    def renumbered(self, clusters: NDArray[np.intp]) -> Self:
        """With these new numbers for the clusters."""
        moves = csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))
        scores = tuple(moves[:, : each.shape[0]] @ each for each in self.scores)
        return replace(self, scores=scores)

    def sandwich(self, estimator: Estimator, kind: str) -> Sandwich | None:
        """With the corrections for small samples of R's sandwich, Stata and statsmodels."""
        df = estimator.df_resid
        if kind == "classical" or not df or not estimator.rss:
            return None
        if kind != CLUSTERED:
            return Sandwich(kind, self.products * (self.rows / df if kind == "HC1" else 1))
        sums = _sum(self.scores)
        size = sums.shape[1] // 2
        scores, indicators, weights = (
            sums[:, :size],
            sums[:, size:-1],
            sums[:, [-1]].toarray()[:, 0],
        )
        if (clusters := scores.shape[0]) < 2:
            raise InputError("Clustered errors need at least two clusters, and there is one.")
        if clusters < _FEW_CLUSTERS:
            warn(f"With only {clusters} clusters, clustered errors are often too small.")
        matrix = scores.T @ scores * (clusters / (clusters - 1) * (self.rows - 1) / df)
        # If the terms can fit a cluster's mean, its residuals add up to 0 whatever its errors.
        directions = csr_array(diags_array(weights**-0.5) @ indicators)
        blind = directions[1 - squared_norms(directions) < _ALONE]
        is_sparse = issparse(estimator.whitened_coef)
        return Sandwich(kind, matrix if is_sparse else dense(matrix), clusters, blind)


def require_fitted_rows(estimator: Estimator, rows: int, rss: float) -> None:
    """Refuse rows that, by their number and their RSS, are not those that were fitted."""
    gram = estimator.gram
    # Each residual is only good to the last digit of y.
    noise = 1e-12 * (gram.norms[-1] + abs(gram.origin[-1]) * math.sqrt(gram.weight))
    is_same = math.isclose(math.sqrt(rss), math.sqrt(estimator.rss), rel_tol=1e-5, abs_tol=noise)
    if rows != gram.rows or not is_same:
        raise InputError(
            f"These are not the rows that were fitted: there are {rows:,} with an RSS of "
            f"{rss:.6g}, and the fit had {gram.rows:,} with {estimator.rss:.6g}. For new rows, use "
            "predict."
        )


def _squared_errors(table: Table, weights: Floats, kind: str, estimator: Estimator) -> Floats:
    """What each row's residual says of w times its variance (MacKinnon and White, 1985)."""
    squares = weights * table["residual"] ** 2
    power = {"HC2": 1, "HC3": 2}.get(kind, 0)
    # A row with a term of its own has no residual whatever its variance, and gets the common one.
    room = 1 - table["leverage"]
    common = estimator.rss / max(1, estimator.df_resid)
    return np.where(room > _ALONE, squares / np.maximum(room, _ALONE) ** power, common)


def _most_influential(tables: Sequence[Table]) -> Table:
    table = tables[0] if len(tables) == 1 else Table.joined(tables)
    cooks = table["cooks"]
    rows = np.flatnonzero(cooks >= 0)
    if len(rows) > MOST_INFLUENTIAL:
        rows = rows[cooks[rows] >= np.partition(cooks[rows], -MOST_INFLUENTIAL)[-MOST_INFLUENTIAL]]
    chosen: Table = table[rows[np.argsort(-cooks[rows], kind="stable")[:MOST_INFLUENTIAL]]]
    return chosen


def _sum(scores: Sequence[csr_array]) -> csr_array:
    """Of terms that lack the clusters which came after them."""
    height, width = max(each.shape for each in scores)
    padded = [vstack([each, csr_array((height - each.shape[0], width))], "csr") for each in scores]
    return csr_array(sum(padded[1:], padded[0]))

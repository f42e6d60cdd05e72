"""Fitting fields and couplings to weighted rows, by their likelihood or their pseudolikelihood.

Either loss is convex, and has the penalty λ_h Σh² + λ_J ΣJ², with each pair of columns once.

While they are fitted, the couplings are *tables*: tables[p, a, b] is for the letter a in the first
column of pair p and b in its second.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.arrays import Floats, aligned_zeros
from seqdice.gibbs.enumeration import marginals_of
from seqdice.io.sequences.blocks import Codes
from seqdice.numerics.lbfgs import minimise
from seqdice.parallel import Progress, Workers

Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]
"""The first column of each pair, and the second, which is to its right."""

Loss = Callable[[Floats, Floats], tuple[float, Floats, Floats]]
"""From the fields and the tables: the loss, and its gradient in each."""

FIELD_PENALTY = 0.01
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class PairwiseFit:
    """How a Potts model was fitted, and to how much.

    Attributes
    ----------
    rows : int
        The number of sequences.
    effective_rows : float
        The sum of their weights.
    penalty : float
        The factor on the sum of the couplings' squares.
    objective : float
        What was minimised: minus the weighted log likelihood or pseudolikelihood, in nats, plus
        the penalties.
    iterations : int
        The steps of L-BFGS.
    """

    rows: int
    effective_rows: float
    penalty: float
    objective: float
    iterations: int


@dataclass(frozen=True)
class WeightedRows:
    """Weighted rows of codes below `size`, and the pairs of their columns that are coupled."""

    rows: Codes
    weights: Floats
    size: int
    pairs: Pairs

    def singles(self) -> Floats:
        """The weight of each letter in each column."""
        columns = self.rows.T
        return np.array([np.bincount(codes, self.weights, self.size) for codes in columns], float)

    def all_couplings(self, tables: Floats) -> Floats:
        """The tables as one symmetric array [i, a, j, b], with 0 for the other pairs."""
        first, second = self.pairs
        couplings = np.zeros((self.rows.shape[1], self.size) * 2)
        couplings[first, :, second], couplings[second, :, first] = tables, tables.swapaxes(1, 2)
        return couplings


def likelihood(sample: WeightedRows, workers: Workers) -> Loss:
    """Minus the log likelihood, with Z by enumeration. Its gradient is expected less seen."""
    first, second = sample.pairs
    size, total = sample.size, sample.weights.sum()
    columns = sample.rows.T.astype(np.intp)
    keys_by_pair = (columns[i] * size + columns[j] for i, j in zip(first, second, strict=True))
    seen = [np.bincount(keys, sample.weights, size**2) for keys in keys_by_pair]
    singles, doubles = sample.singles(), np.reshape(seen, (-1, size, size))

    def loss(fields: Floats, tables: Floats) -> tuple[float, Floats, Floats]:
        model = marginals_of(fields, sample.all_couplings(tables), workers)
        value = total * model.log_partition - (fields * singles).sum() - (tables * doubles).sum()
        pair_slopes = total * model.pairs[first, :, second] - doubles
        return value, total * model.singles - singles, pair_slopes

    return loss


def pseudolikelihood(sample: WeightedRows, workers: Workers) -> Loss:
    """−Σ ln P(each letter | the rest of its row) (Ekeberg and others, 2013). It needs all pairs."""
    first, second = sample.pairs
    length, size = sample.rows.shape[1], sample.size
    pair_with = np.zeros((length, length), np.int64)  # the number of the pair of two columns
    pair_with[first, second] = pair_with[second, first] = np.arange(len(first))
    # A pair's gradient has a term from each of its columns, which different threads may write.
    halves = np.empty((2, len(first), size, size))
    per_thread = threading.local()

    def loss(fields: Floats, tables: Floats) -> tuple[float, Floats, Floats]:
        field_slopes = np.empty_like(fields)

        def of_column(column: int) -> float:
            if not hasattr(per_thread, "scratch"):
                shapes = (length, size), (length, size), (_ROWS_AT_ONCE,)
                padded = size + -size % 8  # to whole cache lines
                per_thread.scratch = [aligned_zeros(*shape, padded) for shape in shapes]
            table, slopes, scores = per_thread.scratch
            return _kernels.pairwise.conditional_loss(
                sample.rows,
                sample.weights,
                site=column,
                fields=fields,
                pairs=tables,
                pair_with=pair_with[column],
                table=table,
                slopes=slopes,
                scores=scores,
                field_slopes=field_slopes,
                pair_slopes=halves,
            )

        value = sum(workers.map(of_column, range(length)))
        return value, field_slopes, np.add(halves[0], halves[1], out=halves[0])

    return loss


def learn(
    loss: Loss,
    sample: WeightedRows,
    penalty: float,
    tolerance: float,
    max_iterations: int,
    progress: Progress | None = None,
) -> tuple[Floats, Floats, PairwiseFit]:
    """The fields, the couplings as [i, a, j, b] and the report of the fit that minimises `loss`.

    `tolerance` is on what the objective could still lose, relatively. After each step, `progress`
    gets the steps so far and `max_iterations`.

    The search measures couplings from the columns' mean letters, so that they do not pull on the
    fields, and scales each variable by its curvature. That takes several times fewer steps.
    """
    first, second = sample.pairs
    total = sample.weights.sum()
    field_penalty = min(FIELD_PENALTY, penalty)
    means = (sample.singles() + 0.5) / (total + sample.size / 2)
    field_scale = (total * means + 2 * field_penalty) ** -0.5
    pair_scale = (total * means[first, :, None] * means[second, None] + 2 * penalty) ** -0.5

    def split(point: Floats) -> tuple[Floats, Floats]:
        """Views of a point of the search, in the shapes of the fields and of the tables."""
        of_fields, of_tables = np.split(point, [means.size])
        return of_fields.reshape(means.shape), of_tables.reshape(pair_scale.shape)

    def parameters(point: Floats) -> tuple[Floats, Floats]:
        fields, tables = map(np.multiply, split(point), (field_scale, pair_scale))
        np.subtract.at(fields, first, np.einsum("pab,pb->pa", tables, means[second]))
        np.subtract.at(fields, second, np.einsum("pab,pa->pb", tables, means[first]))
        return fields - fields.mean(axis=1, keepdims=True), tables  # only the penalty sees the mean

    def objective(point: Floats) -> tuple[float, Floats]:
        fields, tables = parameters(point)
        value, field_slopes, pair_slopes = loss(fields, tables)
        value += field_penalty * (fields**2).sum() + penalty * np.einsum("pab,pab", tables, tables)
        field_slopes += 2 * field_penalty * fields
        pair_slopes += np.multiply(tables, 2 * penalty, out=tables)  # `tables` is now scratch
        # The chain rule, back through `parameters`.
        pair_slopes -= np.einsum("pa,pb->pab", field_slopes[first], means[second], out=tables)
        pair_slopes -= np.einsum("pa,pb->pab", means[first], field_slopes[second], out=tables)
        gradient = np.empty_like(point)
        of_fields, of_tables = split(gradient)
        np.multiply(field_slopes, field_scale, out=of_fields)
        np.multiply(pair_slopes, pair_scale, out=of_tables)
        return float(value), gradient

    start = np.zeros(means.size + pair_scale.size)  # independent columns
    start[: means.size] = (np.log(means) / field_scale).ravel()
    point, value, iterations = minimise(objective, start, tolerance, max_iterations, progress)
    fields, tables = parameters(point)
    fitted = PairwiseFit(len(sample.rows), float(total), penalty, value, iterations)
    return fields, sample.all_couplings(tables), fitted

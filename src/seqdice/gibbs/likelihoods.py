"""Fitting fields and couplings to weighted rows, by their likelihood or their pseudolikelihood.

Either loss is convex, and has the penalty λ_h Σh² + λ_J ΣJ², with each pair of columns once.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.gibbs.enumeration import marginals_of
from seqdice.io.sequences.blocks import Codes
from seqdice.numerics.lbfgs import minimise
from seqdice.parallel import Progress, Workers

Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]
Loss = Callable[[Floats, Floats], tuple[float, Floats, Floats]]
"""From the fields and a table for each pair: the loss, and its gradient in each."""

FIELD_PENALTY = 0.01
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class PairwiseFit:
    """`objective` is the loss with its penalty."""

    rows: int
    effective_rows: float
    penalty: float
    objective: float
    iterations: int


@dataclass(frozen=True)
class Sample:
    rows: Codes
    weights: Floats
    size: int
    pairs: Pairs

    def singles(self) -> Floats:
        return np.array([np.bincount(own, self.weights, self.size) for own in self.rows.T], float)

    def all_couplings(self, tables: Floats) -> Floats:
        """As [i, a, j, b], symmetric."""
        (first, second), length = self.pairs, self.rows.shape[1]
        couplings = np.zeros((length, self.size, length, self.size))
        couplings[first, :, second], couplings[second, :, first] = tables, tables.swapaxes(1, 2)
        return couplings


def likelihood(sample: Sample, workers: Workers) -> Loss:
    (first, second), size, total = sample.pairs, sample.size, sample.weights.sum()
    columns, singles = sample.rows.T.astype(np.intp), sample.singles()
    seen = [
        np.bincount(columns[i] * size + columns[j], sample.weights, size**2)
        for i, j in zip(first, second, strict=True)
    ]
    doubles = np.reshape(seen, (-1, size, size))

    def loss(fields: Floats, tables: Floats) -> tuple[float, Floats, Floats]:
        model = marginals_of(fields, sample.all_couplings(tables), workers)
        value = total * model.log_partition - (fields * singles).sum() - (tables * doubles).sum()
        return (
            value,
            total * model.singles - singles,
            total * model.pairs[first, :, second] - doubles,
        )

    return loss


def pseudolikelihood(sample: Sample, workers: Workers) -> Loss:
    """Each letter given the rest of its row (Ekeberg and others, 2013). It needs all pairs."""
    (first, second), size, length = sample.pairs, sample.size, sample.rows.shape[1]
    pair_with = np.zeros((length, length), np.int64)
    pair_with[first, second] = pair_with[second, first] = np.arange(len(first))
    halves, own = np.empty((2, len(first), size, size)), threading.local()

    def loss(fields: Floats, tables: Floats) -> tuple[float, Floats, Floats]:
        field_slopes = np.empty_like(fields)

        def of_column(column: int) -> float:
            if not hasattr(own, "scratch"):
                shapes = (length, size), (length, size), (_ROWS_AT_ONCE,)
                own.scratch = [_aligned_zeros((*shape, -(-size // 8) * 8)) for shape in shapes]
            table, slopes, scores = own.scratch
            model = fields, tables, pair_with[column]
            return _kernels.pairwise.conditional_loss(
                sample.rows,
                sample.weights,
                column,
                *model,
                table,
                slopes,
                scores,
                field_slopes,
                halves,
            )

        value = sum(workers.map(of_column, range(length)))
        return value, field_slopes, np.add(halves[0], halves[1], out=halves[0])

    return loss


def _aligned_zeros(shape: tuple[int, ...]) -> Any:
    """A vector that straddles two cache lines costs two loads."""
    memory = np.zeros(np.prod(shape) + 8)
    return memory[-memory.ctypes.data % 64 // 8 :][: np.prod(shape)].reshape(shape)


def learn(
    loss: Loss,
    sample: Sample,
    penalty: float,
    tolerance: float,
    max_iterations: int,
    progress: Progress | None = None,
) -> tuple[Floats, Floats, PairwiseFit]:
    """The fields and couplings. `tolerance` is on what the objective could still lose, relatively.

    The search measures couplings from the columns' mean letters, so that they do not pull on the
    fields, and scales each variable by its curvature. That takes several times fewer steps.
    """
    (first, second), total = sample.pairs, sample.weights.sum()
    field_penalty, means = (
        min(FIELD_PENALTY, penalty),
        (sample.singles() + 0.5) / (total + sample.size / 2),
    )
    field_scale = (total * means + 2 * field_penalty) ** -0.5
    pair_scale = (total * means[first, :, None] * means[second, None] + 2 * penalty) ** -0.5

    def split(point: Floats) -> tuple[Floats, Floats]:
        return point[: means.size].reshape(means.shape), point[means.size :].reshape(
            pair_scale.shape
        )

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
        pair_slopes += np.multiply(tables, 2 * penalty, out=tables)
        pair_slopes -= np.einsum("pa,pb->pab", field_slopes[first], means[second], out=tables)
        pair_slopes -= np.einsum("pa,pb->pab", means[first], field_slopes[second], out=tables)
        gradient = np.empty_like(point)
        for own, slopes, scale in zip(
            split(gradient), (field_slopes, pair_slopes), (field_scale, pair_scale), strict=True
        ):
            np.multiply(slopes, scale, out=own)
        return float(value), gradient

    start = np.zeros(means.size + pair_scale.size)
    split(start)[0][:] = np.log(means) / field_scale
    point, value, iterations = minimise(objective, start, tolerance, max_iterations, progress)
    fields, tables = parameters(point)
    return (
        fields,
        sample.all_couplings(tables),
        PairwiseFit(len(sample.rows), float(total), penalty, value, iterations),
    )

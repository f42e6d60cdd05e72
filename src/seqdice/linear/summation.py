"""From rows to their cross-products, in threads."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from seqdice import _kernels
from seqdice.arrays import Floats, aligned_zeros
from seqdice.linear.basis import Functions
from seqdice.linear.gram import Gram, check_overflow
from seqdice.linear.monomials import Monomials
from seqdice.linear.precision import SAMPLE_ROWS, spread_rows
from seqdice.linear.replicates import Replicates
from seqdice.linear.rows import Rows, checked_weights
from seqdice.machine import memory_limit
from seqdice.parallel import Workers, slices, thread_count

_NUMBERS_PER_PART = 1 << 20
_PRODUCTS_PER_PART = 1 << 24
_BUFFERS_OF_A_THREAD = 1 << 25  # bytes, for the parts that it converts and groups
_PANEL_ROWS = 64  # more would be a little faster, and lose digits


Advance = Callable[[slice], object]
"""Called in the calling thread with each part of the rows, once it has been added."""


class Chunk(NamedTuple):
    """The arguments of one update, of equal length."""

    inputs: Rows
    y: Rows
    weights: Rows | None

    @property
    def nbytes(self) -> int:
        return sum(rows.nbytes for rows in self if rows is not None)

    def parts(self, columns: int) -> list[slice]:
        """The rows, cut into parts that suit a table of so many columns."""
        return slices(self.inputs.shape[0], max(1024, _NUMBERS_PER_PART // columns))

    def check_finite(self, part: slice) -> None:
        self.inputs.check_finite(part)
        self.y.check_finite(part)

    def weights_of(self, part: slice) -> Floats:
        if self.weights is None:
            return np.ones(part.stop - part.start)
        return checked_weights(self.weights, part)

    def extent(self) -> tuple[float, float]:
        """The least and the greatest input in the rows of positive weight."""
        low, high = np.inf, -np.inf
        for part in self.parts(1):
            values = self.inputs[part]
            values = values if self.weights is None else values[self.weights_of(part) > 0]
            low, high = values.min(initial=low), values.max(initial=high)
        return float(low), float(high)

    def replicates(self, part: slice) -> Replicates:
        """The groups of equal inputs within a part."""
        self.y.check_finite(part)
        return Replicates.of(self.inputs, self.y[part][:, 0], self.weights_of(part), part)


class _Weighing(NamedTuple):
    """What a chunk's weights come to."""

    rows: int  # of positive weight
    total: float
    log_weights: float  # Σ ln w over those rows
    heaviest: int  # the index of a row of the greatest weight


def _weigh(chunk: Chunk) -> _Weighing:
    """Check the weights, and count the rows that have any."""
    if chunk.weights is None:
        return _Weighing(chunk.y.shape[0], total=chunk.y.shape[0], log_weights=0.0, heaviest=0)
    rows, total, log_weights = 0, 0.0, 0.0
    heaviest = (0.0, 0)  # its weight, and its index
    for part in chunk.parts(1):
        weights = chunk.weights_of(part)
        rows += int(np.count_nonzero(weights))
        with np.errstate(over="ignore"):
            total += float(weights.sum())
        log_weights += float(np.log(weights[weights > 0]).sum())
        heaviest = max(heaviest, (weights.max(), part.start + int(weights.argmax())))
    return _Weighing(rows, total, log_weights, heaviest[1])


def affordable_threads(monomials: Monomials, threads: int | None, max_memory: float | None) -> int:
    """As many as have room for their buffers, and for three parts' sums each."""
    bytes_of_a_thread = 200 * monomials.size**2 + _BUFFERS_OF_A_THREAD
    return max(1, min(thread_count(threads), memory_limit(max_memory) // bytes_of_a_thread))


def sum_dense(
    chunk: Chunk, earlier: Gram, functions: Functions | None, workers: Workers, advance: Advance
) -> Gram:
    """The statistic of this chunk alone, to be added to `earlier`."""
    weighing = _weigh(chunk)
    monomials, size = earlier.monomials, earlier.monomials.size
    gram = Gram.empty(monomials)
    if weighing.total < earlier.weight / 8:  # too light to move the means, so spare the shift
        gram.origin[:] = earlier.origin
    elif weighing.rows:
        gram.origin[monomials.variables] = _origin(chunk, monomials, functions, weighing.heaviest)
    if not functions:
        gram = gram.with_sample(_sample(chunk, earlier))
    width = size + -size % 8  # the kernel's rows are padded to a multiple of 8
    origin = np.concatenate([gram.origin, np.zeros(width - size)])
    add_rows = _kernels.gram.add_rows

    def with_terms(part: slice) -> tuple[slice, Floats]:
        """Apply the user's functions, in the calling thread since they need not be thread-safe."""
        assert functions is not None
        chunk.inputs.check_finite(part)
        return part, functions.finite_terms(chunk.inputs, part)

    def add(task: tuple[slice, Floats | None]) -> tuple[Floats, Floats]:
        """The sums of one part, and which of its variables are ever other than 0."""
        part, terms = task
        terms = chunk.inputs[part] if terms is None else terms
        y = chunk.y[part][:, 0]
        roots = None if chunk.weights is None else np.sqrt(chunk.weights[part][:, 0])
        sums, panel = aligned_zeros(2, width, width), aligned_zeros(2, _PANEL_ROWS, width)
        add_rows(terms, y, roots, origin, monomials.factors, sums, panel, np.zeros(width))
        squares = sums[0].diagonal()[:size]
        if not np.isfinite(squares).all():  # checking only now saves a pass
            chunk.check_finite(part)
        nonzero = (squares != 0) | (gram.origin != 0)
        for column in monomials.variables[~nonzero[monomials.variables]]:  # squares can underflow
            values = y if column == size - 1 else terms[:, column - 1]
            nonzero[column] = values.any(where=True if roots is None else roots > 0)
        return sums, nonzero

    parts = chunk.parts(max(size, chunk.inputs.shape[1]))
    # Given a list of one part, the workers start no thread.
    tasks = map(with_terms, parts) if functions else [(part, None) for part in parts]
    for part, (sums, nonzero) in zip(parts, workers.map(add, tasks), strict=True):
        _kernels.algebra.add_lower(gram.sums, sums)
        np.maximum(gram.nonzero, nonzero, out=gram.nonzero)
        advance(part)
    check_overflow(gram.sums[0].diagonal())
    return replace(gram, rows=weighing.rows, log_weights=weighing.log_weights)


def _origin(chunk: Chunk, monomials: Monomials, basis: Functions | None, heaviest: int) -> Floats:
    """Roughly the mean of each variable, or 0 where that is as good: the kernel is faster then.

    It comes from a few rows and the heaviest one, so that they cannot all be of weight 0.
    """
    sample = np.append(spread_rows(chunk.y.shape[0]), heaviest)
    terms = chunk.inputs[sample]
    values = np.hstack([basis(terms) if basis else terms, chunk.y[sample]])
    weights = np.ones((len(sample), 1)) if chunk.weights is None else chunk.weights[sample]
    with np.errstate(all="ignore"):  # bad values are reported with their rows later
        fractions = weights / weights.sum()
        means = (fractions * values).sum(axis=0)
        worthwhile = np.abs(means) > 16 * (fractions * np.abs(values - means)).sum(axis=0)
    worthwhile[list(monomials.powered)] = True
    return np.where(worthwhile & np.isfinite(means), means, 0)


def _sample(chunk: Chunk, earlier: Gram) -> Floats:
    """Some rows of the inputs; none if they would be lost among the earlier ones."""
    length = chunk.y.shape[0]
    if len(earlier.sample) >= SAMPLE_ROWS // 2 and length < earlier.rows:
        return earlier.sample[:0]
    return chunk.inputs[spread_rows(length)]


def add_sparse(gram: Gram, chunk: Chunk, workers: Workers, advance: Advance) -> Gram:
    """`gram` plus sparse rows, at a cost that follows their pairs of non-zeros.

    A job smaller than a copy of the sums is checked first and then done in place, in one call that
    nothing can interrupt. So `gram` is used up, unless this raises.
    """
    weighing = _weigh(chunk)
    monomials, size = gram.monomials, gram.monomials.size
    origin = _sparse_origin(gram, chunk, weighing)
    gram = gram.about(origin).with_sample(_sample(chunk, gram))
    is_filled = monomials.always_filled(origin)

    # A row of e entries takes e²/2 products. Parts have about equal numbers of them.
    products = np.cumsum((chunk.inputs.entries_by_row + is_filled.sum()) ** 2 // 2)
    in_place = products[-1] < max(size**2, 1 << 16)
    products_per_part = products[-1] + 1 if in_place else _PRODUCTS_PER_PART
    cuts = np.flatnonzero(np.diff(products // products_per_part)) + 1
    sums = gram.sums if in_place else gram.sums.copy()
    threads = 1 if in_place else workers.threads
    nonzero = gram.nonzero.copy()

    def add(rows: Any, y: Floats, weights: Floats, thread: int) -> None:
        """Go through all of a part, and add to only this thread's rows of the sums."""
        _kernels.gram.add_sparse_rows(
            ends=rows.indptr,
            columns=rows.indices,
            values=rows.data,
            y=y,
            weights=weights,
            origin=origin,
            factors=monomials.factors,
            filled=np.flatnonzero(is_filled),
            is_filled=is_filled.view(np.uint8),
            sums=sums,
            mine=(np.arange(size) % threads == thread).view(np.uint8),
            row=np.empty((size, 2)),
            used=np.empty(size + 1, np.int64),
        )

    for part in starmap(slice, pairwise([0, *cuts.tolist(), len(products)])):
        chunk.check_finite(part)
        rows = chunk.inputs.sparse_part(part)
        y = chunk.y[part][:, 0]
        weights = chunk.weights_of(part)
        with np.errstate(over="ignore"):  # bound the new sums now, while they are still untouched
            reach = np.abs(origin).max() + np.abs(rows.data).max(initial=1)
            largest = max(reach**monomials.degree, np.abs(y).max() + abs(origin[-1]))
            check_overflow(sums[0].diagonal() + max(weighing.total, 1) * largest**2)
        counted = np.repeat(weights > 0, np.diff(rows.indptr)) & (rows.data != 0)
        nonzero[1 + rows.indices[counted]] = 1
        nonzero[-1] = max(nonzero[-1], y.any(where=weights > 0))
        workers.run(partial(add, rows, y, weights), list(range(threads)))
        advance(part)
    row_count = gram.rows + weighing.rows
    log_weights = gram.log_weights + weighing.log_weights
    return replace(gram, sums=sums, nonzero=nonzero, rows=row_count, log_weights=log_weights)


def _sparse_origin(gram: Gram, chunk: Chunk, weighing: _Weighing) -> Floats:
    """The origin that suits the chunk if that outweighs the earlier rows, and otherwise theirs.

    An origin fills a column in, so only those that are mostly filled anyway may have one.
    """
    monomials = gram.monomials
    origin = gram.origin.copy()
    if weighing.rows and weighing.total > gram.weight:
        origin[monomials.variables] = _origin(chunk, monomials, None, weighing.heaviest)
    scarce = 2 * chunk.inputs.entries_by_column < chunk.y.shape[0]
    scarce[list(monomials.powered)] = False
    origin[monomials.input_columns][scarce] = 0
    return origin

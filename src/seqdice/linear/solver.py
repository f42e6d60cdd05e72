"""The normal equations, solved in double-double."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.linear.gram import Gram
from seqdice.linear.precision import rounding_noise
from seqdice.parallel import Workers, slices

# A residual this small, relative to the columns that cancel to leave it, is rounding error: in the
# sums, whose squares are good to about 2⁻¹⁰⁰, or in the data, which are good to 2⁻⁵³.
SUM_NOISE = 2.0**-45
DATA_NOISE = 2.0**-50

_NOT_ROUNDING = 1e-4  # a p-value
_ROWS_AT_ONCE = 16

_Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Solution:
    """The coefficients of a fit, and the factors that inference and prediction need.

    Vectors run over the constant and then the terms, with or without an intercept.

    Row i of `residuals` combines the columns, measured from `origin`, into what is left of column
    i after those before it. So it is a null vector where i is aliased; the kept rows, divided by
    their `lengths`, are orthonormal.
    """

    origin: Floats
    kept: _Mask  # whether the column is in the model, and is not aliased
    residuals: Floats
    lengths: Floats
    noise: Floats  # how much of each column's norm may be rounding error
    centred_coef: Floats  # of y and the columns measured from `origin`
    coef: Floats
    root: Floats  # the dispersion matrix is rootᵀ root
    rss: float
    explained: float  # the sum of squares: about the mean if `has_constant`, or else about 0
    has_constant: bool  # whether there is an intercept, or the terms add up to one


def solve(gram: Gram, intercept: bool, workers: Workers) -> Solution:
    """Solve, with terms aliased at the precision of the inputs unless y shows them to be exact.

    Rounding errors explain nothing. So if what is left of such terms does explain y, their decimals
    only looked rounded, as those of prices or of exact powers do.
    """
    _check_underflow(gram)
    rounding = rounding_noise(gram.rounding, gram.spreads, gram.weight)
    coarse = _solve(gram, intercept, rounding, workers)
    if not rounding.any() or coarse.kept[1:].all():
        return coarse
    fine = _solve(gram, intercept, np.zeros_like(rounding), workers)
    more_terms = int(fine.kept.sum() - coarse.kept.sum())
    df_resid = gram.rows - int(fine.kept.sum())
    if more_terms <= 0 or df_resid <= 0 or coarse.rss <= fine.rss:
        return coarse
    by_chance = betainc(df_resid / 2, more_terms / 2, fine.rss / coarse.rss)  # the F test's p-value
    return fine if by_chance < _NOT_ROUNDING else coarse


def _solve(gram: Gram, intercept: bool, rounding: Floats, workers: Workers) -> Solution:
    """Solve, given the norm of the `rounding` that each column had when it came to us."""
    monomials, size = gram.monomials, gram.monomials.size
    centred = gram
    if not intercept:  # nothing would take up the shift
        gram = gram.about(np.zeros(size))
    noise = SUM_NOISE * gram.norms + DATA_NOISE * monomials.sensitivities(gram.norms, gram.origin)
    noise += rounding

    # Without an intercept, the constant comes after the terms, to see if they add up to it.
    order = np.arange(size) if intercept else np.r_[1 : size - 1, 0, size - 1]
    place = np.argsort(order)  # of each column, in that order
    matrix = _reordered(gram.symmetric(), order)
    kept = _factor(matrix, noise[order], passive=None if intercept else size - 2, workers=workers)
    has_constant = intercept or not kept[-2]
    kept = kept[place][:-1] & np.r_[intercept, np.ones(size - 2, bool)]

    # The diagonal has the squared length of each column's residual, of which the last is the RSS.
    # Put 1 there, and each row is the combination of columns that leaves that residual.
    pivots = matrix.diagonal(axis1=1, axis2=2)[:, place]
    lengths = np.sqrt(np.maximum(pivots[0], 0))
    matrix *= np.tri(size, k=-1, dtype=bool)
    np.fill_diagonal(matrix[0], 1)
    matrix = _reordered(matrix, place)
    residuals = matrix[0].copy()

    # The residual of y means nothing below the noise of the columns that cancel to leave it.
    cancelled = np.abs(residuals[-1]) @ gram.norms
    if not intercept and lengths[-1] < 2**20 * SUM_NOISE * cancelled:
        rss = _rss_through_the_origin(centred, has_constant, workers)
        pivots[:, -1] = (rss, 0) if np.sqrt(rss) > DATA_NOISE / 4 * cancelled else 0
    elif lengths[-1] <= SUM_NOISE * cancelled:
        pivots[:, -1] = 0  # an exact fit

    # The same combinations, of the columns as the user gave them. Coefficients change by the
    # transpose of the shift: its steps backwards, with target and source exchanged.
    matrix = matrix.transpose(0, 2, 1).copy()
    steps = np.ascontiguousarray(monomials.shears[::-1, [1, 0, 2]])
    _kernels.algebra.shear(matrix, steps, np.zeros(size), gram.origin)
    raw = matrix[0].T

    total = centred_squares(centred, workers) if has_constant else gram.sums[:, -1, -1]
    return Solution(
        origin=gram.origin,
        kept=kept,
        residuals=residuals[:-1, :-1],
        lengths=lengths[:-1],
        noise=noise[:-1],
        centred_coef=-residuals[-1, :-1],
        coef=0 - raw[-1, :-1],  # a plain minus would turn 0 into −0
        root=raw[:-1, :-1][kept] / lengths[:-1][kept, None],
        rss=float(pivots[0, -1]),
        explained=max(0.0, float((total - pivots[:, -1]).sum())),
        has_constant=has_constant,
    )


def factored(
    gram: Gram, order: NDArray[np.intp], noise: Floats, workers: Workers
) -> tuple[Floats, _Mask]:
    """R of the QR factorisation of these columns, which end with y; and which are not aliased."""
    matrix = _reordered(gram.symmetric(), order)
    kept = _factor(matrix, noise[order], None, workers)[:-1]
    lengths = np.sqrt(np.where(kept, matrix[0].diagonal()[:-1], 1))
    return np.triu(matrix[0, :-1]) / lengths[:, None], kept


def _reordered(matrix: Floats, order: NDArray[np.intp]) -> Floats:
    """A double-double matrix with its rows and columns in this order; itself if they are."""
    if np.array_equal(order, np.arange(matrix.shape[1])):
        return matrix
    return np.ascontiguousarray(matrix[:, order[:, None], order])


def _rss_through_the_origin(centred: Gram, has_constant: bool, workers: Workers) -> float:
    """The RSS of a model without an intercept, from the centred sums, which resolve more.

    It is that with an intercept a, plus the a² / C₀₀ that it costs to hold a at 0.
    """
    free = solve(centred, intercept=True, workers=workers)
    return free.rss + (0 if has_constant else free.coef[0] ** 2 / np.square(free.root[:, 0]).sum())


def _factor(matrix: Floats, noise: Floats, passive: int | None, workers: Workers) -> _Mask:
    """Factor in place, as algebra.pyx describes, and mark the columns that are not aliased.

    The `passive` column, the last before y, is tested but is not used to explain y.
    """
    algebra = _kernels.algebra
    size = len(noise)
    kept = np.ones(size, np.uint8)

    def reduce(done: slice, rows: slice) -> None:
        """Take the finished columns out of some later rows, which are counted from their end."""
        start, stop = done.stop + rows.start, done.stop + rows.stop
        algebra.reduce_rows(matrix, done.start, done.stop, kept, start, stop)

    for done in slices(size - 1 if passive is None else passive, _ROWS_AT_ONCE):
        algebra.finish_rows(matrix, done.start, done.stop, noise, kept)
        workers.run(partial(reduce, done), slices(size - done.stop, 128))
    if passive is not None:
        algebra.finish_rows(matrix, passive, passive + 1, noise, kept)
        matrix[:, -1, passive] = 0
    return kept.view(bool)


def centred_squares(gram: Gram, workers: Workers) -> Floats:
    """Σ w (y − ȳ)², as high and low parts: the residual of y on the constant alone."""
    ends = [0, gram.monomials.size - 1]
    matrix = np.ascontiguousarray(gram.sums[:, ends][:, :, ends].transpose(0, 2, 1))
    _factor(matrix, np.zeros(2), None, workers)
    resolved = matrix[0, 1, 1] > (2 * SUM_NOISE * gram.norms[-1]) ** 2
    return matrix[:, 1, 1] if resolved else np.zeros(2)


def _check_underflow(gram: Gram) -> None:
    """Refuse a column so small that its squares lose digits. A column of zeros is fine."""
    with np.errstate(divide="ignore"):
        exponents = np.log10(np.maximum(np.abs(gram.origin), gram.norms / np.sqrt(gram.weight)))
    for column in gram.monomials.columns:
        variables = list(column)
        log_norm = exponents[variables].sum() + np.log10(gram.weight) / 2
        if log_norm < -120 and gram.nonzero[variables].all():
            raise InputError("The squares of a term or of y are below 1e-240. Rescale the data.")

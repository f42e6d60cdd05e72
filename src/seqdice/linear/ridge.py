"""Ridge regression from the same sums: minimise RSS + λ Σ coef², apart from the intercept."""

from dataclasses import replace
from typing import Literal

import numpy as np

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.checks import non_negative
from seqdice.errors import InputError
from seqdice.io.archive import Archive
from seqdice.linear.estimator import DenseEstimator
from seqdice.linear.gram import Gram
from seqdice.linear.solver import SUM_NOISE, centred_squares
from seqdice.linear.statistic import Design
from seqdice.parallel import Workers

Ridge = float | Literal["auto", "gcv", "evidence"]

_TRIED_IN_A_DECADE = 100


def checked_ridge(ridge: Ridge) -> Ridge:
    if not isinstance(ridge, str):
        return non_negative(ridge, "ridge")
    if ridge not in ("auto", "gcv", "evidence"):
        raise InputError(f'ridge must be a number, "auto", "gcv" or "evidence"; got {ridge!r}.')
    return ridge


def saved_ridge(archive: Archive) -> float:
    return non_negative(archive.meta.get("ridge", 0), "ridge")  # not in version 1


class RidgeEstimator(DenseEstimator):
    """The penalty goes on the diagonal of the sums. Only the values of its estimates are true."""

    def __init__(self, design: Design, gram: Gram, ridge: Ridge, workers: Workers) -> None:
        # The penalty is on the powers as given, and not on those about the origin.
        origin = gram.origin * design.intercept
        origin[gram.monomials.powered_columns] = 0
        given = gram.about(origin)
        self.penalty = _chosen(given, design.intercept, ridge) if isinstance(ridge, str) else ridge
        added = np.zeros_like(given.sums)
        np.fill_diagonal(added[0, 1:-1, 1:-1], self.penalty)
        _kernels.algebra.add_lower(added, given.sums)
        exact = np.zeros_like(given.saved_rounding)  # the penalty sets rounded inputs apart
        super().__init__(design, replace(given, sums=added, saved_rounding=exact), workers)

        slopes = slice(int(design.intercept), None)
        dispersions = np.square(self.whitened_coef[slopes]).sum()
        self.effective_df = float(self.kept.sum() - self.penalty * dispersions)
        self.rss = max(0.0, self.rss - self.penalty * float(np.square(self.coef[slopes]).sum()))
        total = centred_squares(gram, workers) if design.intercept else given.sums[:, -1, -1]
        self.explained = float(total.sum()) - self.rss
        self.has_constant = design.intercept


def _chosen(gram: Gram, intercept: bool, method: str) -> float:
    """The best penalty on a grid, by the eigenvalues d of the terms' cross-products.

    With u² the squares of y along each eigenvector, RSS = yᵀy − Σ u² + Σ u² (λ / (d + λ))².
    """
    centred = gram.sums.copy()
    if intercept:  # all the rows are one level, whose sums are the first column
        _kernels.algebra.remove_means(centred, gram.sums[:, None, :, 0].copy())
    sums = replace(gram, sums=centred).symmetric()[0]
    n = gram.rows - intercept
    # If terms differ in scale, the rank shows only on one scale, and d only in a root of the sums.
    norms = np.sqrt(np.maximum(sums.diagonal()[1:-1], 0))
    norms[norms <= SUM_NOISE * gram.norms[1:-1]] = np.inf  # a constant
    of_scaled, vectors = np.linalg.eigh(sums[1:-1, 1:-1] / np.outer(norms, norms))
    is_real = of_scaled > 1e-13 * of_scaled.max(initial=0)
    if not is_real.any() or n < 2 or not sums[-1, -1] > 0:
        raise InputError("Choosing a penalty needs three rows, and terms and a y that vary.")
    roots, vectors = np.sqrt(of_scaled[is_real]), vectors[:, is_real]
    effects = (sums[-1, 1:-1] / norms) @ vectors / roots
    root = (vectors * roots).T * np.nan_to_num(norms, posinf=0)
    axes, lengths, _ = np.linalg.svd(root, full_matrices=False)
    d = np.maximum(lengths, 1e-16 * lengths[0]) ** 2
    squares = (effects @ axes) ** 2
    beyond = max(sums[-1, -1] - squares.sum(), 0) * (len(d) < n)

    low, high = np.log10([1e-6 * d[-1], 1e4 * d[0]])
    penalties: Floats = np.logspace(low, high, int(_TRIED_IN_A_DECADE * (high - low)))
    shrinkage = penalties[:, None] / (d + penalties[:, None])
    if method == "gcv":  # Golub, Heath and Wahba (1979)
        df_resid = n - len(d) + shrinkage.sum(axis=1)
        losses = (beyond + shrinkage**2 @ squares) / df_resid**2
    else:  # −2 ln P(y), if the coefficients are normal with the variance σ² / λ, at the best σ²
        losses = n * np.log(beyond + shrinkage @ squares) - np.log(shrinkage).sum(axis=1)
    return float(penalties[losses.argmin()])

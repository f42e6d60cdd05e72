"""Analysis of variance: what each term explains, given some of the others."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.special import fdtrc

from seqdice.errors import InputError
from seqdice.linear.covariance import Covariance, orthonormal
from seqdice.linear.estimator import DenseEstimator, Estimates, Estimator, Gain, Places
from seqdice.linear.statistic import Design
from seqdice.notes import abridged, note
from seqdice.parallel import Workers
from seqdice.table import Table

_TYPES = {"1": 1, "2": 2, "3": 3, "I": 1, "II": 2, "III": 3}


class Effect(NamedTuple):
    """A row of the table: one term of a formula, which may have several coefficients."""

    name: str
    places: Places  # among the coefficients
    factors: Counter[str]  # what it multiplies; an effect *contains* those with some of its factors


def effects_of(design: Design) -> list[Effect]:
    """For a design without a formula, each coefficient by itself. The intercept has no factors."""
    columns = design.monomials.columns[not design.intercept : -1]
    return [
        Effect(name, np.array([place]), Counter(map(str, column)))
        for place, (name, column) in enumerate(zip(design.terms, columns, strict=True))
    ]


def unit_rows(places: Places, width: int) -> csr_array:
    """The weights that pick out each of some coefficients."""
    return eye_array(width, format="csr")[places]


def anova_table(
    estimator: Estimator,
    covariance: Covariance,
    effects: Sequence[Effect],
    kind: int | str,
    averaged: Callable[[Effect], csr_array],
) -> Table:
    """`averaged` gives the weights of an effect's coefficients, were all factors to sum to 0."""
    if (number := _TYPES.get(str(kind))) is None:
        raise InputError(f"type must be 1, 2 or 3; got {kind!r}.")
    if number == 1 and covariance.sandwich is not None:
        raise InputError("Type 1 has no form with robust errors. Use type 2 or 3.")
    if number == 3 and not estimator.kept.all():
        raise _has_empty_cells(estimator, effects)
    if number < 3:
        effects = [effect for effect in effects if effect.factors]

    with Workers(None) as workers:

        def adjusted(effect: Effect) -> Gain:
            others = [other for other in effects if other is not effect and other.factors]
            given = [other.places for other in others if not effect.factors < other.factors]
            # The intercept is within every other effect. What is within none comes last in both
            # types, and one coefficient that comes last needs no factoring: its F is its t².
            comes_last = len(given) == len(others) and bool(effect.factors)
            if len(effect.places) == 1 if comes_last else number == 3:
                return _tested(estimator, averaged(effect))
            before = np.concatenate([np.empty(0, np.intp), *given])
            return estimator.gains([before, effect.places], workers)[1]

        if number == 1:
            gains = estimator.gains([effect.places for effect in effects], workers)[:-1]
        else:
            gains = list(map(adjusted, effects))

    df = np.array([gain.df for gain in gains], np.int64)
    f = np.array([_f(gain, covariance) for gain in gains])
    if covariance.sandwich is not None and (is_untested := (df > 0) & np.isnan(f)).any():
        names = [effects[at].name for at in np.flatnonzero(is_untested).tolist()]
        note(
            f"Robust errors cannot test {abridged(names, 4)}: it lies within the clusters, or has "
            "too many levels. Classical errors can."
        )
    squares = [gain.squares if gain.df else math.nan for gain in gains]
    return Table(
        term=np.array([*(effect.name for effect in effects), "Residual"], object),
        df=np.append(df, covariance.df_resid),
        sum_sq=np.append(squares, estimator.rss if covariance.df_resid else 0),
        f=np.append(f, np.nan),
        p=np.append(fdtrc(df, covariance.df, f), np.nan),
    )


def beyond_the_constant(estimator: Estimator) -> Estimates | None:
    """Functions that are all 0 if the terms explain nothing; None if they are too many."""
    if not isinstance(estimator, DenseEstimator):
        return None
    places = np.flatnonzero(estimator.kept)
    if estimator.design.intercept:
        return estimator.of_coefficients(unit_rows(places[1:], len(estimator.kept)))
    estimates = estimator.of_coefficients(unit_rows(places, len(estimator.kept)))
    effects, basis = orthonormal(estimates)
    if estimator.has_constant:  # whose direction is that of the mean of the rows
        gram = estimator.gram.about(estimator.solution.origin)
        mean = estimator.of_centred(gram.sums[0, None, :-1, 0] / gram.weight).whitened
        others = np.linalg.svd(mean @ basis.T).Vh[1:]
        effects, basis = others @ effects, others @ basis
    return Estimates(effects, basis, np.ones(len(effects), bool))


def _tested(estimator: Estimator, weights: csr_array) -> Gain:
    """Against the model in which these functions are 0, which is no other if they are unknown."""
    estimates = estimator.of_coefficients(weights)
    if not estimates.is_known.all():
        return Gain(0, 0.0, None)
    effects, _ = orthonormal(estimates)
    return Gain(len(effects), float(effects @ effects), estimates)


def _f(gain: Gain, covariance: Covariance) -> float:
    if not gain.df or not covariance.variance > 0:
        return math.nan
    if covariance.sandwich is None:
        return gain.squares / gain.df / covariance.variance
    return math.nan if gain.estimates is None else covariance.wald(gain.estimates)


def _has_empty_cells(estimator: Estimator, effects: Sequence[Effect]) -> InputError:
    names = [effect.name for effect in effects if not estimator.kept[effect.places].all()]
    aliased = np.array(estimator.design.terms, object)[~estimator.kept].tolist()
    return InputError(
        f"Type 3 is not defined here, since {abridged(names, 4)} has empty cells or is confounded "
        f"with other terms: {abridged(aliased, 4)} cannot be estimated. Use type 2."
    )

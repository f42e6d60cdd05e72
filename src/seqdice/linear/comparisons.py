"""Tables of linear functions of a fit: contrasts, means, and the pairs of those means."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from seqdice.checks import finite
from seqdice.errors import InputError
from seqdice.linear.covariance import Covariance
from seqdice.linear.estimator import Estimates, Estimator
from seqdice.notes import abridged
from seqdice.parallel import slices
from seqdice.table import Table

MOST_COMPARED = 500  # levels

Contrast = Mapping[str, float] | str

_WEIGHT = r"\s*([-+]?)\s*(?:(\d*\.?\d+(?:[eE][-+]?\d+)?)\s*\*\s*)?"


def contrast_table(
    estimator: Estimator, covariance: Covariance, given: Sequence[Contrast], level: float
) -> Table:
    """Refuses a contrast that the data cannot identify."""
    terms = estimator.design.terms
    contrasts = [_parsed(each, terms) if isinstance(each, str) else each for each in given]
    places = {term: place for place, term in enumerate(terms)}
    weights = np.zeros((len(contrasts), len(terms)))
    for row, contrast in zip(weights, contrasts, strict=True):
        if not isinstance(contrast, Mapping) or not contrast:
            raise InputError('A contrast gives terms their weights, as in {"a": 1, "b": -1}.')
        for term, weight in contrast.items():
            if term not in places:
                known = abridged(list(map(repr, terms)), 12)
                raise InputError(f"The fit has no term {term!r}; it has {known}.")
            row[places[term]] = finite(weight, f"The weight of {term!r}")
    names = np.array(list(map(_spelled, contrasts)), object)
    values, whitened, is_known = estimator.of_coefficients(csr_array(weights))
    if not is_known.all():
        raise InputError(
            f"{names[is_known.argmin()]} is not estimable: its terms are aliased with others, so "
            "the data fit equally well whatever its value."
        )
    stderr = covariance.stderr(whitened)
    t = covariance.t(values, stderr)
    interval = _interval(values, covariance.quantile(level) * stderr)
    return Table(contrast=names, estimate=values, stderr=stderr, t=t, p=covariance.p(t), **interval)


def _parsed(text: str, terms: Sequence[str]) -> dict[str, float]:
    """The inverse of `_spelled`. A term may hold signs, so the longest that fits wins."""
    named = sorted((term for term in terms if term in text), key=len, reverse=True)
    pattern = re.compile(rf"{_WEIGHT}({'|'.join(map(re.escape, named))})\s*(?=[-+]|$)")
    weights: dict[str, float] = {}
    at = 0
    while at < len(text):
        if not named or not (found := pattern.match(text, at)):
            raise InputError(
                f"Cannot read the contrast {text!r} from {text[at:]!r} on. Write a sum such as "
                f'"a - 0.5*b" of these terms: {abridged(terms, 12)}.'
            )
        sign, size, term = found.groups()
        weights[term] = weights.get(term, 0) + float(f"{sign}{size or 1}")
        at = found.end()
    return weights


def _spelled(contrast: Mapping[str, float]) -> str:
    """Such as "a - 0.5*b"."""
    text = ""
    for term, weight in contrast.items():
        size = "" if abs(weight) == 1 else f"{abs(weight):g}*"
        text += f" {'-' if weight < 0 else '+'} {size}{term}"
    return text.removeprefix(" +").strip()


def means_table(
    levels: Sequence[str], means: Estimates, covariance: Covariance, level: float
) -> Table:
    values = np.where(means.is_known, means.values, np.nan)
    stderr = np.where(means.is_known, covariance.stderr(means.whitened), np.nan)
    interval = _interval(values, covariance.quantile(level) * stderr)
    return Table(level=np.array(levels, object), mean=values, stderr=stderr, **interval)


def pairs_table(
    levels: Sequence[str],
    weights: csr_array,
    estimator: Estimator,
    covariance: Covariance,
    level: float,
) -> Table:
    """Tukey and Kramer's comparisons. A row of `weights` on the coefficients is a mean."""
    from seqdice.numerics.studentized_range import StudentizedRange  # slow to import

    if len(levels) > MOST_COMPARED:
        raise InputError(
            f"There are {len(levels):,} levels, and pairs are compared for up to {MOST_COMPARED}. "
            "Use means, or contrast."
        )
    firsts, seconds = np.triu_indices(len(levels), 1)
    values, stderr = np.empty((2, len(firsts)))
    for part in slices(len(firsts), 1024):  # a difference may be known where its means are not
        found = estimator.of_coefficients(weights[firsts[part]] - weights[seconds[part]])
        values[part] = np.where(found.is_known, found.values, np.nan)
        stderr[part] = np.where(found.is_known, covariance.stderr(found.whitened), np.nan)
    t = covariance.t(values, stderr)
    p, reach = np.full((2, len(t)), np.nan)
    if (is_compared := np.isfinite(t)).any():
        compared = len(np.union1d(firsts[is_compared], seconds[is_compared]))
        distribution = StudentizedRange(compared, covariance.df)
        p = distribution.upper_tail(np.sqrt(2) * np.abs(t))
        reach = distribution.quantile(level) / np.sqrt(2) * stderr
    names = np.array(levels, object)
    columns = {"difference": values, "stderr": stderr, "t": t, "p": p} | _interval(values, reach)
    return Table(first=names[firsts], second=names[seconds], **columns)


def _interval(values: Any, reach: Any) -> dict[str, Any]:
    return {"ci_low": values - reach, "ci_high": values + reach}

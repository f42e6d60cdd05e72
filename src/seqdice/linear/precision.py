"""How coarsely a column was rounded before it came to us, as its values show.

Three fractions that sum to 1 in ten digits are collinear, but not to a double's sixteen.
Taken at their word they give coefficients of 1e7, which are fitted to the rounding.
"""

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats

SAMPLE_ROWS = 64
_MOST_DIGITS = 13  # beyond, any double is nearly some decimal
_FLOAT32_DIGITS = 9  # the most that a float32 is printed with
_FLOAT32_STEP = 2.0**-23  # relative, at most
_FINE = 1e-3  # of the spread; a coarser step, as in doses of 0.5, is by design and exact


def spread_rows(length: int) -> NDArray[np.intp]:
    """The indices of at most SAMPLE_ROWS of `length` rows, evenly spaced."""
    return np.arange(0, length, max(1, -(-length // SAMPLE_ROWS)))


def rounding_errors(sample: Floats) -> Floats:
    """For each column of some rows, the likely root mean square of its values' rounding errors.

    It is infinite where nothing shows, as for whole numbers, and 0 for full doubles.
    """
    errors = np.full(sample.shape[1], np.inf)
    fractional = np.flatnonzero((sample != np.rint(sample)).any(axis=0))
    if not len(fractional):
        return errors
    values = np.abs(sample[:, fractional])
    with np.errstate(all="ignore"):  # zeros, and values near the ends of the range
        units = 10 ** np.floor(np.log10(values))  # of each value's leading digit
        # The fewest significant digits that write each value, and the most that a column needs.
        digits = np.full(values.shape, np.inf)
        for count in range(_MOST_DIGITS, 0, -1):
            scaled = values / units * 10.0 ** (count - 1)
            digits[np.abs(scaled - np.rint(scaled)) <= 1e-15 * scaled] = count
        digits[values == 0] = 0
        most_digits = digits.max(axis=0)

        # Rounded to so many decimals, or to so many digits: whichever is coarser is what was done.
        last_places = units * 10 ** (1 - digits)
        by_decimals = np.where(values > 0, last_places, np.inf).min(axis=0)
        by_digits = units * 10 ** (1 - most_digits)
        steps = np.maximum(by_decimals * np.isfinite(most_digits), by_digits)
        # A float32 fills its last bits, and a short binary fraction such as 0.375 does not.
        singles = values.astype(np.float32)
        widened = (singles == values).all(axis=0) & (singles.view(np.uint32) & 3).any(axis=0)
        printed = (np.abs(singles - values) <= 0.501 * last_places).all(axis=0)
        may_be_float32 = widened | (printed & (most_digits > 6) & (most_digits <= _FLOAT32_DIGITS))
        steps = np.maximum(steps, _FLOAT32_STEP * values * may_be_float32)
        # An error that is uniform over a step has the variance step² / 12.
        errors[fractional] = np.nan_to_num(np.sqrt((steps**2).mean(axis=0) / 12))
    return errors


def rounding_noise(errors: Floats, spreads: Floats, weight: float) -> Floats:
    """A bound on the norm of each column's rounding errors, or 0 if it was not rounded finely.

    `spreads` are the columns' norms about their means, over rows of this total `weight`.
    """
    norms = errors * np.sqrt(weight)
    return np.where(norms <= _FINE * spreads, 2 * norms, 0)

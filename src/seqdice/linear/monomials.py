"""The columns of a fit, as products of its variables, and what a change of origin does to them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.errors import InputError

MOST_TERMS = 10_000


def check_term_count(terms: int) -> None:
    if terms > MOST_TERMS:
        raise InputError(f"The model has {terms:,} terms, and the limit is {MOST_TERMS:,}.")


@dataclass(frozen=True)
class Monomials:
    """The constant, each input, the products of the `powered` inputs up to `degree`, and y.

    A variable is known by its column, so input v is variable v + 1, and y is the last.
    """

    inputs: int
    degree: int = 1
    powered: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        products = math.comb(len(self.powered) + self.degree, self.degree) - len(self.powered) - 1
        check_term_count(self.inputs + products)

    @cached_property
    def columns(self) -> list[tuple[int, ...]]:
        """The variables that each column multiplies."""
        variables = [v + 1 for v in self.powered]
        columns = [(), *((v + 1,) for v in range(self.inputs))]
        for degree in range(2, self.degree + 1):
            columns += combinations_with_replacement(variables, degree)
        return [*columns, (len(columns),)]

    @property
    def size(self) -> int:
        return len(self.columns)

    @cached_property
    def variables(self) -> NDArray[np.intp]:
        return np.r_[1 : self.inputs + 1, self.size - 1]

    @cached_property
    def factors(self) -> NDArray[np.int64]:
        """For each product, the two earlier columns that it multiplies."""
        products = self.columns[self.inputs + 1 : -1]
        pairs = [(self._place[product[:-1]], product[-1]) for product in products]
        return np.array(pairs, np.int64).reshape(-1, 2)

    @cached_property
    def shears(self) -> NDArray[np.int64]:
        """Steps (target, source, v) of target += δᵥ·source, which turn each u into u + δ.

        It is Taylor's shift by repeated synthetic division, one variable after another. A column
        that has v to the power e is the target of e steps, whose source has one v less.
        """
        steps = []
        for target, column in enumerate(self.columns):
            for v, power in Counter(column).items():
                at = column.index(v)
                source = self._place[column[:at] + column[at + 1 :]]
                steps += [(v, sweep, -power, target, source) for sweep in range(power)]
        return np.array(
            [(target, source, v) for v, _, _, target, source in sorted(steps)], np.int64
        )

    @cached_property
    def _place(self) -> dict[tuple[int, ...], int]:
        return {column: place for place, column in enumerate(self.columns)}

    def names(self, inputs: Sequence[str]) -> list[str]:
        """Of the columns between the constant and y."""
        return [
            ":".join(inputs[v - 1] + f"^{power}" * (power > 1) for v, power in Counter(c).items())
            for c in self.columns[1:-1]
        ]

    def evaluate(self, inputs: Floats) -> Floats:
        """Every column but y, in plain double precision."""
        values = np.ones((len(inputs), self.size - 1), order="F")
        values[:, 1 : self.inputs + 1] = inputs
        for place, (left, right) in enumerate(self.factors, self.inputs + 1):
            values[:, place] = values[:, left] * values[:, right]
        return values

    def always_filled(self, origin: Floats) -> NDArray[np.bool_]:
        """The columns that no row of a sparse matrix can leave out."""
        filled = origin != 0
        filled[[0, *(v + 1 for v in self.powered)]] = filled[self.inputs + 1 :] = True
        return filled

    def rounding(self, norms: Floats, origin: Floats) -> Floats:
        """How far each column moves if the variables are off by a relative 1, to first order.

        A variable u + c moves by about |c|, beyond what is proportional to u, and uᵉ by e·uᵉ⁻¹
        times that.
        """
        target, source, variable = self.shears.T
        return np.bincount(target, np.abs(origin[variable]) * norms[source], self.size).astype(
            float
        )

"""The columns of a fit, as products of its variables, and what a change of origin does to them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, starmap

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.errors import InputError

MOST_TERMS = 10_000


def check_term_count(terms: int) -> None:
    """Refuse a model that is too large to solve."""
    if terms > MOST_TERMS:
        raise InputError(f"The model has {terms:,} terms, and the limit is {MOST_TERMS:,}.")


@dataclass(frozen=True)
class Monomials:
    """The constant, each input, the products of the `powered` inputs up to `degree`, and y.

    The *variables* are the inputs and y. Each is known by its column, so input i is variable i + 1.
    For inputs a and b, of which only b is powered, to degree 3:

        column      0    1     2     3       4          5
        holds       1    a     b     b²      b³         y
        `columns`   ()   (1,)  (2,)  (2, 2)  (2, 2, 2)  (5,)
        `factors`                    (2, 2)  (3, 2)

    If the basis is a list of functions, their values are the inputs here.
    """

    inputs: int
    degree: int = 1
    powered: tuple[int, ...] = ()  # places among the inputs, from 0

    def __post_init__(self) -> None:
        # All monomials up to the degree, less the inputs themselves and the constant.
        products = math.comb(len(self.powered) + self.degree, self.degree) - len(self.powered) - 1
        check_term_count(self.inputs + products)

    @cached_property
    def columns(self) -> list[tuple[int, ...]]:
        """The variables that each column multiplies."""
        columns = [(), *((place + 1,) for place in range(self.inputs))]
        for degree in range(2, self.degree + 1):
            columns += combinations_with_replacement(self.powered_columns, degree)
        return [*columns, (len(columns),)]

    @property
    def size(self) -> int:
        """The number of columns."""
        return len(self.columns)

    @property
    def input_columns(self) -> slice:
        return slice(1, self.inputs + 1)

    @property
    def powered_columns(self) -> list[int]:
        return [place + 1 for place in self.powered]

    @cached_property
    def variables(self) -> NDArray[np.intp]:
        """The columns of the inputs and y."""
        return np.r_[self.input_columns, self.size - 1]

    @cached_property
    def factors(self) -> NDArray[np.int64]:
        """For each product, the two earlier columns that it multiplies."""
        products = self.columns[self.inputs + 1 : -1]
        pairs = [(self._place[product[:-1]], product[-1]) for product in products]
        return np.array(pairs, np.int64).reshape(-1, 2)

    @cached_property
    def shears(self) -> NDArray[np.int64]:
        """Steps (target, source, v) of target += δᵥ·source, which turn each variable u into u + δ.

        It is Taylor's shift by repeated synthetic division, one variable after another. A column
        that has v to the power e is the target of e steps, whose source has one v less. With the
        columns 1, u and u², the first sweep does u² += δ·u and u += δ·1, and the second does
        u² += δ·(u + δ), which leaves (u + δ)².
        """
        steps = []
        for target, column in enumerate(self.columns):
            for variable, power in Counter(column).items():
                at = column.index(variable)
                source = self._place[column[:at] + column[at + 1 :]]
                steps += [(variable, sweep, -power, target, source) for sweep in range(power)]
        steps.sort()  # by variable, then by sweep, and within a sweep from the highest power down
        return np.array([(target, source, v) for v, _, _, target, source in steps], np.int64)

    @cached_property
    def _place(self) -> dict[tuple[int, ...], int]:
        return {column: place for place, column in enumerate(self.columns)}

    def names(self, inputs: Sequence[str]) -> list[str]:
        """The names of the columns between the constant and y, such as "a:b^2"."""

        def factor(variable: int, power: int) -> str:
            return f"{inputs[variable - 1]}^{power}" if power > 1 else inputs[variable - 1]

        return [":".join(starmap(factor, Counter(each).items())) for each in self.columns[1:-1]]

    def evaluate(self, inputs: Floats) -> Floats:
        """Every column but y for these rows of inputs, in plain double precision."""
        values = np.ones((len(inputs), self.size - 1), order="F")
        values[:, self.input_columns] = inputs
        for place, (left, right) in enumerate(self.factors, self.inputs + 1):
            values[:, place] = values[:, left] * values[:, right]
        return values

    def always_filled(self, origin: Floats) -> NDArray[np.bool_]:
        """A mask of the columns that no row of a sparse matrix can leave out."""
        filled = origin != 0
        filled[[0, *self.powered_columns]] = True
        filled[self.inputs + 1 :] = True  # the products and y
        return filled

    def sensitivities(self, norms: Floats, origin: Floats) -> Floats:
        """How far each column moves if the variables are off by a relative 1, to first order.

        A variable u + c moves by about |c|, beyond what is proportional to u, and uᵉ by e·uᵉ⁻¹
        times that.
        """
        target, source, variable = self.shears.T
        moves = np.abs(origin[variable]) * norms[source]
        return np.bincount(target, moves, self.size).astype(float)

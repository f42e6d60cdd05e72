"""From observations to the columns of a design matrix, once the whole table has been surveyed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain, product, starmap
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import block_diag, csr_array, eye_array, kron, vstack

from seqdice.arrays import Floats
from seqdice.linear.formula.expression import Moments
from seqdice.linear.formula.factors import Factor
from seqdice.linear.formula.levels import CONDITION_LEVELS, level_places
from seqdice.linear.formula.observations import Needs, Observations
from seqdice.linear.formula.products import Product

_SAVED_FIELDS = 5  # of a `Factor`


@dataclass(frozen=True)
class Encoding:
    """The columns of a design. Each product has one for each combination of its factors' levels."""

    products: Sequence[Product]
    levels: Mapping[Factor, Sequence[str]]  # of the categorical factors, the reference first
    moments: Moments
    offsets: Sequence[str] = ()  # expressions whose coefficient is 1

    @property
    def factors(self) -> list[Factor]:
        """The distinct factors of the products."""
        return list(dict.fromkeys(factor for term in self.products for factor, _ in term))

    @property
    def needs(self) -> Needs:
        """The table's columns that the predictors and offsets use."""
        labels = [f.column for f in self.levels if f.column is not None]
        computed = [f.expression for f in self.factors if f not in self.levels or f.column is None]
        return Needs.of([*computed, *self.offsets], labels)

    def _names(self, factor: Factor, reduced: bool) -> list[str]:
        """The names of a factor's columns, as formulaic and statsmodels have them."""
        if factor not in self.levels:
            return [factor.label]
        if not reduced:
            return [f"{factor.label}[{level}]" for level in self.levels[factor]]
        if factor.sums_to_zero:
            return [f"{factor.label}[S.{level}]" for level in self.levels[factor][:-1]]
        return [f"{factor.label}[T.{level}]" for level in self.levels[factor][1:]]

    @property
    def widths(self) -> list[int]:
        """How many columns each product has."""
        return [math.prod(map(len, starmap(self._names, term))) for term in self.products]

    @property
    def names(self) -> list[str]:
        """The names of the columns. Within a product, the first factor's levels vary fastest."""
        combinations = (product(*starmap(self._names, reversed(term))) for term in self.products)
        return [":".join(reversed(names)) for names in chain.from_iterable(combinations)]

    @property
    def plain_numbers(self) -> list[int]:
        """The places of the columns that are a single numeric factor."""
        is_plain = [len(term) == 1 and term[0][0] not in self.levels for term in self.products]
        return np.flatnonzero(np.repeat(is_plain, np.array(self.widths, int))).tolist()

    def level_places(self, data: Observations) -> dict[Factor, NDArray[np.intp]]:
        """Each row's level of each categorical factor; −1 for one that is missing or unknown."""
        found = {}
        for factor, levels in self.levels.items():
            if factor.column is None:
                is_true = data.evaluate(factor.expression, self.moments)
                found[factor] = level_places(CONDITION_LEVELS, levels)[is_true.astype(np.intp)]
            else:
                found[factor] = data.label_places(factor.column, levels)
        return found

    def offset(self, data: Observations) -> Floats | float:
        """The part of the response that is known beforehand."""
        return sum(data.evaluate(text, self.moments) for text in self.offsets)

    def matrix(self, data: Observations) -> Floats | csr_array:
        """The design matrix of complete rows with known levels; sparse if there are levels."""
        places = self.level_places(data)
        numeric = [factor for factor in self.factors if factor not in places]
        numbers = {factor: data.evaluate(factor.expression, self.moments) for factor in numeric}
        # In any row, at most one of a product's columns is not zero, so each product gives the row
        # one value and one column. So that this holds, a factor that sums to zero keeps all its
        # levels until the end. The column is a number whose digits are the row's levels: in g:h,
        # it is start + g + h × (the columns of g). A dropped level has the value 0.
        shape = len(data.rows), len(self.products)
        values, columns = np.ones(shape), np.zeros(shape, np.intp)
        start = 0
        for term, value, column in zip(self.products, values.T, columns.T, strict=True):
            step = 1
            for factor, reduced in term:
                if factor in places:
                    dropped = int(reduced and not factor.sums_to_zero)  # levels, at the front
                    value *= places[factor] >= dropped
                    column += (places[factor] - dropped) * step
                    step *= len(self.levels[factor]) - dropped
                else:
                    value *= numbers[factor]
            column += start
            start += step
        if not places:
            return values
        filled = values != 0
        ends = np.r_[0, filled.sum(axis=1).cumsum()]
        matrix = csr_array((values[filled], columns[filled], ends), shape=(len(values), start))
        if any(factor.sums_to_zero for factor in places):
            return csr_array(matrix @ self._sum_contrasts())
        return matrix

    def _sum_contrasts(self) -> Any:
        """The matrix that applies the contrasts of the factors that sum to zero.

        It takes a column for each level to a column for each but the last, less the last.
        """

        def contrasts(factor: Factor, reduced: bool) -> Any:
            same: Any = eye_array(width := len(self._names(factor, reduced)))
            last = csr_array(-np.ones((1, width)))
            return vstack([same, last]) if reduced and factor.sums_to_zero else same

        by_product = [reduce(kron, starmap(contrasts, reversed(term))) for term in self.products]
        return block_diag(by_product)

    def to_json(self) -> dict[str, Any]:
        """The encoding as an archive holds it."""
        return {
            "parts": [[(f[:_SAVED_FIELDS], drops) for f, drops in term] for term in self.products],
            "levels": [(factor[:_SAVED_FIELDS], levels) for factor, levels in self.levels.items()],
            "moments": self.moments,
            "offsets": self.offsets,
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        """The encoding that `to_json` saved."""
        products = [
            [(_loaded(fields), bool(drops)) for fields, drops in term] for term in saved["parts"]
        ]
        levels = {_loaded(fields): list(map(str, names)) for fields, names in saved["levels"]}
        moments = {text: (float(mean), float(sd)) for text, (mean, sd) in saved["moments"].items()}
        return cls(products, levels, moments, list(map(str, saved.get("offsets", ()))))


def _loaded(fields: Sequence[Any]) -> Factor:
    """A factor from its saved fields, whose types are not trusted. Early archives lack the last."""
    complete = [*fields, False] if len(fields) < _SAVED_FIELDS else fields
    label, expression, is_labels, reference, sums_to_zero = complete
    reference = None if reference is None else str(reference)
    return Factor(str(label), str(expression), bool(is_labels), reference, bool(sums_to_zero))

"""From observations to the columns of a design matrix, once the whole table has been surveyed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, product, starmap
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

    @cached_property
    def factors(self) -> list[Factor]:
        """The distinct factors of the products."""
        return list(dict.fromkeys(factor for term in self.products for factor, _ in term))

    @property
    def expressions(self) -> list[str]:
        """Those of the offsets, and of the factors that are computed and not read as labels."""
        computed = [f.expression for f in self.factors if f not in self.levels or f.column is None]
        return [*computed, *self.offsets]

    @cached_property
    def needs(self) -> Needs:
        """The table's columns that the predictors and offsets use."""
        return Needs.of(self.expressions, [f.column for f in self.levels if f.column is not None])

    def _names(self, factor: Factor, reduced: bool) -> list[str]:
        """The names of a factor's columns, as formulaic and statsmodels have them."""
        if factor not in self.levels:
            return [factor.label]
        if not reduced:
            return [f"{factor.label}[{level}]" for level in self.levels[factor]]
        if factor.sums_to_zero:
            return [f"{factor.label}[S.{level}]" for level in self.levels[factor][:-1]]
        return [f"{factor.label}[T.{level}]" for level in self.levels[factor][1:]]

    @cached_property
    def widths(self) -> list[int]:
        """How many columns each product has."""
        return [math.prod(map(len, starmap(self._names, term))) for term in self.products]

    @property
    def names(self) -> list[str]:
        """The names of the columns. Within a product, the first factor's levels vary fastest."""
        combinations = (product(*starmap(self._names, reversed(term))) for term in self.products)
        return [":".join(reversed(names)) for names in chain.from_iterable(combinations)]

    @property
    def numeric_products(self) -> list[int]:
        """The places of the products that have no categorical factor."""
        terms = enumerate(self.products)
        return [place for place, term in terms if not any(f in self.levels for f, _ in term)]

    @property
    def plain_factors(self) -> dict[int, Factor]:
        """The numeric factors that are a column by themselves, by its place."""
        starts = accumulate(self.widths, initial=0)
        alone = (
            (at, term[0][0])
            for at, term in zip(starts, self.products, strict=False)
            if len(term) == 1
        )
        return {at: factor for at, factor in alone if factor not in self.levels}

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

    def has_known_levels(self, data: Observations) -> NDArray[np.bool_]:
        """Which rows have a level of each categorical factor."""
        are_known = [places >= 0 for places in self.level_places(data).values()]
        return np.all([np.ones(len(data.rows), bool), *are_known], axis=0)

    def coding(self, factor: Factor, reduced: bool) -> csr_array:
        """What each level of a categorical factor has in each of its columns."""
        levels = len(self.levels[factor])
        if reduced and factor.sums_to_zero:
            rows: list[Any] = [eye_array(levels - 1), -np.ones((1, levels - 1))]
            return csr_array(vstack(rows))
        return csr_array(eye_array(levels))[:, int(reduced) :]

    @cached_property
    def codings(self) -> list[csr_array]:
        """For each product, what each of its `cells` has in each of its columns."""
        codings = []
        for term in self.products:
            coding: Any = np.ones((1, 1))
            for factor, reduced in term:
                if factor in self.levels:
                    coding = kron(self.coding(factor, reduced), coding, "csr")
            codings.append(csr_array(coding))
        return codings

    def cells(self, term: Product, places: Mapping[Factor, Any]) -> Any:
        """A number whose digits are the levels: in g:h, it is g + h × (the levels of g)."""
        cells, step = 0, 1
        for factor, _ in term:
            if factor in self.levels:
                cells = cells + step * places[factor]
                step *= len(self.levels[factor])
        return cells

    def matrix(self, data: Observations) -> Floats | csr_array:
        """The design matrix of complete rows with known levels; sparse if there are levels."""
        numeric = [factor for factor in self.factors if factor not in self.levels]
        numbers = {factor: data.evaluate(factor.expression, self.moments) for factor in numeric}
        values = np.ones((len(data.rows), len(self.products)))
        for term, value in zip(self.products, values.T, strict=True):
            for factor, _ in term:
                value *= numbers.get(factor, 1)
        if not self.levels:
            return values
        # Each product gives a row one value, in one of its cells.
        places = self.level_places(data)
        cells = np.empty(values.shape, np.intp)
        start = 0
        for term, coding, column in zip(self.products, self.codings, cells.T, strict=True):
            column[:] = start + self.cells(term, places)
            start += coding.shape[0]
        ends = np.arange(0, values.size + 1, len(self.products))
        by_cell = csr_array((values.ravel(), cells.ravel(), ends), shape=(len(values), start))
        return by_cell @ self._all_codings

    @cached_property
    def _all_codings(self) -> csr_array:
        return csr_array(block_diag(self.codings))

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
        factors = {factor for term in products for factor, _ in term}
        if any(factor.declared_labels and factor not in levels for factor in factors):
            raise ValueError("a factor has no levels")
        moments = {text: (float(mean), float(sd)) for text, (mean, sd) in saved["moments"].items()}
        return cls(products, levels, moments, list(map(str, saved.get("offsets", ()))))


def _loaded(fields: Sequence[Any]) -> Factor:
    """A factor from its saved fields, whose types are not trusted. Early archives lack the last."""
    complete = [*fields, False] if len(fields) < _SAVED_FIELDS else fields
    label, expression, is_labels, reference, sums_to_zero = complete
    reference = None if reference is None else str(reference)
    return Factor(str(label), str(expression), bool(is_labels), reference, bool(sums_to_zero))

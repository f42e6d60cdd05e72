"""From observations to the columns of a design matrix, once the whole table has been surveyed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import block_diag, csr_array, eye_array, kron, vstack

from seqdice.arrays import Floats
from seqdice.linear.formula.expression import Expression, Moments
from seqdice.linear.formula.factors import Factor
from seqdice.linear.formula.levels import CONDITION_LEVELS, level_places
from seqdice.linear.formula.observations import Needs, Observations
from seqdice.linear.formula.products import Part

_SAVED_FIELDS = 5  # of a factor


@dataclass(frozen=True)
class Encoding:
    """Each part is a product of factors, with a column for each combination of their levels."""

    parts: Sequence[Part]
    levels: Mapping[Factor, Sequence[str]]  # of the categorical factors, the reference first
    moments: Moments
    offsets: Sequence[str] = ()  # expressions whose coefficient is 1

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for part in self.parts for factor, _ in part))

    @property
    def needs(self) -> Needs:
        labels = [f.column for f in self.levels if f.column is not None]
        computed = [f.expression for f in self.factors if f not in self.levels or f.column is None]
        return Needs.of([Expression(text) for text in (*computed, *self.offsets)], labels)

    def _names(self, factor: Factor, reduced: bool) -> list[str]:
        if factor not in self.levels:
            return [factor.label]
        if reduced and factor.sums_to_zero:
            return [f"{factor.label}[S.{level}]" for level in self.levels[factor][:-1]]
        return [
            f"{factor.label}[{'T.' * reduced}{level}]" for level in self.levels[factor][reduced:]
        ]

    @property
    def widths(self) -> list[int]:
        return [math.prod(len(self._names(*factor)) for factor in part) for part in self.parts]

    @property
    def names(self) -> list[str]:
        """Within a part, the first factor's levels vary fastest."""
        return [
            ":".join(reversed(names))
            for part in self.parts
            for names in product(*(self._names(*factor) for factor in reversed(part)))
        ]

    @property
    def plain_numbers(self) -> list[int]:
        """The places of the columns that are a single numeric factor."""
        starts = np.cumsum([0, *self.widths]).tolist()
        return [
            start
            for start, part in zip(starts, self.parts, strict=False)
            if len(part) == 1 and part[0][0] not in self.levels
        ]

    def codes(self, data: Observations) -> dict[Factor, NDArray[np.intp]]:
        """Each row's level of each categorical factor; −1 for one that is missing or unknown."""
        found = {}
        for factor, levels in self.levels.items():
            if factor.column is None:
                is_true = data.evaluate(Expression(factor.expression), self.moments)
                found[factor] = level_places(CONDITION_LEVELS, levels)[is_true.astype(np.intp)]
            else:
                found[factor] = data.label_places(factor.column, levels)
        return found

    def offset(self, data: Observations) -> Floats | float:
        """The part of the response that is known beforehand."""
        return sum(data.evaluate(Expression(text), self.moments) for text in self.offsets)

    def matrix(self, data: Observations) -> Floats | csr_array:
        """Of complete rows with known levels; sparse if any factor is categorical."""
        codes = self.codes(data)
        numbers = {
            factor: data.evaluate(Expression(factor.expression), self.moments)
            for factor in self.factors
            if factor not in codes
        }
        # In any row, at most one of a part's columns is not zero. So that this holds, a factor
        # that sums to zero keeps all its levels until the end.
        shape = len(data.rows), len(self.parts)
        values, columns = np.ones(shape), np.zeros(shape, np.intp)
        start = 0
        for part, value, column in zip(self.parts, values.T, columns.T, strict=True):
            step = 1
            for factor, reduced in part:
                if factor in codes:
                    dropped = reduced and not factor.sums_to_zero
                    value *= codes[factor] >= dropped
                    column += (codes[factor] - dropped) * step
                    step *= len(self.levels[factor]) - dropped
                else:
                    value *= numbers[factor]
            column += start
            start += step
        if not codes:
            return values
        filled = values != 0
        ends = np.r_[0, filled.sum(axis=1).cumsum()]
        matrix = csr_array((values[filled], columns[filled], ends), shape=(len(values), start))
        if any(factor.sums_to_zero for factor in codes):
            return csr_array(matrix @ self._sum_contrasts())
        return matrix

    def _sum_contrasts(self) -> Any:
        """From a column for each level of a factor that sums to zero, to each less the last."""

        def contrasts(factor: Factor, reduced: bool) -> Any:
            same: Any = eye_array(width := len(self._names(factor, reduced)))
            last = csr_array(-np.ones((1, width)))
            return vstack([same, last]) if reduced and factor.sums_to_zero else same

        return block_diag(
            [reduce(kron, [contrasts(*pair) for pair in reversed(part)]) for part in self.parts]
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "parts": [[(f[:_SAVED_FIELDS], reduced) for f, reduced in part] for part in self.parts],
            "levels": [(factor[:_SAVED_FIELDS], levels) for factor, levels in self.levels.items()],
            "moments": self.moments,
            "offsets": self.offsets,
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        def factor(
            label: str, expression: str, labels: bool, reference: str | None, sums: bool = False
        ) -> Factor:
            reference = None if reference is None else str(reference)
            return Factor(str(label), str(expression), bool(labels), reference, bool(sums))

        return cls(
            [[(factor(*f), bool(reduced)) for f, reduced in part] for part in saved["parts"]],
            {factor(*fields): list(map(str, levels)) for fields, levels in saved["levels"]},
            {
                text: (float(mean), float(spread))
                for text, (mean, spread) in saved["moments"].items()
            },
            list(map(str, saved.get("offsets", ()))),
        )

"""From observations to the columns of a design matrix, once the whole table has been surveyed."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from seqdice.arrays import Floats
from seqdice.formula.expression import Expression, Moments
from seqdice.formula.observations import Needs, Observations
from seqdice.formula.parsing import Factor


def _as_number(label: str) -> float | None:
    try:
        return float(label.replace(",", "."))
    except ValueError:
        return None


def sorted_levels(labels: Iterable[str]) -> list[str]:
    """Numbers in their order, then other labels in theirs."""
    return sorted(labels, key=lambda label: ((n := _as_number(label)) is None, n or 0, label))


def level_places(labels: Sequence[str], levels: Sequence[str]) -> NDArray[np.intp]:
    """The place of each label among the levels, by text or else by value; −1 if it has none."""
    truths = {
        level.lower(): at for at, level in enumerate(levels) if level.lower() in ("true", "false")
    }
    by_text = truths | {level: place for place, level in enumerate(levels)}
    by_value = {_as_number(level): place for place, level in enumerate(levels)} | {None: -1}
    places = [by_text.get(label, by_value.get(_as_number(label), -1)) for label in labels]
    return np.array(places, np.intp)


@dataclass(frozen=True)
class Encoding:
    """Each part is a product of factors. In any row, at most one of its columns is not zero."""

    parts: Sequence[Sequence[tuple[Factor, bool]]]  # with whether the reference level is dropped
    levels: Mapping[Factor, Sequence[str]]  # of the categorical factors, the reference first
    moments: Moments

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for part in self.parts for factor, _ in part))

    @property
    def needs(self) -> Needs:
        numeric = [Expression(f.expression) for f in self.factors if f not in self.levels]
        numbers = dict.fromkeys(column for expression in numeric for column in expression.columns)
        return Needs(list(numbers), {str(factor.column): "" for factor in self.levels})

    def _names(self, factor: Factor, reduced: bool) -> list[str]:
        if factor not in self.levels:
            return [factor.label]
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
        labels = {factor: data.labels[str(factor.column)] for factor in self.levels}
        return {
            factor: np.append(level_places(names, self.levels[factor]), -1)[codes]
            for factor, (codes, names) in labels.items()
        }

    def matrix(self, data: Observations) -> Floats | csr_array:
        """Of complete rows with known levels; sparse if any factor is categorical."""
        codes = self.codes(data)
        numbers = {
            factor: data.evaluate(Expression(factor.expression), self.moments)
            for factor in self.factors
            if factor not in codes
        }
        shape = len(data.rows), len(self.parts)
        values, columns = np.ones(shape), np.zeros(shape, np.intp)
        start = 0
        for part, value, column in zip(self.parts, values.T, columns.T, strict=True):
            step = 1
            for factor, reduced in part:
                if factor in codes:
                    value *= codes[factor] >= reduced
                    column += (codes[factor] - reduced) * step
                    step *= len(self.levels[factor]) - reduced
                else:
                    value *= numbers[factor]
            column += start
            start += step
        if not codes:
            return values
        filled = values != 0
        ends = np.r_[0, filled.sum(axis=1).cumsum()]
        return csr_array((values[filled], columns[filled], ends), shape=(len(values), start))

    def to_json(self) -> dict[str, Any]:
        return {"parts": self.parts, "levels": list(self.levels.items()), "moments": self.moments}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        def factor(label: str, expression: str, labels: bool, reference: str | None) -> Factor:
            return Factor(
                str(label),
                str(expression),
                bool(labels),
                None if reference is None else str(reference),
            )

        return cls(
            [[(factor(*own), bool(reduced)) for own, reduced in part] for part in saved["parts"]],
            {factor(*own): list(map(str, levels)) for own, levels in saved["levels"]},
            {
                text: (float(mean), float(spread))
                for text, (mean, spread) in saved["moments"].items()
            },
        )

"""A formula's terms as effects, and averages of them over the levels of other factors.

An average is a weighted sum of cells, each weight being a product of one for each factor. So it is
given by a *weighting* for each factor, which has a row for each average and a column for each
level. A factor that has none is averaged with equal weights.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, kron, vstack

from seqdice.errors import InputError
from seqdice.io.spellings import folded
from seqdice.linear.anova import Effect
from seqdice.linear.estimator import Places
from seqdice.linear.formula.encoding import Encoding
from seqdice.linear.formula.expression import Expression
from seqdice.linear.formula.factors import Factor
from seqdice.linear.statistic import Design
from seqdice.notes import abridged


class _Piece(NamedTuple):
    """The intercept, a product, or one of the powers that the basis adds."""

    places: Places  # among the coefficients
    names: list[str]  # of its factors
    numbers: Counter[str]  # the names of its numeric factors, each as often as its power
    labels: Mapping[Factor, bool]  # its categorical ones, and whether each is reduced


class Effects:
    def __init__(
        self, encoding: Encoding, design: Design, written: Sequence[Sequence[Factor]]
    ) -> None:
        """`written` are the formula's terms."""
        self._encoding = encoding
        self._pieces = list(_pieces(encoding, design))
        self._written = [[factor.label for factor in term] for term in written]

    def listed(self) -> list[Effect]:
        """The powers of a poly() are one effect, and so are the pieces of a lone a:b."""
        by_name: dict[str, list[_Piece]] = {}
        for piece in self._pieces:
            by_name.setdefault(":".join(self._term_of(piece)) or "Intercept", []).append(piece)
        effects = []
        for name, pieces in by_name.items():
            last = pieces[-1]
            factors = Counter(map(_without_power_of_poly, last.numbers.elements()))
            factors.update(factor.label for factor in last.labels)
            effects.append(Effect(name, np.concatenate([each.places for each in pieces]), factors))
        return effects

    def _term_of(self, piece: _Piece) -> list[str]:
        names = list(map(_without_power_of_poly, piece.names))
        larger = (term for term in self._written if names and set(names) <= set(term))
        return min(larger, key=len, default=names)

    def averaged(self, effect: Effect) -> csr_array:
        """Contrasts of its levels, averaged over other factors, with other numbers at 0."""
        blocks = []
        for chosen in (each for each in self._pieces if each.places[0] in effect.places):
            weightings = {}
            for factor, reduced in chosen.labels.items():
                levels = len(self._encoding.levels[factor])
                each = eye_array(levels - reduced, levels)
                weightings[factor] = each - eye_array(levels - 1, levels, k=1) if reduced else each
            scales = [piece.numbers == chosen.numbers for piece in self._pieces]
            blocks.append(self._weights(weightings, scales))
        return csr_array(vstack(blocks))

    def means(self, name: str, columns: Mapping[str, float]) -> tuple[list[str], csr_array, float]:
        """The cells of one factor or of a:b, their means as weights, and the mean offset.

        `columns` has the mean of each predictor of numbers.
        """
        encoding = self._encoding

        def at_means(text: str) -> float:
            expression = Expression(text)
            if expression.label_tests or not set(expression.columns) <= set(columns):
                raise InputError(
                    f"{text} has no value at the means of the numbers that were saved."
                )
            return float(expression.evaluate(columns, encoding.moments))

        numeric = (f for f in encoding.factors if f not in encoding.levels)
        values = {f.label: at_means(f.expression) for f in numeric if f.multiplied == [f.label]}
        factors = self._factors_named(name)
        levels = [self._encoding.levels[factor] for factor in factors]
        weightings = {f: eye_array(len(each)) for f, each in zip(factors, levels, strict=True)}
        scales = [
            math.prod(map(values.__getitem__, each.numbers.elements())) for each in self._pieces
        ]
        cells = list(map(":".join, product(*levels)))
        return cells, self._weights(weightings, scales), sum(map(at_means, encoding.offsets))

    def _factors_named(self, name: str) -> list[Factor]:
        def key(text: str) -> str:
            return folded(text).replace(" ", "")

        if not isinstance(name, str):
            raise InputError('Name one factor, or the cells of several as "a:b".')
        known = {key(f.column or f.label): f for f in self._encoding.levels}
        known |= {key(f.label): f for f in self._encoding.levels}
        names = [name] if key(name) in known else name.split(":")
        for unknown in (each for each in names if key(each) not in known):
            if folded(unknown) in map(folded, self._encoding.needs.numbers):
                raise InputError(
                    f"{unknown!r} is fitted as a number. For levels, write C({unknown})."
                )
            others = abridged([factor.label for factor in self._encoding.levels], 12) or "none"
            raise InputError(f"The formula has no factor {unknown!r}; it has {others}.")
        return list(dict.fromkeys(known[key(each)] for each in names))

    def _weights(self, weightings: Mapping[Factor, Any], scales: Sequence[float]) -> csr_array:
        """A row for each combination of the weightings' rows, the last varying fastest.

        `scales` are what the numeric factors of each piece come to.
        """
        heights = [weighting.shape[0] for weighting in weightings.values()]
        count = math.prod(heights)
        choices = np.indices(heights).reshape(len(heights), count)
        by_row = {
            f: csr_array(weightings[f])[rows] for f, rows in zip(weightings, choices, strict=True)
        }
        blocks = []
        for piece, scale in zip(self._pieces, scales, strict=True):
            # A factor that the piece lacks leaves the sum of its weights: 0 for a contrast.
            of_row = np.full(count, float(scale))
            for factor in by_row.keys() - piece.labels.keys():
                of_row *= by_row[factor].sum(axis=1)
            columns = [csr_array(of_row[:, None])]
            for factor, reduced in piece.labels.items():
                coding = self._encoding.coding(factor, reduced)
                if factor in by_row:
                    columns.append(by_row[factor] @ coding)
                else:
                    columns.append(csr_array(coding.mean(axis=0)[None])[np.zeros(count, int)])
            blocks.append(reduce(_row_by_row_products, columns))
        return csr_array(hstack(blocks))


def _row_by_row_products(faster: Any, slower: Any) -> Any:
    """Each column of one times each of the other."""
    ones = np.ones((1, faster.shape[1])), np.ones((1, slower.shape[1]))
    return kron(ones[1], faster, "csr").multiply(kron(slower, ones[0], "csr"))


def _pieces(encoding: Encoding, design: Design) -> Iterator[_Piece]:
    """In the order of the coefficients."""
    start = int(design.intercept)
    if design.intercept:
        yield _Piece(np.array([0]), [], Counter(), {})
    for term, width in zip(encoding.products, encoding.widths, strict=True):
        labels = {factor: reduced for factor, reduced in term if factor in encoding.levels}
        numbers = Counter(name for f, _ in term if f not in labels for name in f.multiplied)
        if width:  # a factor with one level has none
            yield _Piece(start + np.arange(width), [f.label for f, _ in term], numbers, labels)
        start += width
    inputs = design.inputs or ()
    for place, column in enumerate(design.monomials.columns[1 + len(inputs) : -1], start):
        numbers = Counter(inputs[variable - 1] for variable in column)
        yield _Piece(np.array([place]), [design.terms[place]], numbers, {})


def _without_power_of_poly(name: str) -> str:
    return re.sub(r"^(poly\(.*\))\[\d+\]$", r"\1", name)

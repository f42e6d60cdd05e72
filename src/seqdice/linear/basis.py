"""Bases: the functions fᵢ in y = Σ aᵢ fᵢ(x)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqdice.arrays import Floats
from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.linear.monomials import Monomials

HIGHEST_DEGREE = 30

Function = Callable[[Floats], Any]


@dataclass(frozen=True)
class Polynomial:
    """Every power and cross term of the inputs up to `degree`, formed in double-double.

    `columns` lists the inputs to use, by name or position; the others stay linear.
    """

    degree: int
    columns: Sequence[str | int] | None = None

    def __post_init__(self) -> None:
        if whole_number(self.degree, "degree", 1) > HIGHEST_DEGREE:
            raise InputError(f"The degree is {self.degree}, and the limit is {HIGHEST_DEGREE}.")
        if self.columns is not None:
            columns = (self.columns,) if isinstance(self.columns, str) else tuple(self.columns)
            object.__setattr__(self, "columns", columns)

    def monomials(self, inputs: Sequence[str]) -> Monomials:
        places: dict[str | int, int] = {name: place for place, name in enumerate(inputs)}
        places |= {place: place for place in range(len(inputs))}
        for column in (chosen := range(len(inputs)) if self.columns is None else self.columns):
            if column not in places:
                raise InputError(f"The polynomial's column {column!r} is not among the inputs.")
        powered = sorted({places[column] for column in chosen}) if self.degree > 1 else []
        return Monomials(len(inputs), int(self.degree), tuple(powered))


Basis = Polynomial | Sequence[Function] | Mapping[str, Function]


@dataclass(frozen=True)
class Functions:
    """A user's basis. An archive keeps its names alone."""

    names: tuple[str, ...]
    functions: tuple[Function, ...] | None

    @classmethod
    def of(cls, basis: Sequence[Function] | Mapping[str, Function]) -> "Functions":
        listed = basis.values() if isinstance(basis, Mapping) else basis
        functions = tuple(listed) if isinstance(listed, Iterable) else (listed,)
        if not functions or not all(map(callable, functions)):
            raise InputError("A basis is sd.Polynomial(degree), or a list or mapping of functions.")
        if isinstance(basis, Mapping):
            return cls(tuple(map(str, basis)), functions)
        own = [getattr(function, "__name__", "") for function in functions]
        names = (
            name if name.isidentifier() and own.count(name) == 1 else f"f{number}"
            for number, name in enumerate(own, 1)
        )
        return cls(tuple(names), functions)

    def __call__(self, inputs: Floats) -> Floats:
        """Each function gets the rows as a table, or as a vector if there is one input."""
        values = self._evaluate(inputs)
        for row in (0, len(inputs) - 1):
            alone = self._evaluate(inputs[row : row + 1])[0]
            slack = 1e-9 * np.abs(values).max(axis=0)
            same = np.isclose(
                alone, values[row], rtol=1e-9, atol=np.nan_to_num(slack), equal_nan=True
            )
            if not same.all():
                raise InputError(
                    f"The basis function {self.names[same.argmin()]} gives a row another value "
                    "among other rows than alone, so the fit would depend on where chunks fall."
                )
        return values

    def differ(self, other: "Functions", inputs: int) -> bool:
        """Lambdas have no names to go by, so try both on a few rows."""
        if None in (self.functions, other.functions) or self.functions == other.functions:
            return False
        rows = np.geomspace(0.01, 100, 8 * inputs).reshape(inputs, 8).T
        return not np.array_equal(self._evaluate(rows), other._evaluate(rows), equal_nan=True)

    def _evaluate(self, inputs: Floats) -> Floats:
        if self.functions is None:
            raise InputError("An archive holds no functions; supply them with .with_basis(basis).")
        argument = inputs[:, 0] if inputs.shape[1] == 1 else inputs.view()
        argument.flags.writeable = False
        values = np.empty((len(inputs), len(self.functions)), order="F")
        for name, function, column in zip(self.names, self.functions, values.T, strict=True):
            with np.errstate(all="ignore"):  # what is not finite is reported with its row
                result = np.asarray(function(argument))
            if result.shape not in ((), column.shape) or result.dtype.kind not in "biuf":
                raise InputError(f"The basis function {name} must give one real number a row.")
            column[:] = result
        return values

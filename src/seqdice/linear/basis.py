"""Bases: the functions fᵢ in y = Σ aᵢ fᵢ(x)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqdice.arrays import Floats
from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.linear.monomials import Monomials
from seqdice.linear.rows import Rows, check_finite

HIGHEST_DEGREE = 30

Function = Callable[[Floats], Any]


@dataclass(frozen=True)
class Polynomial:
    """A basis of every power and cross term of the inputs, up to a degree.

    The products are formed in double-double, so they keep digits that columns of powers would lose.

    Parameters
    ----------
    degree : int
        The highest total degree of a term, from 1 to 30.
    columns : sequence of str or int, optional
        The inputs to use, by name or by position from 0; the others stay linear. By default, all.

    Examples
    --------
    >>> from seqdice import least_squares
    >>> X = {"a": [0, 1, 2, 3, 4], "b": [1, 0, 0, 1, 0]}
    >>> least_squares(X, [1, 3, 2, 5, 4], basis=Polynomial(2, ["a"])).terms
    ['Intercept', 'a', 'b', 'a^2']
    """

    degree: int
    columns: Sequence[str | int] | None = None

    def __post_init__(self) -> None:
        if whole_number(self.degree, "degree", 1) > HIGHEST_DEGREE:
            raise InputError(f"The degree is {self.degree}, and the limit is {HIGHEST_DEGREE}.")
        if self.columns is not None:
            columns = (self.columns,) if isinstance(self.columns, str) else tuple(self.columns)
            object.__setattr__(self, "columns", columns)

    # The quotes keep the class of the result, which is private, out of the API reference.
    def monomials(self, inputs: Sequence[str]) -> "Monomials":
        """Lay out the columns of a fit to these inputs.

        Parameters
        ----------
        inputs : sequence of str
            The names of the inputs, in order.

        Returns
        -------
        object
            The layout, for `LeastSquares` to use. `LinearFit.terms` has the names of the terms.
        """
        places: dict[str | int, int] = {name: place for place, name in enumerate(inputs)}
        places |= {place: place for place in range(len(inputs))}
        chosen = range(len(inputs)) if self.columns is None else self.columns
        for column in chosen:
            if column not in places:
                raise InputError(f"The polynomial's column {column!r} is not among the inputs.")
        powered = sorted({places[column] for column in chosen}) if self.degree > 1 else []
        return Monomials(len(inputs), int(self.degree), tuple(powered))


Basis = Polynomial | Sequence[Function] | Mapping[str, Function]


@dataclass(frozen=True)
class Functions:
    """A basis of the user's functions. An archive keeps only the names, so `functions` is None."""

    names: tuple[str, ...]
    functions: tuple[Function, ...] | None

    @classmethod
    def of(cls, basis: Sequence[Function] | Mapping[str, Function]) -> "Functions":
        """Name each function by its key, its own name if that is unique, or else f1, f2, ..."""
        listed = basis.values() if isinstance(basis, Mapping) else basis
        functions = tuple(listed) if isinstance(listed, Iterable) else (listed,)
        if not functions or not all(map(callable, functions)):
            raise InputError("A basis is sd.Polynomial(degree), or a list or mapping of functions.")
        if isinstance(basis, Mapping):
            return cls(tuple(map(str, basis)), functions)
        names = [getattr(function, "__name__", "") for function in functions]
        usable = {name for name in names if name.isidentifier() and names.count(name) == 1}
        names = [name if name in usable else f"f{number}" for number, name in enumerate(names, 1)]
        return cls(tuple(names), functions)

    def __call__(self, inputs: Floats) -> Floats:
        """The terms of these rows. A function that looks at other rows is refused."""
        values = self._evaluate(inputs)
        slack = np.nan_to_num(1e-9 * np.abs(values).max(axis=0))
        for row in (0, len(inputs) - 1):
            alone = self._evaluate(inputs[row : row + 1])[0]
            same = np.isclose(alone, values[row], rtol=1e-9, atol=slack, equal_nan=True)
            if not same.all():
                raise InputError(
                    f"The basis function {self.names[same.argmin()]} gives a row another value "
                    "among other rows than alone, so the fit would depend on where chunks fall."
                )
        return values

    def finite_terms(self, inputs: Rows, part: slice) -> Floats:
        """The terms of a part of the rows, provided that they are finite."""
        terms = self(inputs[part])
        check_finite(terms, part.start, "The basis", self.names)
        return terms

    def differ(self, other: "Functions", inputs: int) -> bool:
        """Whether the two bases give other values on a few rows. Lambdas have no names to go by."""
        if None in (self.functions, other.functions) or self.functions == other.functions:
            return False
        rows = np.geomspace(0.01, 100, 8 * inputs).reshape(inputs, 8).T
        return not np.array_equal(self._evaluate(rows), other._evaluate(rows), equal_nan=True)

    def _evaluate(self, inputs: Floats) -> Floats:
        """Call each function with the rows as a table, or as a vector if there is one input."""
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

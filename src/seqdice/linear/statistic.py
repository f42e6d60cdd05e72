"""What a least-squares model is, what has been added up for it, and how both are saved."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.io.archive import Archive
from seqdice.linear.basis import Basis, Functions, Polynomial
from seqdice.linear.gram import Gram
from seqdice.linear.monomials import Monomials
from seqdice.linear.replicates import Groups, Replicates
from seqdice.linear.rows import Rows

_GRAM_VECTORS = ("origin", "peaks", "nonzero")


@dataclass(frozen=True)
class Design:
    """How rows of inputs become terms. The inputs are unknown until the first rows come."""

    intercept: bool
    basis: Polynomial | Functions
    inputs: tuple[str, ...] | None = None
    named: bool = False  # whether the names of the inputs are the user's

    @property
    def functions(self) -> Functions | None:
        return self.basis if isinstance(self.basis, Functions) else None

    @cached_property
    def monomials(self) -> Monomials:
        if isinstance(self.basis, Functions):
            return Monomials(len(self.basis.names))
        return self.basis.monomials(self.inputs or ())

    @property
    def terms(self) -> list[str]:
        names = self.monomials.names(self.functions.names if self.functions else self.inputs or ())
        return ["Intercept"] * self.intercept + names

    def read(self, inputs: Any) -> tuple[Self, Rows]:
        """The rows, and this design with its inputs known. Named columns are matched by name."""
        rows = Rows(inputs, "X", self.inputs if self.named else None)
        count = rows.shape[1]
        if self.inputs is None:
            names = rows.names or (["x"] if count == 1 else [f"x{i + 1}" for i in range(count)])
            return replace(self, inputs=tuple(names), named=bool(rows.names)), rows
        if count != len(self.inputs):
            raise InputError(
                f"X must have one column for each of the model's {len(self.inputs):,} inputs; "
                f"it has {count:,}." + " A vector is one column." * (count == 1)
            )
        return self, rows

    def with_basis(self, basis: Basis) -> Self:
        if isinstance(basis, Polynomial) or not self.functions:
            raise InputError("with_basis() restores the functions of a saved model, and no more.")
        functions = Functions.of(basis)
        if functions.names != self.functions.names:
            raise InputError(f"The saved functions are {', '.join(self.functions.names)}.")
        return replace(self, basis=functions)


@dataclass(frozen=True, eq=False)
class Statistic:
    """`gram` is None until the first rows come, and `replicates` if they are not tracked."""

    design: Design
    gram: Gram | None
    replicates: Replicates | None

    def __add__(self, other: Self) -> Self:
        ours, theirs = self.design, other.design
        if ours.intercept != theirs.intercept or (not self.replicates) != (not other.replicates):
            raise InputError("Cannot add accumulators that differ in intercept or replicates.")
        if self.gram is None or other.gram is None:
            if _basis_meta(ours.basis) != _basis_meta(theirs.basis):
                raise InputError("Cannot add accumulators that differ in basis.")
            filled = other if self.gram is None else self
            return filled.copy()
        if (ours.inputs, ours.terms) != (theirs.inputs, theirs.terms):
            raise InputError("Cannot add accumulators that differ in their inputs or terms.")
        if (
            ours.functions
            and theirs.functions
            and ours.functions.differ(theirs.functions, len(ours.inputs or ()))
        ):
            raise InputError("Cannot add accumulators that differ in their basis functions.")
        replicates = self.replicates and other.replicates and self.replicates + other.replicates
        return type(self)(ours, self.gram + other.gram, replicates)

    def copy(self) -> Self:
        """Sparse updates change the sums in place, so no two owners may share them."""
        return replace(self, gram=self.gram and replace(self.gram, sums=self.gram.sums.copy()))

    def packed(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The keys and arrays of an archive."""
        design, gram = self.design, self.gram
        meta = {name.name: getattr(design, name.name) for name in fields(design)}
        meta["basis"] = _basis_meta(design.basis)
        arrays: dict[str, Any] = {}
        if gram is not None:
            meta |= {"rows": gram.rows, "log_weights": gram.log_weights}
            arrays["sums"] = gram.sums[:, np.tri(gram.monomials.size, dtype=bool)]
            arrays |= {name: getattr(gram, name) for name in (*_GRAM_VECTORS, "rounding")}
        if self.replicates is not None:
            merged = self.replicates.merged()
            meta["pure_error"] = merged.squares
            arrays |= {
                f"group_{name}": array for name, array in merged.batches[0]._asdict().items()
            }
        return meta, arrays

    @classmethod
    def unpacked(cls, archive: Archive) -> Self:
        meta, arrays = archive.meta, archive.arrays
        names, inputs = meta["basis"].get("functions"), meta["inputs"]
        basis = Functions(tuple(names), None) if names else Polynomial(**meta["basis"])
        inputs = None if inputs is None else tuple(map(str, inputs))
        design = Design(bool(meta["intercept"]), basis, inputs, bool(meta["named"]))

        gram = replicates = None
        if "sums" in arrays:
            gram = Gram.empty(design.monomials)
            gram.sums[:, np.tri(design.monomials.size, dtype=bool)] = arrays["sums"]
            for name in _GRAM_VECTORS:
                getattr(gram, name)[:] = arrays[name]
            gram.saved_rounding[:] = arrays.get("rounding", np.inf)  # not in version 1
            gram = replace(
                gram,
                rows=whole_number(meta["rows"], "rows", 0),
                log_weights=float(meta["log_weights"]),
            )
            if np.sign(gram.weight) != np.sign(gram.rows):
                raise ValueError("its rows and their weight disagree")
        if "pure_error" in meta:
            keys = arrays["group_keys"].astype(np.uint64).reshape(-1, 2)
            rest = (
                arrays[f"group_{n}"].astype(float).reshape(len(keys)) for n in Groups._fields[1:]
            )
            if not ((groups := Groups(keys, *rest)).weights > 0).all():
                raise ValueError("a group has no weight")
            replicates = Replicates((groups,), float(meta["pure_error"]))
        return cls(design, gram, replicates)


def _basis_meta(basis: Polynomial | Functions) -> dict[str, Any]:
    if isinstance(basis, Functions):
        return {"functions": basis.names}
    columns = basis.columns and [c if isinstance(c, str) else int(c) for c in basis.columns]
    return {"degree": int(basis.degree), "columns": columns}

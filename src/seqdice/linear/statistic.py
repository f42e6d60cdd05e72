"""What a least-squares model is, what has been added up for it, and how both are saved."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.io.archive import Archive
from seqdice.linear.basis import Basis, Functions, Polynomial
from seqdice.linear.gram import Gram
from seqdice.linear.monomials import Monomials
from seqdice.linear.replicates import Groups, Replicates
from seqdice.linear.rows import Rows

_GRAM_VECTORS = ("origin", "peaks", "nonzero")
_GROUP_ARRAYS = ("group_keys", "group_weights", "group_anchors", "group_offsets")  # as in `Groups`


@dataclass(frozen=True)
class Design:
    """How rows of inputs become terms. The inputs are unknown until the first rows come."""

    intercept: bool
    basis: Polynomial | Functions
    inputs: tuple[str, ...] | None = None
    named: bool = False  # whether the names of the inputs are the user's

    @property
    def functions(self) -> Functions | None:
        """The basis, unless it is a polynomial."""
        return self.basis if isinstance(self.basis, Functions) else None

    @cached_property
    def monomials(self) -> Monomials:
        if isinstance(self.basis, Functions):
            return Monomials(len(self.basis.names))
        return self.basis.monomials(self.inputs or ())

    @cached_property
    def terms(self) -> list[str]:
        names = self.monomials.names(self.functions.names if self.functions else self.inputs or ())
        return ["Intercept", *names] if self.intercept else names

    def read(self, inputs: Any) -> tuple[Self, Rows]:
        """This design with its inputs known, and the rows. Named columns are matched by name."""
        rows = Rows(inputs, "X", self.inputs if self.named else None)
        count = rows.shape[1]
        if self.inputs is None:
            names = rows.names or (["x"] if count == 1 else [f"x{i + 1}" for i in range(count)])
            return replace(self, inputs=tuple(names), named=bool(rows.names)), rows
        if count != len(self.inputs):
            wanted = f"one column for each of the model's {len(self.inputs):,} inputs"
            hint = " A vector is one column." if count == 1 else ""
            raise InputError(f"X must have {wanted}; it has {count:,}.{hint}")
        return self, rows

    def with_basis(self, basis: Basis) -> Self:
        """This design with its functions restored, provided that they have the saved names."""
        if isinstance(basis, Polynomial) or not self.functions:
            raise InputError("with_basis() restores the functions of a saved model, and no more.")
        functions = Functions.of(basis)
        if functions.names != self.functions.names:
            raise InputError(f"The saved functions are {', '.join(self.functions.names)}.")
        return replace(self, basis=functions)


class LevelSums(NamedTuple):
    """The sums in each level of a factor that is too large for the cross-products.

    With an intercept, the first level is the reference, and has no input.
    """

    first_input: int  # of its indicators, which are consecutive
    sums: Floats  # (high and low, level, column): Σ w · column, for the columns of the other terms

    def inputs(self, design: Design) -> NDArray[np.intp]:
        return self.first_input + np.arange(self.sums.shape[1] - design.intercept)

    def others(self, design: Design) -> Design:
        """The design of the other terms, with an intercept."""
        assert isinstance(design.basis, Polynomial)
        others = np.delete(np.arange(len(design.inputs or ())), self.inputs(design))
        powered = others.searchsorted(np.array(design.monomials.powered, int)).tolist()
        names = tuple(np.array(design.inputs, object)[others])
        return Design(True, Polynomial(design.basis.degree, powered), names)


@dataclass(frozen=True, eq=False)
class Statistic:
    """All that an accumulator or a fit knows of its rows.

    `gram` is None until the first rows come, and `replicates` is None if they are not tracked.
    Only the fit of a table may have `levels`, whose inputs are then not in `gram`.
    """

    design: Design
    gram: Gram | None
    replicates: Replicates | None
    levels: LevelSums | None = None
    extent: tuple[float, float] | None = None  # the least and greatest input, if there is only one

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
        inputs = len(ours.inputs or ())
        if ours.functions and theirs.functions and ours.functions.differ(theirs.functions, inputs):
            raise InputError("Cannot add accumulators that differ in their basis functions.")
        replicates = None
        if self.replicates and other.replicates:
            replicates = self.replicates + other.replicates
        extent = joint_extent(self.extent, other.extent)
        return type(self)(ours, self.gram + other.gram, replicates, extent=extent)

    def copy(self) -> Self:
        """A copy with sums of its own, since a sparse update changes them in place."""
        gram = None if self.gram is None else replace(self.gram, sums=self.gram.sums.copy())
        return replace(self, gram=gram)

    def packed(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The metadata and the arrays of an archive."""
        design, gram = self.design, self.gram
        meta = {field.name: getattr(design, field.name) for field in fields(design)}
        meta["basis"] = _basis_meta(design.basis)
        arrays: dict[str, Any] = {}
        if gram is not None:
            meta |= {"rows": gram.rows, "log_weights": gram.log_weights}
            arrays["sums"] = gram.sums[:, np.tri(gram.monomials.size, dtype=bool)]
            arrays |= {name: getattr(gram, name) for name in (*_GRAM_VECTORS, "rounding")}
        if self.extent is not None:
            arrays["extent"] = np.array(self.extent)
        if self.levels is not None:
            meta["first_level"], arrays["level_sums"] = self.levels
        if self.replicates is not None:
            merged = self.replicates.merged()
            meta["pure_error"] = merged.squares
            arrays |= zip(_GROUP_ARRAYS, merged.tiers[0], strict=True)
        return meta, arrays

    @classmethod
    def unpacked(cls, archive: Archive) -> Self:
        """The inverse of `packed`. Damage raises, and the loader turns that into an InputError."""
        meta = archive.meta
        names = meta["basis"].get("functions")
        basis = Functions(tuple(names), None) if names else Polynomial(**meta["basis"])
        inputs = None if meta["inputs"] is None else tuple(map(str, meta["inputs"]))
        design = Design(bool(meta["intercept"]), basis, inputs, bool(meta["named"]))
        levels = _saved_levels(archive, design) if "first_level" in meta else None
        summed = design if levels is None else levels.others(design)
        gram = _saved_gram(archive, summed.monomials) if "sums" in archive.arrays else None
        if levels is not None and meta["rows"] < levels.sums.shape[1]:
            raise ValueError("it has more levels than rows")
        replicates = _saved_replicates(archive) if "pure_error" in meta else None
        extent = None
        if "extent" in archive.arrays:
            low, high = archive.arrays["extent"].astype(float).tolist()
            extent = low, high
        return cls(design, gram, replicates, levels, extent)


def joint_extent(
    ours: tuple[float, float] | None, theirs: tuple[float, float] | None
) -> tuple[float, float] | None:
    """None stands for an extent that is not known, and (inf, −inf) for that of no rows."""
    return ours and theirs and (min(ours[0], theirs[0]), max(ours[1], theirs[1]))


def _saved_levels(archive: Archive, design: Design) -> LevelSums:
    first = whole_number(archive.meta["first_level"], "first_level", 0)
    levels = LevelSums(first, np.ascontiguousarray(archive.arrays["level_sums"], float))
    shape = 2, levels.sums.shape[1], levels.others(design).monomials.size
    if levels.sums.shape != shape or not (levels.sums[0, :, 0] > 0).all():
        raise ValueError("the sums of its levels do not fit its terms")
    return levels


def _saved_gram(archive: Archive, monomials: Monomials) -> Gram:
    """The saved sums. They are copied into empty ones, which refuses arrays that do not fit."""
    gram = Gram.empty(monomials)
    gram.sums[:, np.tri(monomials.size, dtype=bool)] = archive.arrays["sums"]
    for name in _GRAM_VECTORS:
        getattr(gram, name)[:] = archive.arrays[name]
    gram.saved_rounding[:] = archive.arrays.get("rounding", np.inf)  # not in version 1
    if not (np.isfinite(gram.sums).all() and np.isfinite([gram.origin, gram.peaks]).all()):
        raise ValueError("its sums are not finite")
    rows = whole_number(archive.meta["rows"], "rows", 0)
    if np.sign(gram.weight) != np.sign(rows):
        raise ValueError("its rows and their weight disagree")
    return replace(gram, rows=rows, log_weights=float(archive.meta["log_weights"]))


def _saved_replicates(archive: Archive) -> Replicates:
    prints, *vectors = (archive.arrays[name] for name in _GROUP_ARRAYS)
    prints = prints.astype(np.uint64).reshape(-1, 2)
    weights, anchors, offsets = (each.astype(float).reshape(len(prints)) for each in vectors)
    if not (weights > 0).all():
        raise ValueError("a group has no weight")
    groups = Groups(prints, weights, anchors, offsets)
    return Replicates((groups,), float(archive.meta["pure_error"]))


def _basis_meta(basis: Polynomial | Functions) -> dict[str, Any]:
    """A basis as JSON can hold it, which takes no NumPy integers."""
    if isinstance(basis, Functions):
        return {"functions": basis.names}
    columns = basis.columns
    if columns:
        columns = [column if isinstance(column, str) else int(column) for column in columns]
    return {"degree": int(basis.degree), "columns": columns}

"""The exceptions that seqdice raises, and the checks that most modules need."""

import math
from importlib import import_module
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """Bad input. The message says where, what was found, and what to do."""


class MissingFileError(InputError, FileNotFoundError):
    """An input file does not exist."""


class DiskError(OSError):
    """Temporary files cannot be written."""


class NotUniqueError(InputError):
    """A chain has several closed classes, and so several stationary states."""


class ConvergenceError(RuntimeError):
    """An iteration did not reach its answer. `unfinished` is the model so far, if there is one."""

    def __init__(self, message: str, unfinished: Any = None) -> None:
        super().__init__(message)
        self.unfinished = unfinished


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def whole_number(value: object, name: str, least: int) -> int:
    """`value` as an int, provided that it is one and is at least `least`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more; got {value!r}.")
    return int(value)


def finite(value: object, name: str) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number; got {value!r}.")
    return float(value)


def non_negative(value: object, name: str) -> float:
    """`value` as a float, provided that it is a finite number and not below zero."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a finite number, 0 or more; got {value!r}.")
    return float(value)


def fraction(value: object, name: str) -> float:
    """`value` as a float, provided that it lies strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must lie between 0 and 1; got {value!r}.")
    return float(value)


def import_extra(module: str, extra: str) -> Any:
    """A module that comes with one of seqdice's extras."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name}. In seqdice's source folder, run: pip install '.[{extra}]'"
        ) from None

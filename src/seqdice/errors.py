"""The exceptions that seqdice raises."""

from importlib import import_module
from typing import Any


class InputError(ValueError):
    """The input is not valid. The message says where, what was found, and what to do."""


class MissingFileError(InputError, FileNotFoundError):
    """An input file does not exist."""


class DiskError(OSError):
    """Temporary files cannot be written."""


class NotUniqueError(InputError):
    """A chain has several closed classes, and so several stationary states."""


class ConvergenceError(RuntimeError):
    """An iteration did not reach its answer.

    Parameters
    ----------
    message : str
        What went wrong, and what to try.
    unfinished : object or None
        The model so far, if there is one.
    """

    def __init__(self, message: str, unfinished: Any = None) -> None:
        super().__init__(message)
        self.unfinished = unfinished


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str) -> Any:
    """Import a module that comes with one of seqdice's extras, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name}. In seqdice's source folder, run: pip install '.[{extra}]'"
        ) from None

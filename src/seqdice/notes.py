"""Telling the user something beside a result.

What was chosen for them or left out goes to the logger "seqdice". Python prints its notes to
standard error unless the program has set up logging of its own; a command prints its details too.
A result that is right, but can hardly be what was wanted, comes with an `InputWarning`.
"""

import logging
import sys
import warnings
from collections.abc import Sequence
from types import FrameType

LOGGER = logging.getLogger("seqdice")


class InputWarning(UserWarning):
    """The result is right for this input, but is probably not what was wanted."""


def note(message: str) -> None:
    """Say that something was left out, or done otherwise than asked."""
    LOGGER.warning(printable(message))


def detail(message: str) -> None:
    """Say what a default came to. Only commands print this without being asked."""
    LOGGER.info(printable(message))


def warn(message: str) -> None:
    """Issue an InputWarning against the line of the user's program that called seqdice."""
    frame: FrameType | None = sys._getframe()
    depth = 1
    # A context manager of ours has a frame of contextlib between it and its caller.
    while frame and frame.f_globals.get("__name__", "").startswith(("seqdice.", "contextlib")):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(printable(message), InputWarning, stacklevel=depth)


def printable(text: str) -> str:
    """The text with escapes, so that it stays on its line and cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def abridged(items: Sequence[str], most: int) -> str:
    """The first `most` items, for a message, with dots if there are more."""
    return ", ".join(items[:most]) + (", ..." if len(items) > most else "")

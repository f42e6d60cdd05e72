"""Telling the user what was chosen for them or left out, beside a result that is right.

Notes go to the logger "seqdice" at the level WARNING, which Python prints to standard error unless
the program has set up logging of its own.
"""

import logging

from seqdice.table import printable

_LOGGER = logging.getLogger("seqdice")


def note(message: str) -> None:
    _LOGGER.warning(printable(message))

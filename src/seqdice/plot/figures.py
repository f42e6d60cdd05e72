"""What all plots share."""

import warnings
from pathlib import Path
from typing import Any

from seqdice.errors import InputError, import_extra
from seqdice.io.output import open_output
from seqdice.io.streams import FilePath
from seqdice.notes import printable

Figure = Any  # matplotlib is optional, so its class cannot be named here
FORMATS = ("png", "svg", "pdf")


def new_figure(width: float = 7, height: float = 4.5) -> Figure:
    """A figure of so many inches, which pyplot does not hold on to and which needs no display."""
    figures = import_extra("matplotlib.figure", "plot")
    return figures.Figure(figsize=(width, height), dpi=120, layout="constrained")


def plain(text: str) -> str:
    """A user's text, escaped so that matplotlib does not take it for mathematics."""
    return printable(text).replace("$", r"\$")


def check_format(path: FilePath) -> str:
    """The format that a file's name asks for, provided that it can be drawn."""
    import_extra("matplotlib", "plot")
    if (kind := Path(path).suffix[1:].lower()) not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in .png, .svg or .pdf.")
    return kind


def save_figure(figure: Figure, path: FilePath) -> None:
    """Write the figure. A character that the font lacks is drawn as a box, without a warning."""
    with open_output(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=check_format(path))

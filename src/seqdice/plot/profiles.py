"""Sequence logos."""

import math
from typing import TYPE_CHECKING

from seqdice.errors import import_extra
from seqdice.parallel import slices
from seqdice.plot.figures import Figure, new_figure, plain

if TYPE_CHECKING:
    from seqdice.motifs.profile import Profile

_COLUMNS_A_LINE = 50
_MOST_LINES = 12
_COLOUR_SCHEMES = {"dna": "classic", "rna": "classic", "protein": "chemistry"}  # of logomaker


def logo(profile: "Profile") -> Figure:
    """Draw the sequence logo of a profile.

    Parameters
    ----------
    profile : Profile
        Only its first 600 columns are drawn, 50 to a line.

    Returns
    -------
    matplotlib.figure.Figure
        Each column is as tall as its information in bits, divided among its letters by their
        probabilities.
    """
    logomaker, pandas = import_extra("logomaker", "plot"), import_extra("pandas", "plot")
    heights = profile.probabilities * profile.information_bits().clip(0)[:, None]
    heights[heights < 0.004] = 0  # too small to see, and slow to draw
    letters = list(profile.alphabet.letters)
    plain_colours = {letter: f"C{code % 10}" for code, letter in enumerate(letters)}
    colours = _COLOUR_SCHEMES.get(str(profile.alphabet), plain_colours)
    lines = slices(len(profile), _COLUMNS_A_LINE)[:_MOST_LINES]
    width = min(len(profile), _COLUMNS_A_LINE)
    figure = new_figure(min(12, 2 + 0.4 * width), 0.9 + 1.5 * len(lines))
    for line, axes in zip(lines, figure.subplots(len(lines), squeeze=False)[:, 0], strict=True):
        frame = pandas.DataFrame(heights[line], range(line.start + 1, line.stop + 1), letters)
        logomaker.Logo(frame, color_scheme=colours, ax=axes)
        left = line.start + 0.5
        axes.set(xlim=(left, left + width), ylim=(0, math.log2(len(letters))), ylabel="bits")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(plain(profile.name))
    figure.supxlabel("column", size="medium")
    return figure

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


def logo(profile: "Profile") -> Figure:
    """Each column is as tall as its information in bits. Only the first 600 are drawn."""
    logomaker, pandas = import_extra("logomaker", "plot"), import_extra("pandas", "plot")
    alphabet, bits = profile.alphabet, profile.information_bits().clip(0)
    heights = profile.probabilities * bits[:, None]
    heights[heights < 0.004] = 0  # too small to see, and slow to draw
    letters = list(alphabet.letters)
    colours = {"dna": "classic", "rna": "classic", "protein": "chemistry"}.get(str(alphabet))
    lines, width = (
        slices(len(profile), _COLUMNS_A_LINE)[:_MOST_LINES],
        min(len(profile), _COLUMNS_A_LINE),
    )
    figure = new_figure(min(12, 2 + 0.4 * width), 0.9 + 1.5 * len(lines))
    for line, axes in zip(lines, figure.subplots(len(lines), squeeze=False)[:, 0], strict=True):
        frame = pandas.DataFrame(heights[line], range(line.start + 1, line.stop + 1), letters)
        scheme = colours or {letter: f"C{code % 10}" for code, letter in enumerate(letters)}
        logomaker.Logo(frame, color_scheme=scheme, ax=axes)
        axes.set(
            xlim=(line.start + 0.5, line.start + width + 0.5),
            ylim=(0, math.log2(alphabet.size)),
            ylabel="bits",
        )
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(plain(profile.name))
    figure.supxlabel("column", size="medium")
    return figure

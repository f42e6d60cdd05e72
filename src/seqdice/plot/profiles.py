"""Sequence logos."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from seqdice.errors import InputError, import_extra
from seqdice.parallel import slices
from seqdice.plot.figures import Figure, new_figure, plain

if TYPE_CHECKING:
    from seqdice.motifs.collection import Motifs
    from seqdice.motifs.discovery.discover import Discovery
    from seqdice.motifs.profile import Profile
    from seqdice.table import Table

_COLUMNS_A_LINE = 50
_MOST_LINES = 12
_MOST_ENRICHED = 6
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
    lines = slices(len(profile), _COLUMNS_A_LINE)[:_MOST_LINES]
    width = min(len(profile), _COLUMNS_A_LINE)
    figure = new_figure(min(12, 2 + 0.4 * width), 0.9 + 1.5 * len(lines))
    for line, axes in zip(lines, figure.subplots(len(lines), squeeze=False)[:, 0], strict=True):
        draw_logo(axes, profile, line, width)
    figure.suptitle(plain(profile.name))
    figure.supxlabel("column", size="medium")
    return figure


def motifs(found: "Discovery") -> Figure:
    """Draw each discovered motif's logo, beside where in their records its sites lie.

    Parameters
    ----------
    found : Discovery
        From `discover_motifs`.

    Returns
    -------
    matplotlib.figure.Figure
        The sites of a factor that was bound gather at the middle of its peaks.
    """
    figure = new_figure(11, 0.6 + 1.9 * max(1, len(found.profiles)))
    if not found.profiles:
        figure.suptitle("No motif is significant")
        return figure
    rows = figure.subplots(len(found.profiles), 2, squeeze=False, width_ratios=[5, 2])
    widest = max(map(len, found.profiles))
    reach = max(1, abs(found.sites["offset"]).max(initial=0))
    for profile, p, (left, right) in zip(found.profiles, found.table["p"], rows, strict=True):
        offsets = found.sites["offset"][found.sites["motif"] == profile.name]
        draw_logo(left, profile, slice(0, len(profile)), widest)
        name = f"{profile.name} {profile.alt_name}".strip()
        title = f"{plain(name)}: {len(offsets):,} sites, p {_equals(p)}"
        left.set_title(title, loc="left")
        right.hist(offsets, bins=15, range=(-reach, reach), color="0.45")
        right.set_ylabel("sites")
        right.spines[["top", "right"]].set_visible(False)
    rows[-1, 1].set_xlabel("from the record's middle")
    return figure


def enrichment(table: "Table", profiles: "Motifs") -> Figure:
    """Draw the logos of the most enriched motifs, beside how many records have a site of each.

    Parameters
    ----------
    table : Table
        From `enriched_motifs`. Its first six rows are drawn, if their q is at most 0.05.
    profiles : Profile, motif file, or a list of them
        Those that were tested.

    Returns
    -------
    matplotlib.figure.Figure
    """
    from seqdice.motifs.collection import profiles_of
    from seqdice.motifs.enrichment import SIGNIFICANT

    best = table[table["q"] <= SIGNIFICANT][:_MOST_ENRICHED]
    figure = new_figure(11, 0.6 + 1.5 * max(1, len(best)))
    if not len(best):
        figure.suptitle("No motif is enriched")
        return figure
    known = {(each.name, each.alt_name, each.consensus): each for each in profiles_of(profiles)}
    labels = list(zip(best["motif"], best["alt_name"], best["consensus"], strict=True))
    if missing := [label for label in labels if label not in known]:
        raise InputError(f"The table's motif {missing[0][0]!r} is not among these profiles.")
    rows = figure.subplots(len(best), 2, squeeze=False, width_ratios=[5, 2])
    widest = max(map(len, best["consensus"]))
    shares = 100 * np.c_[best["expected"], best["hits"]] / best["records"][:, None]
    for label, q, percents, (left, right) in zip(labels, best["q"], shares, rows, strict=True):
        profile = known[label]
        draw_logo(left, profile, slice(0, len(profile)), widest)
        name = f"{profile.alt_name} ({profile.name})" if profile.alt_name else profile.name
        left.set_title(f"{plain(name)}: q {_equals(q)}", loc="left")
        right.barh(["expected", "found"], percents, color=["0.75", "0.35"])
        right.set_xlim(0, 1.05 * shares.max())
        right.spines[["top", "right"]].set_visible(False)
    rows[-1, 1].set_xlabel("% of records with a site")
    return figure


def _equals(p: float) -> str:
    return f"= {p:.1g}" if p > 1e-300 else "< 1e-300"


def draw_logo(axes: Any, profile: "Profile", columns: slice, room: int) -> None:
    """Some columns of a profile, on axes that have room for so many."""
    logomaker, pandas = import_extra("logomaker", "plot"), import_extra("pandas", "plot")
    heights = (profile.probabilities * profile.information_bits().clip(0)[:, None])[columns]
    heights[heights < 0.004] = 0  # too small to see, and slow to draw
    letters = list(profile.alphabet.letters)
    plain_colours = {letter: f"C{code % 10}" for code, letter in enumerate(letters)}
    colours = _COLOUR_SCHEMES.get(str(profile.alphabet), plain_colours)
    frame = pandas.DataFrame(heights, range(columns.start + 1, columns.stop + 1), letters)
    logomaker.Logo(frame, color_scheme=colours, ax=axes)
    left = columns.start + 0.5
    axes.set(xlim=(left, left + room), ylim=(0, math.log2(len(letters))), ylabel="bits")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.spines[["top", "right"]].set_visible(False)

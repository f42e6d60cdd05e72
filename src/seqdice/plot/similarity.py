"""How alike each pair of samples is."""

import os
from typing import Any

import numpy as np

from seqdice.errors import InputError
from seqdice.plot.figures import Figure, new_figure, plain
from seqdice.table import Table

_LABELS = {"ani": "identity", "jaccard": "Jaccard index"}
_DISTANT = 0.85
_MOST_NAMES = 120
_LONGEST_NAME = 40


def similarity(pairs: Table, column: str = "ani") -> Figure:
    """Plot a heat map of all pairs of samples, with like ones side by side.

    Parameters
    ----------
    pairs : Table
        From `compare_kmers`.
    column : {"ani", "jaccard"}
        What the colour shows.

    Returns
    -------
    matplotlib.figure.Figure
        A pair without a value is grey. Up to 120 samples are named.
    """
    from scipy.cluster.hierarchy import leaves_list, linkage

    if column not in _LABELS or not len(pairs):
        raise InputError(f'Plot "ani" or "jaccard", of at least one pair; got {column!r}.')
    names, rows = np.unique(np.append(pairs["first"], pairs["second"]), return_inverse=True)
    first, second = rows.reshape(2, -1)
    values = np.full((len(names), len(names)), np.nan)
    values[first, second] = values[second, first] = pairs[column]
    np.fill_diagonal(values, 1)
    distances = 1 - np.nan_to_num(values[np.triu_indices(len(names), 1)])
    order = leaves_list(linkage(distances, "average")) if len(names) > 1 else np.arange(1)

    side = float(np.clip(4 + 0.12 * len(names), 5, 18))
    figure = new_figure(side + 1.5, side)
    axes = figure.subplots()
    least = min(float(np.nanmin(values)), 0.999)
    # Strains differ in the last few percent of identity, so distant species must not set the scale.
    is_cut = column == "ani" and least < _DISTANT and (pairs["ani"] > _DISTANT).any()
    least = _DISTANT if is_cut else least
    image = axes.imshow(values[np.ix_(order, order)], vmin=least, vmax=1, interpolation="nearest")
    axes.set_facecolor("lightgrey")
    grey = " (grey: nothing shared)" if np.isnan(values).any() else ""
    figure.colorbar(
        image, label=_LABELS[column] + grey, shrink=0.7, extend="min" if is_cut else "neither"
    )
    labels = _short_names(names[order]) if len(names) <= _MOST_NAMES else []
    axes.set_xticks(range(len(labels)), labels, rotation=90, fontsize="x-small")
    axes.set_yticks(range(len(labels)), labels, fontsize="x-small")
    return figure


def _short_names(names: Any) -> list[str]:
    """Without their folders, if they still differ."""
    bare = list(map(os.path.basename, names))
    chosen = bare if len(set(bare)) == len(bare) else names
    return [plain(n if len(n) <= _LONGEST_NAME else "…" + n[-_LONGEST_NAME:]) for n in chosen]

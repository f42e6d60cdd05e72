"""Contact maps and phase transitions."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from seqdice.plot.figures import Figure, new_figure, plain
from seqdice.table import Table

if TYPE_CHECKING:
    from seqdice.gibbs.potts import Potts


def contacts(model: "Potts", separation: int = 6) -> Figure:
    """Plot the contact map of a Potts model.

    Parameters
    ----------
    model : Potts
        Its `contact_scores` are drawn, at the alignment's columns numbered from 1.
    separation : int
        How many of the model's columns apart a pair must be to count among the top ones.

    Returns
    -------
    matplotlib.figure.Figure
        All scores below the diagonal, and above it as many top pairs as the model has columns.
    """
    scores = model.contact_scores()
    places = model.columns - model.columns[0]  # the columns that the model skips stay blank
    grid = np.full((places[-1] + 1, places[-1] + 1), np.nan)
    grid[np.ix_(places, places)] = np.where(np.tri(len(model), k=-1), scores, np.nan)
    first, second = np.triu_indices(len(model), separation)
    top = np.argsort(-scores[first, second])[: len(model)]

    figure = new_figure(7, 6)
    axes = figure.subplots()
    numbers = model.columns + 1
    low, high = numbers[0] - 0.5, numbers[-1] + 0.5
    ceiling = max(np.quantile(scores, 0.995), 1e-9)
    image = axes.imshow(grid, "Blues", vmin=0, vmax=ceiling, extent=(low, high, high, low))
    dot_size = min(20, 1500 / len(grid))
    axes.scatter(numbers[second[top]], numbers[first[top]], s=dot_size, color="C3", lw=0)
    title = f"The top {len(top)} pairs, {separation} or more apart"
    axes.set(xlabel="column", ylabel="column", title=title)
    figure.colorbar(image, label="contact score", extend="max", shrink=0.8)
    return figure


def sweep(sweeps: Table | Mapping[str, Table]) -> Figure:
    """Plot the mean energy and the heat capacity against β.

    Parameters
    ----------
    sweeps : Table or mapping of str to Table
        The result of a model's `sweep`, or several by the names to show in a legend.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each quantity, with a curve for each sweep.
    """
    figure = new_figure(9, 3.8)
    panels = figure.subplots(1, 2)
    named = {"": sweeps} if isinstance(sweeps, Table) else sweeps
    for axes, quantity in zip(panels, ("mean_energy", "heat_capacity"), strict=True):
        lines = [axes.plot(table["beta"], table[quantity])[0] for table in named.values()]
        axes.set(xlabel="β", ylabel=quantity.replace("_", " "))
    if not isinstance(sweeps, Table):
        panels[1].legend(lines, [plain(str(name)) for name in named], frameon=False)
    return figure

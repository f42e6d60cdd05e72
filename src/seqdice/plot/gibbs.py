"""Contact maps and phase transitions."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from seqdice.plot.figures import Figure, new_figure, plain
from seqdice.table import Table

if TYPE_CHECKING:
    from seqdice.gibbs.potts import Potts


def contacts(model: "Potts", separation: int = 6) -> Figure:
    """All scores below the diagonal; above, as many top pairs as there are columns."""
    scores, columns = model.contact_scores(), model.columns - model.columns[0]
    grid = np.full((columns[-1] + 1,) * 2, np.nan)
    grid[np.ix_(columns, columns)] = np.where(np.tri(len(model), k=-1), scores, np.nan)
    first, second = np.triu_indices(len(model), separation)
    top = np.argsort(-scores[first, second])[: len(model)]

    figure = new_figure(7, 6)
    axes, low, high = figure.subplots(), model.columns[0] + 0.5, model.columns[-1] + 1.5
    ceiling = max(np.quantile(scores, 0.995), 1e-9)
    image = axes.imshow(grid, "Blues", vmin=0, vmax=ceiling, extent=(low, high, high, low))
    places = model.columns[second[top]] + 1, model.columns[first[top]] + 1
    axes.scatter(*places, s=min(20, 1500 / len(grid)), color="C3", lw=0)
    axes.set(
        xlabel="column",
        ylabel="column",
        title=f"The top {len(top)} pairs, {separation} or more apart",
    )
    figure.colorbar(image, label="contact score", extend="max", shrink=0.8)
    return figure


def sweep(sweeps: Table | Mapping[str, Table]) -> Figure:
    """Mean energy and heat capacity against β, for one `sweep` or for several by name."""
    figure = new_figure(9, 3.8)
    panels = figure.subplots(1, 2)
    named = {"": sweeps} if isinstance(sweeps, Table) else sweeps
    for axes, quantity in zip(panels, ("mean_energy", "heat_capacity"), strict=True):
        lines = [axes.plot(table["beta"], table[quantity])[0] for table in named.values()]
        axes.set(xlabel="β", ylabel=quantity.replace("_", " "))
    if not isinstance(sweeps, Table):
        panels[1].legend(lines, [plain(str(name)) for name in named], frameon=False)
    return figure

"""The copy-number spectrum of an assembly."""

from typing import TYPE_CHECKING

import numpy as np

from seqdice.plot.figures import Figure, new_figure

if TYPE_CHECKING:
    from seqdice.counts.quality import AssemblyQuality

_LAYERS = {
    "0: in the reads only": "0.25",
    "1": "C3",
    "2": "C0",
    "3": "C2",
    "4": "C4",
    "5 or more": "C1",
}


def copy_numbers(quality: "AssemblyQuality") -> Figure:
    """Plot the spectrum of the reads, coloured by each word's copies in the assembly.

    Parameters
    ----------
    quality : AssemblyQuality
        From `assembly_quality`.

    Returns
    -------
    matplotlib.figure.Figure
        Grey under a peak is sequence that the assembly lacks, and two copies under the main peak
        are false duplications. The bar at 0 has the assembly's words that are in no read.
    """
    table = quality.copy_numbers
    words = np.zeros((len(_LAYERS), table["count"].max() + 2))
    words[table["copies"], table["count"]] = table["words"]
    # The errors would dwarf the rest, so the axes are fitted to the words that the assembly has.
    assembled = words[1:].sum(axis=0)
    bulk = int(assembled.cumsum().searchsorted(0.9 * assembled.sum()))
    words = words[:, : max(5, 2 * bulk) + 1]
    tops = words.cumsum(axis=0)
    tallest = max(assembled.max(), tops[-1, quality.min_reliable :].max(initial=0))

    figure = new_figure()
    axes = figure.subplots()
    edges = np.arange(words.shape[1] + 1) - 0.5
    for top, layer, (label, colour) in zip(tops, words, _LAYERS.items(), strict=True):
        axes.stairs(top, edges, baseline=top - layer, fill=True, color=colour, label=label)
    axes.axvline(
        quality.min_reliable - 0.5, color="grey", ls=":", lw=1, label="least reliable count"
    )
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.15 * tallest))
    axes.set(xlabel=f"count of a {quality.k}-mer in the reads", ylabel="distinct words")
    bound = "> " if quality.is_lower_bound else ""
    axes.set_title(f"QV {bound}{quality.qv:.1f}, completeness {quality.completeness:.2%}")
    axes.legend(title="copies in the assembly", frameon=False, fontsize="small")
    return figure

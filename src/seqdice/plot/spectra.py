"""A k-mer spectrum under its fit."""

import numpy as np

from seqdice.counts.spectrum.spectrum import Spectrum
from seqdice.plot.figures import Figure, new_figure

_COMPONENTS = {
    1: ["single copy", "two copies"],
    2: ["in one haplotype", "in both", "three copies in all", "twice in both"],
}


def spectrum(fit: Spectrum) -> Figure:
    """The histogram to the end of the fitted range, with the model and each of its components.

    Parameters
    ----------
    fit : Spectrum
        From `Spectrum.fit`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    curves = fit.curves()
    counts = curves["count"]
    figure = new_figure()
    axes = figure.subplots()
    # The counts below the fitted range are shown too, since a contaminant would lie there.
    rarest = fit._histogram.counts < counts[0] - 0.5
    shown_counts = np.append(fit._histogram.counts[rarest], counts)
    shown_words = np.append(fit._histogram.words[rarest], curves["words"])
    axes.fill_between(shown_counts, shown_words, step="mid", color="0.85", label="observed")
    axes.plot(counts, curves["fitted"], color="black", label="model")
    axes.plot(counts, curves["errors"], ":", color="tab:red", label="errors")
    for copies, label in enumerate(_COMPONENTS[fit.ploidy], 1):
        words = curves[f"copies_{copies}"]
        axes.plot(counts, words, "--", linewidth=1, label=label)
    tallest = (curves["fitted"] - curves["errors"]).max()

    bound = "at least " if fit.is_lower_bound else ""
    other = f" (or {fit.alternative.genome_size:,})" if fit.alternative else ""
    heterozygosity = f"heterozygosity {fit.heterozygosity:.2%}, " if fit.ploidy == 2 else ""
    axes.set(
        title=f"Genome of {bound}{fit.genome_size:,} bases{other}\n"
        f"{heterozygosity}repeats {fit.repeat_share:.0%}, coverage {fit.coverage:.1f} a haplotype",
        xlabel=f"count of a {fit.k}-mer in the reads",
        ylabel="distinct words",
        xlim=(0, counts[-1]),
        ylim=(0, 1.35 * tallest),  # the errors go off the top
    )
    axes.legend(frameon=False)
    return figure

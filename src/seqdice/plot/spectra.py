"""A k-mer spectrum under its fit."""

from seqdice.counts.spectrum.spectrum import Spectrum
from seqdice.plot.figures import Figure, new_figure


def spectrum(fit: Spectrum) -> Figure:
    """The histogram over the fitted range, with the model and each of its components.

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
    axes.fill_between(counts, curves["words"], step="mid", color="0.85", label="observed")
    axes.plot(counts, curves["fitted"], color="black", label="model")
    axes.plot(counts, curves["errors"], ":", color="tab:red", label="errors")
    for copies in range(1, 2 * fit.ploidy + 1):
        words = curves[f"copies_{copies}"]
        axes.plot(counts, words, "--", linewidth=1, label=f"{copies} in the genome")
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

"""A least-squares fit: the data, the curve with its bands, and the residuals."""

from typing import TYPE_CHECKING, Any

import numpy as np

from seqdice.errors import InputError
from seqdice.plot.figures import Figure, new_figure, plain

if TYPE_CHECKING:
    from seqdice.linear.fit import LinearFit

_MOST_CURVES = 10


def least_squares(
    fit: "LinearFit", X: Any = None, y: Any = None, weights: Any = None, level: float = 0.95
) -> Figure:
    """Plot a least-squares fit over its data, with the residuals below.

    Parameters
    ----------
    fit : LinearFit
        A fit from `fit_table` brings a sample of its rows. Any other needs `X` and `y`.
    X, y, weights : array-like, optional
        The rows to draw, as they were given to the fit. At most 4,000 are shown.
    level : float
        The coverage of the confidence and prediction bands.

    Returns
    -------
    matplotlib.figure.Figure
        With one numeric input and up to ten groups of labels, a curve with its bands for each
        group. Otherwise, the observed values against the fitted ones.
    """
    if X is not None and y is None:
        raise InputError("Pass y with X.")
    inputs, y, weights = fit._points(X, y, weights)
    fitted = fit.predict(inputs or y, weights=1)["mean"]  # with no inputs, y gives the length
    residuals = (y - fitted) * np.sqrt(weights)
    is_weighted = bool(np.ptp(weights))
    numeric = [name for name, column in inputs.items() if column.dtype.kind in "biuf"]
    labels = {name: column for name, column in inputs.items() if name not in numeric}
    group_of_row = list(zip(*labels.values(), strict=True)) or [()] * len(y)
    groups = sorted(set(group_of_row))

    figure = new_figure(height=6)
    top, bottom = figure.subplots(2, 1, sharex=True, height_ratios=[3, 1])
    dots = {"s": 14 if len(y) < 500 else 4, "alpha": 0.8 if len(y) < 500 else 0.4, "linewidths": 0}
    if len(numeric) == 1 and len(groups) <= _MOST_CURVES:
        (name,) = numeric
        # A formula's weights may be a function of the inputs, and then the bands follow them.
        follows_weights = hasattr(fit, "_has_weights_for") and fit._has_weights_for(list(inputs))
        band_weight = None if follows_weights else np.median(weights)
        if is_dilution := _needs_logarithms(inputs[name]):
            top.set(xscale="log", yscale="log" if _needs_logarithms(y) else "linear")
        for number, group in enumerate(groups):
            rows = np.array([each == group for each in group_of_row])
            x = inputs[name][rows]
            colour = f"C{number}"
            top.scatter(x, y[rows], color=colour, **dots)
            bottom.scatter(x, residuals[rows], color=colour, **dots)
            grid = (np.geomspace if is_dilution else np.linspace)(x.min(), x.max(), 200)
            fixed = dict(zip(labels, group, strict=True))
            new_rows = {name: grid} | {key: [value] * len(grid) for key, value in fixed.items()}
            legend = ", ".join(f"{key} = {value}" for key, value in fixed.items()) or "fit"
            _draw_curve(top, grid, fit.predict(new_rows, level, band_weight), colour, legend)

        # Empty plots put the two kinds of band in the legend, once for all the groups.
        percent = f"{100 * level:g}%"
        caveat = " at the median weight" if is_weighted and not follows_weights else ""
        top.fill_between([], [], color="grey", alpha=0.35, lw=0, label=f"{percent} confidence")
        top.plot([], color="grey", ls="--", lw=0.8, label=f"{percent} prediction{caveat}")
        top.legend(frameon=False, fontsize="small")
        unit = getattr(fit, "units", {}).get(name)
        bottom.set_xlabel(plain(f"{name} ({unit})" if unit else name))
    else:
        top.scatter(fitted, y, **dots)
        top.axline((np.nanmean(fitted),) * 2, slope=1, color="grey", lw=0.8)
        bottom.scatter(fitted, residuals, **dots)
        bottom.set_xlabel("fitted")

    shown = f" ({len(y):,} of {fit.n:,} rows shown)" if len(y) < fit.n else ""
    top.set_title(plain(getattr(fit, "formula", "Least squares")) + shown)
    top.set_ylabel(plain(getattr(fit, "response", "y")))
    bottom.axhline(0, color="grey", lw=0.8)
    bottom.set_ylabel("residual × √weight" if is_weighted else "residual")
    return figure


def _needs_logarithms(values: Any) -> bool:
    """Whether they span decades, and most would crowd at one end, as in a dilution series."""
    low, middle, high = np.quantile(values, [0, 0.5, 1], method="lower").astype(float)
    return bool(0 < 100 * low <= high and 20 * middle <= high)


def _draw_curve(axes: Any, x: Any, curve: Any, colour: str, legend: str) -> None:
    """Draw a table of predictions: the mean, its confidence band and the prediction limits."""
    # Without the space, matplotlib would leave out a name that begins with an underscore.
    axes.plot(x, curve["mean"], color=colour, label=" " + plain(legend))
    axes.fill_between(x, curve["ci_low"], curve["ci_high"], color=colour, alpha=0.25, lw=0)
    axes.plot(x, np.c_[curve["pi_low"], curve["pi_high"]], color=colour, ls="--", lw=0.8)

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
    """With one numeric input, a curve for each group; otherwise observed against fitted.

    A fit from `fit_table` brings a sample of its rows. Any other needs `X` and `y`.
    """
    if X is not None and y is None:
        raise InputError("Pass y with X.")
    inputs, y, weights = fit._points(X, y, weights)
    # With no inputs, any column gives the length.
    fitted = fit.predict(inputs or y, weights=1)["mean"]
    numeric = [name for name, column in inputs.items() if column.dtype.kind in "biuf"]
    labels = {name: column for name, column in inputs.items() if name not in numeric}
    keys = list(zip(*labels.values(), strict=True)) or [()] * len(y)
    groups = sorted(set(keys))
    weighted = bool(np.ptp(weights))
    follows_weights = hasattr(fit, "_has_weights_for") and fit._has_weights_for(list(inputs))

    figure = new_figure(height=6)
    top, bottom = figure.subplots(2, 1, sharex=True, height_ratios=[3, 1])
    dots = {"s": 14 if len(y) < 500 else 4, "alpha": 0.8 if len(y) < 500 else 0.4, "linewidths": 0}
    residuals = (y - fitted) * np.sqrt(weights)
    if len(numeric) == 1 and len(groups) <= _MOST_CURVES:
        (name,) = numeric
        for number, group in enumerate(groups):
            rows = np.array([key == group for key in keys])
            x, colour = inputs[name][rows], f"C{number}"
            grid = np.linspace(x.min(), x.max(), 200)
            fixed = dict(zip(labels, group, strict=True))
            at = {name: grid} | {key: [value] * len(grid) for key, value in fixed.items()}
            legend = ", ".join(f"{key} = {value}" for key, value in fixed.items()) or "fit"
            curve = fit.predict(at, level, None if follows_weights else np.median(weights))
            top.scatter(x, y[rows], color=colour, **dots)
            top.plot(grid, curve["mean"], color=colour, label=" " + plain(legend))
            top.fill_between(
                grid, curve["ci_low"], curve["ci_high"], color=colour, alpha=0.25, lw=0
            )
            top.plot(grid, np.c_[curve["pi_low"], curve["pi_high"]], color=colour, ls="--", lw=0.8)
            bottom.scatter(x, residuals[rows], color=colour, **dots)
        top.fill_between(
            [], [], color="grey", alpha=0.35, lw=0, label=f"{100 * level:g}% confidence"
        )
        prediction = f"{100 * level:g}% prediction" + " at the median weight" * (
            weighted and not follows_weights
        )
        top.plot([], color="grey", ls="--", lw=0.8, label=prediction)
        top.legend(frameon=False, fontsize="small")
        unit = getattr(fit, "units", {}).get(name)
        bottom.set_xlabel(plain(f"{name} ({unit})" if unit else name))
    else:
        top.scatter(fitted, y, **dots)
        top.axline((np.nanmean(fitted),) * 2, slope=1, color="grey", lw=0.8)
        bottom.scatter(fitted, residuals, **dots)
        bottom.set_xlabel("fitted")

    shown = f" ({len(y):,} of {fit.n:,} rows shown)" * (len(y) < fit.n)
    top.set_title(plain(getattr(fit, "formula", "Least squares")) + shown)
    top.set_ylabel(plain(getattr(fit, "response", "y")))
    bottom.axhline(0, color="grey", lw=0.8)
    bottom.set_ylabel("residual" + " × √weight" * weighted)
    return figure

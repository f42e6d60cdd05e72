"""Segments, and the course of EM."""

from typing import TYPE_CHECKING

import numpy as np

from seqdice.errors import InputError
from seqdice.plot.figures import Figure, new_figure, plain
from seqdice.table import Table

if TYPE_CHECKING:
    from seqdice.numerics.em import Convergence

_MOST_RECORDS = 6
_BINS = 1500


def segments(segments: Table, track: Table | None = None) -> Figure:
    """The best path of the first six records, over the posterior if `HMM.track`'s is given."""
    names = list(dict.fromkeys(segments["record"].tolist()))[:_MOST_RECORDS]
    if not names:
        raise InputError("There are no segments to draw.")
    states = int(segments["state"].max()) + 1 if track is None else len(track.columns) - 3
    colours, labels = (
        [f"C{state % 10}" for state in range(states)],
        [f"state {n}" for n in range(states)],
    )
    figure = new_figure(10, 0.9 + (1 if track is None else 1.8) * len(names))
    for name, axes in zip(names, figure.subplots(len(names), squeeze=False)[:, 0], strict=True):
        own = segments[segments["record"] == name]
        edges = np.linspace(0, own["stop"].max(), _BINS + 1)
        layers = [(1.06, 0.14, own, np.eye(states)[own["state"]].T)]
        if track is not None:
            windows = track[track["record"] == name]
            layers.append((0, 1, windows, np.array([windows[own] for own in track.columns[3:]])))
        for base, height, intervals, values in layers:
            tops = base + height * np.cumsum(
                [_binned(intervals, own, edges) for own in values], axis=0
            )
            bottoms = [base, *tops]
            drawn = [
                axes.stairs(top, edges, baseline=bottom, fill=True, color=colour, lw=0)
                for top, bottom, colour in zip(tops, bottoms, colours, strict=False)
            ]
        axes.set_yticks([0, 0.5, 1, 1.13], ["0", "posterior", "1", "path"])
        axes.set(xlim=edges[[0, -1]], ylim=(1.06 if track is None else 0, 1.2))
        axes.set_title(plain(name[:80]), loc="left", size="medium")
        axes.xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(drawn, labels, loc="outside lower center", ncols=min(states, 8), frameon=False)
    return figure


def _binned(intervals: Table, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The mean over each bin of a value that is 0 outside the intervals."""
    ends = np.c_[intervals["start"], intervals["stop"]].ravel()
    areas = np.c_[np.zeros(len(values)), values * (intervals["stop"] - intervals["start"])].ravel()
    return np.diff(np.interp(edges, ends, areas.cumsum())) / np.diff(edges)


def descent(convergence: "Convergence") -> Figure:
    """The free energy of the best start as EM went on."""
    figure, least = new_figure(), convergence.trace[-1]
    axes = figure.subplots()
    axes.plot(convergence.trace - least, marker=".")
    axes.set(yscale="symlog", xlabel="accepted step", ylabel="free energy above its last value")
    axes.set(ylim=(0, None), title=str(convergence))
    axes.xaxis.get_major_locator().set_params(integer=True)
    return figure

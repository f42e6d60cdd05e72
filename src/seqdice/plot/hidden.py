"""Segments, and the course of EM."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.formats.tsv import as_bedgraph
from seqdice.plot.figures import Figure, new_figure, plain
from seqdice.table import Table

if TYPE_CHECKING:
    from seqdice.numerics.em import Convergence

_MOST_RECORDS = 6
_BINS = 1500


def segments(segments: Table, track: Table | None = None) -> Figure:
    """Plot the states of a hidden Markov model along each record, or the six longest.

    Parameters
    ----------
    segments : Table
        The best path, from `HMM.segment`.
    track : Table, optional
        The posterior of each state, from `HMM.track`, to draw under the path.

    Returns
    -------
    matplotlib.figure.Figure
        A panel for each record, with a colour for each state.
    """
    if not len(segments):
        raise InputError("There are no segments to draw.")
    records, firsts, numbers = np.unique(segments["record"], return_index=True, return_inverse=True)
    lengths = np.bincount(numbers, segments["stop"] - segments["start"])
    longest = np.lexsort([firsts, -lengths])[:_MOST_RECORDS]
    names = segments["record"][np.sort(firsts[longest])].tolist()
    posteriors = [] if track is None else track.columns[3:]  # after record, start and stop
    states = len(posteriors) or int(segments["state"].max()) + 1
    figure = new_figure(10, 0.9 + (1 if track is None else 1.8) * len(names))
    for name, axes in zip(names, figure.subplots(len(names), squeeze=False)[:, 0], strict=True):
        path = as_bedgraph(segments[segments["record"] == name])  # regions may overlap
        first, last = path["start"][0], path["stop"][-1]
        edges = np.linspace(first if first > last / 2 else 0, last, _BINS + 1)
        in_state = [_binned(path, path["state"] == state, edges) for state in range(states)]
        bands = _stack(axes, edges, in_state, base=1.06, height=0.14)
        if track is not None:
            windows = as_bedgraph(track[track["record"] == name])
            means = [_binned(windows, windows[column], edges) for column in posteriors]
            _stack(axes, edges, means, base=0, height=1)
        axes.set_yticks([0, 0.5, 1, 1.13], ["0", "posterior", "1", "path"])
        axes.set(xlim=edges[[0, -1]], ylim=(1.06 if track is None else 0, 1.2))
        axes.set_title(plain(name[:80]), loc="left", size="medium")
        axes.xaxis.set_major_formatter("{x:,.0f}")
    if len(records) > len(names):
        figure.suptitle(f"The {len(names)} longest of {len(records):,} records", size="medium")
    labels = [f"state {state}" for state in range(states)]
    figure.legend(bands, labels, loc="outside lower center", ncols=min(states, 8), frameon=False)
    return figure


def _stack(axes: Any, edges: Floats, means: list[Floats], base: float, height: float) -> list[Any]:
    """Draw each state's `means` in the bins as a band on top of the last, and return the bands."""
    tops = base + height * np.cumsum(means, axis=0)
    return [
        axes.stairs(top, edges, baseline=bottom, fill=True, color=f"C{state % 10}", lw=0)
        for state, (bottom, top) in enumerate(pairwise([base, *tops]))
    ]


def _binned(intervals: Table, values: Floats, edges: Floats) -> Floats:
    """The mean over each bin of a quantity that has `values` in the intervals, and is 0 outside.

    Its integral is linear between the ends of the intervals, so interpolation gives it exactly.
    """
    ends = np.c_[intervals["start"], intervals["stop"]].ravel()
    areas = np.c_[np.zeros(len(values)), values * (intervals["stop"] - intervals["start"])].ravel()
    return np.diff(np.interp(edges, ends, areas.cumsum())) / np.diff(edges)


def descent(convergence: "Convergence") -> Figure:
    """Plot the free energy of a fit's best start as EM went on.

    Parameters
    ----------
    convergence : Convergence
        How a fit by EM ended, such as ``hmm.fitted.convergence``.

    Returns
    -------
    matplotlib.figure.Figure
        The free energy above its last value, against the accepted steps.
    """
    figure = new_figure()
    axes = figure.subplots()
    axes.plot(convergence.trace - convergence.trace[-1], marker=".")
    axes.set(yscale="symlog", xlabel="accepted step", ylabel="free energy above its last value")
    axes.set(ylim=(0, None), title=str(convergence))
    axes.xaxis.get_major_locator().set_params(integer=True)
    return figure

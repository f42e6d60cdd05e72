"""Markov models and their words."""

from typing import TYPE_CHECKING, Any

import numpy as np

from seqdice.errors import InputError
from seqdice.markov.orders import highest_covered
from seqdice.plot.figures import Figure, new_figure, plain
from seqdice.table import Table

if TYPE_CHECKING:
    from seqdice.markov.model import MarkovModel

_MOST_CONTEXTS = 64
_MOST_POINTS = 20_000


def evidence(model: "MarkovModel") -> Figure:
    """Plot what each order of a Markov model gains over order 0.

    Parameters
    ----------
    model : MarkovModel
        One that was fitted with ``order="auto"``.

    Returns
    -------
    matplotlib.figure.Figure
        The log evidence and −BIC / 2 in nats against the order, with the chosen order marked.
    """
    if model.orders is None:
        raise InputError('Only a model fitted with order="auto" has compared its orders.')
    figure = new_figure()
    _draw_evidence(figure.subplots(), model.orders, model.order)
    return figure


def transitions(model: "MarkovModel") -> Figure:
    """Plot a Markov model's transition probabilities as a heat map.

    Parameters
    ----------
    model : MarkovModel
        With more than 64 contexts, it is shown by the last few letters of each, as the long-run
        average over the older ones.

    Returns
    -------
    matplotlib.figure.Figure
        A row for each context, and a column for each next letter.
    """
    figure = new_figure(5, 7)
    _draw_transitions(figure.subplots(), model)
    return figure


def markov(model: "MarkovModel") -> Figure:
    """Plot a Markov model's transitions, beside the evidence for its order if it has that.

    Parameters
    ----------
    model : MarkovModel
        It has the evidence if it was fitted with ``order="auto"``.

    Returns
    -------
    matplotlib.figure.Figure
        The plots of `evidence` and `transitions`, or the second alone.
    """
    if model.orders is None:
        return transitions(model)
    figure = new_figure(10, 6.5)
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    _draw_evidence(left, model.orders, model.order)
    _draw_transitions(right, model)
    return figure


def _draw_evidence(axes: Any, orders: Table, chosen: int) -> None:
    curves = {"log evidence": orders["log_evidence"], "−BIC / 2": -orders["bic"] / 2}
    gains = {name: nats - nats[0] for name, nats in curves.items() if np.isfinite(nats).all()}
    for name, gain in gains.items():
        axes.plot(orders["order"], gain, "o-", label=name)
    axes.axvline(chosen, color="grey", ls="--", lw=0.8, label=f"chosen: {chosen}")
    if "coverage" in orders.columns and (covered := highest_covered(orders)) < len(orders) - 1:
        axes.axvspan(covered + 0.5, len(orders) - 0.5, color="0.92", label="too few contexts occur")
    top = max(10, *(gain.max() for gain in gains.values()))
    axes.set(xlabel="order", ylabel="gain over order 0 (nats)", xticks=orders["order"])
    axes.set_ylim(-0.2 * top, 1.1 * top)  # BIC plunges at high orders
    axes.legend(frameon=False)


def _draw_transitions(axes: Any, model: "MarkovModel") -> None:
    alphabet, order = model.alphabet, model.order
    table = model.transitions
    if len(table) > _MOST_CONTEXTS:
        order = max(lower for lower in range(order) if alphabet.size**lower <= _MOST_CONTEXTS)
        # An absorbing chain spends its long run in one context, which says nothing of the rest.
        absorbs = model.fitted is not None and model.fitted.absorbing
        table = model.transitions_by_order(stationary=not absorbs)[order]
    image = axes.imshow(table, aspect="auto", cmap="viridis", vmin=0)
    axes.set_xticks(range(alphabet.size), list(map(plain, alphabet.letters)))
    contexts = [plain(alphabet.word(row, order)) for row in range(len(table))]
    font_size = 6 if len(table) > 32 else 9
    axes.set_yticks(range(len(table)), contexts, family="monospace", size=font_size)
    averaged = f", by the last {order} letters" if order < model.order else ""
    axes.set(xlabel="next letter", ylabel="context", title=f"Order {model.order}{averaged}")
    axes.figure.colorbar(image, label="probability")


def words(table: Table, q: float = 0.05) -> Figure:
    """Plot the observed counts of words against the expected, and name the most extreme.

    Parameters
    ----------
    table : Table
        The result of `exceptional_words`. A table of 40,000 words or more is thinned, but keeps
        its 1,000 most extreme.
    q : float
        Words with a q-value up to this are coloured.

    Returns
    -------
    matplotlib.figure.Figure
        A point for each word, on logarithmic axes.
    """
    table = table[np.isfinite(table["z"])]
    ranking = np.argsort(-np.abs(table["z"]))
    step = max(1, len(table) // _MOST_POINTS)
    shown = table[np.union1d(ranking[:1000], ranking[::step])]
    figure = new_figure(6.5, 6)
    axes = figure.subplots()
    others, significant = shown[shown["q"] > q], shown[shown["q"] <= q]
    for rows, colour, label in (others, "0.65", "others"), (significant, "C3", f"q ≤ {q:g}"):
        axes.scatter(rows["expected"], rows["observed"], s=8, color=colour, lw=0, label=label)

    # Name a word unless a more extreme one lies so near that their names would overlap.
    extreme = table[ranking[table["q"][ranking] <= q][:12]]
    points = np.c_[extreme["expected"], extreme["observed"]]
    name_size = np.array([0.12, 0.025]) * np.log1p(shown["observed"].max(initial=1))
    for rank, (word, point) in enumerate(zip(extreme["word"], points, strict=True)):
        distances = np.abs(np.log1p(points[:rank]) - np.log1p(point))
        if not (distances < name_size / 2).all(axis=1).any():
            axes.annotate(plain(word), point, (3, 3), textcoords="offset points", size=8)
    axes.set(xscale="symlog", yscale="symlog", xlabel="expected", ylabel="observed")
    line = np.sort(shown["expected"])
    axes.plot(line, line, color="black", lw=0.6)
    axes.legend(frameon=False, loc="upper left")
    return figure

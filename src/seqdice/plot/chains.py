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
    """What each order gains over order 0, for a model fitted with ``order="auto"``."""
    if model.orders is None:
        raise InputError('Only a model fitted with order="auto" has compared its orders.')
    figure = new_figure()
    _draw_evidence(figure.subplots(), model.orders, model.order)
    return figure


def transitions(model: "MarkovModel") -> Figure:
    """The transition table; for a large one, its long-run average over the older letters."""
    figure = new_figure(5, 7)
    _draw_transitions(figure.subplots(), model)
    return figure


def markov(model: "MarkovModel") -> Figure:
    """`transitions`, beside `evidence` if the model has it."""
    if model.orders is None:
        return transitions(model)
    figure = new_figure(10, 6.5)
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    _draw_evidence(left, model.orders, model.order)
    _draw_transitions(right, model)
    return figure


def _draw_evidence(axes: Any, orders: Table, chosen: int) -> None:
    curves = {"log evidence": orders["log_evidence"], "−BIC / 2": -orders["bic"] / 2}
    gains = {name: own - own[0] for name, own in curves.items() if np.isfinite(own).all()}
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
    alphabet, table, order = model.alphabet, model.transitions, model.order
    if len(table) > _MOST_CONTEXTS:
        order = max(m for m in range(order) if alphabet.size**m <= _MOST_CONTEXTS)
        # An absorbing chain spends its long run in one context, which says nothing of the rest.
        absorbs = model.fitted is not None and model.fitted.absorbing
        table = (model._tables if absorbs else model._marginal_tables())[order]
    image = axes.imshow(table, aspect="auto", cmap="viridis", vmin=0)
    axes.set_xticks(range(alphabet.size), list(map(plain, alphabet.letters)))
    contexts = [plain(alphabet.word(row, order)) for row in range(len(table))]
    axes.set_yticks(
        range(len(table)), contexts, family="monospace", size=6 if len(table) > 32 else 9
    )
    averaged = f", by the last {order} letters" * (order < model.order)
    axes.set(xlabel="next letter", ylabel="context", title=f"Order {model.order}{averaged}")
    axes.figure.colorbar(image, label="probability")


def words(table: Table, q: float = 0.05) -> Figure:
    """Observed against expected counts from `exceptional_words`, with the most extreme named."""
    table = table[np.isfinite(table["z"])]
    extreme = np.argsort(-np.abs(table["z"]))
    step = max(1, len(table) // _MOST_POINTS)
    shown = table[np.union1d(extreme[:1000], extreme[::step])]
    figure = new_figure(6.5, 6)
    axes = figure.subplots()
    for chosen, colour, label in (
        (shown["q"] > q, "0.65", "others"),
        (shown["q"] <= q, "C3", f"q ≤ {q:g}"),
    ):
        own = shown[chosen]
        axes.scatter(own["expected"], own["observed"], s=8, color=colour, lw=0, label=label)
    points = np.c_[table["expected"], table["observed"]][extreme[:12]]
    room = np.array([0.12, 0.025]) * np.log1p(shown["observed"].max(initial=1))
    for number, (word, point) in enumerate(zip(table["word"][extreme], points, strict=False)):
        if not (abs(np.log1p(points[:number]) - np.log1p(point)) < room / 2).all(axis=1).any():
            axes.annotate(plain(word), point, (3, 3), textcoords="offset points", size=8)
    axes.set(xscale="symlog", yscale="symlog", xlabel="expected", ylabel="observed")
    line = np.sort(shown["expected"])
    axes.plot(line, line, color="black", lw=0.6)
    axes.legend(frameon=False, loc="upper left")
    return figure

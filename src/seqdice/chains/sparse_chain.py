"""Stationary states of a stochastic matrix: find its closed classes, then solve each."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from operator import call

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array
from scipy.sparse.csgraph import connected_components

from seqdice import _kernels
from seqdice._kernels.chains import graph
from seqdice.arrays import Floats
from seqdice.chains.elimination import eliminate
from seqdice.chains.power import power_iteration, starting_pair
from seqdice.chains.solution import Method, StationarySolution
from seqdice.errors import ConvergenceError, NotUniqueError
from seqdice.parallel import Workers

States = NDArray[np.intp]

ELIMINATE_UP_TO = 4096
_EDGES_PER_PART = 1 << 20


class Graph:
    """A stochastic matrix with no stored zeros, by rows and by columns."""

    def __init__(self, rows: csr_array) -> None:
        self.rows, self.states = rows, rows.shape[0]

    @cached_property
    def columns(self) -> csc_array:
        return self.rows.tocsc()

    def advance(self, state: Floats, out: Floats, part: slice, _: int) -> None:
        edges = self.columns
        _kernels.chain.advance_sparse(
            edges.indptr, edges.indices, edges.data, state, out, part.start, part.stop
        )

    def search(self, root: int, backwards: bool = False) -> tuple[NDArray[np.uint8], int]:
        """Which states `root` leads to, or lead to it, and the farthest of them."""
        edges, seen = self.columns if backwards else self.rows, np.zeros(self.states, np.uint8)
        return seen, graph.search(
            edges.indptr, edges.indices, root, seen, np.empty_like(edges.indptr)
        )

    def cycles(self, root: int) -> tuple[int, NDArray[np.int64]]:
        """The period of root's closed class and, if above 1, each state's distance from root."""
        rows, depths = self.rows, np.full(self.states, -1, np.int64)
        period = graph.period(rows.indptr, rows.indices, root, depths, np.empty_like(rows.indptr))
        return period, depths


def closed_classes(whole: Graph, workers: Workers) -> list[States]:
    """The sets of states that reach each other and nothing else, by their first state."""
    # Usually every state leads to some far one, whose class is then the only one. Plain searches
    # show that much sooner than a search for all classes.
    root, _ = workers.map(call, [lambda: whole.search(0)[1], lambda: whole.columns.nnz])
    (reached, _), (leads_there, _) = workers.map(partial(whole.search, root), [False, True])
    if leads_there.all():
        return [np.flatnonzero(reached)]
    chain = whole.rows
    count, labels = connected_components(chain, connection="strong")
    sources = np.repeat(labels, np.diff(chain.indptr))
    is_closed = np.ones(count, bool)
    is_closed[sources[sources != labels[chain.indices]]] = False
    members = np.flatnonzero(is_closed[labels])
    members = members[np.argsort(labels[members], kind="stable")]
    classes = np.split(members, np.flatnonzero(np.diff(labels[members])) + 1)
    return sorted(classes, key=lambda states: states[0])


def only_class(classes: list[States], name: Callable[[int], str], advice: str) -> States:
    if len(classes) > 1:
        raise NotUniqueError(
            f"The stationary state is not unique: the chain has {len(classes):,} closed classes, "
            f"and neither of {name(classes[0][0])} and {name(classes[1][0])} ever leads to the "
            f"other. {advice}"
        )
    return classes[0]


def solve_class(
    whole: Graph, states: States, method: Method, max_iterations: int, workers: Workers
) -> StationarySolution:
    """The stationary distribution that lives on one closed class."""
    if 2 * len(states) < whole.states:  # worth the copy
        own = Graph(whole.rows[states][:, states])
        solution = solve_class(own, np.arange(len(states)), method, max_iterations, workers)
        return replace(solution, distribution=_spread(solution.distribution, states, whole))

    rows = whole.rows
    period, depths = whole.cycles(states[0])
    too_slow = ""
    if method == "power" or (method == "auto" and len(states) > ELIMINATE_UP_TO):
        start = np.zeros((whole.states, 2))
        start[states] = starting_pair(len(states), depths[states] % period if period > 1 else None)
        part_size = max(1, _EDGES_PER_PART * whole.states // rows.nnz)
        try:
            distribution, steps, residual = power_iteration(
                whole.advance, start, part_size, workers, max_iterations
            )
            return StationarySolution(distribution, "power", steps, residual, period)
        except ConvergenceError as error:
            if method == "power":
                raise
            too_slow = f"{error} "
    try:
        distribution = _spread(eliminate(rows[states][:, states], workers), states, whole)
    except ConvergenceError as error:
        raise ConvergenceError(f"{too_slow}{error}") from None
    residual = float(np.abs(distribution @ rows - distribution).sum())
    return StationarySolution(distribution, "gth", 0, residual, period)


def _spread(values: Floats, states: States, whole: Graph) -> Floats:
    distribution = np.zeros(whole.states)
    distribution[states] = values
    return distribution

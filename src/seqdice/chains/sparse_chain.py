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
from seqdice.chains.elimination import UnderflowError, eliminate
from seqdice.chains.power import power_iteration, starting_pair
from seqdice.chains.solution import Settings, StationarySolution
from seqdice.errors import ConvergenceError, NotUniqueError
from seqdice.parallel import Workers

States = NDArray[np.intp]

ELIMINATE_UP_TO = 4096  # states, for the method "auto"
_EDGES_PER_PART = 1 << 20


class SparseChain:
    """A stochastic matrix with no stored zeros, by rows and by columns."""

    def __init__(self, rows: csr_array) -> None:
        self.rows = rows
        self.size = rows.shape[0]

    @cached_property
    def columns(self) -> csc_array:
        return self.rows.tocsc()

    def closed_classes(self, workers: Workers) -> list[States]:
        """The sets of states that reach each other and nothing else, by their first state."""
        # Usually every state leads to some far one, whose class is then the only one. Plain
        # searches show that much sooner than a search for all classes. While one thread looks for
        # the far state, another makes the columns that the backward search needs.
        root, _ = workers.map(call, [lambda: _search(0, self.rows)[1], lambda: self.columns.nnz])
        both_ways: list[csr_array | csc_array] = [self.rows, self.columns]
        (reached, _), (leads_there, _) = workers.map(partial(_search, root), both_ways)
        if leads_there.all():
            return [np.flatnonzero(reached)]

        count, class_of = connected_components(self.rows, connection="strong")
        class_left = np.repeat(class_of, np.diff(self.rows.indptr))  # by each transition
        is_closed = np.ones(count, bool)
        is_closed[class_left[class_left != class_of[self.rows.indices]]] = False
        members = np.flatnonzero(is_closed[class_of])
        members = members[np.argsort(class_of[members], kind="stable")]
        classes = np.split(members, np.flatnonzero(np.diff(class_of[members])) + 1)
        return sorted(classes, key=lambda states: states[0])

    def cycles(self, root: int) -> tuple[int, NDArray[np.int64]]:
        """The period of root's closed class and, if above 1, each state's distance from root."""
        depths = np.full(self.size, -1, np.int64)
        queue = np.empty_like(self.rows.indptr)
        return graph.period(self.rows.indptr, self.rows.indices, root, depths, queue), depths

    def solve_class(self, states: States, settings: Settings) -> StationarySolution:
        """The stationary distribution that lives on one closed class."""
        if 2 * len(states) < self.size:  # worth the copy
            alone = SparseChain(self.rows[states][:, states])
            solution = alone.solve_class(np.arange(len(states)), settings)
            distribution = self._spread(solution.distribution, states)
            return replace(solution, distribution=distribution, states=None)

        solvers = [self._eliminate, self._iterate]
        if settings.iterates(len(states), ELIMINATE_UP_TO):
            solvers.reverse()
        failures = []
        for solver in solvers if settings.method == "auto" else solvers[:1]:
            try:
                return solver(states, settings)
            except ConvergenceError as error:
                failures.append(str(error))
                if isinstance(error, UnderflowError):
                    break
        raise ConvergenceError(" ".join(failures))

    def _iterate(self, states: States, settings: Settings) -> StationarySolution:
        period, depths = self.cycles(states[0])
        start = np.zeros((self.size, 2))
        start[states] = starting_pair(len(states), depths[states] % period if period > 1 else None)
        part_size = max(1, _EDGES_PER_PART * self.size // self.rows.nnz)
        distribution, steps, residual = power_iteration(self._advance, start, part_size, settings)
        return StationarySolution(distribution, "power", steps, residual, period)

    def _advance(self, pair: Floats, out: Floats, part: slice, _one_step: int) -> None:
        ends, sources, chances = self.columns.indptr, self.columns.indices, self.columns.data
        _kernels.chain.advance_sparse(ends, sources, chances, pair, out, part.start, part.stop)

    def _eliminate(self, states: States, settings: Settings) -> StationarySolution:
        in_class = eliminate(self.rows[states][:, states], settings.workers, settings.max_memory)
        distribution = self._spread(in_class, states)
        residual = float(np.abs(distribution @ self.rows - distribution).sum())
        return StationarySolution(distribution, "gth", 0, residual, self.cycles(states[0])[0])

    def _spread(self, values: Floats, states: States) -> Floats:
        """A vector with `values` at `states`, and 0 at all others."""
        distribution = np.zeros(self.size)
        distribution[states] = values
        return distribution


def _search(root: int, edges: csr_array | csc_array) -> tuple[NDArray[np.uint8], int]:
    """Which states `root` leads to, and the farthest. By columns, it is those that lead to it."""
    seen = np.zeros(len(edges.indptr) - 1, np.uint8)
    return seen, graph.search(edges.indptr, edges.indices, root, seen, np.empty_like(edges.indptr))


def only_class(classes: list[States], name: Callable[[int], str], advice: str) -> States:
    """The one closed class. If there are more, the error calls two states by their `name`."""
    if len(classes) > 1:
        raise NotUniqueError(
            f"The stationary state is not unique: the chain has {len(classes):,} closed classes, "
            f"and neither of {name(classes[0][0])} and {name(classes[1][0])} ever leads to the "
            f"other. {advice}"
        )
    return classes[0]

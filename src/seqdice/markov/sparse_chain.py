"""Stationary states of a stochastic matrix: find its closed classes, then solve each."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from seqdice import _kernels
from seqdice._kernels import graph
from seqdice.errors import ConvergenceError, NotUniqueError
from seqdice.markov.elimination import eliminate
from seqdice.markov.power import Floats, power_iteration
from seqdice.markov.solution import Method, StationarySolution
from seqdice.parallel import Workers

States = NDArray[np.intp]

ELIMINATE_UP_TO = 4096
_EDGES_PER_PART = 1 << 19


def closed_classes(chain: csr_array) -> list[States]:
    """The sets of states that reach each other and nothing else, by their first state.

    The matrix has no stored zeros.
    """
    count, labels = connected_components(chain, connection="strong")
    if count == 1:
        return [np.arange(chain.shape[0])]
    sources = np.repeat(labels, np.diff(chain.indptr))
    is_closed = np.ones(count, bool)
    is_closed[sources[sources != labels[chain.indices]]] = False
    members = np.flatnonzero(is_closed[labels])
    members = members[np.argsort(labels[members], kind="stable")]
    classes = np.split(members, np.flatnonzero(np.diff(labels[members])) + 1)
    return sorted(classes, key=lambda states: states[0])


def only_class(chain: csr_array, name: Callable[[int], str], advice: str) -> States:
    classes = closed_classes(chain)
    if len(classes) > 1:
        raise NotUniqueError(
            f"The stationary state is not unique: the chain has {len(classes):,} closed classes, "
            f"and neither of {name(classes[0][0])} and {name(classes[1][0])} ever leads to the "
            f"other. {advice}"
        )
    return classes[0]


def solve_class(
    chain: csr_array, states: States, method: Method, max_iterations: int, workers: Workers
) -> StationarySolution:
    """The stationary distribution that lives on one closed class."""
    if len(states) == chain.shape[0]:
        return _solve_irreducible(chain, method, max_iterations, workers)
    solution = _solve_irreducible(chain[states][:, states], method, max_iterations, workers)
    distribution = np.zeros(chain.shape[0])
    distribution[states] = solution.distribution
    return replace(solution, distribution=distribution)


def _solve_irreducible(
    chain: csr_array, method: Method, max_iterations: int, workers: Workers
) -> StationarySolution:
    states = chain.shape[0]
    depths = np.full(states, -1, np.int64)
    period = graph.period(chain.indptr, chain.indices, depths, np.empty_like(chain.indptr))

    too_slow = ""
    if method == "power" or (method == "auto" and states > ELIMINATE_UP_TO):
        columns = chain.tocsc()
        advance = partial(
            _kernels.chain.advance_sparse, columns.indptr, columns.indices, columns.data
        )
        part_size = max(1, _EDGES_PER_PART * states // chain.nnz)
        phases = depths % period if period > 1 else None
        try:
            distribution, steps, residual = power_iteration(
                advance, states, part_size, workers, max_iterations, phases
            )
            return StationarySolution(distribution, "power", steps, residual, period)
        except ConvergenceError as error:
            if method == "power":
                raise
            too_slow = f"{error} "
    try:
        distribution = eliminate(chain, workers)
    except ConvergenceError as error:
        raise ConvergenceError(f"{too_slow}{error}") from None
    return StationarySolution(distribution, "gth", 0, _residual(chain, distribution), period)


def _residual(chain: csr_array, distribution: Floats) -> float:
    return float(np.abs(distribution @ chain - distribution).sum())

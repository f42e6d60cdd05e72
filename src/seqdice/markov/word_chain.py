"""The stationary state of an order-k model, whose states are its contexts."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from seqdice import _kernels
from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.counts.spelling import longest_word
from seqdice.errors import ConvergenceError
from seqdice.machine import require_memory
from seqdice.markov.power import power_iteration, starting_pair
from seqdice.markov.solution import Method, StationarySolution
from seqdice.parallel import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ELIMINATE_UP_TO = 256  # contexts; beyond, iterating on the table is quicker
_CELLS_PER_PART = 1 << 20
_CONTEXTS_IN_CACHE = 1 << 15
_STEPS_WITH_ZEROS = 400


def solve_words(
    transitions: Floats,
    alphabet: Alphabet,
    order: int,
    method: Method,
    max_iterations: int,
    workers: Workers,
) -> StationarySolution:
    """Iterate straight on the table, and build its matrix only if that does not settle.

    If it does, the chain has one closed class and no period: either would keep two starts apart.
    """
    contexts, size = transitions.shape
    if order == 0:
        return StationarySolution(np.ones(1), "power" if method == "power" else "gth", 0, 0.0, 1)
    if method == "power" or (method == "auto" and contexts > _ELIMINATE_UP_TO):
        require_memory(48 * contexts + transitions.nbytes, "The stationary state")
        leap = min(order, longest_word(size, 95))

        def advance(state: Floats, out: Floats, part: slice, steps: int) -> None:
            scratch = np.empty((2, _CONTEXTS_IN_CACHE, 2))
            _kernels.chain.advance_words(
                transitions, state, out, part.start, part.stop, steps, scratch
            )

        # With zeros, the closed class may be a small part of the table, so give up on it sooner.
        limit = max_iterations if transitions.all() else min(max_iterations, _STEPS_WITH_ZEROS)
        part_size = _CELLS_PER_PART // size ** (leap + 1) * size**leap
        with suppress(ConvergenceError):
            distribution, steps, residual = power_iteration(
                advance, starting_pair(contexts), part_size, workers, limit, (leap,) * 3
            )
            return StationarySolution(distribution, "power", steps, residual, 1)

    from seqdice.markov.sparse_chain import (
        ELIMINATE_UP_TO,
        Graph,
        closed_classes,
        only_class,
        solve_class,
    )

    chain = Graph(as_matrix(transitions))
    states = only_class(
        closed_classes(chain, workers),
        name=partial(alphabet.word, length=order),
        advice="A pseudocount above 0 connects all contexts.",
    )
    try:
        return solve_class(chain, states, method, max_iterations, workers)
    except ConvergenceError as error:
        lower = min(order - 1, longest_word(size, ELIMINATE_UP_TO))
        advice = f"The model has order {order}; order {lower} or less can be solved by elimination."
        raise ConvergenceError(f"{error} {advice}") from None


def as_matrix(transitions: Floats) -> "csr_array":
    from scipy.sparse import csr_array

    require_memory(8 * transitions.nbytes, "The matrix of this slowly mixing chain")
    contexts, size = transitions.shape
    targets = np.tile(np.arange(contexts, dtype=np.int32), size)
    ends = np.arange(0, transitions.size + 1, size, dtype=np.int32)
    chain = csr_array((transitions.flatten(), targets, ends), shape=(contexts, contexts))
    chain.eliminate_zeros()
    return chain

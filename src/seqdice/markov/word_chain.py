"""The stationary state of an order-k model, whose states are its contexts."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from seqdice import _kernels
from seqdice.alphabet import Alphabet
from seqdice.errors import ConvergenceError
from seqdice.machine import require_memory
from seqdice.markov.power import Floats, power_iteration
from seqdice.markov.solution import Method, StationarySolution
from seqdice.parallel import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ELIMINATE_UP_TO = 256  # contexts; beyond, iterating on the table is quicker
_CELLS_PER_PART = 1 << 20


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
        advance = partial(_kernels.chain.advance_words, transitions)
        try:
            distribution, steps, residual = power_iteration(
                advance, contexts, _CELLS_PER_PART // size**2 * size, workers, max_iterations
            )
            return StationarySolution(distribution, "power", steps, residual, 1)
        except ConvergenceError:
            pass

    from seqdice.markov.sparse_chain import only_class, solve_class

    chain = _as_matrix(transitions)
    states = only_class(
        chain,
        name=partial(alphabet.word, length=order),
        advice="A pseudocount above 0 connects all contexts.",
    )
    try:
        return solve_class(chain, states, method, max_iterations, workers)
    except ConvergenceError as error:
        raise ConvergenceError(f"{error} Try a lower order or a larger pseudocount.") from None


def _as_matrix(transitions: Floats) -> "csr_array":
    from scipy.sparse import csr_array

    require_memory(8 * transitions.nbytes, "The matrix of this slowly mixing chain")
    contexts, size = transitions.shape
    targets = np.tile(np.arange(contexts, dtype=np.int32), size)
    ends = np.arange(0, transitions.size + 1, size, dtype=np.int32)
    chain = csr_array((transitions.flatten(), targets, ends), shape=(contexts, contexts))
    chain.eliminate_zeros()
    return chain

"""The stationary state of an order-k model, whose states are its contexts."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from seqdice import _kernels
from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.chains.power import power_iteration, starting_pair
from seqdice.chains.shortcut import Shortcut
from seqdice.chains.solution import Method, StationarySolution
from seqdice.errors import ConvergenceError
from seqdice.machine import require_memory
from seqdice.parallel import Workers, slices
from seqdice.words import longest_word

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ELIMINATE_UP_TO = 256  # contexts; beyond, iterating on the table is quicker
_CELLS_PER_PART = 1 << 20
_CONTEXTS_IN_CACHE = 1 << 15
_PLAIN_STEPS = 600  # a chain that needs more is solved sooner by the shortcut


def solve_words(
    transitions: Floats,
    start: Floats,
    alphabet: Alphabet,
    order: int,
    method: Method,
    max_iterations: int,
    workers: Workers,
) -> StationarySolution:
    """Iterate straight on the table, from the distribution `start`, and build its matrix last."""
    if order == 0:
        return StationarySolution(np.ones(1), "power" if method == "power" else "gth", 0, 0.0, 1)
    iterate = method == "power" or (method == "auto" and len(transitions) > _ELIMINATE_UP_TO)
    connected = bool(transitions.all())
    if iterate:
        # If this settles, there is one closed class and no period: either keeps two starts apart.
        with suppress(ConvergenceError):
            return _iterate(transitions, start, order, min(max_iterations, _PLAIN_STEPS), workers)
    if iterate and connected:
        with suppress(ConvergenceError):
            return _iterate_by_shortcut(transitions, start, max_iterations, workers)

    from seqdice.chains.sparse_chain import (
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
        advice="A pseudocount above 0 connects all contexts, unless a letter is absorbing.",
    )
    if iterate and not connected and len(states) > ELIMINATE_UP_TO:
        with suppress(ConvergenceError):
            in_class = np.bincount(states, minlength=len(transitions)) / len(states)
            solution = _iterate_by_shortcut(transitions, in_class, max_iterations, workers)
            return replace(solution, period=chain.cycles(states[0])[0])
    try:
        return solve_class(chain, states, method, max_iterations, workers)
    except ConvergenceError as error:
        lower = min(order - 1, longest_word(alphabet.size, ELIMINATE_UP_TO))
        advice = f"The model has order {order}; order {lower} or less can be solved by elimination."
        raise ConvergenceError(f"{error} {advice}") from None


def _advance(table: Floats, state: Floats, out: Floats, part: slice, steps: int) -> None:
    scratch = np.empty((2, _CONTEXTS_IN_CACHE, 2))
    _kernels.chain.advance_words(table, state, out, part.start, part.stop, steps, scratch)


def _part_size(size: int, leap: int) -> int:
    """So many steps at once need parts that are a multiple of size**leap contexts."""
    return int(_CELLS_PER_PART // size ** (leap + 1) * size**leap)


def _pair_from(start: Floats) -> Floats:
    state = starting_pair(len(start))
    state[:, 0] = start
    return state


def _iterate(
    transitions: Floats, start: Floats, order: int, max_iterations: int, workers: Workers
) -> StationarySolution:
    contexts, size = transitions.shape
    require_memory(56 * contexts + transitions.nbytes, "The stationary state")
    leap = min(order, longest_word(size, 95))
    distribution, steps, last_step = power_iteration(
        partial(_advance, transitions),
        _pair_from(start),
        _part_size(size, leap),
        workers,
        max_iterations,
        leaps=(leap,) * 3,
    )
    return StationarySolution(distribution, "power", steps, last_step, 1)


def _iterate_by_shortcut(
    transitions: Floats, start: Floats, max_iterations: int, workers: Workers
) -> StationarySolution:
    contexts, size = transitions.shape
    require_memory(160 * contexts + 2 * transitions.nbytes, "The stationary state")
    shortcut, parts = Shortcut(transitions), slices(contexts, _part_size(size, 1))

    def advance(state: Floats, out: Floats, _whole: slice, _one_step: int) -> None:
        visits = shortcut.visits(state)
        workers.run(lambda part: _advance(shortcut.rest, visits, out, part, 1), parts)

    after_rest = _stepped(shortcut.rest, start)
    distribution, steps, _ = power_iteration(
        advance,
        _pair_from(after_rest / after_rest.sum()),
        contexts,
        workers,
        max_iterations,
        stands_for=shortcut.distribution,
    )
    return StationarySolution(distribution, "power", steps, residual(transitions, distribution), 1)


def _stepped(table: Floats, weights: Floats) -> Floats:
    """The weights of the contexts one letter later."""
    size = table.shape[1]
    by_oldest = table.reshape(size, -1, size)
    return np.einsum("os,osa->sa", weights.reshape(size, -1), by_oldest).ravel()


def residual(transitions: Floats, distribution: Floats) -> float:
    """‖πP − π‖₁, for a model of order 1 or more."""
    return float(np.abs(_stepped(transitions, distribution) - distribution).sum())


def as_matrix(transitions: Floats) -> "csr_array":
    from scipy.sparse import csr_array

    require_memory(8 * transitions.nbytes, "The matrix of this slowly mixing chain")
    contexts, size = transitions.shape
    targets = np.tile(np.arange(contexts, dtype=np.int32), size)
    ends = np.arange(0, transitions.size + 1, size, dtype=np.int32)
    chain = csr_array((transitions.flatten(), targets, ends), shape=(contexts, contexts))
    chain.eliminate_zeros()
    return chain

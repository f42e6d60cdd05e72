"""The stationary state of an order-k model, whose states are its contexts.

Its table has a row for each context and a column for each of the A letters. Context c followed by
letter a becomes (c · A + a) mod Aᵏ, so the table stands for a sparse matrix that need not be built.
"""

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
from seqdice.chains.solution import Settings, StationarySolution
from seqdice.errors import ConvergenceError
from seqdice.machine import require_memory
from seqdice.parallel import slices
from seqdice.words import longest_word

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ELIMINATE_UP_TO = 256  # contexts; beyond, iterating on the table is quicker
_CELLS_PER_PART = 1 << 20
_CONTEXTS_IN_CACHE = 1 << 15
_PLAIN_STEPS = 600  # a chain that needs more is solved sooner by the shortcut


def solve_words(
    transitions: Floats, start: Floats, alphabet: Alphabet, order: int, settings: Settings
) -> StationarySolution:
    """Solve the chain of a table, iterating from the distribution `start`.

    The cheapest way is tried first: plain steps on the table, then the shortcut, and last the
    sparse matrix, which shows the closed classes and the period and can be eliminated. Each
    counts its steps for `progress` from 0. The solution's `states` are the contexts' keys.
    """
    if order == 0:
        is_power = settings.method == "power"
        return StationarySolution(np.ones(1), "power" if is_power else "gth", 0, 0.0, 1)
    iterates = settings.iterates(len(transitions), _ELIMINATE_UP_TO)
    is_connected = bool(transitions.all())
    if iterates:
        # If this settles, there is one closed class and no period: either keeps two starts apart.
        with suppress(ConvergenceError):
            return _iterate(transitions, start, order, settings)
    if iterates and is_connected:
        with suppress(ConvergenceError):
            return _iterate_by_shortcut(transitions, start, settings)

    # Only now, so that most models are solved without waiting for SciPy to load.
    from seqdice.chains.sparse_chain import ELIMINATE_UP_TO, SparseChain, only_class

    chain = SparseChain(as_matrix(transitions, settings.max_memory))
    advice = "A pseudocount above 0 connects all contexts, unless a letter is absorbing."
    classes = chain.closed_classes(settings.workers)
    states = only_class(classes, partial(alphabet.word, length=order), advice)
    if iterates and not is_connected and len(states) > ELIMINATE_UP_TO:
        with suppress(ConvergenceError):
            in_class = np.bincount(states, minlength=len(transitions)) / len(states)
            solution = _iterate_by_shortcut(transitions, in_class, settings)
            return replace(solution, period=chain.cycles(states[0])[0])
    try:
        return chain.solve_class(states, settings)
    except ConvergenceError as error:
        lower = min(order - 1, longest_word(alphabet.size, ELIMINATE_UP_TO))
        advice = f"The model has order {order}; order {lower} or less can be solved by elimination."
        raise ConvergenceError(f"{error} {advice}") from None


def _iterate(table: Floats, start: Floats, order: int, settings: Settings) -> StationarySolution:
    """Power iteration in plain steps, of which it takes at most `_PLAIN_STEPS`."""
    contexts, size = table.shape
    require_memory(56 * contexts + table.nbytes, "The stationary state", settings.max_memory)
    brief = replace(settings, max_iterations=min(settings.max_iterations, _PLAIN_STEPS))
    leap = min(order, longest_word(size, 95))  # 95 is the size of the largest alphabet
    distribution, steps, last_step = power_iteration(
        partial(_advance, table), _pair_from(start), _part_size(size, leap), brief, [leap] * 3
    )
    return StationarySolution(distribution, "power", steps, last_step, period=1)


def _iterate_by_shortcut(table: Floats, start: Floats, settings: Settings) -> StationarySolution:
    """Power iteration on the chain K that `Shortcut` describes."""
    contexts, size = table.shape
    require_memory(160 * contexts + 2 * table.nbytes, "The stationary state", settings.max_memory)
    shortcut = Shortcut(table)
    parts = slices(contexts, _part_size(size, 1))

    def advance(pair: Floats, out: Floats, _whole: slice, _one_step: int) -> None:
        visits = shortcut.visits(pair)  # one sweep, which threads cannot share
        settings.workers.run(lambda part: _advance(shortcut.rest, visits, out, part, 1), parts)

    after_rest = _stepped(shortcut.rest, start)
    pair = _pair_from(after_rest / after_rest.sum())
    found, steps, _ = power_iteration(
        advance, pair, contexts, settings, stands_for=shortcut.distribution
    )
    return StationarySolution(found, "power", steps, residual(table, found), period=1)


def _advance(table: Floats, pair: Floats, out: Floats, part: slice, steps: int) -> None:
    scratch = np.empty((2, _CONTEXTS_IN_CACHE, 2))
    _kernels.chain.advance_words(table, pair, out, part.start, part.stop, steps, scratch)


def _part_size(size: int, leap: int) -> int:
    """The contexts in a part. To take `leap` steps at once, they are a multiple of size**leap."""
    return int(_CELLS_PER_PART // size ** (leap + 1) * size**leap)


def _pair_from(start: Floats) -> Floats:
    pair = starting_pair(len(start))
    pair[:, 0] = start
    return pair


def _stepped(table: Floats, weights: Floats) -> Floats:
    """The weights of the contexts one letter later."""
    size = table.shape[1]
    # A context is its oldest letter o and a stem s. The letter a turns it into s and a.
    return np.einsum("os,osa->sa", weights.reshape(size, -1), table.reshape(size, -1, size)).ravel()


def residual(transitions: Floats, distribution: Floats) -> float:
    """‖πP − π‖₁, for a model of order 1 or more."""
    return float(np.abs(_stepped(transitions, distribution) - distribution).sum())


def as_matrix(transitions: Floats, max_memory: int | None = None) -> "csr_array":
    """The sparse matrix from context to context, for a model of order 1 or more."""
    from scipy.sparse import csr_array

    require_memory(8 * transitions.nbytes, "The matrix of this slowly mixing chain", max_memory)
    contexts, size = transitions.shape
    targets = np.tile(np.arange(contexts, dtype=np.int32), size)  # cell i leads to i mod contexts
    ends = np.arange(0, transitions.size + 1, size, dtype=np.int32)
    chain = csr_array((transitions.flatten(), targets, ends), shape=(contexts, contexts))
    chain.eliminate_zeros()
    return chain

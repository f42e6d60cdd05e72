"""The passes of a hidden Markov model with few states, across threads and vector lanes.

Each step of the recursions waits for the one before, but they are linear. So records are cut into
*pieces*, and the work has three stages, none of them an approximation:

1. Each piece gets its *transfer matrix* M: the weight of its letters and of ending in the column's
   state, given the row's state at its first letter. No piece needs another.
2. The recursions run along each record with a whole piece for a step: α ← α T M. That is little
   work, and gives the likelihood, and the weights at the two ends of every piece.
3. From those weights, each piece finds its own posterior or path. Again no piece needs another.

A matrix takes as many times the work of a vector as there are states, so larger models are left to
`Trellis`. A *blank* piece is of full length and all ambiguous: all have one matrix, a power of T.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.arrays import Floats, ranges
from seqdice.hidden.tables import Tables, require_possible
from seqdice.io.sequences.blocks import Block, Codes, Offsets

if TYPE_CHECKING:
    from seqdice._kernels.hidden.pieces import Pieces

Flags = NDArray[np.bool_]
Map = Callable[[Callable[[Offsets], Any], Iterable[Offsets]], Iterator[Any]]

_MOST_STATES = 8  # as in _kernels/include/pieces.h
_PIECE = 1 << 10  # positions, so that the forward weights of all lanes stay in a core's cache
_TASK = 1 << 19  # positions
_MOST_SHRINKAGE = 200  # in nats, between rescalings, so that a product of two weights is in range


def can_run(logs: Tables, best: bool) -> bool:
    return len(logs.initial) <= _MOST_STATES and (best or logs.can_be_scaled)


class _Cuts(NamedTuple):
    """The pieces of a block, in order. An empty record has none."""

    starts: Offsets
    lengths: Offsets
    records: Offsets
    opens: Flags  # whether it is the first of its record
    closes: Flags
    is_blank: Flags

    @classmethod
    def of(cls, block: Block) -> Self:
        firsts, lengths = block.record_starts + 1, block.record_lengths
        records, earlier_pieces = ranges(np.zeros_like(lengths), -(-lengths // _PIECE))
        skipped = _PIECE * earlier_pieces
        starts, left = firsts[records] + skipped, lengths[records] - skipped
        is_blank = np.empty(len(starts), bool)
        _kernels.pieces.find_blank(block.codes, starts, _PIECE, is_blank)
        return cls(
            starts, np.minimum(left, _PIECE), records, skipped == 0, left <= _PIECE, is_blank
        )

    def tasks(self, chosen: Flags) -> list[Offsets]:
        """The numbers of the chosen pieces, in runs of neighbours, each sorted by length."""
        numbers = np.flatnonzero(chosen)
        task_of_piece = self.lengths[numbers].cumsum() // _TASK
        runs = np.split(numbers, np.flatnonzero(np.diff(task_of_piece)) + 1)
        return [run[self.lengths[run].argsort(kind="stable")] for run in runs if len(run)]

    def outside_gaps(self, min_gap: int) -> Flags:
        """The pieces that a result may need. A blank one is in a gap, unless gaps are longer."""
        return ~self.is_blank | (min_gap > _PIECE)


class _Ends(NamedTuple):
    """A recursion's weights where it enters and leaves each piece, each row up to a factor."""

    entering: Floats
    leaving: Floats


class _Linked(NamedTuple):
    """A block after the first two stages."""

    cuts: _Cuts
    matrices: Floats
    forward: _Ends
    log_likelihoods: Floats


class Lanes:
    """`Passes` for a model of which `can_run` holds. `spread` runs the tasks of one block."""

    def __init__(self, logs: Tables, size: int, order: int, spread: Map, best: bool) -> None:
        self._tables = logs if best else Tables._make(map(np.exp, logs))
        self._states = len(logs.initial)
        self._size, self._order, self._spread, self._best = size, order, spread, best
        # A step multiplies by a transition and an emission.
        safe_steps = _MOST_SHRINKAGE / max(1, -2 * logs.least_possible)
        self._period = 2 ** int(math.log2(max(1, safe_steps)))
        self._per_thread = threading.local()

    def log_likelihoods(self, block: Block) -> Floats:
        return self._linked(block).log_likelihoods

    def expect(self, block: Block) -> tuple[float, Tables]:
        (cuts, _, forward, log_likelihoods), backward = self._both_ways(block)
        transitions = self._tables.transitions

        def count(task: Offsets) -> tuple[Floats, Floats]:
            switches, letters = np.zeros_like(transitions), np.zeros_like(self._tables.emissions)
            pieces = self._pieces(block, cuts, task)
            pieces.count(forward.entering[task], backward.entering[task], switches, letters)
            return switches, letters

        at_first = forward.entering[cuts.opens] * backward.leaving[cuts.opens]
        initial = (at_first / at_first.sum(axis=1, keepdims=True)).sum(axis=0)
        before, after = forward.leaving[~cuts.closes], backward.leaving[~cuts.opens]
        switches = transitions * _outer_sum(before, transitions, after)  # from piece to piece
        if (is_blank := cuts.is_blank).any():
            before, after = forward.entering[is_blank], backward.entering[is_blank]
            switches += _blank_switches(before, transitions, after)
        letters = np.zeros_like(self._tables.emissions)
        for its_switches, its_letters in self._spread(count, cuts.tasks(~is_blank)):
            switches += its_switches
            letters += its_letters
        return float(log_likelihoods.sum()), Tables(initial, switches, letters)

    def posterior(self, block: Block) -> Floats:
        (cuts, _, forward, _), backward = self._both_ways(block)
        table = np.empty((len(block.codes), self._states))

        def write(task: Offsets) -> None:
            pieces = self._pieces(block, cuts, task)
            pieces.write_posteriors(forward.entering[task], backward.entering[task], table)

        list(self._spread(write, cuts.tasks(np.ones_like(cuts.is_blank))))
        return table

    def window_sums(self, block: Block, starts: Offsets, stops: Offsets, min_gap: int) -> Floats:
        (cuts, _, forward, _), backward = self._both_ways(block)

        def add_up(task: Offsets) -> tuple[slice, Floats]:
            firsts = stops.searchsorted(cuts.starts[task], "right")
            last = task.max()
            own = slice(firsts.min(), starts.searchsorted(cuts.starts[last] + cuts.lengths[last]))
            sums = np.zeros((own.stop - own.start, self._states))
            ends = forward.entering[task], backward.entering[task]
            pieces = self._pieces(block, cuts, task)
            pieces.add_to_windows(*ends, firsts - own.start, starts[own], stops[own], sums)
            return own, sums

        total = np.zeros((len(starts), self._states))
        for own, sums in self._spread(add_up, cuts.tasks(cuts.outside_gaps(min_gap))):
            total[own] += sums
        return total

    def path(self, block: Block, min_gap: int) -> Codes:
        cuts, matrices, forward, log_likelihoods = self._linked(block)
        require_possible(log_likelihoods, block)
        ends = np.empty((len(matrices), 2), np.uint8)
        _kernels.pieces.trace_ends(
            matrices, cuts.closes, self._tables.transitions, forward.entering, forward.leaving, ends
        )
        path = np.zeros(len(block.codes), np.uint8)

        def trace(task: Offsets) -> None:
            self._pieces(block, cuts, task).trace(ends[task], path)

        list(self._spread(trace, cuts.tasks(cuts.outside_gaps(min_gap))))
        return path

    def _pieces(self, block: Block, cuts: _Cuts, task: Offsets) -> "Pieces":
        scratch, at_once = self._per_thread, _kernels.pieces.PIECES_AT_ONCE
        if not hasattr(scratch, "slots"):
            scratch.slots = np.zeros((at_once, _PIECE), np.int32)
            scratch.alphas = np.empty((_PIECE, self._states, at_once))
        return _kernels.pieces.Pieces(
            block.codes,
            cuts.starts[task],
            cuts.lengths[task],
            size=self._size,
            order=self._order,
            transitions=self._tables.transitions,
            emissions=self._tables.emissions,
            period=self._period,
            slots=scratch.slots,
            alphas=scratch.alphas,
        )

    def _linked(self, block: Block) -> _Linked:
        cuts = _Cuts.of(block)
        matrices = np.empty((len(cuts.starts), self._states, self._states))
        exponents = np.empty(len(matrices), np.int64)

        def transfer(task: Offsets) -> None:
            its_matrices, its_exponents = np.empty_like(matrices[: len(task)]), np.empty_like(task)
            self._pieces(block, cuts, task).transfer(self._best, its_matrices, its_exponents)
            matrices[task], exponents[task] = its_matrices, its_exponents

        blanks = np.flatnonzero(cuts.is_blank)
        is_needed = ~cuts.is_blank
        is_needed[blanks[:1]] = True
        list(self._spread(transfer, cuts.tasks(is_needed)))
        matrices[blanks], exponents[blanks] = matrices[blanks[:1]], exponents[blanks[:1]]

        initial, transitions, _ = self._tables
        forward, logs = self._along(matrices, cuts.opens, initial, transitions)
        if not self._best:  # the last weights are yet to be added up
            totals = forward.leaving[cuts.closes].sum(axis=1)
            logs[cuts.closes] += np.log(np.maximum(totals, 1))  # their greatest is 1, or all are 0
        by_record = np.bincount(cuts.records, logs + math.log(2) * exponents, block.records)
        return _Linked(cuts, matrices, forward, by_record.astype(float))

    def _both_ways(self, block: Block) -> tuple[_Linked, _Ends]:
        """With the backward recursion, which is the forward one with everything turned round."""
        linked = self._linked(block)
        require_possible(linked.log_likelihoods, block)
        (entering, leaving), _ = self._along(
            linked.matrices[::-1].transpose(0, 2, 1),
            linked.cuts.closes[::-1],
            np.ones(self._states),
            self._tables.transitions.T,
        )
        return linked, _Ends(entering[::-1], leaving[::-1])

    def _along(
        self, matrices: Floats, opens: Flags, initial: Floats, transitions: Floats
    ) -> tuple[_Ends, Floats]:
        """The weights, and the logarithm of the factor that each piece's lost."""
        entering, leaving = np.empty((2, len(matrices), self._states))
        logs = np.empty(len(matrices))
        _kernels.pieces.link(
            matrices, opens, initial, transitions, self._best, entering, leaving, logs
        )
        return _Ends(entering, leaving), logs


def _outer_sum(before: Floats, between: Floats, after: Floats) -> Floats:
    """Σ aᵀ b / (a M bᵀ) over the rows a and b: the derivative of Σ ln(a M bᵀ) by M."""
    # Not by matrix products: their rounding may depend on the threads of the BLAS.
    totals = np.einsum("pj,pj->p", np.einsum("pi,ij->pj", before, between), after)
    return np.asarray(np.einsum("pi,pj->ij", before / totals[:, None], after))


def _blank_switches(before: Floats, transitions: Floats, after: Floats) -> Floats:
    """The expected transitions inside blank pieces, from the weights at their ends.

    They are T times the derivative of ln P by T, entry by entry. If C is the derivative by Tᵐ, that
    by T is the upper right quarter of [[Tᵀ, C], [0, Tᵀ]]ᵐ (Mathias, 1996).
    """
    # The rows of a variational fit add up to less than 1, so their powers could underflow.
    steady = transitions / np.abs(np.linalg.eigvals(transitions)).max()
    steps, states = _PIECE - 1, len(steady)
    by_power = _outer_sum(before, np.linalg.matrix_power(steady, steps), after)
    joined = np.block([[steady.T, by_power], [np.zeros_like(steady), steady.T]])
    return np.asarray(steady * np.linalg.matrix_power(joined, steps)[:states, states:])

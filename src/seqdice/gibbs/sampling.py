"""Pairwise models that are too large to enumerate: samples, and estimates of ln Z."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import entr, logsumexp, softmax

from seqdice._kernels.gibbs.spins import anneal
from seqdice.arrays import Floats
from seqdice.errors import ConvergenceError
from seqdice.io.sequences.blocks import Codes
from seqdice.parallel import Workers, slices

_WORK_PER_TASK = 1 << 26
_MOST_SWEEPS = 1 << 17
_TRIAL_CHAINS = 256
_ORDERED_STARTS = 4
_COLD = 8  # times β: enough to order what could be ordered at β itself
_ADVICE = 'A smaller beta mixes sooner, and method="mean_field" gives a lower bound on ln Z.'


class LogPartition(NamedTuple):
    """ln Z. `stderr` is 0 if it is exact, and NaN for the mean-field lower bound."""

    value: float
    stderr: float
    method: str

    def __float__(self) -> float:
        return self.value


@dataclass(frozen=True)
class Chains:
    """Gibbs chains on p ∝ exp(β · score), for a `beta` that they reach by annealing."""

    fields: Floats
    couplings: Floats
    beta: float
    rng: np.random.Generator
    workers: Workers

    def _uniform(self, count: int) -> Codes:
        length, size = self.fields.shape
        return self.rng.integers(size, size=(count, length), dtype=np.uint8)

    def _run(self, states: Codes, shares: Floats) -> Floats:
        """Sweep in place at each of these shares of β but the first. Gives the log weights."""
        fields, betas, chains = self.fields, self.beta * shares, len(states)
        seeds = self.rng.integers(2**64, size=chains, dtype=np.uint64)
        log_weights = np.zeros(chains)

        def advance(betas: Floats, part: slice) -> None:
            scratch = np.empty_like(fields)
            anneal(
                fields, self.couplings, betas, states[part], seeds[part], log_weights[part], scratch
            )

        sweeps_per_task = 1 + _WORK_PER_TASK // (fields.size * (len(fields) + 20))
        parts = slices(chains, 1 + sweeps_per_task // (4 * len(betas)))
        for steps in slices(len(betas) - 1, sweeps_per_task):
            self.workers.run(partial(advance, betas[steps.start : steps.stop + 1]), parts)
        return log_weights

    def sample(self, count: int, sweeps: int) -> Codes:
        """Independent states, after at least so many sweeps, of which the first half anneals.

        The sweeps are raised until trial chains forget where they were. If they never do, the
        chains stay in whichever phase annealing left them, and only their weights can say how
        probable each phase is.
        """
        for length in (sweeps, 4 * sweeps, 16 * sweeps):
            if self._forget_within(max(1, length // 4)):
                self._run(states := self._uniform(count), np.linspace(0, 2, length + 1).clip(0, 1))
                return states
        return self._by_weight(count)

    def _forget_within(self, sweeps: int) -> bool:
        """Whether a chain is then no more like its earlier self than like any other chain.

        Half of the trial chains start in disorder and half from deep order, so that both sides of
        a phase transition are tried.
        """
        states = self._uniform(_TRIAL_CHAINS)
        self._run(states[: _TRIAL_CHAINS // 2], np.linspace(0, _COLD, sweeps + 1))
        self._run(states, np.ones(sweeps + 1))
        earlier = states.copy()
        self._run(states, np.ones(sweeps + 1))

        def agreement(chains: Codes) -> Floats:
            """In each column, and last in all of them."""
            by_column = (chains == states).mean(axis=0)
            return np.append(by_column, by_column.mean())

        others = np.array([agreement(self.rng.permutation(earlier)) for _ in range(100)])
        excess = agreement(earlier) - others.mean(axis=0)
        return bool((excess <= 4 * others.std(axis=0) + 2 / _TRIAL_CHAINS).all())

    def _annealed(self, chains: int) -> tuple[int, Floats]:
        """The sweeps that annealing needs for even weights, and the chains' log weights then.

        A few heavy weights would make any error look too small, so the schedule is lengthened
        until the log weights' variance is at most ½ (Neal, 2001).
        """
        sweeps = 256
        while sweeps <= _MOST_SWEEPS:
            logs = self._run(self._uniform(chains), np.linspace(0, 1, sweeps + 1))
            if (variance := logs.var()) <= 0.5:
                self._check_no_phase_is_missed(self._estimate(logs))
                return sweeps, logs
            sweeps = int(sweeps * np.clip(2.5 * variance, 2, 16))
        raise ConvergenceError(
            f"Annealing has not settled: the log weights' variance is still {variance:.3g}. "
            + _ADVICE
        )

    def _estimate(self, logs: Floats) -> LogPartition:
        mean = logsumexp(logs) - np.log(len(logs))
        stderr = np.exp(logs - mean).std(ddof=1) / np.sqrt(len(logs))
        log_states = len(self.fields) * np.log(self.fields.shape[1])
        return LogPartition(float(mean + log_states), float(stderr), "annealed")

    def _check_no_phase_is_missed(self, estimate: LogPartition) -> None:
        """Chains that all miss an ordered phase agree with each other, but fall below a bound."""
        bound = self.mean_field().value
        if estimate.value + 5 * estimate.stderr + 1e-9 * abs(bound) < bound:
            raise ConvergenceError(
                f"Annealing has missed a phase: it gives ln Z = {estimate.value:.6g}, and mean "
                f"field shows that it is at least {bound:.6g}. {_ADVICE}"
            )

    def log_partition(self, chains: int) -> LogPartition:
        """By annealed importance sampling."""
        return self._estimate(self._annealed(chains)[1])

    def _by_weight(self, count: int) -> Codes:
        """Keep the end of each annealed chain with a chance in proportion to its weight."""
        sweeps, logs = self._annealed(_TRIAL_CHAINS)
        ceiling, kept = logs.max(), [self._uniform(0)]
        share = np.exp(logs - ceiling).mean()
        while (missing := count - sum(map(len, kept))) > 0:
            states = self._uniform(int(missing / share) + 16)
            logs = self._run(states, np.linspace(0, 1, sweeps + 1))
            kept.append(states[self.rng.random(len(logs)) < np.exp(logs - ceiling)])
        return np.concatenate(kept)[:count]

    def mean_field(self) -> LogPartition:
        """ln Z ≥ H(Q) − β⟨E⟩ for any Q. This climbs over those with independent columns.

        Every step gives a bound, so a climb that stops short is only less tight.
        """
        fields, beta, (length, size) = self.fields, self.beta, self.fields.shape
        self._run(ordered := self._uniform(_ORDERED_STARTS), np.linspace(0, _COLD, 100))
        starts = [softmax(beta * fields, axis=1), *self.rng.dirichlet(np.ones(size), (3, length))]
        table, bounds = self.couplings.reshape(length, size, -1), []
        for q in (*starts, *np.eye(size)[ordered]):
            for _ in range(500):
                before = q.copy()
                for column in range(length):
                    q[column] = softmax(beta * (fields[column] + table[column] @ q.ravel()))
                if np.abs(q - before).max() < 1e-8:
                    break
            bounds.append(entr(q).sum() + beta * (q * (fields + table @ q.ravel() / 2)).sum())
        return LogPartition(float(max(bounds)), np.nan, "mean_field")

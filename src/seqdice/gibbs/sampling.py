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
from seqdice.parallel import Progress, Workers, slices

_WORK_PER_PART = 1 << 26  # additions, roughly
_MOST_SWEEPS = 1 << 17
_TRIAL_CHAINS = 256
_ORDERED_STARTS = 4
_COLD = 8  # times β: enough to order what could be ordered at β itself
_ADVICE = 'A smaller beta mixes sooner, and method="mean_field" gives a lower bound on ln Z.'


class LogPartition(NamedTuple):
    """The logarithm of a partition function, or an estimate of it. ``float()`` gives the value.

    Attributes
    ----------
    value : float
        ln Z.
    stderr : float
        Its standard error: 0 if it is exact, and NaN for the mean-field lower bound.
    method : "exact", "annealed" or "mean_field"
        How it was found.
    """

    value: float
    stderr: float
    method: str

    def __float__(self) -> float:
        return self.value


@dataclass
class Chains:
    """Gibbs chains on p ∝ exp(β · score), for a `beta` that they reach by annealing.

    `couplings` is [i, a, j, b]. A *sweep* draws each column of a chain anew, given the others. A
    *schedule* lists the fractions of β at which a chain starts and then takes each sweep.
    """

    fields: Floats
    couplings: Floats
    beta: float
    rng: np.random.Generator
    workers: Workers
    progress: Progress | None = None
    _sweeps_done: int = 0

    def _report(self, sweeps: int) -> None:
        self._sweeps_done += sweeps
        if self.progress:
            self.progress(self._sweeps_done, None)

    def _uniform(self, count: int) -> Codes:
        """So many random states, as at β = 0."""
        length, size = self.fields.shape
        return self.rng.integers(size, size=(count, length), dtype=np.uint8)

    def _run(self, states: Codes, schedule: Floats) -> Floats:
        """Take the chains through the schedule, in place, and return their log weights."""
        seeds = self.rng.integers(2**64, size=len(states), dtype=np.uint64)
        log_weights = np.zeros(len(states))

        def advance(betas: Floats, part: slice) -> int:
            fields, couplings = self.fields, self.couplings
            scratch = np.empty_like(fields)
            anneal(fields, couplings, betas, states[part], seeds[part], log_weights[part], scratch)
            return len(states[part]) * (len(betas) - 1)

        # A kernel call must be short, so it takes either a few chains or some of one's sweeps.
        sweeps_at_once = 1 + _WORK_PER_PART // (self.fields.size * (len(self.fields) + 20))
        parts = slices(len(states), 1 + sweeps_at_once // (4 * len(schedule)))
        for sweeps in slices(len(schedule) - 1, sweeps_at_once):
            betas = self.beta * schedule[sweeps.start : sweeps.stop + 1]
            for done in self.workers.map(partial(advance, betas), parts):
                self._report(done)
        return log_weights

    def sample(self, count: int, sweeps: int) -> Codes:
        """Independent states, after at least so many sweeps, of which the first half anneals.

        The sweeps are raised until trial chains forget where they were. If they never do, the
        chains stay in whichever phase annealing left them, and only their weights can say how
        probable each phase is.
        """
        for tried in (sweeps, 4 * sweeps, 16 * sweeps):
            if self._forget_within(max(1, tried // 4)):
                states = self._uniform(count)
                self._run(states, np.linspace(0, 2, tried + 1).clip(0, 1))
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
            """The fraction of letters that match `states`: in each column, and last in all."""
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
        """ln Z from the chains' log weights, whose mean weight estimates Z(β) / Z(0)."""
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
        """ln Z by annealed importance sampling."""
        _, log_weights = self._annealed(chains)
        return self._estimate(log_weights)

    def _by_weight(self, count: int) -> Codes:
        """Keep the end of each annealed chain with a chance in proportion to its weight."""
        sweeps, logs = self._annealed(_TRIAL_CHAINS)
        ceiling = logs.max()
        acceptance = np.exp(logs - ceiling).mean()
        kept = [self._uniform(0)]
        while (missing := count - sum(map(len, kept))) > 0:
            states = self._uniform(int(missing / acceptance) + 16)
            logs = self._run(states, np.linspace(0, 1, sweeps + 1))
            kept.append(states[self.rng.random(len(logs)) < np.exp(logs - ceiling)])
        return np.concatenate(kept)[:count]

    def mean_field(self) -> LogPartition:
        """The best bound ln Z ≥ H(Q) − β⟨E⟩ that is found among Q with independent columns.

        The climbs start from the fields alone, from random Q, and from deeply ordered states.
        """
        length, size = self.fields.shape
        ordered = self._uniform(_ORDERED_STARTS)
        self._run(ordered, np.linspace(0, _COLD, 100))
        scattered = self.rng.dirichlet(np.ones(size), (3, length))
        starts = [softmax(self.beta * self.fields, axis=1), *scattered, *np.eye(size)[ordered]]
        return LogPartition(max(map(self._climb, starts)), np.nan, "mean_field")

    def _climb(self, q: Floats) -> float:
        """Improve q[column, state] in place, and return its bound, which holds at every step."""
        table = self.couplings.reshape(*q.shape, -1)
        for _ in range(500):
            before = q.copy()
            for column, field in enumerate(self.fields):
                q[column] = softmax(self.beta * (field + table[column] @ q.ravel()))
            self._report(1)
            if np.abs(q - before).max() < 1e-8:
                break
        return float(entr(q).sum() + self.beta * (q * (self.fields + table @ q.ravel() / 2)).sum())

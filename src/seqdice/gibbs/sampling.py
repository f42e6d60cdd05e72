"""Pairwise models that are too large to enumerate: samples, and estimates of ln Z."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr, logsumexp, softmax

from seqdice._kernels.spins import anneal
from seqdice.arrays import Floats
from seqdice.errors import ConvergenceError
from seqdice.io.blocks import Codes
from seqdice.parallel import Workers, slices

_WORK_PER_TASK = 1 << 26
_MOST_SWEEPS = 1 << 17


class LogPartition(NamedTuple):
    """ln Z. `stderr` is 0 if it is exact, and NaN for the mean-field lower bound."""

    value: float
    stderr: float
    method: str

    def __float__(self) -> float:
        return self.value


def run_chains(
    fields: Floats,
    couplings: Floats,
    betas: Floats,
    chains: int,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[Codes, Floats]:
    """From uniform states, which suit betas[0] = 0: the last states, and their log weights."""
    length, size = fields.shape
    states = rng.integers(size, size=(chains, length), dtype=np.uint8)
    seeds, log_weights = rng.integers(2**64, size=chains, dtype=np.uint64), np.zeros(chains)
    sweeps_per_task = 1 + _WORK_PER_TASK // (fields.size * (length + 20))
    for steps in slices(len(betas) - 1, sweeps_per_task):

        def advance(part: slice, betas: Floats = betas[steps.start : steps.stop + 1]) -> None:
            anneal(
                fields,
                couplings,
                betas,
                states[part],
                seeds[part],
                log_weights[part],
                np.empty_like(fields),
            )

        workers.run(advance, slices(chains, 1 + sweeps_per_task // (4 * len(betas))))
    return states, log_weights


def annealed(
    fields: Floats,
    couplings: Floats,
    beta: float,
    chains: int,
    rng: np.random.Generator,
    workers: Workers,
) -> LogPartition:
    """Annealed importance sampling. A few heavy weights would make the standard error too small,
    so the schedule is lengthened until the log weights' variance is at most ½.
    """
    sweeps = 256
    while sweeps <= _MOST_SWEEPS:
        logs = run_chains(
            fields, couplings, np.linspace(0, beta, sweeps + 1), chains, rng, workers
        )[1]
        if (variance := logs.var()) <= 0.5:
            mean = logsumexp(logs) - np.log(chains)
            stderr = np.exp(logs - mean).std(ddof=1) / np.sqrt(chains)
            return LogPartition(
                float(mean + len(fields) * np.log(fields.shape[1])), float(stderr), "annealed"
            )
        sweeps = int(sweeps * np.clip(2.5 * variance, 2, 16))
    raise ConvergenceError(
        f"Annealing has not settled: the log weights' variance is still {variance:.3g}. "
        'method="mean_field" gives a lower bound.'
    )


def mean_field(
    fields: Floats, couplings: Floats, beta: float, rng: np.random.Generator
) -> LogPartition:
    """ln Z ≥ H(Q) − β⟨E⟩ for any Q. This climbs over those with independent columns."""
    length, size = fields.shape
    table, bounds = couplings.reshape(length, size, -1), []
    for q in (softmax(beta * fields, axis=1), *rng.dirichlet(np.ones(size), (3, length))):
        for _ in range(500):
            before = q.copy()
            for column in range(length):
                q[column] = softmax(beta * (fields[column] + table[column] @ q.ravel()))
            if np.abs(q - before).max() < 1e-8:
                break
        bounds.append(entr(q).sum() + beta * (q * (fields + table @ q.ravel() / 2)).sum())
    return LogPartition(float(max(bounds)), np.nan, "mean_field")

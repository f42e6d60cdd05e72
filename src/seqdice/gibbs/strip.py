"""Infinite chains and strips, through the leading eigenvalue of the transfer matrix."""

import math
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from seqdice.arrays import Floats
from seqdice.chains.power import MAX_ITERATIONS, power_iteration
from seqdice.chains.solution import Settings
from seqdice.checks import as_finite, finite, whole_number
from seqdice.errors import ConvergenceError, InputError
from seqdice.gibbs.distribution import per_beta, sweep_of
from seqdice.immutable import Immutable
from seqdice.labels import by_state, in_order
from seqdice.parallel import Workers
from seqdice.table import Table

MOST_ROW_STATES = 4**10
_SMALL = 64  # states of a row, up to which a start comes from squaring the matrix


class PerSite(NamedTuple):
    log_partition: float
    free_energy: float
    mean_energy: float
    entropy: float
    heat_capacity: float


class Strip(Immutable):
    """A square lattice `width` sites across and endless along; width 1 is a chain.

    Neighbours in the states a and b have the energy `bonds[a, b]`, and a site `sites[a]`. A
    `periodic` strip is a cylinder.

    >>> round(Strip.ising().at(0.5).log_partition - math.log(2 * math.cosh(0.5)), 12)
    0.0
    """

    def __init__(
        self,
        bonds: ArrayLike,
        sites: ArrayLike | None = None,
        width: int = 1,
        periodic: bool = True,
    ) -> None:
        self.width = whole_number(width, "width", 1)
        pairs = as_finite(bonds, "Bond energies")
        size = len(pairs)
        singles = np.zeros(size) if sites is None else as_finite(sites, "Site energies")
        if size < 2 or pairs.shape != (size, size) or singles.shape != (size,):
            raise InputError(
                "For 2 or more states, bonds need the shape (states, states) and sites (states,)."
            )
        self.bonds, states = by_state(pairs, bonds, "Bond energies")
        self.sites = in_order(singles, sites, states, "Site energies") if states else singles
        if width * math.log2(size) > math.log2(MOST_ROW_STATES):
            raise InputError(
                f"A row has {size}^{width} states, and at most 4^10 can be enumerated."
            )
        places = np.indices([size] * width, sparse=True)
        last = width if periodic and width > 1 else width - 1
        across = sum(self.bonds[places[i], places[(i + 1) % width]] for i in range(last))
        self._rows: Floats = np.ravel(across + sum(self.sites[own] for own in places))

    @classmethod
    def ising(cls, width: int = 1, coupling: float = 1.0, field: float = 0.0) -> Self:
        """E = −J Σ ss′ − h Σ s."""
        spins = np.array([-1.0, 1.0])
        return cls(-coupling * np.outer(spins, spins), -field * spins, width)

    @classmethod
    def potts(cls, states: int, width: int = 1, coupling: float = 1.0) -> Self:
        """E = −J for each pair of equal neighbours."""
        return cls(-coupling * np.eye(whole_number(states, "states", 2)), None, width)

    def __repr__(self) -> str:
        return f"<Strip of width {self.width}, {len(self.bonds)} states a site>"

    def at(self, beta: float) -> PerSite:
        """ln Z is ln λ / width. The mean energy is exact, and the heat capacity from its slope."""
        log_partition, energy, vectors = self._solve(beta := finite(beta, "beta"), None)
        step = 1e-5 / (np.ptp(self.bonds) + np.ptp(self.sites) or 1)
        below, above = (self._solve(beta + own, vectors)[1] for own in (-step, step))
        heat_capacity = beta**2 * max(0, float(below - above) / (2 * step))
        entropy = log_partition + beta * energy
        return PerSite(
            log_partition, -per_beta(log_partition, beta), energy, entropy, heat_capacity
        )

    def sweep(self, betas: ArrayLike) -> Table:
        """The free energy, mean energy, entropy and heat capacity of a site, at each β."""
        return sweep_of(self.at, betas)

    def _solve(
        self, beta: float, starts: tuple[Floats, Floats] | None
    ) -> tuple[float, float, tuple[Floats, Floats]]:
        """T = D (K ⊗ … ⊗ K) D, where K has the bonds' weights and D² those of the rows."""
        logs, row_logs = -beta * self.bonds, -beta * self._rows
        weights, halves = np.exp(logs - logs.max()), np.exp((row_logs - row_logs.max()) / 2)
        right = self._leading(weights, halves, starts and starts[0])
        left = (
            right
            if (logs == logs.T).all()
            else self._leading(weights.T, halves, starts and starts[1])
        )

        # Hellmann-Feynman: the mean energy is that of T's entries, weighted by left · T · right.
        plain, weighted = halves * right, np.zeros(len(right))
        for _ in range(self.width):
            plain, weighted = (
                _step(weights, plain),
                _step(weights, weighted) + _step(weights * self.bonds, plain),
            )
        total = (left * halves * plain).sum()
        energy = (left * halves * (weighted + self._rows * plain)).sum() / total
        log_eigenvalue = (
            np.log(total / (left * right).sum()) + row_logs.max() + self.width * logs.max()
        )
        return float(log_eigenvalue / self.width), float(energy / self.width), (right, left)

    def _leading(self, weights: Floats, halves: Floats, start: Floats | None) -> Floats:
        def times(vector: Floats) -> Floats:
            vector = halves * vector
            for _ in range(self.width):
                vector = _step(weights, vector)
            return halves * vector

        def advance(state: Floats, out: Floats, _: slice, __: int) -> None:
            product = times(state[:, 0])
            out[:, 0], out[:, 1] = product / product.sum(), 0

        # No probe: in an ordered phase a second start is never forgotten, and need not be. The
        # eigenvalue lies between the least and the greatest of Tv / v (Collatz and Wielandt).
        state = np.zeros((len(halves), 2))
        state[:, 0] = halves if start is None else start
        with np.errstate(all="ignore"), suppress(ConvergenceError):
            if len(halves) <= _SMALL:
                state[:, 0] = _by_squaring(np.array(list(map(times, np.eye(len(halves))))).T)
            steps_left = MAX_ITERATIONS
            while steps_left > 0:  # the tiny entries of a minority phase settle last
                vector, steps, _ = power_iteration(
                    advance, state, len(state), Settings("power", steps_left, Workers(1))
                )
                ratios = (times(vector) / vector)[vector > 1e-200]
                if np.ptp(ratios) < 1e-8 * ratios.max():
                    return vector
                state[:, 0], steps_left = vector, steps_left - steps
        raise ConvergenceError(
            "Power iteration cannot separate the transfer matrix's two leading eigenvalues at this "
            "β: two phases are almost, but not exactly, as stable as each other."
        )


def _step(weights: Floats, vector: Floats) -> Floats:
    """Apply `weights` to the first site of a row, which then becomes the last."""
    return (vector.reshape(len(weights), -1).T @ weights.T).ravel()


def _by_squaring(matrix: Floats) -> Floats:
    """Nothing is subtracted, so the smallest entries keep their digits."""
    matrix = matrix + np.eye(len(matrix)) * np.abs(np.linalg.eigvals(matrix)).max()  # no period
    for _ in range(45):
        matrix /= matrix.max()
        matrix = matrix @ matrix
    return matrix.sum(axis=1)

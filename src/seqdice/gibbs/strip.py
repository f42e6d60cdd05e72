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

Vectors = tuple[Floats | None, Floats | None]  # the right eigenvector, and the left

MOST_ROW_STATES = 4**10
_SMALL = 64  # states of a row, up to which a start comes from squaring the matrix


class PerSite(NamedTuple):
    """The thermodynamics of an endless strip at one β, for each of its sites.

    Attributes
    ----------
    log_partition : float
        ln Z.
    free_energy : float
        −ln Z / β.
    mean_energy : float
        ⟨E⟩.
    entropy : float
        ln Z + β⟨E⟩, in nats.
    heat_capacity : float
        −β² d⟨E⟩/dβ.
    """

    log_partition: float
    free_energy: float
    mean_energy: float
    entropy: float
    heat_capacity: float


class Strip(Immutable):
    """A square lattice `width` sites across and endless along; width 1 is a chain.

    Parameters
    ----------
    bonds : array of shape (states, states)
        The energy of two neighbours in the states a and b.
    sites : array of shape (states,), optional
        The energy of a site in each state; by default 0.
    width : int
        The sites in a row. A row may have up to 4¹⁰ states.
    periodic : bool
        Join the last site of each row to its first, which makes a cylinder.

    Examples
    --------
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
            found = f"A row has {size}^{width} states"
            raise InputError(f"{found}, and at most 4^10 can be enumerated.")

        # The energy within a row, for each of its states. Each site's state runs along an axis.
        state_at = np.indices([size] * width, sparse=True)
        links = width if periodic and width > 1 else width - 1
        across = sum(self.bonds[state_at[i], state_at[(i + 1) % width]] for i in range(links))
        self._row_energies: Floats = np.ravel(across + sum(self.sites[at] for at in state_at))

    @classmethod
    def ising(cls, width: int = 1, coupling: float = 1.0, field: float = 0.0) -> Self:
        """The periodic Ising strip, E = −J Σ ss′ − h Σ s, for spins of −1 and +1.

        Parameters
        ----------
        width : int
            The sites in a row.
        coupling : float
            J. Above 0, neighbours prefer to be alike.
        field : float
            h. Above 0, spins prefer +1.

        Returns
        -------
        Strip
        """
        spins = np.array([-1.0, 1.0])
        return cls(-coupling * np.outer(spins, spins), -field * spins, width)

    @classmethod
    def potts(cls, states: int, width: int = 1, coupling: float = 1.0) -> Self:
        """The periodic Potts strip, in which each pair of equal neighbours has the energy −J.

        Parameters
        ----------
        states : int
            The states of a site; 2 or more.
        width : int
            The sites in a row.
        coupling : float
            J.

        Returns
        -------
        Strip
        """
        return cls(-coupling * np.eye(whole_number(states, "states", 2)), None, width)

    def __repr__(self) -> str:
        return f"<Strip of width {self.width}, {len(self.bonds)} states a site>"

    def at(self, beta: float) -> PerSite:
        """The thermodynamics of a site at one temperature.

        ln Z is ln λ / width, for the leading eigenvalue λ of the transfer matrix. The mean energy
        comes from its eigenvectors, and the heat capacity from a central difference of that.

        Parameters
        ----------
        beta : float
            The inverse temperature.

        Returns
        -------
        PerSite

        Raises
        ------
        ConvergenceError
            If two phases are almost, but not exactly, as stable as each other.
        """
        beta = finite(beta, "beta")
        log_partition, energy, vectors = self._solve(beta)
        step = 1e-5 / (np.ptp(self.bonds) + np.ptp(self.sites) or 1)
        below, above = (self._solve(near, vectors)[1] for near in (beta - step, beta + step))
        heat_capacity = beta**2 * max(0, float(below - above) / (2 * step))
        free_energy = -per_beta(log_partition, beta)
        entropy = log_partition + beta * energy
        return PerSite(log_partition, free_energy, energy, entropy, heat_capacity)

    def sweep(self, betas: ArrayLike) -> Table:
        """The thermodynamics of a site over a range of temperatures.

        Parameters
        ----------
        betas : array of shape (n,)
            Inverse temperatures.

        Returns
        -------
        Table
            With the columns beta, free_energy, mean_energy, entropy and heat_capacity.
        """
        return sweep_of(self.at, betas)

    def _solve(self, beta: float, starts: Vectors = (None, None)) -> tuple[float, float, Vectors]:
        """A site's ln Z and mean energy, and the eigenvectors, sought from those of a nearby β.

        The transfer matrix is T = D (K ⊗ … ⊗ K) D. K has the `weights` of the bonds from one row to
        the next, and the diagonal D the `roots` of the rows' own weights. Both are scaled so that
        their largest entry is 1.
        """
        logs, row_logs = -beta * self.bonds, -beta * self._row_energies
        weights, roots = np.exp(logs - logs.max()), np.exp((row_logs - row_logs.max()) / 2)
        left = right = self._leading(weights, roots, starts[0])
        if (logs != logs.T).any():
            left = self._leading(weights.T, roots, starts[1])

        # Hellmann-Feynman: the mean energy is that of T's entries, weighted by left · T · right.
        # `weighted` follows the product rule, to gather the energy of one more bond at each site.
        plain, weighted = roots * right, np.zeros(len(right))
        for _ in range(self.width):
            weighted = _step(weights, weighted) + _step(weights * self.bonds, plain)
            plain = _step(weights, plain)
        total = (left * roots * plain).sum()
        energy = (left * roots * (weighted + self._row_energies * plain)).sum() / total
        scaled_eigenvalue = total / (left * right).sum()
        log_eigenvalue = np.log(scaled_eigenvalue) + row_logs.max() + self.width * logs.max()
        return float(log_eigenvalue / self.width), float(energy / self.width), (right, left)

    def _leading(self, weights: Floats, roots: Floats, start: Floats | None) -> Floats:
        """The leading right eigenvector of T, which is applied without being built."""

        def times(vector: Floats) -> Floats:
            vector = roots * vector
            for _ in range(self.width):
                vector = _step(weights, vector)
            return roots * vector

        def advance(pair: Floats, out: Floats, _whole: slice, _one_step: int) -> None:
            product = times(pair[:, 0])
            out[:, 0], out[:, 1] = product / product.sum(), 0

        # No probe: in an ordered phase a second start is never forgotten, and need not be. The
        # eigenvalue lies between the least and the greatest of Tv / v (Collatz and Wielandt).
        pair = np.zeros((len(roots), 2))
        pair[:, 0] = roots if start is None else start
        with np.errstate(all="ignore"), suppress(ConvergenceError):
            if len(roots) <= _SMALL:
                pair[:, 0] = _by_squaring(np.array([times(unit) for unit in np.eye(len(roots))]).T)
            steps_left = MAX_ITERATIONS
            while steps_left > 0:  # the tiny entries of a minority phase settle last
                settings = Settings("power", steps_left, Workers(1))
                vector, steps, _ = power_iteration(advance, pair, len(pair), settings)
                ratios = (times(vector) / vector)[vector > 1e-200]
                if np.ptp(ratios) < 1e-8 * ratios.max():
                    return vector
                pair[:, 0] = vector
                steps_left -= steps
        raise ConvergenceError(
            "Power iteration cannot separate the transfer matrix's two leading eigenvalues at this "
            "β: two phases are almost, but not exactly, as stable as each other."
        )


def _step(weights: Floats, vector: Floats) -> Floats:
    """Apply `weights` to the first site of a row, which then becomes the last."""
    return (vector.reshape(len(weights), -1).T @ weights.T).ravel()


def _by_squaring(matrix: Floats) -> Floats:
    """The leading eigenvector, from a huge power. With no subtraction, tiny entries keep digits."""
    matrix = matrix + np.eye(len(matrix)) * np.abs(np.linalg.eigvals(matrix)).max()  # no period
    for _ in range(45):
        matrix /= matrix.max()
        matrix = matrix @ matrix
    return matrix.sum(axis=1)

"""Expectation-maximisation as descent of the free energy, for every model with hidden variables.

For a distribution Q over the hidden variables, F(Q, θ) = E_Q[−ln P(data, hidden, θ)] − H(Q). The E
step minimises it over Q and the M step over θ (Neal and Hinton, 1998), so no step raises it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from seqdice.arrays import Floats, frozen
from seqdice.checks import as_finite, whole_number
from seqdice.errors import ConvergenceError
from seqdice.parallel import Progress

Model = TypeVar("Model")

Step = Callable[[Floats], tuple[float, Floats]]
"""From a point, a vector of numbers that are not negative: its free energy, and the next point."""

IsHopeless = Callable[[Floats, float], bool]
"""From a point that a step gave, and the least free energy in sight: whether to give up."""

MAX_ITERATIONS = 2000
TOLERANCE = 0.01  # nats. A smaller change is noise, as is the next fraction of the free energy
_RELATIVE_TOLERANCE = 1e-9
_TRIAL_ITERATIONS = 12
_FINALISTS = 2
_ITERATIONS_OF_A_LEG = 24
_LEGS_AHEAD = 3


@dataclass(frozen=True, eq=False)
class Convergence:
    """How a fit by expectation-maximisation (EM) ended.

    Attributes
    ----------
    converged : bool
        Whether the free energy had stopped falling.
    iterations : int
        The steps of EM that were taken from the best start.
    trace : array
        The free energy at each point that was accepted on the way from that start, in nats.
    starts : array of shape (starts,)
        The free energy at which each start was left, lowest first. Only the best two are finished.
    gave_up : bool
        Whether it was stopped because the data showed no structure. The model is then a single
        chain, and the other attributes describe the attempt.
    """

    converged: bool
    iterations: int
    trace: Floats
    starts: Floats
    gave_up: bool = False

    def __post_init__(self) -> None:
        frozen(self.trace)
        frozen(self.starts)

    def __repr__(self) -> str:
        verdict = "converged" if self.converged else "given up" if self.gave_up else "NOT converged"
        return f"{verdict} after {self.iterations} steps, the best of {len(self.starts)} starts"


def require_convergence(convergence: Convergence, model: Model) -> Model:
    """The model of a fit that came to an end. Otherwise the error carries it as `unfinished`."""
    if not (convergence.converged or convergence.gave_up):
        raise ConvergenceError(
            f"EM has not converged after {convergence.iterations:,} steps. Raise --max-iterations "
            "(max_iterations=), or fit a smaller model.",
            model,
        )
    return model


def to_meta(convergence: Convergence) -> dict[str, Any]:
    """In a form that JSON can hold."""
    return {name: np.asarray(value).tolist() for name, value in vars(convergence).items()}


def from_meta(meta: dict[str, Any]) -> Convergence:
    trace, starts = (as_finite(meta[name], name).ravel() for name in ("trace", "starts"))
    return Convergence(
        bool(meta["converged"]), int(meta["iterations"]), trace, starts, bool(meta.get("gave_up"))
    )


class _Descent:
    """EM from one start, with squared extrapolation (Varadhan and Roland, 2008).

    A round is one plain step, and then a leap along the curve that the last points lie on.
    """

    def __init__(self, step: Step, start: Floats, report: Callable[[int], object]) -> None:
        self._step, self._report = step, report
        self._longest_leap = 4.0
        self._quiet_rounds = 0  # in a row, that gained no more than noise
        self.iterations = 0
        self.gave_up = False
        self.point = start
        energy, self._next = self._counted_step(start)
        self.trace = [energy]

    @property
    def converged(self) -> bool:
        return self._quiet_rounds >= 3

    def run(self, max_iterations: int) -> None:
        """Go on until the descent has converged, or has taken so many steps in all."""
        while self.iterations < max_iterations and not self.converged:
            before, energy = self.point, self.trace[-1]
            rise = self._try(self._next)
            noise = TOLERANCE + _RELATIVE_TOLERANCE * abs(energy)
            if not rise <= noise:  # or is NaN
                raise ConvergenceError(
                    f"A step of EM raised the free energy by {rise:.3g}, which it must not do. "
                    "The fit cannot be trusted."
                )
            if rise <= 0 and self.iterations + 2 <= max_iterations:
                self._leap(before)
            is_quiet = energy - self.trace[-1] <= noise
            self._quiet_rounds = self._quiet_rounds + 1 if is_quiet else 0

    def run_while_hopeful(self, max_iterations: int, is_hopeless: IsHopeless) -> None:
        """`run` in legs, and ask after each whether a few more at that pace would be of use.

        A descent that leaves a plateau gathers pace, so it is only asked while the pace falls.
        """
        earlier_fall = -np.inf
        while self.iterations < max_iterations and not (self.converged or self.gave_up):
            before = self.trace[-1]
            self.run(min(max_iterations, self.iterations + _ITERATIONS_OF_A_LEG))
            fall = before - self.trace[-1]
            if fall < earlier_fall and not self.converged:
                self.gave_up = is_hopeless(self._next, self.trace[-1] - _LEGS_AHEAD * fall)
            earlier_fall = fall

    def _counted_step(self, point: Floats) -> tuple[float, Floats]:
        energy, following = self._step(point)
        self.iterations += 1
        self._report(self.iterations)
        return energy, following

    def _try(self, point: Floats) -> float:
        """Go to `point` unless its free energy is higher, and return the rise. It costs a step."""
        energy, following = self._counted_step(point)
        if (rise := energy - self.trace[-1]) <= 0:
            self.point, self._next = point, following
            self.trace.append(energy)
        return rise

    def _leap(self, before: Floats) -> None:
        """Extrapolate the last three points, in square roots so that nothing turns negative."""
        first, second, third = np.sqrt([before, self.point, self._next])
        move, bend = second - first, third - 2 * second + first
        if curvature := np.sum(bend**2):
            length = np.clip(np.sqrt(np.sum(move**2) / curvature), 1, self._longest_leap)
            # A leap is judged only after a plain step has brought it back to the valley floor.
            _, landing = self._counted_step((first + 2 * length * move + length**2 * bend) ** 2)
            if not self._try(landing) <= 0:  # or is NaN
                self._longest_leap = max(1, length / 4)
            elif length == self._longest_leap:
                self._longest_leap *= 4


def descend(
    step: Step,
    starts: Iterable[Floats],
    max_iterations: int,
    progress: Progress | None = None,
    is_hopeless: IsHopeless = lambda point, energy: False,
) -> tuple[Floats, Convergence]:
    """Try each start briefly, finish the best few, and give the lowest point.

    After each step, `progress` gets the steps so far from that start, and `max_iterations`. So the
    count goes back whenever another start is taken up.
    """
    limit = whole_number(max_iterations, "max_iterations", 1)

    def report(steps: int) -> None:
        if progress:
            progress(steps, limit)

    descents = [_Descent(step, start, report) for start in starts]
    for descent in descents:
        descent.run(min(_TRIAL_ITERATIONS, limit))
    descents.sort(key=lambda descent: descent.trace[-1])
    for descent in descents[:_FINALISTS]:
        descent.run_while_hopeful(limit, is_hopeless)
    descents.sort(key=lambda descent: descent.trace[-1])
    best = descents[0]
    ends = np.array([descent.trace[-1] for descent in descents])
    return best.point, Convergence(
        best.converged, best.iterations, np.array(best.trace), ends, best.gave_up
    )

"""L-BFGS for a convex function of millions of well-scaled variables (Nocedal, 1980).

SciPy's, which also handles bounds, spends longer on a step than the pseudolikelihood kernel does.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from seqdice.arrays import Floats
from seqdice.checks import whole_number
from seqdice.errors import ConvergenceError
from seqdice.parallel import Progress

MEMORY = 6


def _dot(first: Floats, second: Floats) -> float:
    """Not through BLAS, whose threads would spin while the kernel's need the cores."""
    return float(np.einsum("i,i", first, second))


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    tolerance: float,
    max_iterations: int,
    progress: Progress | None = None,
) -> tuple[Floats, float, int]:
    """The point, its value and the steps taken, once |gradient|² ≤ tolerance · value."""
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    (value, gradient), spare = objective(point), np.empty_like(point)
    for iteration in range(whole_number(max_iterations, "max_iterations", 1) + 1):
        if progress and iteration:
            progress(iteration, max_iterations)
        if (steepness := _dot(gradient, gradient)) <= tolerance * (1 + abs(value)):
            return point, value, iteration
        move, shares = -gradient, []
        for step, turn, curvature in reversed(history):
            shares.append(_dot(step, move) / curvature)
            move -= np.multiply(turn, shares[-1], out=spare)
        move *= history[-1][2] / _dot(history[-1][1], history[-1][1]) if history else 0.1
        for step, turn, curvature in history:
            move += np.multiply(step, shares.pop() - _dot(turn, move) / curvature, out=spare)

        for _ in range(40):
            reached = point + move
            lower, slopes = objective(reached)
            if lower <= value + _dot(gradient, move) / 1e4 + 1e-13 * abs(value):
                break
            move /= 4
        turn = np.subtract(slopes, gradient, out=gradient)
        if (curvature := _dot(move, turn)) > 0:
            history.append((move, turn, curvature))
        point, value, gradient = reached, lower, slopes
    raise ConvergenceError(
        f"The fit has not converged after {max_iterations:,} steps: its gradient is still "
        f"{steepness**0.5:.2g}. Raise --max-iterations (max_iterations=), or the penalty."
    )

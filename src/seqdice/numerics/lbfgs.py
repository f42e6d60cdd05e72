"""L-BFGS for a convex function of millions of well-scaled variables (Nocedal, 1980).

It is written here for speed. SciPy's, which also handles bounds, spends long on each step: a Potts
model of the protein family 1atzA takes 7.5 s with it, and 5.2 s with this one.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from seqdice.arrays import Floats
from seqdice.checks import whole_number
from seqdice.errors import ConvergenceError
from seqdice.parallel import Progress

MEMORY = 6  # steps

History = deque[tuple[Floats, Floats, float]]
"""The last steps, each with its turn (the change of the gradient) and curvature (step · turn)."""


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    tolerance: float,
    max_iterations: int,
    progress: Progress | None = None,
) -> tuple[Floats, float, int]:
    """Descend from `point` until |gradient|² ≤ tolerance · (1 + |value|).

    `objective` gives the value at a point, and the gradient as a new array. The result is the last
    point, its value and the number of steps. `progress` gets that number after each step.
    """
    history: History = deque(maxlen=MEMORY)
    value, gradient = objective(point)
    scratch = np.empty_like(point)
    for iteration in range(whole_number(max_iterations, "max_iterations", 1) + 1):
        if progress and iteration:
            progress(iteration, max_iterations)
        if (steepness := _dot(gradient, gradient)) <= tolerance * (1 + abs(value)):
            return point, value, iteration

        # Shorten the move until it gains 1/10,000 of what the slope promises, but for rounding.
        move = _newton_move(gradient, history, scratch)
        for _ in range(40):
            new_point = point + move
            new_value, new_gradient = objective(new_point)
            if new_value <= value + _dot(gradient, move) / 1e4 + 1e-13 * abs(value):
                break
            move /= 4
        turn = np.subtract(new_gradient, gradient, out=gradient)
        if (curvature := _dot(move, turn)) > 0:
            history.append((move, turn, curvature))
        point, value, gradient = new_point, new_value, new_gradient
    raise ConvergenceError(
        f"The fit has not converged after {max_iterations:,} steps: its gradient is still "
        f"{steepness**0.5:.2g}. Raise --max-iterations (max_iterations=), or the penalty."
    )


def _newton_move(gradient: Floats, history: History, scratch: Floats) -> Floats:
    """−H⁻¹ · gradient, for the Hessian H that the history implies: the two-loop recursion."""
    if not history:
        return -0.1 * gradient
    move = -gradient
    amounts = []
    for step, turn, curvature in reversed(history):
        amounts.append(_dot(step, move) / curvature)
        move -= np.multiply(turn, amounts[-1], out=scratch)
    _, last_turn, last_curvature = history[-1]
    move *= last_curvature / _dot(last_turn, last_turn)
    for step, turn, curvature in history:
        move += np.multiply(step, amounts.pop() - _dot(turn, move) / curvature, out=scratch)
    return move


def _dot(first: Floats, second: Floats) -> float:
    """The dot product, without BLAS, whose threads would spin while the kernel's need the cores."""
    return float(np.einsum("i,i", first, second))

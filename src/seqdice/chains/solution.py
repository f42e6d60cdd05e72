"""How a stationary distribution is to be sought, and how it was found."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from seqdice.arrays import Floats
from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.parallel import Progress, Workers

Method = Literal["auto", "gth", "power"]


@dataclass(frozen=True)
class Settings:
    """The options of `stationary`, checked, as every solver takes them."""

    method: Method
    max_iterations: int
    workers: Workers
    max_memory: int | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise InputError(f'method must be "auto", "gth" or "power"; got {self.method!r}.')
        whole_number(self.max_iterations, "max_iterations", 1)

    def iterates(self, states: int, eliminate_up_to: int) -> bool:
        """Whether power iteration is the first thing to try on so many states."""
        return self.method == "power" or (self.method == "auto" and states > eliminate_up_to)


@dataclass(frozen=True, eq=False)
class StationarySolution:
    """A stationary distribution, together with how it was found.

    Attributes
    ----------
    distribution : array of shape (states,)
        The long-run probability π of each state.
    method : "gth", "power" or "counts"
        Elimination, power iteration, or the closed form that the fit of a Markov model gave.
    iterations : int
        The steps of power iteration; 0 for the other methods.
    residual : float
        ‖πP − π‖₁. It is no bound on the error, which is far larger in a chain that mixes slowly.
    period : int
        The greatest common divisor of the lengths of the cycles through the states that π is on.
    states : array of shape (states,)
        The labels that a file or a data frame gave the states, or else their numbers from 0.
    """

    distribution: Floats
    method: Literal["counts", "gth", "power"]
    iterations: int
    residual: float
    period: int
    states: Any = None

    def __post_init__(self) -> None:
        if self.states is None:
            object.__setattr__(self, "states", np.arange(len(self.distribution)))

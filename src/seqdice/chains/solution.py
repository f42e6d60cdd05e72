"""A stationary distribution together with how it was found."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError

Method = Literal["auto", "gth", "power"]


def check_method(method: str) -> None:
    if method not in get_args(Method):
        raise InputError(f'method must be "auto", "gth" or "power"; got {method!r}.')


@dataclass(frozen=True, eq=False)
class StationarySolution:
    """`residual` is ‖πP − π‖₁, which is no bound on the error. Only "power" has `iterations`.

    The method "counts" stands for a model whose fit gave its stationary state in closed form.
    """

    distribution: NDArray[np.float64]
    method: Literal["counts", "gth", "power"]
    iterations: int
    residual: float
    period: int

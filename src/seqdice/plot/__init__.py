"""Pictures of results. Each function returns a matplotlib figure; this needs the `plot` extra."""

from seqdice.plot.chains import evidence, markov, transitions, words
from seqdice.plot.linear import least_squares
from seqdice.plot.profiles import logo

__all__ = [
    "evidence",
    "least_squares",
    "logo",
    "markov",
    "transitions",
    "words",
]

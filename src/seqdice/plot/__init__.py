"""Pictures of results. Each function returns a matplotlib figure; this needs the `plot` extra."""

from seqdice.plot.chains import evidence, markov, transitions, words
from seqdice.plot.linear import least_squares

__all__ = ["evidence", "least_squares", "markov", "transitions", "words"]

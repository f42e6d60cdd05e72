"""Pictures of results. Each function returns a matplotlib figure; this needs the `plot` extra."""

from seqdice.plot.linear import least_squares

__all__ = ["least_squares"]

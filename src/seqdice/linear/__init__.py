"""Least squares for models that are linear in their parameters.

    rows ──summation──▶ Gram ──solver──▶ Solution ──▶ LinearFit
                       (a + b)

`accumulator` drives this, and `formula` makes the rows from a table. Throughout, the *inputs* are
the columns of X, the *terms* are what the basis makes of them, and the *columns* of a fit are the
constant, the terms and y. `monomials` draws them.
"""

"""The chance of each letter under a Markov chain that is tilted towards its own record.

`rows` has the chain's probabilities for the contexts of 0, 1, ... `order` letters, in that order.
Record r is codes[edges[r]:edges[r + 1]]. A *cell* is a letter with the one before it, and arrays by
cell have the shape (records, P, A). Their last row is for a letter with none before it, so with
P = 1 all letters go there.
"""

from libc.math cimport log
from libc.stdint cimport int64_t, uint8_t

from simd cimport BREAK

cdef struct Context:
    Py_ssize_t first_row, rows  # of the contexts of this length
    Py_ssize_t key


cdef inline void advance(
    Context *context, uint8_t code, Py_ssize_t size, Py_ssize_t all_rows
) noexcept nogil:
    """Take one more code. A break leaves the empty context."""
    if code >= BREAK:
        context[0] = Context(0, 1, 0)
        return
    if context.first_row + context.rows < all_rows:
        context.first_row += context.rows
        context.rows *= size
    context.key = <unsigned int>(context.key * size + code) % <unsigned int>context.rows


def tally_cells(
    const uint8_t[::1] codes, const int64_t[::1] edges, const double[:, ::1] rows,
    double[:, :, ::1] observed, double[:, :, ::1] expected,
):
    """Count each record's cells, and add up what the chain expects in their places.

    Parameters
    ----------
    codes, edges, rows : input
    observed, expected : input and output, (records, P, A)
        Added to.
    """
    cdef Py_ssize_t record, i, letter, before, size = rows.shape[1], last = observed.shape[1] - 1
    cdef Context context = Context(0, 1, 0)
    cdef const double *row
    with nogil:
        for record in range(edges.shape[0] - 1):
            for i in range(edges[record], edges[record + 1]):
                if codes[i] < BREAK:
                    before = min(codes[i - 1], last)
                    observed[record, before, codes[i]] += 1
                    row = &rows[context.first_row + context.key, 0]
                    for letter in range(size):
                        expected[record, before, letter] += row[letter]
                advance(&context, codes[i], size, rows.shape[0])


def surprises(
    const uint8_t[::1] codes, const int64_t[::1] edges, const double[:, ::1] rows,
    const double[:, :, ::1] tilts, const double[:, :, ::1] leaks, double[::1] out,
):
    """Write −ln P of each letter, where P is in proportion to the chain's chance times the tilt.

    Parameters
    ----------
    codes, edges, rows : input
    tilts : input, (records, P, A)
    leaks : input, (records, P, A)
        What one occurrence of a cell adds to its tilt. It is taken off for the letter in hand,
        which must not predict itself.
    out : output, (as `codes`,)
        Left as it is where there is no valid letter.
    """
    cdef Py_ssize_t record, i, letter, before, size = rows.shape[1], last = tilts.shape[1] - 1
    cdef Context context = Context(0, 1, 0)
    cdef const double *row
    cdef double total, leak, weight
    with nogil:
        for record in range(edges.shape[0] - 1):
            for i in range(edges[record], edges[record + 1]):
                if codes[i] < BREAK:
                    before = min(codes[i - 1], last)
                    row = &rows[context.first_row + context.key, 0]
                    total = 0
                    for letter in range(size):
                        total += row[letter] * tilts[record, before, letter]
                    leak = row[codes[i]] * leaks[record, before, codes[i]]
                    weight = row[codes[i]] * tilts[record, before, codes[i]]
                    out[i] = log((total - leak) / (weight - leak))
                advance(&context, codes[i], size, rows.shape[0])

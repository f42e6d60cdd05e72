"""Copying many short stretches of codes, for which NumPy would need an index of every one."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy


def copy_stretches(
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] lengths,
    const int64_t[::1] places, uint8_t[::1] out,
    const uint8_t[::1] is_minus=None, const uint8_t[::1] complements=None,
):
    """Copy each stretch of `codes` to its place in `out`.

    Parameters
    ----------
    codes : input, (n,)
        What the stretches lie in.
    starts, lengths : input, (stretches,)
        In `codes`. An empty stretch may start anywhere.
    places : input, (stretches,)
        In `out`.
    out : output, (m,)
        What lies between the places is left as it is.
    is_minus : input, (stretches,), optional
        Whether to write the reverse complement.
    complements : input, (256,), optional
        The complement of each code, with `is_minus`.
    """
    cdef Py_ssize_t stretch, i, length
    cdef const uint8_t *source
    cdef uint8_t *target
    cdef bint has_strands = is_minus is not None
    with nogil:
        for stretch in range(starts.shape[0]):
            length = lengths[stretch]
            if length <= 0:
                continue
            source = &codes[starts[stretch]]
            target = &out[places[stretch]]
            if has_strands and is_minus[stretch]:
                for i in range(length):
                    target[i] = complements[source[length - 1 - i]]
            else:
                memcpy(target, source, length)

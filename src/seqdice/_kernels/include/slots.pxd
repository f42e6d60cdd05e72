"""One table can hold the words of every length, shortest first. A word's place is its *slot*.

    slot    0      1  2  3  4   5   6   ...  20   21   ...
    word    empty  A  C  G  T   AA  AC  ...  TT   AAA  ...

With A letters, the words of length k start at slot (Aᵏ − 1) / (A − 1), in the order of their keys.
"""

from libc.stdint cimport uint8_t, uint64_t


cdef inline uint64_t slot_of(const uint8_t *word, Py_ssize_t length, uint64_t size) noexcept nogil:
    """The word's value in bijective base `size`, so adding a letter a gives slot·size + a + 1."""
    cdef uint64_t slot = 0
    cdef Py_ssize_t i
    for i in range(length):
        slot = slot * size + word[i] + 1
    return slot

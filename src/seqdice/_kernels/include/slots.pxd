"""One table can hold the words of every length, shortest first. A word's place is its *slot*.

    slot    0      1  2  3  4   5   6   ...  20   21   ...
    word    empty  A  C  G  T   AA  AC  ...  TT   AAA  ...

With A letters, the words of length k start at slot (Aᵏ − 1) / (A − 1), in the order of their keys.
"""

from libc.stdint cimport int32_t, uint8_t, uint64_t

from simd cimport BREAK, leading_letters


cdef inline uint64_t slot_of(const uint8_t *word, Py_ssize_t length, uint64_t size) noexcept nogil:
    """The word's value in bijective base `size`, so adding a letter a gives slot·size + a + 1."""
    cdef uint64_t slot = 0
    cdef Py_ssize_t i
    for i in range(length):
        slot = slot * size + word[i] + 1
    return slot


cdef inline void write_slots(
    const uint8_t *codes, Py_ssize_t start, Py_ssize_t count, int size, int order, int32_t *slots
) noexcept nogil:
    """The slot of the word that ends at each of `count` codes: order + 1 letters, or all its run.

    So an ambiguous letter has 0. A record's opening has −1. Every slot must fit 31 bits.
    """
    cdef Py_ssize_t at, i, context = start - order
    if context >= 0 and leading_letters(codes + context, order + count) == order + count:
        # All words are whole, so this is `slot_of`, with the loops exchanged to be vectorised.
        for i in range(count):
            slots[i] = codes[context + i] + 1
        for at in range(context + 1, start + 1):
            for i in range(count):
                slots[i] = slots[i] * size + codes[at + i] + 1
        return

    # There are `words` words as long as the current one, and their slots start at `first_slot`.
    cdef int32_t key = 0, first_slot = 0, words = 1, most = 1
    for _ in range(order + 1):
        most *= size
    for at in range(max(0, context), start + count):
        if codes[at] >= BREAK:
            key = first_slot = 0
            words = 1
        elif words < most:  # the word grows by a letter
            key = key * size + codes[at]
            first_slot += words
            words *= size
        elif size == 4:
            key = (4 * key + codes[at]) & (most - 1)  # the mask drops the oldest letter
        else:
            key = key * size + codes[at] - codes[at - order - 1] * most
        if (i := at - start) >= 0:
            slots[i] = first_slot + key - (codes[at] == BREAK)

"""Words, tables and sequences as text. Each function returns the number of bytes that it wrote."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf

from simd cimport BREAK

cdef enum:
    TEXT, WHOLE, REAL


cdef inline uint8_t *spell(
    uint64_t word, int k, const uint8_t *letters, uint32_t size, uint8_t *out
) noexcept nogil:
    cdef int i
    if size == 4:
        for i in range(k):
            out[i] = letters[word >> 2 * (k - 1 - i) & 3]
    else:
        for i in range(k - 1, -1, -1):
            out[i] = letters[word % size]
            word //= size
    return out + k


cdef inline uint8_t *decimal(uint64_t value, uint8_t *out) noexcept nogil:
    cdef int digits = 1, i
    cdef uint64_t rest = value // 10
    while rest:
        digits += 1
        rest //= 10
    for i in range(digits - 1, -1, -1):
        out[i] = c"0" + value % 10
        value //= 10
    return out + digits


def count_lines(
    const uint64_t[::1] words, const uint64_t[::1] counts, int k, const uint8_t[::1] letters,
    uint8_t[::1] out,
):
    """`word<TAB>count`; k + 22 bytes at most each."""
    cdef uint8_t *at = &out[0]
    cdef Py_ssize_t i
    with nogil:
        for i in range(counts.shape[0]):
            at = spell(words[i], k, &letters[0], letters.shape[0], at)
            at[0] = b"\t"
            at = decimal(counts[i], at + 1)
            at[0] = b"\n"
            at += 1
    return at - &out[0]


def frequency_lines(
    const long double[::1] frequencies, uint64_t first, int k, const uint8_t[::1] letters,
    uint8_t[::1] out,
):
    """`word %9.3e` for the words from `first` on; k + 22 bytes at most each."""
    cdef uint8_t *at = &out[0]
    cdef Py_ssize_t i
    with nogil:
        for i in range(frequencies.shape[0]):
            at = spell(first + i, k, &letters[0], letters.shape[0], at)
            at += snprintf(<char *>at, 22, " %9.3Le\n", frequencies[i])
    return at - &out[0]


def spell_words(const uint64_t[::1] words, const uint8_t[::1] letters, uint8_t[:, ::1] out):
    cdef Py_ssize_t i
    with nogil:
        for i in range(words.shape[0]):
            spell(words[i], out.shape[1], &letters[0], letters.shape[0], &out[i, 0])
    return out.size


def table_lines(
    const uint8_t[::1] kinds, const int64_t[:, ::1] wholes, const double[:, ::1] reals,
    const uint8_t[::1] texts, uint8_t[::1] out,
):
    """Tab-separated rows. Each column is TEXT, WHOLE or REAL, and takes the next value of its kind.

    `texts` has the cells in row order, each ending in a newline. A number takes at most 24 bytes.
    """
    cdef uint8_t *at = &out[0]
    cdef const uint8_t *text = &texts[0]
    cdef Py_ssize_t row, column, whole, real
    with nogil:
        for row in range(wholes.shape[0]):
            whole = real = 0
            for column in range(kinds.shape[0]):
                if kinds[column] == TEXT:
                    while text[0] != c"\n":
                        at[0] = text[0]
                        at, text = at + 1, text + 1
                    text += 1
                elif kinds[column] == WHOLE:
                    at = decimal(wholes[row, whole], at)
                    whole += 1
                elif reals[row, real] != reals[row, real]:  # C may print it as -nan
                    at += snprintf(<char *>at, 24, "nan")
                    real += 1
                else:
                    at += snprintf(<char *>at, 24, "%.12g", reals[row, real])
                    real += 1
                at[0] = c"\t"
                at += 1
            at[-1] = c"\n"
    return at - &out[0]


def fasta_lines(
    const uint8_t[::1] codes, const uint8_t[::1] name_lines, const uint8_t[::1] symbols,
    Py_ssize_t width, int64_t[::1] column, uint8_t[::1] out,
):
    """`column` holds the length of the unfinished line, before and after."""
    cdef uint8_t *at = &out[0]
    cdef Py_ssize_t i, name = 0, filled = column[0]
    with nogil:
        for i in range(codes.shape[0]):
            if filled == width or filled and codes[i] == BREAK:
                at[0], filled = c"\n", 0
                at += 1
            if codes[i] == BREAK:
                at[0] = c">"
                while at[0] != c"\n":
                    at += 1
                    at[0] = name_lines[name]
                    name += 1
            else:
                at[0] = symbols[codes[i]]
                filled += 1
            at += 1
    column[0] = filled
    return at - &out[0]

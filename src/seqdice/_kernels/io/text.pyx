"""Words, tables and sequences as text.

Each kernel whose name ends in `_lines` returns the number of bytes that it wrote.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf

from simd cimport BREAK

cdef enum:
    TEXT, WHOLE, REAL

cdef enum:
    DELETE = 0x7F  # the one control character above the space


cdef inline uint8_t *spell(
    uint64_t key, int k, const uint8_t *letters, uint32_t size, uint8_t *out
) noexcept nogil:
    """Write the k letters of a word at `out`, and return their end."""
    cdef int i
    if size == 4:
        for i in range(k):
            out[i] = letters[(key >> (2 * (k - 1 - i))) & 3]  # the two bits of letter i
    else:
        for i in range(k - 1, -1, -1):
            out[i] = letters[key % size]
            key //= size
    return out + k


cdef inline uint8_t *decimal(uint64_t value, uint8_t *out) noexcept nogil:
    """Write a number in base 10 at `out`, and return its end."""
    cdef int digits = 1, i
    cdef uint64_t rest = value // 10
    while rest:
        digits += 1
        rest //= 10
    for i in range(digits - 1, -1, -1):
        out[i] = c"0" + value % 10
        value //= 10
    return out + digits


cdef inline bint is_active(const uint8_t *cell) noexcept nogil:
    """Whether a spreadsheet would run this cell, or a CSV reader would take it for quoting.

    A sign is harmless alone or before a plain number. The cell ends in a newline.
    """
    if cell[0] not in b"+-":
        return cell[0] in b'=@"'
    cell += 1
    while cell[0] in b"0123456789.":
        cell += 1
    return cell[0] != c"\n"


def count_lines(
    const uint64_t[::1] keys, const uint64_t[::1] counts, int k, const uint8_t[::1] letters,
    uint8_t[::1] out,
):
    """Write a line `word<TAB>count` for each word.

    Parameters
    ----------
    keys, counts : input, (n,)
        The words and their counts; at least one.
    k : int
        The length of a word.
    letters : input, (A,)
        The byte of each code.
    out : output, (n·(k + 22),)
        The text, at its start.
    """
    cdef uint8_t *at = &out[0]
    cdef Py_ssize_t i
    with nogil:
        for i in range(counts.shape[0]):
            at = spell(keys[i], k, &letters[0], letters.shape[0], at)
            at[0] = b"\t"
            at = decimal(counts[i], at + 1)
            at[0] = b"\n"
            at += 1
    return at - &out[0]


def frequency_lines(
    const long double[::1] frequencies, uint64_t first, int k, const uint8_t[::1] letters,
    uint8_t[::1] out,
):
    """Write a line `word %9.3e` for each of some consecutive words.

    Parameters
    ----------
    frequencies : input, (n,)
        The number for each word; at least one.
    first : int
        The key of the first word.
    k : int
        The length of a word.
    letters : input, (A,)
        The byte of each code.
    out : output, (n·(k + 22),)
        The text, at its start.
    """
    cdef uint8_t *at = &out[0]
    cdef Py_ssize_t i
    with nogil:
        for i in range(frequencies.shape[0]):
            at = spell(first + i, k, &letters[0], letters.shape[0], at)
            at += snprintf(<char *>at, 22, " %9.3Le\n", frequencies[i])
    return at - &out[0]


def spell_words(const uint64_t[::1] keys, const uint8_t[::1] letters, uint8_t[:, ::1] out):
    """Write the letters of each word.

    Parameters
    ----------
    keys : input, (n,)
        The words.
    letters : input, (A,)
        The byte of each code.
    out : output, (n, k)
        A row for each word, with k ≥ 1.
    """
    cdef Py_ssize_t i
    with nogil:
        for i in range(keys.shape[0]):
            spell(keys[i], out.shape[1], &letters[0], letters.shape[0], &out[i, 0])


def table_lines(
    const uint8_t[::1] kinds, const int64_t[:, ::1] wholes, const double[:, ::1] reals,
    const uint8_t[::1] texts, bint guard, uint8_t[::1] out,
):
    """Write rows of tab-separated cells. Each column takes the next value of its kind.

    Parameters
    ----------
    kinds : input, (columns,)
        TEXT, WHOLE or REAL for each column; at least one.
    wholes : input, (rows, WHOLE columns)
        None is negative. It gives the number of rows even if it has no columns.
    reals : input, (rows, REAL columns)
        They are written to 12 digits.
    texts : input, (bytes,)
        The TEXT cells in row order, each ending in a newline. It has a byte even if there are none.
        Their control characters are written as spaces.
    guard : bool
        Whether an apostrophe goes before each cell that a spreadsheet would not show as it is.
    out : output, (bytes + 25 for each cell,) or longer
        The text, at its start.
    """
    cdef uint8_t *at = &out[0]
    cdef const uint8_t *text = &texts[0]
    cdef Py_ssize_t row, column, whole, real
    with nogil:
        for row in range(wholes.shape[0]):
            whole = real = 0
            for column in range(kinds.shape[0]):
                if kinds[column] == TEXT:
                    if guard and is_active(text):
                        at[0] = c"'"
                        at += 1
                    while text[0] != c"\n":
                        at[0] = c" " if text[0] < c" " or text[0] == DELETE else text[0]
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
            (at - 1)[0] = c"\n"
    return at - &out[0]


def fasta_lines(
    const uint8_t[::1] codes, const uint8_t[::1] name_lines, const uint8_t[::1] symbols,
    Py_ssize_t width, int64_t[::1] column, uint8_t[::1] out,
):
    """Write codes as FASTA. The last line is left without its newline, unless it is a header.

    Parameters
    ----------
    codes : input, (n,)
        At least one code.
    name_lines : input, (bytes,)
        A name for each BREAK in `codes`, each ending in a newline.
    symbols : input, (256,)
        The byte of each code.
    width : int
        The letters on a full line.
    column : input and output, (1,)
        The length of the unfinished line, which carries over between calls.
    out : output, (2n + bytes,)
        The text, at its start.
    """
    cdef uint8_t *at = &out[0]
    cdef Py_ssize_t i, name_at = 0, filled = column[0]
    with nogil:
        for i in range(codes.shape[0]):
            if filled == width or (filled and codes[i] == BREAK):
                at[0] = c"\n"
                at += 1
                filled = 0
            if codes[i] == BREAK:
                at[0] = c">"
                while at[0] != c"\n":
                    at += 1
                    at[0] = name_lines[name_at]
                    name_at += 1
            else:
                at[0] = symbols[codes[i]]
                filled += 1
            at += 1
    column[0] = filled
    return at - &out[0]

"""Splitting the rows of a delimited table and reading their numbers, if nothing in them is odd.

Arrow takes as long to parse a table as a whole fit may. It still reads every chunk that this kernel
gives up on, so whatever is odd has one meaning and one message. Such things are a row of another
width, a blank row, a comment, a quotation mark or line break within a cell, and a cell of numbers
that has anything but a plain number, nothing, NA or NaN.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

from double_double cimport dd
from splitmix cimport mix


cdef extern from "cells.h" nogil:
    ctypedef bint bool
    ctypedef struct Marks:
        pass
    enum:
        LARGEST_POWER

    uint64_t eight_bytes(const uint8_t *at)
    Marks marks_of(const uint8_t *text, const uint8_t *end, uint8_t separator)
    const uint8_t *next_mark(Marks *marks)
    const uint8_t *read_decimal(
        const uint8_t *at, const uint8_t *end, uint8_t mark, const dd *powers, double *value,
        bool *has_mark,
    )

cdef enum:
    NEWLINE = 10
    SPACE = 32
    QUOTE = 34
    HASH = 35
    DELETE = 127

HIGHEST_POWER = LARGEST_POWER
"""Of ten, in the table that `split_rows` takes."""


cdef inline bint read_number(
    const uint8_t *at, const uint8_t *stop, const uint8_t *end, uint8_t mark, const dd *powers,
    double *value, bool *has_mark,
) noexcept nogil:
    """Read the number of a cell that ends at `stop`, or NaN for a missing one, if it has either."""
    while at[0] == SPACE and at < stop:
        at += 1
    if read_decimal(at, end, mark, powers, value, has_mark) == stop:
        return True
    value[0] = NAN
    if stop - at == 3:
        return memcmp(at, b"NaN", 3) == 0 or memcmp(at, b"nan", 3) == 0
    return at == stop or (stop - at == 2 and memcmp(at, b"NA", 2) == 0)


cdef inline bint is_visible(const uint8_t *at, const uint8_t *end) noexcept nogil:
    """Whether a cell is sure not to be blank, by a byte of ASCII that is no space."""
    while at < end and not SPACE < at[0] < DELETE:
        at += 1
    return at < end


def split_rows(
    const uint8_t[::1] text, uint8_t separator, uint8_t mark, const int32_t[::1] number_places,
    const int32_t[::1] text_places, const double[:, ::1] powers, double[:, ::1] numbers,
    int32_t[:, :, ::1] spans,
):
    """Return whether every row was plain, and whether a number had the decimal mark.

    Parameters
    ----------
    text : input, (bytes,)
        Rows that each end with a newline, with no other newline. They are fewer than 2³¹ bytes.
    separator, mark : int
        Two different bytes.
    number_places, text_places : input, (width,)
        For each column, its row in `numbers`, and its row in `spans`; or −1.
    powers : input, (2 HIGHEST_POWER + 1, 2)
        Those of ten, rising, as high and low parts.
    numbers : output, (columns of numbers, rows)
    spans : output, (columns of text, rows, 2)
        Where each cell's text starts and stops, without any quotation marks.
    """
    cdef const uint8_t *first = &text[0]
    cdef const uint8_t *end = first + text.shape[0]
    cdef const uint8_t *after = first - 1  # the separator or newline that ends a cell
    cdef const uint8_t *start
    cdef const uint8_t *stop
    cdef const dd *tens = <const dd *>&powers[LARGEST_POWER, 0]
    cdef Marks marks = marks_of(first, end, separator)
    cdef Py_ssize_t row, column, place, width = number_places.shape[0]
    cdef bint is_plain = True, is_filled
    cdef bool has_mark = False
    cdef double *value
    with nogil:
        for row in range(numbers.shape[1]):
            start = after + 1
            while start[0] == SPACE:
                start += 1
            is_plain = start[0] != HASH
            is_filled = False  # beyond the first cell, which alone could be a footnote
            column = 0
            while is_plain and column < width:
                start = after + 1
                stop = after = next_mark(&marks)
                if stop[0] == QUOTE and stop == start:
                    start += 1
                    stop = next_mark(&marks)
                    while stop[0] == separator:
                        stop = next_mark(&marks)
                    after = next_mark(&marks) if stop[0] == QUOTE else stop
                    is_plain = after == stop + 1
                place = number_places[column]
                if place >= 0:
                    value = &numbers[place, row]
                    is_plain &= read_number(start, stop, end, mark, tens, value, &has_mark)
                place = text_places[column]
                if place >= 0:
                    spans[place, row, 0], spans[place, row, 1] = start - first, stop - first
                if not is_filled and (column or width == 1):
                    is_filled = is_visible(start, stop)
                column += 1
                is_plain &= after[0] == (separator if column < width else NEWLINE)
            if not (is_plain and is_filled):
                is_plain = False
                break
    return is_plain, has_mark


def number_cells(
    const uint8_t[::1] text, const int32_t[:, ::1] spans, int32_t[::1] slots, uint64_t[::1] hashes,
    int32_t[::1] numbers, int32_t[::1] firsts,
):
    """Number the distinct cells of one column, and return how many. Quotation marks set one apart.

    Parameters
    ----------
    text, spans : input
        As `split_rows` had them, for one column.
    slots : scratch, (a power of two above rows,)
        Zeros at the start. It is a hash table of 1 + the numbers, with linear probing.
    hashes : scratch, (rows,)
    numbers : output, (rows,)
    firsts : output, (rows,)
        The first row with each number.
    """
    cdef Py_ssize_t row, start, length, at, slot, number, count = 0
    cdef const int32_t *other
    cdef uint64_t hashed, last_bytes
    with nogil:
        for row in range(spans.shape[0]):
            start = spans[row, 0]
            length = spans[row, 1] - start
            hashed = 2 * length + (text[start + length] == QUOTE)
            for at in range(start, start + length - 7, 8):
                hashed = mix(hashed ^ eight_bytes(&text[at]))
            at, last_bytes = start + length - length % 8, 0
            if at + 8 <= text.shape[0]:
                last_bytes = eight_bytes(&text[at])
            else:
                memcpy(&last_bytes, &text[at], length % 8)
            # Up to seven bytes and their length fit side by side, so their hash is theirs alone.
            # The shift drops the bytes after the cell, in two steps as it may be all 64 bits.
            hashed = mix(hashed ^ (last_bytes << 8 * (7 - length % 8) << 8))
            slot = hashed & (slots.shape[0] - 1)
            while True:
                number = slots[slot] - 1
                if number < 0:
                    number, count = count, count + 1
                    slots[slot], hashes[number], firsts[number] = count, hashed, row
                    break
                other = &spans[firsts[number], 0]
                if hashes[number] == hashed and other[1] - other[0] == length:
                    if length < 8 or memcmp(&text[other[0]], &text[start], length) == 0:
                        break
                slot = (slot + 1) & (slots.shape[0] - 1)
            numbers[row] = number
    return count

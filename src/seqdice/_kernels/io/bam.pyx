"""BAM's records to text, as in section 4.2 of the SAM specification. Numbers are little-endian.

    offset  0      12         16           18     20       36
            size   name size  CIGAR steps  flags  length   name, CIGAR, bases, qualities, tags

The size leaves out its own four bytes, and the name ends in a zero byte. A step has four bytes, a
base four bits, and a quality one byte.
"""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

cdef enum:
    NAME_OFFSET = 36
    REVERSED = 0x10
    SECONDARY_OR_SUPPLEMENTARY = 0x900
    HARD_CLIP = 5  # in the low four bits of a step

cdef struct Record:
    int64_t size, name_size, steps, flags, length
    int64_t cigar_offset, bases_offset

cdef struct Survey:
    int64_t end, records, reads, bases, name_bytes, clipped
    bint is_damaged, lacks_sequence

cdef const char *LETTERS = b"=ACMGRSVTWYHKDBN"
cdef const char *COMPLEMENTS = b"=TGKCYSBAWRDMHVN"

# The two letters of each byte, and their reverse complement.
cdef uint8_t FORWARD[256][2]
cdef uint8_t BACKWARD[256][2]
cdef int pair
for pair in range(256):
    FORWARD[pair][0] = LETTERS[pair >> 4]
    FORWARD[pair][1] = LETTERS[pair & 15]
    BACKWARD[pair][0] = COMPLEMENTS[pair & 15]
    BACKWARD[pair][1] = COMPLEMENTS[pair >> 4]


cdef inline int64_t two_bytes(const uint8_t *at) noexcept nogil:
    return at[0] | (at[1] << 8)


cdef inline int64_t four_bytes(const uint8_t *at) noexcept nogil:
    return two_bytes(at) | (two_bytes(at + 2) << 16)


cdef inline Record record_at(const uint8_t *start) noexcept nogil:
    cdef Record record
    record.size = 4 + four_bytes(start)
    record.name_size = start[12]
    record.steps = two_bytes(start + 16)
    record.flags = two_bytes(start + 18)
    record.length = four_bytes(start + 20)
    record.cigar_offset = NAME_OFFSET + record.name_size
    record.bases_offset = record.cigar_offset + 4 * record.steps
    return record


def survey_records(const uint8_t[::1] data):
    """Check and measure records, up to the first that is unfinished or at fault.

    Parameters
    ----------
    data : input, (n,)
        Any bytes, from where a record should start.

    Returns
    -------
    dict
        The offset `end` at which it stopped, and the `records` before it. Of these, the primary
        `reads`, their `bases` and `name_bytes`, and how many are `clipped` hard. Whether the record
        at `end` `is_damaged`, or is an aligned primary read that `lacks_sequence`.
    """
    cdef Survey found = Survey(0, 0, 0, 0, 0, 0, False, False)
    cdef Record record
    cdef const uint8_t *start
    cdef int64_t needed
    with nogil:
        while found.end + NAME_OFFSET <= data.shape[0]:
            start = &data[found.end]
            record = record_at(start)
            needed = record.bases_offset + (record.length + 1) // 2 + record.length
            found.is_damaged = record.name_size == 0 or needed > record.size
            if found.is_damaged or found.end + record.size > data.shape[0]:
                break
            if not record.flags & SECONDARY_OR_SUPPLEMENTARY:
                found.lacks_sequence = record.steps > 0 and record.length == 0
                if found.lacks_sequence:
                    break
                found.reads += 1
                found.bases += record.length
                found.name_bytes += record.name_size
                found.clipped += record.steps > 0 and (
                    (start[record.cigar_offset] & 15) == HARD_CLIP
                    or (start[record.bases_offset - 4] & 15) == HARD_CLIP
                )
            found.records += 1
            found.end += record.size
    return found


def unpack_reads(
    const uint8_t[::1] data, uint8_t[::1] text, int64_t[::1] starts, uint8_t[::1] names
):
    """Spell the primary reads as they were sequenced.

    Parameters
    ----------
    data : input, (end,)
        Records that `survey_records` has passed. It also gives the other sizes.
    text : output, (bases,)
        The reads, end to end.
    starts : output, (reads,)
        The offset of each in `text`.
    names : output, (name_bytes,)
        A line for each. A line end inside a name becomes a space.
    """
    cdef int64_t at = 0, reads = 0, written = 0, named = 0, i
    cdef const uint8_t *start
    cdef uint8_t byte
    cdef Record record
    with nogil:
        while at < data.shape[0]:
            start = &data[at]
            record = record_at(start)
            at += record.size
            if record.flags & SECONDARY_OR_SUPPLEMENTARY:
                continue
            for i in range(record.name_size - 1):
                byte = start[NAME_OFFSET + i]
                names[named + i] = c" " if byte == c"\n" or byte == c"\r" else byte
            named += record.name_size
            names[named - 1] = c"\n"
            starts[reads] = written
            reads += 1
            if record.length and record.flags & REVERSED:
                spell_backward(start + record.bases_offset, record.length, &text[written])
            elif record.length:
                spell_forward(start + record.bases_offset, record.length, &text[written])
            written += record.length


cdef void spell_forward(const uint8_t *packed, int64_t length, uint8_t *text) noexcept nogil:
    cdef int64_t i
    for i in range(length // 2):
        memcpy(text + 2 * i, FORWARD[packed[i]], 2)
    if length % 2:
        text[length - 1] = FORWARD[packed[length // 2]][0]


cdef void spell_backward(const uint8_t *packed, int64_t length, uint8_t *text) noexcept nogil:
    cdef int64_t i
    for i in range(length // 2):
        memcpy(text + length - 2 * i - 2, BACKWARD[packed[i]], 2)
    if length % 2:
        text[0] = BACKWARD[packed[length // 2]][1]

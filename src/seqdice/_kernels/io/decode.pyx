"""FASTA and FASTQ text to letter codes. The text may be cut anywhere between calls.

This is written by hand because the usual parsers hand over one whole record at a time, as a Python
object. Memory would then follow the longest chromosome, and each short read would cost a Python
call. This decoder can stop at any byte, and can start inside a FASTA sequence, so threads can
divide a file. It checks and translates the letters in the pass that finds the lines, without the
GIL, and knows the line of each fault.

A *table* gives the code of each of the 256 bytes, as include/simd.h describes.
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy

from simd cimport BREAK, IGNORED, INVALID, LINE_END, leading_in_range, translate, translate_lines

# FASTA:  PREAMBLE → HEADER ⇄ FASTA_SEQUENCE
# FASTQ:  PREAMBLE → HEADER → FASTQ_SEQUENCE → PLUS → QUALITY → BETWEEN_READS → HEADER
# A COMMENT line can interrupt PREAMBLE or FASTA_SEQUENCE. An empty read has no QUALITY.
cdef enum State:
    PREAMBLE, COMMENT, HEADER, FASTA_SEQUENCE, FASTQ_SEQUENCE, PLUS, QUALITY, BETWEEN_READS


cdef inline bint ends_line(uint8_t byte) noexcept nogil:
    return byte == b"\n" or byte == b"\r"


cdef inline bint is_blank(uint8_t byte) noexcept nogil:
    return byte == b" " or byte == b"\t"


cdef uint8_t *resize(uint8_t *buffer, Py_ssize_t size) except NULL:
    """Reallocate a buffer, or NULL, to hold `size` bytes, which may be 0."""
    buffer = <uint8_t *>PyMem_Realloc(buffer, size + 1)
    if buffer == NULL:
        raise MemoryError
    return buffer


@cython.final
cdef class Decoder:
    """The state of one pass through a file, or through the rest of a FASTA file.

    A record gives the code BREAK, then one code for each position of its sequence. After the first
    fault the decoder stands still, and its attributes describe the place.

    Parameters
    ----------
    table : input, (256,)
        The code of each byte. It is copied.
    longest_line : int
        A header, comment or "+" line of more bytes than this is a fault.
    resume_after : int, optional
        Start inside a FASTA sequence, just after a byte of this value.

    Attributes
    ----------
    line : int
        The current line, counted from 1 where the decoder started.
    records : int
        How many records have opened.
    length : int
        The positions so far in the current FASTQ read.
    spaces : int
        How many spaces FASTA sequences have held.
    found : int
        The byte at fault, where the fault is of one byte.
    fastq : bool
        Whether the file has turned out to be FASTQ.
    """

    cdef readonly int64_t line, records, length, spaces
    cdef readonly uint8_t found
    cdef readonly bint fastq

    cdef uint8_t table[256]
    cdef State state, after_comment
    cdef const char *problem
    cdef uint8_t previous  # the last byte of the last call

    # `held` has the unfinished header, comment or "+" line.
    cdef uint8_t *held
    cdef Py_ssize_t line_size, longest_line

    cdef int64_t qualities, quality_line  # how many the read has so far, and their first line
    cdef bint after_blank  # a FASTQ line may end in blanks, but not go on after them

    # The current call. Each code uses up a byte of text, so `written` never passes `at`.
    cdef const uint8_t *text
    cdef uint8_t *codes
    cdef uint8_t *names
    cdef int64_t *headers  # where the next one's offset goes, or NULL
    cdef Py_ssize_t at, size, written, names_size

    def __init__(self, const uint8_t[::1] table, Py_ssize_t longest_line, resume_after=None):
        memcpy(self.table, &table[0], 256)
        self.held = resize(self.held, longest_line)
        self.longest_line = longest_line
        self.line = 1
        self.state = PREAMBLE if resume_after is None else FASTA_SEQUENCE
        self.previous = ord("\n") if resume_after is None else resume_after

    def __dealloc__(self):
        PyMem_Free(self.held)
        PyMem_Free(self.names)

    @property
    def fault(self):
        """The name of the fault, which the stub lists, or None if there is none."""
        return self.problem.decode("ascii") if self.problem else None

    def feed(self, const uint8_t[::1] text, uint8_t[::1] codes, int64_t[::1] headers=None):
        """Decode the next stretch of the file. The caller checks `fault` afterwards.

        Parameters
        ----------
        text : input, (n,)
            At least one byte.
        codes : output, (n,) or longer
            The codes, at its start. The rest of the first n entries is scratch.
        headers : output, (n,), optional
            For each record that opens, the offset in `text` of its header's ">" or "@". That is
            negative if it came in an earlier call.

        Returns
        -------
        written : int
            The number of codes.
        names : bytes
            The names of the records that opened, each ending in a newline.
        """
        self.text, self.size, self.codes = &text[0], text.shape[0], &codes[0]
        self.names = resize(self.names, self.size + self.line_size)
        self.headers = NULL if headers is None else &headers[0]
        self.at = self.written = self.names_size = 0
        with nogil:
            while self.at < self.size and not self.problem:
                if self.state == FASTA_SEQUENCE:
                    self.read_fasta_sequence()
                elif self.state == FASTQ_SEQUENCE or self.state == QUALITY:
                    self.read_fastq_line()
                elif self.state == PREAMBLE or self.state == BETWEEN_READS:
                    self.find_record()
                else:
                    self.read_held_line()
        self.previous = text[self.size - 1]
        return self.written, self.names[:self.names_size]

    def finish(self):
        """Set `fault` if the file stopped inside a read. The last byte fed must be a line end."""
        if self.state == QUALITY and self.qualities:
            self.fail_quality()
        elif self.fastq and self.state != BETWEEN_READS:
            self.problem = b"unfinished read"
            self.line -= 1

    cdef inline uint8_t byte_before(self) noexcept nogil:
        """The byte before the current one, which may have come in the last call."""
        return self.text[self.at - 1] if self.at else self.previous

    cdef inline void pass_line_end(self) noexcept nogil:
        """Step over a CR or LF. The two of a CRLF count as one line."""
        self.line += not (self.text[self.at] == b"\n" and self.byte_before() == b"\r")
        self.after_blank = False
        self.at += 1

    cdef inline void fail(self, const char *problem) noexcept nogil:
        """Record a fault at the current byte."""
        self.problem, self.found = problem, self.text[self.at]

    cdef inline void fail_quality(self) noexcept nogil:
        """Record a quality of the wrong length, at the line where it starts."""
        self.problem, self.line = b"quality length", self.quality_line

    cdef bint open_marked_line(self) noexcept nogil:
        """Enter the FASTA header or comment that starts here, and return whether one does."""
        cdef uint8_t byte = self.text[self.at]
        if not ends_line(self.byte_before()) or self.table[byte] != INVALID:
            return False
        if byte == b">":
            self.state = HEADER
        elif byte == b";" or byte == b"#" or byte == b"!":
            self.after_comment, self.state = self.state, COMMENT
        else:
            return False
        self.at += 1
        return True

    cdef void find_record(self) noexcept nogil:
        """Take one byte before the first record or between reads."""
        cdef uint8_t byte = self.text[self.at]
        if ends_line(byte):
            self.pass_line_end()
        elif is_blank(byte):
            self.at += 1
        elif byte == b"@" and ends_line(self.byte_before()):
            self.fastq, self.state = True, HEADER
            self.at += 1
        elif self.fastq:
            self.fail(b"no read header")
        elif not self.open_marked_line():
            self.fail(b"no header")

    cdef void read_held_line(self) noexcept nogil:
        """Add to the header, comment or "+" line in `held`, and act on it if it ends."""
        cdef Py_ssize_t end = self.at
        while True:
            end += leading_in_range(self.text + end, self.size - end, b" ", 0xFF)
            if end == self.size or ends_line(self.text[end]):
                break
            end += 1  # a tab or another control byte
        if self.line_size + end - self.at >= self.longest_line:
            self.fail(b"long line")
            return
        memcpy(self.held + self.line_size, self.text + self.at, end - self.at)
        self.line_size += end - self.at
        self.at = end
        if end == self.size:
            return

        if self.state == HEADER:
            self.open_record()
        elif self.state == COMMENT:
            self.state = self.after_comment
        else:  # whatever a "+" line says: some programs put another name there
            self.state = QUALITY if self.length else BETWEEN_READS
            self.qualities, self.quality_line = 0, self.line + 1
        self.line_size = 0
        self.pass_line_end()

    cdef void open_record(self) noexcept nogil:
        """Start the record whose header is in `held`, and name it by the first field."""
        cdef Py_ssize_t start = 0, size
        while start < self.line_size and is_blank(self.held[start]):
            start += 1
        size = leading_in_range(self.held + start, self.line_size - start, 0x21, 0xFF)
        memcpy(self.names + self.names_size, self.held + start, size)
        self.names[self.names_size + size] = b"\n"
        self.names_size += size + 1
        if self.headers:
            self.headers[0] = self.at - self.line_size - 1
            self.headers += 1
        self.codes[self.written] = BREAK
        self.written += 1
        self.records += 1
        self.length = 0
        self.state = FASTQ_SEQUENCE if self.fastq else FASTA_SEQUENCE

    cdef void read_fasta_sequence(self) noexcept nogil:
        """Decode letters and plain newlines in bulk, then deal with the byte that follows."""
        if not ends_line(self.text[self.at]):  # the LF of a CRLF must not count as a line
            self.at += translate_lines(
                self.text + self.at, self.size - self.at, self.table,
                self.codes + self.written, &self.written, &self.line,
            )
            if self.at == self.size:
                return
        if self.table[self.text[self.at]] == LINE_END:
            self.pass_line_end()
        elif self.table[self.text[self.at]] == IGNORED:
            self.spaces += self.text[self.at] == b" "
            self.at += 1
        elif not self.open_marked_line():
            self.fail(b"letter")

    cdef void read_fastq_line(self) noexcept nogil:
        """Take the letters or qualities on a line, and then deal with the byte that ends them."""
        cdef const uint8_t *text = self.text + self.at
        cdef Py_ssize_t left = self.size - self.at, taken = 0
        cdef bint quality = self.state == QUALITY
        if not quality and text[0] == b"+" and ends_line(self.byte_before()):
            self.state = PLUS
            self.at += 1
            return

        if quality and not self.after_blank:
            taken = leading_in_range(text, left, b"!", b"~")
            self.qualities += taken
        elif not self.after_blank:
            taken = translate(text, left, self.table, self.codes + self.written)
            self.written += taken
            self.length += taken
        self.at += taken

        if quality and self.qualities > self.length:
            self.fail_quality()
        elif taken == left:
            return
        elif ends_line(text[taken]):
            if quality and self.qualities == self.length:
                self.state = BETWEEN_READS
            self.pass_line_end()
        elif is_blank(text[taken]):
            self.after_blank = True
            self.at += 1
        elif quality and self.line > self.quality_line:
            self.fail_quality()  # most likely the next header, read as the rest of a short quality
        elif self.after_blank:
            self.fail(b"blank")
        elif quality:
            self.fail(b"quality")
        else:
            self.fail(b"letter")


def decode_sequences(
    const uint8_t[::1] text, const int64_t[::1] starts, const uint8_t[::1] table, uint8_t[::1] codes
):
    """Decode sequences that have no headers, skipping line ends and ignored bytes.

    Parameters
    ----------
    text : input, (n,)
        The sequences, end to end.
    starts : input, (records,)
        The offsets in `text` at which to open a record, in order.
    table : input, (256,)
        The code of each byte.
    codes : output, (n + records,) or longer
        The codes, at its start.

    Returns
    -------
    written : int
        The number of codes.
    end : int
        The offset of the first invalid byte, where decoding stopped, or else n.
    """
    cdef Py_ssize_t at = 0, written = 0, record, end, taken
    with nogil:
        for record in range(starts.shape[0] + 1):
            end = starts[record] if record < starts.shape[0] else text.shape[0]
            while at < end:
                taken = translate(&text[at], end - at, &table[0], &codes[written])
                written += taken
                at += taken
                if at < end:
                    if table[text[at]] == INVALID:
                        break
                    at += 1
            if at < end or record == starts.shape[0]:
                break
            codes[written] = BREAK
            written += 1
    return written, at


def count_in_range(const uint8_t[::1] values, uint8_t least, uint8_t most):
    """Return how many bytes lie from `least` to `most`, both included.

    Parameters
    ----------
    values : input, (n,)
        Any bytes.
    """
    cdef Py_ssize_t n = values.shape[0], total = 0, at = 0, i
    cdef const uint8_t *some = &values[0] if n else NULL
    cdef uint8_t found, width = most - least  # a byte below `least` wraps round past the width
    with nogil:
        while at + 224 <= n:  # a sum of so many fits a byte, so the compiler keeps it in vectors
            found = 0
            for i in range(at, at + 224):
                found += <uint8_t>(some[i] - least) <= width
            total += found
            at += 224
        for i in range(at, n):
            total += <uint8_t>(some[i] - least) <= width
    return total


def find_openings(const uint8_t[::1] codes, Py_ssize_t at, int64_t[::1] places):
    """Find where the next records open.

    Parameters
    ----------
    codes : input, (n,)
        A block.
    at : int
        The offset to search from.
    places : output, (records,)
        The offsets of the next BREAKs, of which there must be at least so many.
    """
    cdef const uint8_t *text = &codes[0] if places.shape[0] else NULL  # a block may be empty
    cdef Py_ssize_t i
    for i in range(places.shape[0]):
        places[i] = at = <const uint8_t *>memchr(text + at, BREAK, codes.shape[0] - at) - text
        at += 1

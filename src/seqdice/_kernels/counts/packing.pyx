"""A sorted list of counts in few bytes.

Neighbouring keys have the same high bytes, so only the low ones, their *endings*, are stored. Keys
that differ only in their endings are a *group*. The more words there are, the shorter an ending is:
it has 5 bytes for the 31-mers of a large chromosome. A *packed* list is

    | header | where each group stops | each word: capped count, ending | padding | large counts |

Every group from the first key's to the last one's is there, even if it is empty. A count of CAP or
more is capped, and stands in full among the large ones, in 8 bytes. The padding lets any word be
moved as 8 bytes, which takes a little-endian machine, as archives do.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from keys cimport Key
from simd cimport unlikely

cdef enum:
    CAP = 255
    LONGEST_ENDING = 56  # bits
    GROUP_SIZE = 16  # words, at least, on average; the end of each costs a mispredicted branch

LARGE_COUNT = CAP
"""From this count on, a word takes 8 more bytes."""

cdef struct Header:
    Key first_group  # a key's group is key >> ending_bits
    uint32_t groups
    uint32_t ending_bits


cdef inline uint64_t load(const uint8_t *stored) noexcept nogil:
    cdef uint64_t value = 0
    memcpy(&value, stored, 8)
    return value


cdef inline void store(uint8_t *stored, uint64_t value) noexcept nogil:
    memcpy(stored, &value, 8)


cdef Header header_for(const Key *keys, Py_ssize_t n) noexcept nogil:
    """With the shortest endings that leave the groups large enough."""
    cdef Key first = keys[0], last = keys[n - 1], most_groups = max(1, n // GROUP_SIZE)
    cdef int bits = 0
    while bits < LONGEST_ENDING and (last >> bits) - (first >> bits) >= most_groups:
        bits += 8
    return Header(first >> bits, (last >> bits) - (first >> bits) + 1, bits)


cdef inline Py_ssize_t width_of(Header header) noexcept nogil:
    """The bytes of one word."""
    return 1 + header.ending_bits // 8


cdef inline Py_ssize_t start_of_words(Header header) noexcept nogil:
    return sizeof(Header) + sizeof(uint32_t) * header.groups


cdef inline Py_ssize_t start_of_large(Header header, Py_ssize_t n) noexcept nogil:
    return start_of_words(header) + width_of(header) * (n - 1) + 8


cdef inline Key ending_of(Header header, uint64_t word) noexcept nogil:
    return (word >> 8) & ((<Key>1 << header.ending_bits) - 1)


def measure(const Key[::1] keys, const uint64_t[::1] counts):
    """Return the bytes that a list takes when it is packed, and its total count.

    Parameters
    ----------
    keys, counts : input, (n,)
        From 1 to 2³² − 1 distinct keys in order, and their counts.
    """
    cdef Py_ssize_t i, large = 0, n = keys.shape[0]
    cdef const uint64_t *wide = &counts[0]
    cdef uint64_t total = 0
    with nogil:
        for i in range(n):
            total += wide[i]
            large += wide[i] >= CAP
    return start_of_large(header_for(&keys[0], n), n) + 8 * large, total


def pack(const Key[::1] keys, const uint64_t[::1] counts, uint8_t[::1] packed):
    """Pack a list.

    Parameters
    ----------
    keys, counts
        As for `measure`.
    packed : output, (bytes,)
        As many as `measure` says, starting at a multiple of 8.
    """
    cdef Py_ssize_t i, n = keys.shape[0]
    cdef Header header = header_for(&keys[0], n)
    cdef const Key *all_keys = &keys[0]
    cdef const uint64_t *all_counts = &counts[0]
    cdef uint32_t *stops = <uint32_t *>&packed[sizeof(Header)]
    cdef uint8_t *word = &packed[start_of_words(header)]
    cdef uint8_t *large = &packed[0] + start_of_large(header, n)
    cdef uint64_t count
    cdef Key key
    with nogil:
        memcpy(&packed[0], &header, sizeof(Header))
        memset(stops, 0, sizeof(uint32_t) * header.groups)
        for i in range(n):
            key, count = all_keys[i], all_counts[i]
            if unlikely(count >= CAP):
                store(large, count)
                large += 8
                count = CAP
            store(word, (key << 8) | count)  # the next word overwrites the key's high bytes
            word += width_of(header)
            stops[(key >> header.ending_bits) - header.first_group] = i + 1
        for i in range(1, header.groups):  # an empty group stops where the one before it does
            stops[i] = max(stops[i], stops[i - 1])


def unpack(const uint8_t[::1] packed, Key[::1] keys, uint64_t[::1] counts):
    """The reverse of `pack`.

    Parameters
    ----------
    packed : input, (bytes,)
    keys, counts : output, (n,)
        As long as the list that was packed.
    """
    cdef Header header = (<const Header *>&packed[0])[0]
    cdef const uint32_t *stops = <const uint32_t *>&packed[sizeof(Header)]
    cdef const uint8_t *word = &packed[start_of_words(header)]
    cdef const uint8_t *large = &packed[0] + start_of_large(header, keys.shape[0])
    cdef Key *all_keys = &keys[0]
    cdef uint64_t *all_counts = &counts[0]
    cdef Py_ssize_t group, i, start = 0
    cdef uint64_t count
    cdef Key high
    with nogil:
        for group in range(header.groups):
            high = (header.first_group + group) << header.ending_bits
            for i in range(start, stops[group]):
                count = word[0]
                if unlikely(count == CAP):
                    count = load(large)
                    large += 8
                all_keys[i], all_counts[i] = high | ending_of(header, load(word)), count
                word += width_of(header)
            start = stops[group]


cdef inline Py_ssize_t place_of(Key key, Header header, const uint8_t *packed) noexcept nogil:
    """Which word of a packed list this is, or else −1."""
    cdef const uint32_t *stops = <const uint32_t *>(packed + sizeof(Header))
    cdef const uint8_t *words = packed + start_of_words(header)
    cdef Key group = (key >> header.ending_bits) - header.first_group  # which may wrap round
    cdef Key ending, sought = ending_of(header, key << 8)
    cdef Py_ssize_t start, stop, middle
    if group >= header.groups:
        return -1
    start, stop = stops[group - 1] if group else 0, stops[group]
    while start < stop:
        middle = (start + stop) // 2
        ending = ending_of(header, load(words + width_of(header) * middle))
        if ending == sought:
            return middle
        start, stop = (middle + 1, stop) if ending < sought else (start, middle)
    return -1


def look_up(const uint8_t[::1] packed, const Key[::1] keys, uint64_t[::1] counts):
    """Find the counts of some keys in a packed list. One that it lacks has the count 0.

    Parameters
    ----------
    packed : input, (bytes,)
    keys : input, (n,)
        In order. They may repeat.
    counts : output, (n,)
    """
    cdef Header header = (<const Header *>&packed[0])[0]
    cdef const uint32_t *stops = <const uint32_t *>&packed[sizeof(Header)]
    cdef const uint8_t *words = &packed[start_of_words(header)]
    cdef const uint8_t *large = &packed[0] + start_of_large(header, stops[header.groups - 1])
    cdef Py_ssize_t i, place, passed = 0  # `large` is beyond the counts of so many words
    with nogil:
        for i in range(keys.shape[0]):
            place = place_of(keys[i], header, &packed[0])
            counts[i] = words[width_of(header) * place] if place >= 0 else 0
            if counts[i] == CAP:
                while passed < place:
                    large += 8 * (words[width_of(header) * passed] == CAP)
                    passed += 1
                counts[i] = load(large)

"""Marking what would pass for a motif and is none: tandem repeats, and copies or relatives.

Record r is codes[edges[r]:edges[r + 1]], and starts with its mark, BREAK.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memset

from simd cimport BREAK, leading_zeros

cdef enum:
    LONGEST_PERIOD = 6
    MISMATCH = 3  # costs as much as so many matches gain
    COPY = 48  # letters: far more than a motif has
    SAMPLING_BITS = 3  # one stretch in 8 is remembered, chosen by its content

cdef enum:  # of an alignment of relatives, in which a match scores 1 and a mismatch −1
    SEED = 11  # letters that must match in a row
    GIVE_UP = 7  # so far below its best score
    FARTHEST = 300  # columns on either side of the seed
    RELATED_SCORE = 26
    RELATED_LENGTH = 42  # more than a motif has, with what its flanks may share by chance

cdef uint64_t BASE = 0x9E3779B97F4A7C15ULL


def mark_tandem_repeats(const uint8_t[::1] codes, int least_score, uint8_t[::1] is_marked):
    """Mark stretches whose letters mostly equal those from 1 to 6 places before.

    Parameters
    ----------
    codes : input, (n,)
    least_score : int
        A match scores 1 and a mismatch −3.
    is_marked : input and output, (n,)
    """
    cdef Py_ssize_t period, i, start, n = codes.shape[0]
    cdef int score, is_match
    with nogil:
        for period in range(1, LONGEST_PERIOD + 1):
            score = start = 0
            for i in range(period, n):
                is_match = codes[i] == codes[i - period]
                score += is_match * (MISMATCH + 1) - MISMATCH
                score *= (score > 0) & (codes[i] < BREAK)
                start = start if score else i + 1 - period
                if score >= least_score:
                    memset(&is_marked[start], 1, i + 1 - start)
                    score = least_score  # or a long repeat would carry on far past its end
                    start = i + 1


cdef inline bint was_seen(uint64_t hashed, uint64_t *seen, int shift) noexcept nogil:
    """Whether the hash is in the set, which it is afterwards."""
    cdef uint64_t slot = hashed * BASE >> shift, last_slot = (~<uint64_t>0) >> shift
    hashed |= 1  # 0 is an empty slot
    while seen[slot] and seen[slot] != hashed:
        slot = (slot + 1) & last_slot
    if seen[slot]:
        return True
    seen[slot] = hashed
    return False


def mark_copies(
    const uint8_t[::1] codes, const int64_t[::1] edges, bint either_strand, uint64_t[::1] seen,
    uint8_t[::1] is_marked,
):
    """Mark whole records, and stretches of 48 letters or more, that have occurred before.

    A stretch's hash is Σ (code + 1) · BASE^(places from its end), modulo 2⁶⁴. It rolls from one
    stretch to the next, as does that of the reverse complement.

    Parameters
    ----------
    codes : input, (n,)
    edges : input, (records + 1,)
    either_strand : bool
        Whether a reverse complement is a copy too. It needs four letters.
    seen : scratch, (a power of 2, above twice the records plus n / 4,)
        Zeros.
    is_marked : input and output, (n,)
    """
    cdef int shift = leading_zeros(seen.shape[0]) + 1
    cdef uint64_t inverse = BASE, top = 1, forward, reverse, power, hashed
    cdef Py_ssize_t record, i, _, first, run, room = seen.shape[0] // 2 - edges.shape[0]
    for _ in range(6):  # Newton's method doubles the bits that are right
        inverse *= 2 - BASE * inverse
    for _ in range(COPY):
        top *= BASE
    with nogil:
        for record in range(edges.shape[0] - 1):
            first = edges[record] + 1
            forward, reverse, power = 0, 0, 1
            for i in range(first, edges[record + 1]):
                forward = forward * BASE + codes[i] + 1
                reverse += power * (4 - codes[i] if codes[i] < BREAK else codes[i] + 1)
                power *= BASE
            if was_seen(min(forward, reverse) if either_strand else forward, &seen[0], shift):
                memset(&is_marked[0] + first, 1, edges[record + 1] - first)
                continue
            if edges[record + 1] - first == COPY:  # its only stretch has just been remembered
                continue
            run = 0
            for i in range(first, edges[record + 1]):
                if codes[i] >= BREAK:
                    run = 0
                    continue
                if run == 0:
                    forward = reverse = 0
                run += 1
                forward = forward * BASE + codes[i] + 1
                reverse += top * (4 - codes[i])
                if run > COPY:
                    forward -= top * (codes[i - COPY] + 1)
                    reverse -= 4 - codes[i - COPY]
                reverse *= inverse
                hashed = min(forward, reverse) if either_strand else forward
                if run >= COPY and room > 0 and hashed * BASE * BASE >> (64 - SAMPLING_BITS) == 0:
                    if was_seen(hashed, &seen[0], shift):
                        memset(&is_marked[i + 1 - COPY], 1, COPY)
                    else:
                        room -= 1


cdef inline Py_ssize_t extend(
    const uint8_t *ours, const uint8_t *theirs, int step, bint is_opposite, Py_ssize_t room,
    int *total,
) noexcept nogil:
    """The length, at most `room`, of the best alignment without gaps that starts at these letters.

    Ours go by `step`, and theirs the other way if they are opposite. The score is added to `total`.
    """
    cdef Py_ssize_t column, length = 0, their_step = -step if is_opposite else step
    cdef int score = 0, best = 0
    cdef uint8_t our, their
    for column in range(min(room, FARTHEST)):
        our, their = ours[column * step], theirs[column * their_step]
        if our == BREAK or their == BREAK or score < best - GIVE_UP:
            break
        score += 1 if our < BREAK and our == (3 - their if is_opposite else their) else -1
        if score > best:
            best, length = score, column + 1
    total[0] += best
    return length


def mark_relatives(
    const uint8_t[::1] codes, bint either_strand, int64_t[::1] latest, uint8_t[::1] is_marked
):
    """Mark stretches that align with earlier ones, as the copies of a transposon do.

    Each word of 11 letters is a seed, which is extended against its latest occurrence alone. That
    is enough for a family with many members, and keeps the time linear.

    Parameters
    ----------
    codes : input, (n,)
        Records over four letters.
    either_strand : bool
        Whether the earlier stretch may be on the other strand.
    latest : scratch, (a power of 2,)
        Zeros. By a word's hash: twice the place of its last letter, plus 1 if it was turned.
    is_marked : input and output, (n,)
    """
    cdef int shift = leading_zeros(latest.shape[0]) + 1, score
    cdef uint64_t forward = 0, reverse = 0, slot
    cdef Py_ssize_t i, earlier, other, room, left, right
    cdef Py_ssize_t run = 0, marked_to = 0, n = codes.shape[0]
    cdef bint is_turned, is_opposite
    with nogil:
        for i in range(n):
            run = run + 1 if codes[i] < BREAK else 0
            forward = (4 * forward + (codes[i] & 3)) & ((1 << 2 * SEED) - 1)
            reverse = (reverse >> 2) | (<uint64_t>(3 - (codes[i] & 3)) << 2 * (SEED - 1))
            if run < SEED:
                continue
            is_turned = either_strand and reverse < forward
            slot = (reverse if is_turned else forward) * BASE >> shift
            earlier, latest[slot] = latest[slot], 2 * i + is_turned
            if not earlier or i < marked_to:
                continue
            # `other` is the letter that faces ours at i. Going left ends at a record's mark.
            is_opposite = (earlier & 1) != is_turned
            other = (earlier >> 1) - (SEED - 1) * is_opposite
            if is_opposite and i - other < 2 * RELATED_LENGTH:  # a palindrome aligns with itself
                continue
            room = n - other if is_opposite else other
            score = 0
            left = extend(&codes[i], &codes[other], -1, is_opposite, room, &score)
            if score < SEED:  # another word with the same hash
                continue
            right = extend(&codes[i], &codes[other], 1, is_opposite, n - i, &score)
            if score - 1 >= RELATED_SCORE and left + right - 1 >= RELATED_LENGTH:  # both have i
                marked_to = i + right
                memset(&is_marked[i + 1 - left], 1, left + right - 1)

"""The distribution of a motif's loss under a Markov chain. See motifs/p_values.py.

`transitions` has the rows of the tables of order 0, 1 and so on, up to the one with `contexts`
rows. A window's first columns take the lower orders.
"""

from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset


cdef inline Py_ssize_t at_most(double steps, Py_ssize_t bins) noexcept nogil:
    return <Py_ssize_t>steps if steps < bins else bins


def advance(
    const double[:, ::1] steps, const double[:, ::1] transitions, Py_ssize_t start, Py_ssize_t stop,
    double[:, :, ::1] mass,
):
    """Take dynamic programming through some columns, and return how many contexts are in use.

    Before a column, mass[column % 2, context, n] is the chance of the prefixes that end in that
    context and have lost n steps. A context is its oldest letter and a stem, and the next is the
    stem and a new letter. While a prefix is shorter than the order, all of it is the stem.

    Parameters
    ----------
    steps : input, (width, A)
        The losses, as whole numbers or infinity.
    transitions : input, (rows, A)
    start, stop : int
        The columns. Calls must take them in order, from 0.
    mass : input and output, (2, contexts, bins)
        It may start as anything.
    """
    cdef Py_ssize_t size = steps.shape[1], contexts = mass.shape[1], bins = mass.shape[2]
    cdef Py_ssize_t filled = 1, table = 0, column, stems, stem, letter, context, shift, n, apart
    cdef Py_ssize_t low
    cdef double a, c, g, t
    cdef const double *source
    cdef double *row
    with nogil:
        if start == 0:
            memset(&mass[0, 0, 0], 0, bins * sizeof(double))
            mass[0, 0, 0] = 1
        for column in range(stop):
            stems = filled if filled < contexts else max(1, contexts // size)
            for stem in range(stems if column >= start else 0):
                for letter in range(size):
                    shift = at_most(steps[column, letter], bins)
                    row = &mass[(column + 1) % 2, (stem * size + letter) % contexts, 0]
                    if size == 4 and filled == 4 * stems:  # the usual case, in one pass
                        a = transitions[table + stem, letter]
                        c = transitions[table + stem + stems, letter]
                        g = transitions[table + stem + 2 * stems, letter]
                        t = transitions[table + stem + 3 * stems, letter]
                        source = &mass[column % 2, stem, 0]
                        apart = stems * bins
                        # From order 2, a stem has lost at least what its last letter did. So the
                        # bins below that are not read, and need be cleared only at the end.
                        low = at_most(steps[column - 1, stem % 4], bins) if stems > 1 else 0
                        n = shift if stems > 1 and column < steps.shape[0] - 1 else 0
                        memset(row + n, 0, (min(shift + low, bins) - n) * sizeof(double))
                        for n in range(low, bins - shift):
                            row[shift + n] = (
                                (a * source[n] + c * source[n + apart])
                                + (g * source[n + 2 * apart] + t * source[n + 3 * apart])
                            )
                        continue
                    if contexts > 1 or letter == 0:  # at order 0, the letters share a row
                        memset(row, 0, bins * sizeof(double))
                    context = stem
                    while context < filled:
                        a = transitions[table + context, letter]
                        source = &mass[column % 2, context, 0]
                        for n in range(bins - shift):
                            row[shift + n] += a * source[n]
                        context += stems
            if filled < contexts:
                table += filled
                filled *= size
    return filled


cdef void sort_by_loss(
    double *lost, double *chances, double *spare_lost, double *spare_chances, int32_t *places,
    Py_ssize_t count,
) noexcept nogil:
    """A stable sort. It deals the words into `count` even ranges, and then sorts each crowded one.

    `places` is scratch for `count` numbers.
    """
    cdef Py_ssize_t i, at, start, total = 0, crowd = 0
    cdef double low = lost[0], high = lost[0], scale, loss, chance
    for i in range(count):
        low = min(low, lost[i])
        high = max(high, lost[i])
    if high == low:
        return
    if count > 32:
        scale = (count - 1) / (high - low)
        memset(places, 0, count * sizeof(int32_t))
        for i in range(count):
            places[<Py_ssize_t>((lost[i] - low) * scale)] += 1
        for i in range(count):
            at = places[i]
            places[i] = <int32_t>total
            total += at
            crowd = max(crowd, at)
        for i in range(count):
            at = <Py_ssize_t>((lost[i] - low) * scale)
            spare_lost[places[at]] = lost[i]
            spare_chances[places[at]] = chances[i]
            places[at] += 1
        memcpy(lost, spare_lost, count * sizeof(double))
        memcpy(chances, spare_chances, count * sizeof(double))
        # Sorting a range overwrites `places`, so the ranges are found again from the losses.
        start = 0 if crowd > 32 else count
        while start + 32 < count:
            at = <Py_ssize_t>((lost[start] - low) * scale)
            i = start + 1
            if <Py_ssize_t>((lost[start + 32] - low) * scale) == at:
                while i < count and <Py_ssize_t>((lost[i] - low) * scale) == at:
                    i += 1
                sort_by_loss(
                    lost + start, chances + start, spare_lost, spare_chances, places, i - start
                )
            start = i
    for i in range(1, count):  # by insertion, since no word is now far from its place
        loss = lost[i]
        chance = chances[i]
        at = i
        while at > 0 and lost[at - 1] > loss:
            lost[at] = lost[at - 1]
            chances[at] = chances[at - 1]
            at -= 1
        lost[at] = loss
        chances[at] = chance


def list_losses(
    const double[:, ::1] losses, const double[:, ::1] transitions, Py_ssize_t contexts,
    double limit, double tie, double[:, ::1] lost, double[:, ::1] chances, int32_t[:, ::1] links,
):
    """List the losses of words up to `limit`, and return how many differ; or -1 if room runs out.

    Parameters
    ----------
    losses : input, (width, A)
        Each column's least is 0.
    transitions : input, (rows, A)
    contexts : int
    limit : float
        At least 0.
    tie : float
        Of losses that are no further apart, only the last is listed.
    lost, chances : output in row 0 and scratch in row 1, (2, most words + A + 1)
        The losses in rising order, and the chance of losing at most each.
    links : scratch, (2, most words + A + 1)
    """
    cdef Py_ssize_t width = losses.shape[0], size = losses.shape[1], most = lost.shape[1] - size - 1
    cdef Py_ssize_t count = 1, filled = 1, table = 0, old, column, prefix, letter, grown, i
    cdef double loss, longer, chance
    cdef int32_t context, following
    cdef const double *row
    cdef const double *by_letter
    cdef double *new_lost
    cdef double *new_chances
    cdef int32_t *new_links
    cdef bint is_power_of_2 = (contexts & (contexts - 1)) == 0  # which spares a division
    with nogil:
        # The prefixes move between the two rows, and end in row 0. `links` has their contexts.
        lost[width % 2, 0] = 0
        chances[width % 2, 0] = 1
        links[width % 2, 0] = 0
        for column in range(width):
            old = (width - column) % 2
            new_lost = &lost[1 - old, 0]
            new_chances = &chances[1 - old, 0]
            new_links = &links[1 - old, 0]
            by_letter = &losses[column, 0]
            grown = 0
            for prefix in range(count):
                loss = lost[old, prefix]
                chance = chances[old, prefix]
                context = links[old, prefix]
                row = &transitions[table + context, 0]
                following = context * <int32_t>size
                following = following & (contexts - 1) if is_power_of_2 else following % contexts
                for letter in range(size):  # each is written, and kept only if within the limit
                    longer = loss + by_letter[letter]
                    new_lost[grown] = longer
                    new_chances[grown] = chance * row[letter]
                    new_links[grown] = following + <int32_t>letter * (contexts > 1)
                    grown += longer <= limit
                if grown > most:
                    with gil:
                        return -1
            count = grown
            if filled < contexts:
                table += filled
                filled *= size

        sort_by_loss(&lost[0, 0], &chances[0, 0], &lost[1, 0], &chances[1, 0], &links[0, 0], count)
        chance = 0
        grown = 0
        for i in range(count):
            chance += chances[0, i]
            lost[0, grown] = lost[0, i]
            chances[0, grown] = chance
            grown += i == count - 1 or lost[0, i + 1] - lost[0, i] > tie
    return grown

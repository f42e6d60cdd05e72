"""Random sequences. `state` holds the generator and whatever else carries over between calls."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from simd cimport BREAK, leading_breaks, leading_letters
from splitmix cimport uniform

cdef enum:
    IN_TREE = 0x80  # added to a vertex's last exit once that is final


def walk(const double[:, ::1] thresholds, uint64_t[::1] state, uint8_t[::1] codes):
    """Draw letters from an order-k Markov model.

    Parameters
    ----------
    thresholds : input, (slots of contexts of up to k letters, A)
        The cumulative distribution of the letter after each context.
    state : input and output, (2,)
        The generator's state, and the slot of the current context.
    codes : input and output, (n,)
        A BREAK stays, and opens a record with the empty context. Every other code is drawn.
    """
    cdef uint64_t size = thresholds.shape[1], rows = thresholds.shape[0], random = state[0]
    cdef uint64_t first_full = (rows - 1) // size, contexts = rows - first_full, slot = state[1]
    cdef bint power_of_two = (contexts & (contexts - 1)) == 0  # then a mask takes the remainder
    cdef Py_ssize_t at, letter, i
    cdef double draw
    with nogil:
        for at in range(codes.shape[0]):
            if codes[at] == BREAK:
                slot = 0
                continue
            draw = uniform(&random)
            letter = 0
            for i in range(<Py_ssize_t>size - 1):
                letter += draw >= thresholds[slot, i]
            codes[at] = letter
            slot = slot * size + letter + 1
            if slot >= rows:  # k + 1 letters: take their key, and forget the oldest
                slot -= rows
                slot = first_full + ((slot & (contexts - 1)) if power_of_two else slot % contexts)
    state[0], state[1] = random, slot


@cython.final
cdef class _Graph:
    """Words of k − 1 letters are vertices, and each k-mer of a run is an edge."""

    cdef uint32_t *edges  # how many are not yet used, by vertex and letter
    cdef uint8_t *exits  # the letter by which each vertex is left for the last time
    cdef uint64_t size, vertices, random

    cdef inline uint64_t after(self, uint64_t vertex, uint64_t letter) noexcept nogil:
        """The vertex that an edge leads to: the letter is appended, and the oldest one dropped."""
        if self.size == 4:
            return (4 * vertex + letter) & (self.vertices - 1)
        return <uint32_t>(vertex * self.size + letter) % <uint32_t>self.vertices

    cdef inline int draw(self, uint64_t vertex) noexcept nogil:
        """The letter of one of the vertex's edges, each edge equally likely; −1 if it has none."""
        cdef const uint32_t *edges = self.edges + vertex * self.size
        cdef uint64_t total = 0, chosen, i
        cdef int letter = 0
        for i in range(self.size):
            total += edges[i]
        if total == 0:
            return -1
        chosen = <uint64_t>(uniform(&self.random) * total)
        total = 0
        for i in range(self.size - 1):
            total += edges[i]
            letter += chosen >= total
        return letter

    cdef void shuffle(self, uint8_t *run, Py_ssize_t length, int k) noexcept nogil:
        """Replace a run by a uniform Eulerian path from its start to its end (Kandel et al., 1996).

        The last exits of the vertices form a tree towards the end. Wilson's loop-erased walks draw
        it, and then every order of the other exits is a path.
        """
        cdef uint64_t first = 0, vertex, at
        cdef Py_ssize_t i
        cdef int letter
        # Count the run's edges. Its last vertex is the root of the tree.
        for i in range(k - 1):
            first = self.after(first, run[i])
        vertex = first
        for i in range(k - 1, length):
            self.edges[vertex * self.size + run[i]] += 1
            self.exits[vertex] = 0
            vertex = self.after(vertex, run[i])
        self.exits[vertex] = IN_TREE

        # From each vertex, walk at random to the tree. A loop is erased by overwriting its exit.
        # Then retrace the walk, to add it to the tree and set its edges aside.
        vertex = first
        for i in range(k - 1, length):
            at = vertex
            while self.exits[at] < IN_TREE:
                self.exits[at] = self.draw(at)
                at = self.after(at, self.exits[at])
            at = vertex
            while self.exits[at] < IN_TREE:
                letter = self.exits[at]
                self.exits[at] += IN_TREE
                self.edges[at * self.size + letter] -= 1
                at = self.after(at, letter)
            vertex = self.after(vertex, run[i])

        # Use up each vertex's other edges in random order, and then its last exit.
        vertex = first
        for i in range(k - 1, length):
            letter = self.draw(vertex)
            if letter < 0:
                letter = self.exits[vertex] - IN_TREE
            else:
                self.edges[vertex * self.size + letter] -= 1
            run[i] = letter
            vertex = self.after(vertex, letter)


def shuffle_runs(
    uint8_t[::1] codes, int k, uint32_t[:, ::1] edges, uint8_t[::1] exits, uint64_t[::1] state
):
    """Shuffle each run, keeping its first k − 1 letters and the count of each of its k-mers.

    Parameters
    ----------
    codes : input and output, (n,)
        At least one code. Breaks stay where they are. A run has fewer than 2³² letters.
    k : int
        The length of the words whose counts are kept, with Aᵏ < 2³².
    edges : scratch, (Aᵏ⁻¹, A)
        Zeros at the start, and left so.
    exits : scratch, (Aᵏ⁻¹,)
        The last exit of each vertex.
    state : input and output, (1,)
        The generator's state.
    """
    cdef _Graph graph = _Graph()
    cdef uint8_t *text = &codes[0]
    cdef Py_ssize_t at = 0, n = codes.shape[0], length
    graph.edges, graph.exits, graph.random = &edges[0, 0], &exits[0], state[0]
    graph.vertices, graph.size = edges.shape[0], edges.shape[1]
    with nogil:
        while at < n:
            length = leading_letters(text + at, n - at)
            if length > k:
                graph.shuffle(text + at, length, k)
            at += length
            at += leading_breaks(text + at, n - at)
    state[0] = graph.random

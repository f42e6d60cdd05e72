"""Random sequences. `state` holds the generator and whatever else carries over between calls."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from simd cimport BREAK, leading_breaks, leading_letters
from splitmix cimport uniform

cdef enum:
    IN_TREE = 0x80


def walk(const double[:, ::1] thresholds, uint64_t[::1] state, uint8_t[::1] codes):
    """Draw each code that is not BREAK, which opens a record. `state` is (generator, context).

    Row s of `thresholds` is the cumulative distribution after the context in slot s, up to order k.
    """
    cdef uint64_t size = thresholds.shape[1], rows = thresholds.shape[0], random = state[0]
    cdef uint64_t first_full = (rows - 1) // size, contexts = rows - first_full, slot = state[1]
    cdef bint masks = contexts & contexts - 1 == 0
    cdef Py_ssize_t at, letter, i
    cdef double u
    with nogil:
        for at in range(codes.shape[0]):
            if codes[at] == BREAK:
                slot = 0
                continue
            u, letter = uniform(&random), 0
            for i in range(<Py_ssize_t>size - 1):
                letter += u >= thresholds[slot, i]
            codes[at] = letter
            slot = slot * size + letter + 1
            if slot >= rows:  # forget the oldest letter
                slot -= rows
                slot = first_full + (slot & contexts - 1 if masks else slot % contexts)
    state[0], state[1] = random, slot


@cython.final
cdef class _Graph:
    """Words of k − 1 letters are vertices, and each k-mer of a run is an edge."""

    cdef uint32_t *edges  # by vertex and letter
    cdef uint8_t *exits  # by vertex
    cdef uint64_t size, vertices, random, steps

    cdef inline int pause(self) except -1 nogil:
        """A run can be a chromosome, so look for Ctrl-C now and then."""
        self.steps += 1
        if self.steps % (1 << 20) == 0:
            with gil:
                PyErr_CheckSignals()
        return 0

    cdef inline uint64_t after(self, uint64_t vertex, uint64_t letter) noexcept nogil:
        if self.size == 4:
            return 4 * vertex + letter & self.vertices - 1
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
        chosen, total = <uint64_t>(uniform(&self.random) * total), 0
        for i in range(self.size - 1):
            total += edges[i]
            letter += chosen >= total
        return letter

    cdef int shuffle(self, uint8_t *run, Py_ssize_t length, int k) except -1 nogil:
        """A uniform Eulerian path (Kandel et al., 1996), from the run's start to its end.

        The last exits of the vertices form a tree towards the end. Wilson's loop-erased walks draw
        it, and then every order of the other exits is a path.
        """
        cdef uint64_t first = 0, vertex, at
        cdef Py_ssize_t i
        cdef int letter
        for i in range(k - 1):
            first = self.after(first, run[i])
        vertex = first
        for i in range(k - 1, length):
            self.edges[vertex * self.size + run[i]] += 1
            self.exits[vertex] = 0
            vertex = self.after(vertex, run[i])
            self.pause()
        self.exits[vertex] = IN_TREE

        vertex = first
        for i in range(k - 1, length):
            at = vertex
            while self.exits[at] < IN_TREE:
                self.exits[at] = self.draw(at)
                at = self.after(at, self.exits[at])
                self.pause()
            at = vertex
            while self.exits[at] < IN_TREE:
                letter = self.exits[at]
                self.exits[at] += IN_TREE
                self.edges[at * self.size + letter] -= 1
                at = self.after(at, letter)
                self.pause()
            vertex = self.after(vertex, run[i])
            self.pause()

        vertex = first
        for i in range(k - 1, length):
            letter = self.draw(vertex)
            if letter < 0:
                letter = self.exits[vertex] - IN_TREE
            else:
                self.edges[vertex * self.size + letter] -= 1
            run[i] = letter
            vertex = self.after(vertex, letter)
            self.pause()
        return 0


def shuffle_runs(
    uint8_t[::1] codes, int k, uint32_t[:, ::1] edges, uint8_t[::1] exits, uint64_t[::1] state
):
    """Shuffle each unbroken run in place. `edges` is Aᵏ⁻¹ × A zeros, and is left so."""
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

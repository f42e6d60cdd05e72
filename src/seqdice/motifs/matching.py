"""Naming motifs by their best matches in a collection.

The test is that of Tomtom (Gupta, Stamatoyannopoulos, Bailey and Noble, 2007): by chance, a known
motif's columns are independent draws from those of the whole collection.
"""

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.motifs.offsets import try_overlaps
from seqdice.alphabet import DNA
from seqdice.arrays import Floats
from seqdice.checks import significance, whole_number
from seqdice.errors import InputError
from seqdice.motifs.collection import Motifs, profiles_of, strand_of
from seqdice.motifs.profile import Profile
from seqdice.motifs.similarity import TINY, Targets, departures
from seqdice.numerics.fdr import benjamini_hochberg
from seqdice.parallel import Workers
from seqdice.table import Table
from seqdice.words import Strands, check_tried_strands

_USUAL_Q = 0.1
_NEAR_IDENTICAL = 0.9
_PRIOR_COLUMNS = 100  # the weight, in the null, of columns that favour no letter
_MOST_STEPS = 50  # in a score of 1
_FEWEST_STEPS = 8
_STEPS_IN_A_QUERY = 2000  # time grows as the square of this


def match_motifs(
    queries: Motifs,
    known: Motifs,
    n: int | None = 10,
    q: float | None = None,
    *,
    strand: Strands | None = None,
    threads: int | None = None,
) -> Table:
    """The known motifs that each query resembles, at the best offset and strand.

    Parameters
    ----------
    queries, known : Profile, motif file, or a list of them
        Over one alphabet, except that DNA and RNA may be mixed.
    n : int or None
        The most matches to give for each query; None for no limit.
    q : float, optional
        The largest q-value to give; with 1, every query has a match, however poor. By default 0.1,
        and also any match with a similarity of 0.9, since a short motif cannot be significant.
    strand : {"forward", "both"}, optional
        By default both for two DNA motifs, unless each is marked as having one strand.
    threads
        As for `Sequences`.

    Returns
    -------
    Table
        In the order of the queries, and best first for each: `query`, `motif`, `alt_name`,
        `offset`, `strand`, `p`, `q`, `overlap` and `similarity`. The query's column i faces column
        i + `offset` of the known motif, or of its reverse complement if `strand` is "-". `p` allows
        for the offsets and strands tried, and Benjamini and Hochberg's `q` also for the number of
        known motifs. `overlap` is in columns, and `similarity` is 1 for identical motifs.

    Examples
    --------
    >>> known = [Profile.fit([word] * 9, name=word.decode()) for word in (b"TGACTCA", b"CCGGAAGT")]
    >>> matches = match_motifs(Profile.fit([b"CTTCCGG"] * 9), known)
    >>> [matches[column].tolist() for column in ("motif", "offset", "strand")]
    [['CCGGAAGT'], [1], ['-']]
    """
    if n is not None:
        n = whole_number(n, "n", 1)
    if q is not None:
        q = significance(q, "q")
    asked, collection = profiles_of(queries), profiles_of(known)
    if not asked[0].alphabet.reads_like(collection[0].alphabet):
        raise InputError(
            f"The queries are {asked[0].alphabet} and the known motifs are "
            f"{collection[0].alphabet}; give a collection of the queries' alphabet."
        )
    check_tried_strands(strand or "forward", asked[0].alphabet)
    names = np.array([motif.name for motif in collection], object)
    alt_names = np.array([motif.alt_name for motif in collection], object)

    # Queries that are read alike share their targets.
    matchers = {
        reading: _Matcher(collection, [_tries_minus(query, each, strand) for each in collection])
        for reading, query in {(each.alphabet, each.strand): each for each in asked}.items()
    }

    def matches(query: Profile) -> Table:
        matcher, columns = matchers[query.alphabet, query.strand], departures(query)
        targets, offsets, p = matcher.best_of_each(columns)
        q_values = benjamini_hochberg(p, len(p))
        similarity = matcher.similarities(columns, targets, offsets)
        is_shown = q_values <= q if q else (q_values <= _USUAL_Q) | (similarity >= _NEAR_IDENTICAL)
        ranked = np.lexsort((-similarity, p))
        motifs = ranked[is_shown[ranked]][:n]
        targets, offsets = targets[motifs], offsets[motifs]
        return Table(
            query=np.full(len(motifs), query.name, object),
            motif=names[motifs],
            alt_name=alt_names[motifs],
            offset=offsets,
            strand=np.where(targets == motifs, "+", "-"),
            p=p[motifs],
            q=q_values[motifs],
            overlap=np.minimum(len(query) + offsets, matcher.widths[targets]) - offsets.clip(0),
            similarity=similarity[motifs],
        )

    with Workers(threads) as workers:
        return Table.joined(workers.map(matches, asked))


def _tries_minus(query: Profile, known: Profile, strand: Strands | None) -> bool:
    if strand:
        return strand == "both"
    are_dna = query.alphabet == DNA and known.alphabet == DNA
    return are_dna and "both" in (strand_of(query), strand_of(known))


class _Matcher(Targets):
    """Targets, with the pool of columns from which chance draws."""

    def __init__(self, profiles: list[Profile], has_minus: list[bool]) -> None:
        super().__init__(profiles, has_minus)
        # A small collection says little of what columns are usual: alone, AAAAAAAA would make a
        # match to itself certain. So some columns join the pool with their letters rotated.
        some = self.columns[:: 1 + len(self.columns) // (4 * _PRIOR_COLUMNS)]
        rotated = [np.roll(some, places, axis=1) for places in range(some.shape[1])]
        self._pool = np.ascontiguousarray(np.concatenate([self.columns, *rotated]).T)
        self._squares = (self._pool**2).sum(axis=0) + TINY
        added = len(some) * len(rotated)
        weights = np.r_[np.ones(len(self.columns)), np.full(added, _PRIOR_COLUMNS / added)]
        self._weights = weights / weights.sum()

    def best_of_each(self, query: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
        """For each known motif: the best of its targets, the offset there, and the p-value."""
        scores, chances = self._scores(query)
        best_p, offsets = np.full(len(self.widths), np.inf), np.zeros(len(self.widths), np.int64)
        sums, longest = np.empty((3, chances.size)), int(self.widths.max())
        for first in range(len(query)):
            try_overlaps(scores, chances, self.starts, first, longest, sums, best_p, offsets)

        tries = np.bincount(self.motifs, self.widths + len(query) - 1)
        targets = np.arange(len(tries))
        minus = np.arange(len(tries), len(self.motifs))
        # The strands of a palindrome differ only by rounding.
        better = minus[best_p[minus] < best_p[self.motifs[minus]] * (1 - 1e-9)]
        targets[self.motifs[better]] = better
        with np.errstate(divide="ignore"):
            p = -np.expm1(tries * np.log1p(-best_p[targets].clip(0, 1)))  # 1 − (1 − best)^tries
        return targets, offsets[targets], p

    def _scores(self, query: Floats) -> tuple[NDArray[np.uint8], Floats]:
        """Each query column's score against the pool, in steps from its lowest, and their chances.

        For the departures x of the query and y of the pool, it is |x| · 2 x·y / (|x|² + |y|²). That
        is largest at y = x, and 0 if either carries nothing, so that blank flanks do not match.
        """
        steps = np.clip(_STEPS_IN_A_QUERY // len(query), _FEWEST_STEPS, _MOST_STEPS)
        scores = np.empty((len(query), self._pool.shape[1]), np.uint8)
        chances = np.empty((len(query), 2 * steps + 1))
        for index, column in enumerate(query):
            square = column @ column
            products = (2 * steps * np.sqrt(square) * column) @ self._pool
            rounded = np.rint(products / (square + self._squares))
            scores[index] = rounded - rounded.min()
            chances[index] = np.bincount(scores[index], self._weights, chances.shape[1])
        return scores, chances

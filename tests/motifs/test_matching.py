from itertools import product

import numpy as np
import pytest
from support import SHARED, needs_shared

import seqdice as sd
from seqdice._kernels.motifs.offsets import try_overlaps
from seqdice.motifs.families import family_leaders

JASPAR = SHARED / "peaks/JASPAR2024_vertebrates.jaspar.gz"


def random_motifs(count, seed, alpha=(0.3,) * 4):
    rng = np.random.default_rng(seed)
    return [sd.Profile(rng.dirichlet(alpha, rng.integers(8, 16)), f"m{n}") for n in range(count)]


def word(letters, alphabet="dna"):
    """A sharp motif, in which a dot is a column that carries nothing."""
    order = {"dna": "ACGT", "rna": "ACGU"}[alphabet]
    weights = np.array([[1 + 50 * (each == letter) for each in order] for letter in letters])
    return sd.Profile(weights / weights.sum(axis=1, keepdims=True), letters, alphabet)


def best(matches):
    return tuple(matches[column][0] for column in ("motif", "offset", "strand", "overlap"))


def test_overlaps_match_enumeration():
    rng = np.random.default_rng(0)
    starts = np.cumsum([0, 1, 2, 4, 5, 9, 3])
    scores = rng.integers(0, 4, (5, starts[-1]), np.uint8)
    chances = rng.dirichlet([1] * 4, 5)
    p, offsets = np.full(6, np.inf), np.zeros(6, np.int64)
    for first in range(5):
        try_overlaps(scores, chances, starts, first, 9, np.empty((3, 20)), p, offsets)
    for target, length in enumerate(np.diff(starts)):
        tails = {}
        for offset in range(-4, length):
            facing = np.arange(max(0, -offset), min(5, length - offset))
            total = scores[facing, starts[target] + facing + offset].sum()
            draws = np.array(list(product(range(4), repeat=len(facing))))
            tails[offset] = chances[facing, draws].prod(axis=1)[draws.sum(axis=1) >= total].sum()
        assert p[target] == pytest.approx(min(tails.values()))
        assert p[target] == pytest.approx(tails[offsets[target]])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("GGAAGTC", (2, "+", 7)),
        ("TTTCCGGAAG", (-3, "+", 7)),
        ("ACTTCCG", (1, "-", 7)),
        ("....CCGGAAGT......", (-4, "+", 9)),
    ],
)
def test_offset_and_strand(query, expected):
    assert best(sd.match_motifs(word(query), word("CCGGAAGTC"))) == ("CCGGAAGTC", *expected)


def test_similarity_and_overlap_of_a_part():
    matches = sd.match_motifs(word("GGAAGTC"), word("CCGGAAGTC"))
    assert matches["similarity"] == pytest.approx([(7 / 9) ** 0.5])


@pytest.mark.parametrize("alpha", [(0.3,) * 4, (0.6, 0.2, 0.2, 0.6), (0.1,) * 20])
def test_p_is_calibrated(alpha):
    p = sd.match_motifs(random_motifs(60, 0, alpha), random_motifs(300, 1, alpha), None, 1)["p"]
    assert len(p) == 60 * 300
    for level in (0.3, 0.05, 0.01):
        assert 0.4 * level < np.mean(p <= level) < 1.15 * level


@pytest.mark.parametrize("size", [1, 2])
def test_p_is_calibrated_for_a_tiny_collection(size):
    tables = [
        sd.match_motifs(random_motifs(30, seed), random_motifs(size, 99 + seed), q=1, threads=1)
        for seed in range(20)
    ]
    assert 0.01 < np.mean(sd.Table.joined(tables)["p"] <= 0.05) < 0.07


def test_a_repeat_matches_itself_alone():
    assert sd.match_motifs(word("A" * 9, "rna"), word("A" * 9, "rna"))["p"][0] < 1e-3


def test_blank_columns_do_not_match():
    known = [word("........TGACTCA........"), word("." * 9), *random_motifs(20, 0)]
    matches = sd.match_motifs([word("........CCGGAAG........"), word("." * 9)], known)
    assert len(matches) == 0
    assert matches.columns[:6] == ["query", "motif", "alt_name", "offset", "strand", "p"]


def test_rna_has_one_strand():
    known = [word("TATTTACA"), word("TGTAAATA")]
    assert sd.match_motifs(word("UGUAAAUA", "rna"), known)["motif"].tolist() == ["TGTAAATA"]
    assert len(sd.match_motifs(word("UGUAAAUA", "rna"), known, strand="both")) == 2
    assert len(sd.match_motifs(word("TGTAAATA"), known)) == 2
    assert len(sd.match_motifs(word("TGTAAATA"), known, strand="forward")) == 1


def test_protein():
    known = random_motifs(30, 0, (0.1,) * 20)
    query = sd.Profile(known[7].probabilities[2:8])
    assert best(sd.match_motifs(query, known)) == ("m7", 2, "+", 6)


def test_a_short_twin_is_given_unless_q_is():
    known = [*random_motifs(300, 0), word("ACGG")]
    assert "ACGG" in sd.match_motifs(word("ACGG"), known)["motif"]
    assert len(sd.match_motifs(word("ACGG"), known, q=0.01)) == 0


def test_threads_change_nothing():
    motifs = random_motifs(20, 0)
    one, three = (sd.match_motifs(motifs, motifs, 3, 1, threads=threads) for threads in (1, 3))
    assert len(one) == 60
    assert all(np.array_equal(one[column], three[column]) for column in one)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"known": []}, "one or more profiles"),
        ({"known": random_motifs(1, 0, (1,) * 20)}, "queries' alphabet"),
        ({"n": 0}, "n must"),
        ({"q": 0}, "q must"),
        ({"strand": "minus"}, "strand must"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(sd.InputError, match=message):
        sd.match_motifs(word("ACGT"), **{"known": word("ACGT")} | arguments)


def test_families():
    words = ["CCGGAAGT", "TGACTCA", "..ACTTCCGG.", "ATGAGTCA", "CACGTG", "CAGCTG", "...", "CGGAAGT"]
    assert family_leaders(list(map(word, words))).tolist() == [0, 1, 0, 1, 4, 5, 6, 0]
    assert family_leaders([word("UGUAAAUA", "rna"), word("UAUUUACA", "rna")]).tolist() == [0, 1]
    assert len(family_leaders([])) == 0


@needs_shared
@pytest.mark.parametrize(
    ("leader", "members", "others"),
    [
        ("ELK1", {"GABPA", "ETS1", "FLI1", "ELK4"}, {"FOS::JUN", "STAT3"}),
        ("MYC", {"MAX", "MAX::MYC", "MYCN", "CLOCK"}, {"SNAI1", "MYOD1"}),
    ],
)
def test_families_in_jaspar(leader, members, others):
    motifs = sorted(sd.read_motifs(JASPAR), key=lambda motif: motif.alt_name != leader)
    family = {motifs[at].alt_name for at in np.flatnonzero(family_leaders(motifs) == 0)}
    assert members <= family
    assert not others & family


@needs_shared
def test_jaspar_motifs_find_themselves_from_the_other_strand():
    known = sd.read_motifs(JASPAR)
    queries = [sd.Profile(each.probabilities[::-1, ::-1], each.name) for each in known[::5]]
    matches = sd.match_motifs(queries, JASPAR, 1)
    assert matches["motif"].tolist() == [query.name for query in queries]

import pickle

import pytest
from support import plain_count, random_text

import seqdice as sd

FIRST, SECOND = random_text(500, "ACGTACGTN", seed=1), random_text(300, seed=2)


@pytest.mark.parametrize("strand", ["forward", "canonical", "both"])
def test_adding_equals_counting_together(strand):
    parts = [FIRST.encode(), SECOND.encode()]
    total = sum(sd.count_kmers(part, 5, strand=strand) for part in parts)
    assert total == sd.count_kmers(parts, 5, strand=strand)
    assert total == sd.count_kmers(parts, 5).with_strand(strand)
    assert (total.records, total.skipped) == (2, FIRST.count("N"))


def test_sums_neither_wrap_nor_saturate(tmp_path):
    counts = sd.count_kmers(b"A" * 5_859_376, 2)
    for _ in range(9):
        counts += counts
    assert counts["AA"] == 3_000_000_000
    (counts + counts).save(tmp_path / "sum")
    assert list(sd.load(tmp_path / "sum").lines()) == [b"AA\t6000000000\n"]
    for _ in range(30):
        counts += counts
    with pytest.raises(sd.InputError, match="64 bits"):
        counts + counts


@pytest.mark.parametrize("other", [{"k": 3}, {"strand": "both"}, {"alphabet": "rna"}])
def test_unlike_counts_do_not_add(other):
    with pytest.raises(sd.InputError, match=f"differ in {next(iter(other))}"):
        sd.count_kmers(b"ACGT", 2) + sd.count_kmers(b"ACGT", **{"k": 2} | other)


@pytest.mark.parametrize(
    "options", [{"k": 8, "strand": "canonical"}, {"k": 2, "alphabet": sd.Alphabet("TGCAN")}]
)
def test_saving_and_pickling(tmp_path, options):
    counts = sd.count_kmers(FIRST.encode(), **options)
    counts.save(tmp_path / "counts.npz")
    for copy in (sd.load(tmp_path / "counts.npz"), pickle.loads(pickle.dumps(counts))):
        assert (copy, copy.records, copy.skipped) == (counts, 1, counts.skipped)
        assert not copy.to_numpy().flags.writeable


def test_lookup():
    counts = sd.count_kmers(b"GGATT", 4, strand="canonical")
    assert counts["ATCC"] == counts["GGAT"] == counts["ggau"] == 1
    assert "AAAA" not in counts
    for word in ("GGA", "GGAN", 3):
        with pytest.raises(sd.InputError):
            counts[word]


@pytest.mark.parametrize(("letters", "k"), [("ACGT", 9), ("ACGTN", 3)])
def test_lines(letters, k):
    expected = sorted(
        plain_count([FIRST], k, letters).items(), key=lambda item: [*map(letters.index, item[0])]
    )
    counts = sd.count_kmers(FIRST.encode(), k, sd.Alphabet(letters, ambiguous="N" * (k == 9)))
    assert b"".join(counts.lines()).decode() == "".join(f"{w}\t{n}\n" for w, n in expected)

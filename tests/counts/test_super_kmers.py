"""The stages of a count of long words, against a plain count, with ample room and with none."""

from collections import Counter
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import LAMBDA, as_dict, plain_count, random_text, reverse_complement, tiny_blocks

import seqdice as sd
from seqdice import _kernels
from seqdice.alphabet import DNA
from seqdice.counts.sorted import buckets, room, sorter, staging, super_kmers
from seqdice.parallel import Workers
from seqdice.words import Words

STRANDS = ["forward", "canonical", "both"]


def as_pairs(histogram):
    return list(zip(histogram["count"].tolist(), histogram["words"].tolist(), strict=True))


def assert_equals_plain_count(sequences, k, strand, least=1, letters="ACGT", **options):
    plain = plain_count(sequences, k, letters, strand)
    expected = {word: count for word, count in plain.items() if count >= least}
    source = [sequence.encode() for sequence in sequences]
    options |= {"alphabet": sd.Alphabet(letters)} if letters != "ACGT" else {}
    counts = sd.count_kmers(source, k, strand=strand, min_count=least, **options)
    spelled = dict(line.split("\t") for line in b"".join(counts.lines()).decode().splitlines())
    assert list(spelled.items()) == [(word, str(expected[word])) for word in sorted(expected)]
    assert counts._store.distinct == len(expected)  # so the rare ones were never stored
    histogram = sd.kmer_histogram(source, k, strand=strand, min_count=least, **options)
    assert as_pairs(histogram) == sorted(Counter(expected.values()).items())
    assert (histogram.total, histogram.distinct) == (sum(expected.values()), len(expected))


@pytest.fixture
def threads_at_any_budget(monkeypatch):
    monkeypatch.setattr(room, "_LEAST_FOR_A_THREAD", 1)
    monkeypatch.setattr(buckets, "_WORTH_THREADS", 0)


@settings(max_examples=25)
@given(st.integers(11, 32), st.sampled_from(STRANDS), st.integers(1, 3), st.integers(0, 999))
def test_any_length_strand_and_minimum(level, k, strand, least, seed):
    genome = random_text(2500, "ACGT" * 60 + "N", seed)
    half = random_text(16, seed=seed)
    sequences = [
        genome,
        reverse_complement(genome[seed:]),
        half + reverse_complement(half),
        random_text(300, "A" * 30 + "CT", seed),
        random_text(1 + seed % 7, seed=seed) * 90,
        genome[:k],
    ]
    assert_equals_plain_count(sequences, k, strand, least, max_memory=5e6)


def amplicons(count):
    """One short insert between random tags, so that one bin has many distinct words."""
    tags = np.random.default_rng(0).choice(list("ACGT"), (count, 2, 8))
    return [f"{''.join(left)}GATCGGAAGAGCACACGTCTGAAC{''.join(right)}" for left, right in tags]


SKEWED = {
    "poly-A": ["A" * 150_000, "T" * 5000],
    "satellite": [random_text(171) * 400],
    "dimers": [random_text(60)] * 5000 + [random_text(5000, seed=1)],
    "one bin": amplicons(12_000) * 2,
}


@pytest.mark.parametrize("kind", SKEWED)
@pytest.mark.parametrize(("strand", "least", "threads"), [("forward", 1, 1), ("canonical", 2, 3)])
def test_skewed_input_without_room(threads_at_any_budget, tmp_path, kind, strand, least, threads):
    options = {"max_memory": 100_000, "threads": threads, "temp_dir": tmp_path}
    with tiny_blocks(20_000):
        assert_equals_plain_count(SKEWED[kind], 31, strand, least, **options)


def test_one_bin_is_counted_in_pieces_that_fit(monkeypatch):
    pieces = []
    drain = buckets.Buckets.drain

    def watched(self, job):
        return drain(self, lambda contents: (pieces.append(contents), job(contents))[1])

    monkeypatch.setattr(buckets.Buckets, "drain", watched)
    sd.kmer_histogram([text.encode() for text in SKEWED["one bin"]], 31, max_memory=100_000)
    assert max(contents.entries.nbytes for contents in pieces) == 16 * room._SMALLEST_LOT
    assert not all(contents.is_whole for contents in pieces)


@pytest.mark.parametrize("strand", STRANDS)
def test_a_genome_s_words_are_listed_and_only_added_up_by_the_sorter(level, monkeypatch, strand):
    listed = []
    add_super_kmers = sorter.Sorter.add_super_kmers

    def watched(self, entries):
        listed.append(len(entries))
        add_super_kmers(self, entries)

    monkeypatch.setattr(sorter.Sorter, "add_super_kmers", watched)
    genome, half = random_text(20_000), random_text(12, seed=1)
    sequences = [genome, reverse_complement(genome[:500]), half + reverse_complement(half)]
    assert_equals_plain_count(sequences, 24, strand)
    assert sum(listed) > 1000


def test_a_satellite_in_a_genome_is_counted_before_it_reaches_the_sorter(monkeypatch):
    waiting = []
    sorted_counts = sorter.Sorter.sorted_counts

    def watched(self, *arguments):
        waiting.append(len(self.filled_buckets()))
        return sorted_counts(self, *arguments)

    monkeypatch.setattr(sorter.Sorter, "sorted_counts", watched)
    assert_equals_plain_count([random_text(50_000), random_text(171, seed=1) * 1500], 31, "forward")
    assert waiting[0] < 51_000  # of 306,440 words


def test_repeated_reads_are_merged_long_before_memory_is_full(monkeypatch):
    held = []
    add = buckets.Buckets.add

    def watched(self, entries, numbers):
        add(self, entries, numbers)
        held.append(self._held)

    monkeypatch.setattr(buckets.Buckets, "add", watched)
    monkeypatch.setattr(buckets, "_FIRST_EARLY_MERGE", 50_000)
    monkeypatch.setattr(super_kmers, "_MOST_STAGED", 500)
    read = random_text(150)
    with tiny_blocks(5000):
        counts = sd.count_kmers([read.encode()] * 4000, 31, threads=1)
    assert as_dict(counts) == dict.fromkeys(plain_count([read], 31), 4000)
    assert max(held) < 60_000  # of about 800,000 bytes


@pytest.mark.parametrize(
    ("words", "is_merged"), [(Words(62, sd.Alphabet("HT")), True), (Words(31, DNA), False)]
)
def test_words_are_merged_early_only_if_no_stage_has_merged_them(
    monkeypatch, tmp_path, words, is_merged
):
    monkeypatch.setattr(buckets, "_FIRST_EARLY_MERGE", 1000)
    waiting = sorter.Sorter(words, room.Room(10**8, lambda: tmp_path, Workers(1)))
    waiting.add(np.zeros(32**2, np.uint64), np.ones(32**2, np.uint64))
    assert len(waiting.filled_buckets()) == (1 if is_merged else 32**2)
    assert waiting.sorted_counts(1).total == 32**2


def test_merging_early_does_not_copy_more_than_there_is_room_for(monkeypatch, tmp_path):
    fullness = []
    keep = buckets.Buckets._keep

    def watched(self, shelf, tray):
        keep(self, shelf, tray)
        fullness.append(self._room.held / self._room.limit)

    monkeypatch.setattr(buckets.Buckets, "_keep", watched)
    monkeypatch.setattr(buckets, "_FIRST_EARLY_MERGE", 500_000)
    space = room.Room(1_000_000, lambda: tmp_path, Workers(1))
    words = sorter.Sorter(Words(62, sd.Alphabet("HT")), space)
    keys = np.random.default_rng(0).integers(2**50, size=100_000, dtype=np.uint64)  # one shelf
    words.add(keys, np.ones(len(keys), np.uint64))
    assert 1 < max(fullness) < 1.1


@pytest.mark.parametrize(("letters", "k"), [("ACDEFGHIKLMNPQRSTVWY", 8), ("HT", 64), ("XYZ", 20)])
def test_other_alphabets_without_room(threads_at_any_budget, letters, k):
    skewed = random_text(30_000, letters[0] * 20 + letters)
    sequences = [random_text(5000, letters), skewed, skewed[:9000], letters[-1] * 20_000]
    with tiny_blocks(5000):
        assert_equals_plain_count(sequences, k, "forward", 2, letters, max_memory=60_000, threads=2)


def test_a_thread_has_its_whole_vacancy_after_a_failure():
    """It may take another task before the error ends the count, and kernels trust the length."""
    full = mock.Mock(buckets.Buckets, **{"add.side_effect": OSError})
    staged = staging.Staging(full, lanes=1, enough=100, most_at_once=100)
    for _ in range(3):
        assert [len(array) for array in staged.vacancy()] == [100, 100]
        with pytest.raises(OSError):  # noqa: PT011
            staged.keep(100)


def test_long_blocks_and_full_buffers(monkeypatch):
    monkeypatch.setattr(super_kmers, "_LETTERS_AT_ONCE", 777)
    monkeypatch.setattr(sorter, "_ENTRIES_AT_ONCE", 50)
    assert_equals_plain_count([random_text(300) * 70, random_text(3000, seed=1)], 24, "both")


@settings(max_examples=30)
@given(st.integers(1, 30_000), st.integers(1, 54), st.integers(0, 54), st.integers(0, 99))
def test_sorting_entries(level, size, bits, spread, seed):
    """Clusters of nearly equal words, as errors in reads make, with weights of any size."""
    rng = np.random.default_rng(seed)
    centres = rng.integers(1 << bits, size=1 + size // rng.integers(1, 40))
    suffixes = rng.choice(centres, size) ^ rng.integers(1 << min(spread, bits), size=size)
    digits, places = rng.integers(1, 32, size), rng.integers(8, size=size)
    entries = (suffixes << 8 | places << 5 | digits).astype(np.uint64)
    expected, where = np.unique(suffixes, return_inverse=True)
    np.add.at(sums := np.zeros(len(expected), np.int64), where, digits * 32**places)
    distinct = _kernels.sorting.add_entries(
        entries, bits, 0, 1, counts := np.empty(size, np.uint64)
    )
    assert entries[:distinct].tolist() == expected.tolist()
    assert counts[:distinct].tolist() == sums.tolist()


@pytest.mark.parametrize("spread", [3, 40])
def test_sorting_a_cluster_of_any_size(level, spread):
    """It is one part after a radix pass, and ends with the highest value that there is."""
    rng = np.random.default_rng(spread)
    others = rng.integers(1 << 63, size=4100, dtype=np.uint64)
    for size in [*range(1, 140), *range(191, 4200, 64), *range(192, 4200, 64), 2049, 4097]:
        cluster = ~np.append(rng.integers(1 << spread, size=size - 1), 0).astype(np.uint64)
        values = rng.permutation(np.concatenate([cluster, others]))
        expected, repeats = np.unique(values, return_counts=True)
        edges, counts = np.array([0, len(values)]), np.empty_like(values)
        _kernels.sorting.count_values(values, edges, counts)
        assert np.array_equal(values[: edges[1]], expected), size
        assert np.array_equal(counts[: edges[1]], repeats), size


@pytest.mark.parametrize("k", [12, 21, 22, 25, 29, 31, 32])
@pytest.mark.parametrize("memory", [10**5, 10**8])
def test_words_wait_without_their_weights_where_all_are_one(level, tmp_path, k, memory):
    space = room.Room(memory, lambda: tmp_path, Workers(1))
    words = sorter.Sorter(Words(k, DNA), space)
    rng = np.random.default_rng(k)
    keys = rng.integers(4**k, size=20_000, dtype=np.uint64)
    counts = np.ones(len(keys), np.uint64)
    words.add(keys, counts)
    trays = [tray for shelf in words.filled_buckets()._shelves for tray in shelf.trays]
    if k > 12:  # or else some are merged
        assert {tray.width for tray in trays} == {-(-(2 * k - 10) // 8)}
    counts[-1] = 2  # among trays of the other width
    words.add(keys, counts)
    expected = Counter(keys.tolist() * 2 + keys[-1:].tolist())
    result = words.sorted_counts(1)
    assert (result.distinct, result.total) == (len(expected), expected.total())
    assert result.lookup(keys).tolist() == [expected[key] for key in keys.tolist()]


@pytest.mark.parametrize(
    ("width", "unweighted"), [*((w, True) for w in range(4, 8)), *((w, False) for w in range(5, 9))]
)
def test_gathering_any_number_of_stored_words(level, width, unweighted):
    rng = np.random.default_rng(width)
    for size in range(1, 40):
        stored = rng.integers(256, size=(size, width), dtype=np.uint8)
        ends = stored.ctypes.data + np.array([[0, stored.size]], np.uintp)
        entries = np.zeros((size + 1, 1), np.uint64)
        _kernels.shelving.gather(ends, np.array([width]), width + unweighted, entries[:size])
        expected = [int.from_bytes(b"\1" * unweighted + row.tobytes(), "little") for row in stored]
        assert entries.ravel().tolist() == [*expected, 0]


def test_a_count_of_any_size_is_the_sum_of_its_weights(level):
    counts = np.array([1, 31, 32, 1025, 2**35 - 1, 2**40, 2**45 + 33], np.uint64)
    keys = np.arange(len(counts), dtype=np.uint64)
    entries, prefixes = np.empty((99, 1), np.uint64), np.empty(99, np.uint16)
    taken, made = _kernels.sorting.make_entries(keys, counts, 1, 20, entries, prefixes)
    distinct = _kernels.sorting.add_entries(
        entries[:made, 0], 20, 0, 1, sums := np.empty(99, np.uint64)
    )
    assert (taken, sums[:distinct].tolist()) == (len(counts), counts.tolist())


@pytest.mark.parametrize("k", [6, 21])
def test_a_histogram_is_canonical_unless_it_is_of_counts(k):
    canonical, forward = (sd.count_kmers(LAMBDA, k, strand=s) for s in ("canonical", "forward"))
    histogram = sd.kmer_histogram(LAMBDA, k)
    assert as_pairs(histogram) == sorted(Counter(as_dict(canonical).values()).items())
    assert (histogram.strand, histogram.records, histogram.letters) == ("canonical", 1, 48502)
    assert as_pairs(sd.kmer_histogram(forward)) == as_pairs(forward.histogram())
    assert sd.kmer_histogram(b"MKVLAAGMKVLAAG", 7, "protein").strand == "forward"


@pytest.mark.parametrize("count", [sd.count_kmers, sd.kmer_histogram])
def test_no_word_is_an_error_and_no_frequent_word_is_not(count):
    with pytest.raises(sd.InputError, match="no valid word of length 21"):
        count([b"ACGT" * 5, b"A" * 20 + b"N" + b"A" * 20], 21, min_count=2)
    assert count(LAMBDA, 21, min_count=2).total == 0


def test_the_command_s_histogram_is_the_same_with_and_without_a_table(cli, tmp_path):
    command = ["count", LAMBDA, LAMBDA, "-k15", "--histogram"]
    alone, saving = cli(*command), cli(*command, "-o", saved := tmp_path / "counts.npz")
    expected = "".join(f"{n} {words}\n" for n, words in as_pairs(sd.load(saved).histogram()))
    assert alone.stdout == saving.stdout == expected
    assert (alone.stderr, sd.load(saved).strand) == (saving.stderr, "forward")


@pytest.mark.parametrize(("least", "distinct"), [(np.int64(2), 48_482), (2**64, 0)])
def test_any_whole_number_as_the_minimum(tmp_path, least, distinct):
    sd.count_kmers([LAMBDA, LAMBDA], 21, min_count=least).save(saved := tmp_path / "counts.npz")
    assert sd.load(saved).distinct == distinct


@pytest.mark.parametrize(
    ("sizes", "swollen"),
    [
        ([900, 1000, 1900, 1000, 5000], [4]),
        ([0, 0, 0, 0, 0, 900, 1000, 5000], [7]),  # a worker's range of the buckets
        ([1, 1, 1, 50, 500], [4]),
        ([0, 0], []),
    ],
)
def test_only_buckets_far_larger_than_most_are_swollen(sizes, swollen):
    assert np.flatnonzero(super_kmers._are_swollen(np.array(sizes))).tolist() == swollen

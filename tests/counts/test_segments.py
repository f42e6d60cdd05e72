"""Packed lists of counts give back what went in, in the room that is promised."""

import errno
import mmap

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import LAMBDA, random_text

import seqdice as sd
from seqdice.counts.sorted.segments import SEGMENT_WORDS, KeySplit, segments_of
from seqdice.counts.sorted.storage import Arena


def packed(keys, counts):
    (segment,) = segments_of([(np.array(keys, np.uint64), np.array(counts, np.uint64))], Arena())
    return segment


@settings(max_examples=60)
@given(st.integers(1, 5000), st.integers(0, 54), st.integers(0, 54), st.integers(0, 999))
def test_any_list_comes_back(level, size, bits, spread, seed):
    """Clusters of keys leave some groups empty and others crowded."""
    rng = np.random.default_rng(seed)
    centres = rng.integers(1 << bits, size=rng.integers(1, size + 1))
    suffixes = rng.choice(centres, size) ^ rng.integers(1 << min(spread, bits), size=size)
    keys = np.unique(suffixes).astype(np.uint64) | np.uint64(int(rng.integers(1024)) << bits)
    counts = rng.choice(np.array([1, 2, 254, 255, 256, 2**40], np.uint64), len(keys))
    segment = packed(keys, counts)
    assert [each.tolist() for each in segment.counted()] == [keys.tolist(), counts.tolist()]
    assert (segment.last_key, segment.total) == (keys[-1], sum(counts.tolist()))

    expected = dict(zip(keys.tolist(), counts.tolist(), strict=True))
    neighbours = keys ^ np.uint64(1) << rng.integers(64, size=len(keys), dtype=np.uint64)
    asked = np.sort(np.concatenate([rng.choice(keys, size), neighbours]))
    assert segment.lookup(asked).tolist() == [expected.get(key, 0) for key in asked.tolist()]

    promised = len(keys) * KeySplit(bits).bytes_per_word + 8 * np.count_nonzero(counts >= 255)
    assert len(segment.stored.read()) <= promised + 32


@pytest.mark.parametrize("key", [0, 2**64 - 1])
def test_the_first_and_last_possible_words(level, key):
    segment = packed([key], [2**64 - 1])
    assert [each.tolist() for each in segment.counted()] == [[key], [2**64 - 1]]
    asked = [0, 1, 2**64 - 2, 2**64 - 1]
    found = segment.lookup(np.array(asked, np.uint64))
    assert found.tolist() == [(2**64 - 1) * (each == key) for each in asked]


@pytest.mark.parametrize(("k", "words", "size"), [(31, 2.3e8, 6), (31, 5e6, 7), (21, 2.3e8, 4)])
def test_more_words_take_fewer_bytes_each(k, words, size):
    gaps = np.random.default_rng(0).geometric(words / 4**k, SEGMENT_WORDS // 16)
    segment = packed(gaps.cumsum(), np.ones(len(gaps)))
    assert size < len(segment.stored.read()) / len(gaps) < size + 0.3


def test_a_small_table_maps_little_more_than_it_holds(tmp_path):
    (counted := sd.count_kmers(random_text(300_000).encode(), 31)).save(tmp_path / "counts.npz")
    for counts in counted, counted | counted, sd.load(tmp_path / "counts.npz"):
        arrays = [each.stored.data for some in counts._store.segments for each in some]
        slabs = {id(data.base): data.base.nbytes for data in arrays}
        assert sum(slabs.values()) < 3 * counts._store.bytes_held


def test_large_counts_go_to_disk_where_small_ones_fit(tmp_path):
    shallow = deep = sd.count_kmers(LAMBDA, 21)
    for _ in range(8):
        deep += deep
    held = []
    for counts in shallow, deep:
        counts.save(path := tmp_path / "counts.npz")
        total = sd.count_kmers([path, path], max_memory=1_600_000, temp_dir=tmp_path)
        assert total == counts + counts
        held.append(total._store.bytes_held)
    assert held[0] > held[1] == 0


def test_a_lack_of_memory_is_not_blamed_on_the_archive(monkeypatch, tmp_path):
    def refuse(*_):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    sd.count_kmers(LAMBDA, 21).save(path := tmp_path / "counts.npz")
    monkeypatch.setattr(mmap, "mmap", refuse)
    with pytest.raises(MemoryError):
        sd.load(path)

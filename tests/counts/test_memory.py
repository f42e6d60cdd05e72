"""Slabs, and the size of their pages."""

import mmap

import numpy as np
import pytest

from seqdice.counts.sorted import memory
from seqdice.counts.sorted.memory import HUGE_PAGE, LARGEST_SLAB, Slabs, mapped_array

QUICK, SLOW = 1e-4, 4e-3  # seconds to touch as much as a huge page


class Advised(mmap.mmap):
    def madvise(self, advice):
        self.is_huge = advice == mmap.MADV_HUGEPAGE


def is_huge(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return array.obj.is_huge


@pytest.fixture
def take(monkeypatch):
    """Take so many slabs, while touching huge and small pages costs so many seconds."""
    if not hasattr(mmap, "MADV_HUGEPAGE"):
        pytest.skip("This system has no choice of pages")
    monkeypatch.setattr(mmap, "mmap", Advised)
    monkeypatch.setattr(memory, "_PAGES", memory._Pages())
    slabs = Slabs()

    def taken(how_many, huge, small=QUICK, size=LARGEST_SLAB):
        def seconds(zeros):
            assert (len(zeros), zeros.ctypes.data % HUGE_PAGE) == (HUGE_PAGE, 0)
            return huge if is_huge(zeros) else small

        monkeypatch.setattr(memory, "_seconds_to_touch", seconds)
        return [slabs.take(size) for _ in range(how_many)]

    return taken


@pytest.mark.parametrize("size", [LARGEST_SLAB, 3 * HUGE_PAGE + 1])
def test_quick_huge_pages_are_kept(take, size):
    assert all(map(is_huge, take(20, QUICK, size=size)))


def test_slow_huge_pages_are_kept_if_small_ones_are_as_slow(take):
    assert all(map(is_huge, take(20, SLOW, small=SLOW)))


def test_a_slow_huge_page_also_changes_the_slabs_in_use(take):
    earlier = take(3, QUICK)
    earlier[0][:5] = 7
    assert not any(map(is_huge, earlier + take(1, SLOW) + take(10, QUICK)))
    assert earlier[0][:6].tolist() == [7, 7, 7, 7, 7, 0]


def test_huge_pages_return_when_they_are_quick_again(take):
    slabs = take(1, SLOW) + take(20, QUICK)
    assert list(map(is_huge, slabs)) == [False] * 17 + [True] * 4


def test_small_mappings_follow_the_last_timing(take):
    assert all(map(is_huge, take(2, SLOW, size=2 * HUGE_PAGE)))
    take(1, SLOW)
    assert not is_huge(mapped_array(np.uint8, 2 * HUGE_PAGE))


def test_an_array_that_is_read_at_random_keeps_huge_pages(take):
    arrays = []
    for _ in range(2):
        arrays.append(mapped_array(np.uint8, LARGEST_SLAB, is_read_at_random=True))
        take(1, SLOW)
    assert all(map(is_huge, arrays))


@pytest.mark.parametrize(("seconds", "stretches"), [(QUICK, 1), (SLOW, 2)])
def test_small_pages_are_timed_only_after_slow_huge_ones_and_elsewhere(
    monkeypatch, seconds, stretches
):
    starts = []

    def timed(zeros):
        starts.append(zeros.ctypes.data)
        return seconds

    monkeypatch.setattr(memory, "_seconds_to_touch", timed)
    memory._Pages().mapped(LARGEST_SLAB)
    assert np.diff(starts).tolist() == [HUGE_PAGE] * (stretches - 1)


def test_timing_leaves_a_slab_zero(monkeypatch):
    monkeypatch.setattr(memory, "_PAGES", memory._Pages())
    monkeypatch.setattr(memory, "_LEAST_SECONDS_IN_SMALL_PAGES", -1)  # so both sizes are timed
    assert not Slabs().take(3 * HUGE_PAGE).any()


def test_every_page_is_touched_while_the_clock_runs(monkeypatch):
    stretch = np.ones(HUGE_PAGE, np.uint8)
    pages = stretch.reshape(-1, mmap.PAGESIZE)
    monkeypatch.setattr("time.thread_time", lambda: 100 + (pages.min(axis=1) == 0).sum())
    assert memory._seconds_to_touch(stretch) == len(pages)

"""Slabs, and the size of their pages."""

import mmap

import pytest

from seqdice.counts.sorted import memory
from seqdice.counts.sorted.memory import HUGE_PAGE, LARGEST_SLAB, Slabs

pytestmark = pytest.mark.skipif(not hasattr(mmap, "MADV_HUGEPAGE"), reason="No huge pages here")

QUICK, SLOW = 1e-4, 4e-3  # seconds for a huge page


class Advised(mmap.mmap):
    def madvise(self, advice):
        self.is_huge = advice == mmap.MADV_HUGEPAGE


@pytest.fixture
def take(monkeypatch):
    """Take so many slabs while a huge page costs so many seconds."""
    monkeypatch.setattr(mmap, "mmap", Advised)
    slabs = Slabs()

    def taken(how_many, seconds, size=LARGEST_SLAB):
        monkeypatch.setattr(memory, "_seconds_for_a_huge_page", lambda _: seconds)
        return [slabs.take(size) for _ in range(how_many)]

    return taken


def are_huge(slabs):
    return [slab.base.obj.is_huge for slab in slabs]


def test_quick_huge_pages_are_kept(take):
    assert all(are_huge(take(20, QUICK)))


def test_a_slow_huge_page_also_changes_the_slabs_in_use(take):
    earlier = take(3, QUICK)
    earlier[0][:5] = 7
    assert not any(are_huge(earlier + take(1, SLOW) + take(10, QUICK)))
    assert earlier[0][:6].tolist() == [7, 7, 7, 7, 7, 0]


def test_huge_pages_return_when_they_are_quick_again(take):
    slabs = take(1, SLOW) + take(20, QUICK)
    assert are_huge(slabs) == [False] * 17 + [True] * 4


def test_a_small_slab_is_not_timed(take):
    assert all(are_huge(take(2, SLOW, size=HUGE_PAGE)))


def test_timing_leaves_a_slab_zero():
    assert not Slabs().take(2 * HUGE_PAGE).any()

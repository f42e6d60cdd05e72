import numpy as np
import pytest
from spectrum_samples import genome, histogram_of, reads_of
from support import ECOLI, LAMBDA, SHARED, needs_shared

import seqdice as sd
from seqdice.counts.spectrum.peaks import find_peak


def peak_of(histogram):
    return find_peak(histogram["count"], histogram["words"])


@pytest.mark.parametrize(("length", "depth"), [(5_000, 30), (48_000, 30), (3_000, 5_000)])
@pytest.mark.parametrize("seed", range(3))
def test_the_valley_parts_the_genome_from_the_errors(length, depth, seed):
    histogram = histogram_of(reads_of([genome(length)], depth, seed=seed))
    valley, mode = peak_of(histogram)
    assert mode == pytest.approx(depth * 130 / 150 * 0.996**21, rel=0.2)
    assert histogram["words"][histogram["count"] >= valley].sum() == pytest.approx(length, rel=0.03)


def test_without_errors_every_count_is_real():
    histogram = histogram_of(reads_of([genome(48_000)], 30, errors=0))
    assert peak_of(histogram).valley == histogram["count"][0]


def test_rare_words_may_have_been_dropped():
    histogram = histogram_of(reads_of([genome(48_000)], 30))
    assert peak_of(histogram[1:]).mode == peak_of(histogram).mode


@pytest.mark.parametrize("path", [ECOLI, LAMBDA])
def test_an_assembly_has_no_peak(path):
    histogram = sd.kmer_histogram(path, 21)
    assert peak_of(histogram) is None
    assert peak_of(histogram[1:]) is None
    assert find_peak(2 * histogram["count"], histogram["words"]) is None


def test_shallow_reads_have_no_peak():
    assert peak_of(histogram_of(reads_of([genome(48_000)], 2))) is None


@needs_shared
@pytest.mark.parametrize("name", ["ecoli_pacbio.hist", "lowcoverage.hist.gz"])
def test_real_spectra_without_a_peak(name):
    counts, words = np.loadtxt(SHARED / "spectra" / name, int).T
    assert find_peak(counts, words) is None


@pytest.mark.parametrize("errors", [0, 0.01])
def test_very_deep_reads(errors):
    histogram = histogram_of(reads_of([genome(1_000)], 20_000, errors))
    is_real = histogram["count"] >= peak_of(histogram).valley
    assert histogram["words"][is_real].sum() == 1_000

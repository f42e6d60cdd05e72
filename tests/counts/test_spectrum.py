import csv
import math
from functools import cache

import numpy as np
import pytest
from spectrum_samples import genome, histogram_of, mutated, reads_of
from support import LAMBDA, SHARED, each_shared, needs_shared

import seqdice as sd
from seqdice.counts.spectrum import mixture

LENGTH = 100_000
SPECTRA = SHARED / "spectra"


@cache
def diploid(heterozygosity, depth=40, errors=0.004):
    first = genome(LENGTH)
    return histogram_of(reads_of([first, mutated(first, heterozygosity)], depth, errors))


@pytest.mark.parametrize(
    ("heterozygosity", "depth", "errors"),
    [
        (0, 10, 0.004),
        (0, 40, 0.004),
        (0.002, 40, 0.004),
        (0.01, 12, 0.004),
        (0.01, 40, 0.02),
        (0.03, 40, 0.004),
        (0.06, 40, 0.004),
    ],
)
def test_simulated_reads_give_the_truth(heterozygosity, depth, errors):
    fit = sd.Spectrum.fit(diploid(heterozygosity, depth, errors))
    assert fit.genome_size == pytest.approx(LENGTH, rel=0.03)
    assert fit.heterozygosity == pytest.approx(heterozygosity, rel=0.15, abs=0.001)
    assert fit.coverage == pytest.approx(depth / 2 * 130 / 150 * (1 - errors) ** 21, rel=0.03)
    assert fit.error_rate == pytest.approx(errors, rel=0.05)
    assert fit.repeat_share < 0.03


def test_reads_without_errors():
    fit = sd.Spectrum.fit(reads_of([genome(LENGTH)], 30, errors=0))
    assert fit.genome_size == pytest.approx(LENGTH, rel=0.01)
    assert fit.error_rate < 1e-4


@pytest.mark.filterwarnings("ignore:.*The model misses")
@pytest.mark.parametrize("errors", [0, 0.01])
def test_a_very_deep_plasmid(errors):
    fit = sd.Spectrum.fit(reads_of([genome(3_000)], 5_000, errors))
    assert fit.genome_size == pytest.approx(3_000, rel=0.01)
    assert fit.error_rate == pytest.approx(errors, abs=2e-4)


@pytest.mark.parametrize("ploidy", [1, 2])
def test_every_copy_of_a_repeat_counts(ploidy):
    repeats = [np.tile(genome(40_000 // copies**2 + copies), copies) for copies in range(2, 12)]
    whole = np.concatenate([genome(LENGTH), *repeats, np.tile(genome(500), 100)])
    fit = sd.Spectrum.fit(reads_of([whole], 30), ploidy=ploidy)
    assert fit.genome_size == pytest.approx(len(whole), rel=0.03)
    assert fit.repeat_share == pytest.approx(1 - LENGTH / len(whole), abs=0.03)


def test_one_peak_is_ambiguous_until_the_user_settles_it():
    fit = sd.Spectrum.fit(diploid(0))
    assert fit.is_ambiguous
    assert fit.alternative.genome_size == pytest.approx(LENGTH / 2, rel=0.03)
    assert f"{fit.alternative.genome_size:,}" in fit.summary()
    assert f"{fit.alternative.genome_size:,}" in repr(fit)

    haploid = sd.Spectrum.fit(diploid(0), ploidy=1)
    assert (haploid.is_ambiguous, haploid.heterozygosity) == (False, 0)
    assert haploid.coverage == pytest.approx(2 * fit.coverage, rel=0.01)
    assert not sd.Spectrum.fit(diploid(0.01)).is_ambiguous

    settled = sd.Spectrum.fit(diploid(0.1), coverage=15)
    assert not settled.is_ambiguous
    assert settled.genome_size == pytest.approx(LENGTH, rel=0.03)


def test_intervals_hold_the_truth():
    first = genome(30_000)
    pair = [first, mutated(first, 0.01)]
    truth = {
        "genome_size": 30_000,
        "heterozygosity": 0.01,
        "coverage": 20 * 130 / 150 * 0.996**21,
        "error_rate": 0.004,
    }
    found = [sd.Spectrum.fit(reads_of(pair, 40, seed=seed)).intervals() for seed in range(20)]
    for name, value in truth.items():
        assert sum(low <= value <= high for low, high in (each[name] for each in found)) >= 17
    low, high = found[0]["genome_size"]
    assert high - low < 0.1 * 30_000


def test_dropped_rare_words_leave_the_size_and_hide_the_error_rate():
    whole = diploid(0.01, 12)
    fit = sd.Spectrum.fit(whole[1:])
    assert fit.genome_size == pytest.approx(LENGTH, rel=0.03)
    assert math.isnan(fit.error_rate)
    assert "unknown" in fit.summary()
    with pytest.raises(sd.InputError, match="fewer than 22 times were dropped"):
        sd.Spectrum.fit(diploid(0.01)[diploid(0.01)["count"] >= 22])


def test_a_pooled_last_row_makes_a_lower_bound():
    histogram = histogram_of(reads_of([np.append(genome(LENGTH), np.tile(genome(500), 50))], 30))

    def capped(most):
        kept = histogram[histogram["count"] < most]
        pooled = histogram.distinct - kept["words"].sum()
        return np.append(kept["count"], most), np.append(kept["words"], pooled)

    assert not sd.Spectrum.fit(histogram[:]).is_lower_bound
    with pytest.warns(sd.InputWarning, match="stop at 255"):
        fit = sd.Spectrum.fit(capped(255))
    assert fit.is_lower_bound
    assert LENGTH < fit.genome_size < 125_000 < fit.intervals()["genome_size"][1]
    for most in (15, 26):
        with pytest.raises(sd.InputError, match=f"stop at {most}"):
            sd.Spectrum.fit(capped(most))


def test_the_curves_add_up():
    curves = sd.Spectrum.fit(diploid(0.01)).curves()
    parts = curves["errors"] + sum(curves[f"copies_{copies}"] for copies in range(1, 5))
    assert parts == pytest.approx(curves["fitted"])


def test_a_fit_that_does_not_settle(monkeypatch):
    monkeypatch.setattr(mixture, "_MOST_EVALUATIONS", 2)
    with pytest.raises(sd.ConvergenceError):
        sd.Spectrum.fit(diploid(0.01))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ploidy": 3}, "1 or 2"),
        ({"coverage": 0}, "above 0"),
        ({"coverage": 500}, "the peak is at"),
        ({"k": 31}, "21 letters, not 31"),
        ({"skip_masked": True}, "do not remember case"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(sd.InputError, match=message):
        sd.Spectrum.fit(diploid(0.01), **settings)


def test_an_assembly_and_short_words_are_refused():
    with pytest.raises(sd.InputError, match="no coverage peak"):
        sd.Spectrum.fit(LAMBDA)
    with pytest.raises(sd.InputError, match="recur by chance"):
        sd.Spectrum.fit(reads_of([genome(LENGTH)], 30), k=10)


@pytest.mark.filterwarnings("ignore:.*lower bounds")
@each_shared("spectra/*_21.hist.gz")
def test_agreement_with_genomescope(path):
    with (SPECTRA / "expected.tsv").open() as file:
        (row,) = (row for row in csv.DictReader(file, delimiter="\t") if row["file"] == path.name)
    fit = sd.Spectrum.fit(path)
    published = float(row["published_heterozygosity_percent"])
    assert 100 * fit.heterozygosity == pytest.approx(published, rel=0.15)
    size = float(row["v2_mb_all_counts"] or row["published_mb_counts_to_1000"])
    assert fit.genome_size / 1e6 == pytest.approx(size, rel=0.05)


@needs_shared
@pytest.mark.parametrize("ploidy", [1, 2])
def test_a_real_plasmid(ploidy):
    fit = sd.Spectrum.fit(SPECTRA / "deino_plasmid.hist", ploidy=ploidy)
    assert fit.genome_size == pytest.approx(177_466, rel=0.03)


@needs_shared
@pytest.mark.parametrize("name", ["ecoli_pacbio.hist", "lowcoverage.hist.gz"])
def test_real_spectra_without_a_peak_are_refused(name):
    with pytest.raises(sd.InputError, match="no coverage peak"):
        sd.Spectrum.fit(SPECTRA / name)

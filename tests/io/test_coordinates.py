"""Results in genome coordinates, against the same job on the whole genome."""

import numpy as np
import pandas as pd
import pytest
from support import random_text, reverse_complement, tiny_blocks

import seqdice as sd

GENOME = {
    "a": random_text(700) + "NN" + random_text(300, seed=1),
    "b": random_text(150, seed=2) + "GATCACGGTACGTACCGT" * 5 + random_text(200, seed=3),
}
# Out of order, nested, repeated, on both strands, and overlapping by less than a motif.
PEAKS = [
    ("a", 600, 800, "-"),
    ("b", 100, 300, "+"),
    ("a", 0, 200, "+"),
    ("a", 650, 750, "+"),
    ("a", 197, 400, "-"),
    ("b", 100, 300, "+"),
    ("a", 300, 640, "-"),
]
MOTIFS = [sd.Profile.fit([b"GATC", b"GATT"], name="x"), sd.Profile.fit([b"ACGGTAC"], name="y")]
AT, GC = sd.Die([0.4, 0.2, 0.1, 0.3]), sd.Die([0.1, 0.3, 0.4, 0.2])
HIDDEN = sd.HMM([AT, GC], mean_length=20)


def letters(record, start, stop, strand="+"):
    text = GENOME[record][start:stop]
    return reverse_complement(text) if strand == "-" else text


@pytest.fixture(params=["regions", "held", "bedtools", "samtools"])
def source(request, write):
    if request.param in ("regions", "held"):
        bed = write("".join("chr{}\t{}\t{}\tp\t0\t{}\n".format(*peak) for peak in PEAKS))
        regions = sd.regions(GENOME, bed)
        return regions.held() if request.param == "held" else regions
    names = [
        f"p::{record}:{start}-{stop}({strand})"
        if request.param == "bedtools"
        else f"{record}:{start + 1}-{stop}" + "/rc" * (strand == "-")
        for record, start, stop, strand in PEAKS
    ]
    records = [(name, letters(*peak)) for name, peak in zip(names, PEAKS, strict=True)]
    return sd.Sequences(records, genome_coordinates=True)


@pytest.mark.parametrize("size", [11, 1 << 19])
@pytest.mark.parametrize("strand", ["both", "forward"])
def test_a_scan_has_each_site_of_the_genome_once(source, strand, size):
    every = sd.scan(MOTIFS, GENOME, 1, "uniform").to_pandas()
    is_inside = np.zeros(len(every), bool)
    for record, start, stop, side in PEAKS:
        is_read = (every.record == record) & ((every.strand == side) | (strand == "both"))
        is_inside |= is_read & (every.start >= start) & (every.stop <= stop)
    tests = every[is_inside].motif.value_counts()
    expected = every[is_inside & (every.p <= 0.03)].reset_index(drop=True)
    for motif, hits in expected.groupby("motif"):
        bounds = hits.p * tests[motif] / hits.p.rank(method="max")
        expected.loc[hits.index, "q"] = [min(1, bounds[hits.p >= p].min()) for p in hits.p]
    assert expected.q.min() < 1
    with tiny_blocks(size):
        found = sd.scan(MOTIFS, source, 0.03, "uniform", strand=strand)
    pd.testing.assert_frame_equal(found.to_pandas(), expected)


@pytest.mark.parametrize(
    "job",
    [
        HIDDEN.segment,
        lambda source: HIDDEN.track(source, 30),
        lambda source: sd.log_odds(source, AT, GC, 30),
    ],
)
def test_intervals_are_those_of_each_region_moved(source, job):
    expected = []
    for record, start, stop, strand in PEAKS:
        rows = job({record: letters(record, start, stop, strand)}).to_pandas()
        if strand == "-":
            expected.append(rows.assign(start=stop - rows.stop, stop=stop - rows.start))
        else:
            expected.append(rows.assign(start=start + rows.start, stop=start + rows.stop))
    with tiny_blocks(70):
        found = job(source).to_pandas()
    pd.testing.assert_frame_equal(found, pd.concat(expected, ignore_index=True))


def test_a_window_of_a_matrix_is_named_by_its_place(source):
    with tiny_blocks(70):
        matrix = sd.kmer_matrix(source, 2, 50, 20, strand="canonical")
    places = [name.replace(":", "-").split("-") for name in matrix.names]
    windows = [letters(record, int(start), int(stop)).encode() for record, start, stop in places]
    assert (matrix.counts == sd.kmer_matrix(windows, 2, strand="canonical").counts).all()


def test_a_spliced_feature_keeps_its_own_positions(write):
    bed = write("a\t10\t90\tgene\t0\t-\t10\t90\t0\t2\t20,20\t0,60\n")
    rows = sd.log_odds(sd.regions(GENOME, bed, feature="exon"), AT, GC, 100)
    assert (rows["record"][0], rows["start"][0], rows["stop"][0]) == ("gene", 0, 40)


def test_coordinates_are_the_records_own_unless_wanted(write):
    regions = sd.regions(GENOME, write("a\t10\t14\n"))
    for source, wanted in [(regions, False), ({"a:10-14": "ACGT"}, None)]:
        rows = sd.log_odds(source, AT, GC, 9, genome_coordinates=wanted)
        assert (rows["record"][0], rows["start"][0]) == ("a:10-14", 0)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a:0-4", "gene"], "'gene' is not of the form"),
        (["a:0-9"], "has 4 positions"),
        (["a:0-3"], "has 4 positions"),
        (["a:1-4", "a:11-15"], "counts from 1, as 'a:1-4' does"),
    ],
)
def test_names_that_leave_a_doubt_are_refused(names, message):
    with pytest.raises(sd.InputError, match=message):
        HIDDEN.segment(dict.fromkeys(names, "ACGT"), genome_coordinates=True)

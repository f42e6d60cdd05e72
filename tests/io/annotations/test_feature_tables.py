import gzip
from itertools import pairwise

import pytest
from Bio import SeqIO
from support import each_shared, reverse_complement

import seqdice as sd
from seqdice.io.annotations import read_annotation

GENBANK = """\
LOCUS       A1                        30 bp    DNA     circular BCT 01-JAN-2000
ACCESSION   A1
VERSION     A1.2
FEATURES             Location/Qualifiers
     source          1..30
     CDS             {}
                     /locus_tag="g"
                     /codon_start=2
ORIGIN
        1 aaacccgggt ttacgtacgt aaggccttaa
//
"""


def extracted(annotation, sequence):
    """The letters of each region, where all lie on one record."""
    parts = [
        reverse_complement(sequence[start:stop]) if is_minus else sequence[start:stop]
        for start, stop, is_minus in zip(
            annotation.starts, annotation.stops, annotation.is_minus, strict=True
        )
    ]
    return ["".join(parts[first:last]) for first, last in pairwise(annotation.edges)]


@each_shared("annotated/*.gb.gz")
def test_features_equal_those_of_biopython(path):
    with gzip.open(path, "rt") as file:
        record = SeqIO.read(file, "genbank")
    for kind in {feature.type for feature in record.features}:
        annotation = read_annotation(path, kind.upper())
        expected = [str(each.extract(record.seq)) for each in record.features if each.type == kind]
        assert extracted(annotation, str(record.seq)) == expected
        assert annotation.record_names == [record.id]


@pytest.mark.parametrize("form", ["genbank", "embl"])
def test_a_join_across_the_origin(write, form):
    record = SeqIO.read(write(GENBANK.format("complement(join(25..30,1..>4))")), "genbank")
    annotation = read_annotation(write(record.format(form)), "CDS")
    assert extracted(annotation, str(record.seq)) == ["GTTTTTAAGG"]
    assert (annotation.names, annotation.record_names) == (["g"], ["A1.2"])
    assert annotation.phases.tolist() == [1]


def test_parts_on_another_accession_are_left_out_and_the_frame_is_kept(write, caplog):
    annotation = read_annotation(write(GENBANK.format("join(1..7,B1.1:1..4,11..20)")), "CDS")
    assert (annotation.starts.tolist(), annotation.phases.tolist()) == ([0, 10], [1, 2])
    assert "1 in all (B1.1)" in caplog.text


@pytest.mark.parametrize(
    ("location", "feature", "message"),
    [
        ("1..9", None, r"several types.*source \(1\), CDS \(1\)"),
        ("1..9", "gene", "no features of type 'gene'"),
        ("B1.1:1..9", "CDS", "other accessions"),
        ("1..x", "CDS", "location"),
    ],
)
def test_refusals(write, location, feature, message):
    with pytest.raises(sd.InputError, match=message):
        read_annotation(write(GENBANK.format(location)), feature)

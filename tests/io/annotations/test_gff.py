import pytest

import seqdice as sd
from seqdice.io.annotations import gff_rows, read_annotation


def table(*rows):
    """GFF from rows of [record:]type, first, last, strand, phase and attributes."""
    lines = []
    for row in rows:
        kind, first, last, strand, phase, attributes = row.split(" ", 5)
        record, _, kind = kind.rpartition(":")
        cells = [record or "c", "test", kind, first, last, ".", strand, phase, attributes]
        lines.append("\t".join(cells) + "\n")
    return "".join(lines)


@pytest.fixture(params=[1, 1 << 20])
def features(request, write, monkeypatch):
    """Read text, and give each feature as its name, its phase and its intervals."""
    monkeypatch.setattr(gff_rows, "BATCH_SIZE", request.param)

    def read(text, feature="CDS"):
        found = read_annotation(write(text), feature)
        spelled = [
            f"{found.record_names[record]}:{start}{'-' if is_minus else '+'}{stop}"
            for record, start, stop, is_minus in zip(
                found.records, found.starts, found.stops, found.is_minus, strict=True
            )
        ]
        return [
            " ".join([name, str(found.phases[at]), *spelled[found.edges[at] : found.edges[at + 1]]])
            for at, name in enumerate(found.names)
        ]

    return read


CIRCLE = "region 1 100 + . ID=c;Is_circular=true"
JOINED = {
    "one ID": (
        ["CDS 1 5 - 0 ID=p;Parent=t", "CDS 11 19 - 2 ID=p;Parent=t"],
        ["t 2 c:10-19 c:0-5"],
    ),
    "an ID a row": (
        ["CDS 11 19 + 1 ID=b;Parent=t", "CDS 1 5 + 0 ID=a;Parent=t"],
        ["t 0 c:0+5 c:10+19"],
    ),
    "several parents, escaped": (
        ["c%3B:CDS 1 6 + 0 Parent=t%2C1,u", "c%3B:CDS 11 19 + 0 Parent=u"],
        ["t,1 0 c;:0+6", "u 0 c;:0+6 c;:10+19"],
    ),
    "two products of a transcript": (
        ["CDS 1 6 + 0 ID=a;Parent=t", "CDS 11 19 + 0 ID=a;Parent=t", "CDS 31 39 + 0 ID=b;Parent=t"],
        ["a 0 c:0+6 c:10+19", "b 0 c:30+39"],
    ),
    "two proteins of a gene": (
        ["CDS 1 6 + 0 ID=a;Parent=g;protein_id=A", "CDS 11 19 + 0 ID=b;Parent=g;protein_id=B"],
        ["a 0 c:0+6", "b 0 c:10+19"],
    ),
    "two starts": (
        ["CDS 1 18 + 0 ID=a;Parent=g", "CDS 7 18 + 0 ID=b;Parent=g"],
        ["a 0 c:0+18", "b 0 c:6+18"],
    ),
    "an operon": (
        ["operon 1 19 + . ID=o", "CDS 1 6 + 0 ID=a;Parent=o", "CDS 11 19 + 0 ID=b;Parent=o"],
        ["a 0 c:0+6", "b 0 c:10+19"],
    ),
    "no parents": (
        ["CDS 1 6 + 0 ID=1_1;partial=10", "CDS 11 19 + 0 Name=n", "CDS 21 29 + 0 Name=n"],
        ["1_1 0 c:0+6", "n 0 c:10+19", "n 0 c:20+29"],
    ),
    "trans-spliced": (
        [f"CDS {at} {at + 5} + 0 ID=a;exception=trans-splicing" for at in (51, 1)],
        ["a 0 c:50+56 c:0+6"],
    ),
    "numbered parts": (
        ["CDS 1 6 + 0 ID=a;part=2", "d:CDS 51 56 - 1 ID=a;part=1"],
        ["a 1 d:50-56 c:0+6"],
    ),
    "copies on both strands": (
        ["CDS 51 56 - 0 ID=a", "CDS 1 6 + 0 ID=a"],
        ["a 0 c:50-56", "a 0 c:0+6"],
    ),
    "trans-spliced across strands": (
        [f"CDS {row} 0 ID=a;exception=trans-splicing" for row in ("51 56 -", "1 6 +")],
        ["a 0 c:50-56 c:0+6"],
    ),
    "GTF with copies on both strands": (
        [f'CDS {row} 0 transcript_id "t";' for row in ("1 6 +", "51 56 -")],
        ["t 0 c:0+6", "t 0 c:50-56"],
    ),
    "two starts without IDs": (
        ["CDS 1 18 + 0 Parent=g", "CDS 7 18 + 0 Parent=g"],
        ["g 0 c:0+18", "g 0 c:6+18"],
    ),
    "a frameshift": (["CDS 1 9 + 0 Parent=g", "CDS 9 17 + 0 Parent=g"], ["g 0 c:0+9 c:8+17"]),
    "a long frameshift, marked": (
        [f"CDS {row} + 0 Parent=g;exception=ribosomal slippage" for row in ("1 9", "6 17")],
        ["g 0 c:0+9 c:5+17"],
    ),
    "past the origin": (
        [CIRCLE, "CDS 95 106 + 0 ID=a", "CDS 95 106 - 0 ID=b", "CDS 95 6 + 0 ID=d"],
        ["a 0 c:94+100 c:0+6", "b 0 c:0-6 c:94-100", "d 0 c:94+100 c:0+6"],
    ),
    "cut at the origin": (
        [CIRCLE, "CDS 1 6 + 0 ID=a", "CDS 95 100 + 0 ID=a"],
        ["a 0 c:94+100 c:0+6"],
    ),
    "stop codons": (
        [
            "CDS 1 6 + 0 Parent=t",
            "stop_codon 7 9 + 0 Parent=t",
            "CDS 1 9 + 0 Parent=u",
            "stop_codon 7 9 + 0 Parent=u",
        ],
        ["t 0 c:0+9", "u 0 c:0+9"],
    ),
    "GTF with a split stop codon, numbered from the left": (
        [
            'CDS 12 17 - 0 gene_id "g"; transcript_id "t"; exon_number "2"; protein_id "p";',
            'CDS 31 37 - 1 gene_id "g"; transcript_id "t"; exon_number "3"; protein_id "p";',
            'stop_codon 1 2 - 2 gene_id "g"; transcript_id "t"; exon_number "1";',
            'stop_codon 11 11 - 0 gene_id "g"; transcript_id "t"; exon_number "2";',
        ],
        ["t 1 c:30-37 c:10-17 c:0-2"],
    ),
    "GTF with copies": (
        [
            f'{r}:{row} + 0 transcript_id "t";'
            for r in "XY"
            for row in ("CDS 1 6", "stop_codon 7 9")
        ],
        ["t 0 X:0+9", "t 0 Y:0+9"],
    ),
    "GTF without transcripts": (
        [f'CDS 1 6 + 0 gene_id "{g}"; transcript_id "unknown_transcript_1";' for g in "ab"],
        ["a 0 c:0+6", "b 0 c:0+6"],
    ),
    "GFF2 from JGI": (
        ['CDS 1 6 + 0 name "n"; proteinId 5', 'CDS 11 16 + 0 name "n"; proteinId 5'],
        ["n 0 c:0+6 c:10+16"],
    ),
    "GTF on mixed strands": (
        [
            'CDS 1 6 + 0 transcript_id "t"; exon_number 2;',
            'CDS 31 36 - 0 transcript_id "t"; exon_number 1;',
        ],
        ["t 0 c:30-36 c:0+6"],
    ),
}


@pytest.mark.parametrize(("rows", "expected"), JOINED.values(), ids=JOINED)
def test_joining(features, rows, expected):
    assert features(table(*rows)) == expected


def test_rows_that_only_share_a_parent_stay_apart(features):
    rows = table("mRNA 1 6 + . ID=a;Parent=g", "mRNA 11 16 + . ID=b;Parent=g")
    assert features(rows, None) == features(rows, "MRNA") == ["a 0 c:0+6", "b 0 c:10+16"]
    rows = table(*[f'UTR {at} {at} + . gene_id "g"; transcript_id "t";' for at in (1, 9)])
    assert features(rows, "UTR") == ["t 0 c:0+1", "t 0 c:8+9"]


@pytest.mark.parametrize("end", ["##FASTA\n>c\nACGT\n", ">c\nACGT", "###\n\n"])
def test_what_follows_the_rows(features, end):
    text = "##gff-version 3\n" + table("exon 1 1e+05 + . Parent=t") + end
    assert features(text.replace("\n", "\r\n"), "exon") == ["t 0 c:0+100000"]


TWO_TYPES = table("gene 1 6 + . ID=g", "exon 1 2 + . ID=a", "exon 4 6 + . ID=b")


@pytest.mark.parametrize(
    ("text", "feature", "message"),
    [
        (TWO_TYPES, None, r"several types.*exon \(2\), gene \(1\)"),
        (TWO_TYPES, "CDS", r"no features of type 'CDS'.*exon \(2\), gene \(1\)"),
        ("##gff-version 3\n", "CDS", "has no features"),
        (TWO_TYPES + "c\ttest\tex", "gene", "line 4: GFF has 9 columns"),
        (TWO_TYPES + table("exon 1 x + . ."), "gene", "line 4: 'x' in column 5"),
        (TWO_TYPES + table("exon 1 2 + 3 ."), "gene", "line 4: '3' in column 8"),
        (TWO_TYPES + table("exon 0 2 + . ."), "exon", "line 4: .* counts from 1"),
        (table('CDS 1 6 + 0 transcript_id "t1";')[:-4], "CDS", "line 1: .* cut short"),
    ],
)
def test_refusals(features, text, feature, message):
    with pytest.raises(sd.InputError, match=message):
        features(text, feature)


@pytest.mark.parametrize("case", [case for case in JOINED if case != "no parents"])
def test_repeated_rows_count_once(features, case):
    rows, expected = JOINED[case]
    assert features(table(*rows, *rows)) == expected


@pytest.mark.parametrize("attributes", ["Parent=t", "ID=t", 'transcript_id "t";'])
@pytest.mark.parametrize("kind", ["CDS", "exon"])
def test_overlapping_rows_are_not_joined(features, kind, attributes):
    rows = [f"{kind} {span} + 0 {attributes}" for span in ("1 18", "7 18", "31 39")]
    with pytest.raises(sd.InputError, match="'t' at c:7-18 overlaps"):
        features(table(*rows), kind)


def test_many_proteins_of_one_transcript_each_gain_their_own_stop(features):
    starts = range(0, 6000, 20)
    rows = [
        f'{kind} {at + first} {at + last} + 0 transcript_id "t"; protein_id "p{at}";'
        for at in starts
        for kind, first, last in [("CDS", 1, 9), ("stop_codon", 10, 12)]
    ]
    assert features(table(*rows)) == [f"p{at} 0 c:{at}+{at + 12}" for at in starts]

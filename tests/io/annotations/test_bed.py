import gzip
import shutil
import subprocess

import pytest
from support import SHARED, each_shared, needs_shared

import seqdice as sd
from seqdice.io.annotations import bed_rows, read_annotation

CLEAN = "chr1\t100000\t100200\ta b\t0\t-\n2\t0\t7\tc\t0\t+\nchr1\t5\t5\td\t0\t.\n"
INTERVALS = [("chr1", 100000, 100200, True), ("2", 0, 7, False), ("chr1", 5, 5, False)]
HEADER = "chrom\tchromStart\tchromEnd\tname\tscore\tstrand\n"
GENE = "c\t10\t60\tg\t0\t{}\t15\t52\t0\t3\t10,5,10,\t0,20,40,\n"


def intervals(annotation):
    names = [annotation.record_names[at] for at in annotation.records]
    columns = annotation.starts, annotation.stops, annotation.is_minus
    return list(zip(names, *(column.tolist() for column in columns), strict=True))


def with_first_column(cell):
    return "".join(f"{cell}\t{line}\n" for line in CLEAN.splitlines())


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "windows": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "tracks": "browser position chr1:1-9\ntrack name=a\n"
    + CLEAN.replace("+\n", "+\n\n\t\t\n# 1 2\ntrack name=b\n"),
    "header": HEADER + CLEAN,
    "title": "Peaks of 2024\n\n" + HEADER + CLEAN,
    "unknown header": "V1\tV2\tV3\tV4\tV5\tV6\n" + CLEAN,
    "short header": "#chrom\tstart\tend\n" + CLEAN,
    "bin": "#bin\t" + HEADER + with_first_column(585),
    "row names": HEADER + with_first_column('"1"'),
    "commas": CLEAN.replace("\t", ",").replace("a b", '"a,b"'),
    "semicolons": CLEAN.replace("\t", ";"),
    "spaces": CLEAN.replace("a b", "a").replace("\t", "  "),
    "exponents": CLEAN.replace("100000", "1e+05"),
    "thousands": CLEAN.replace("\t100", "\t100,"),
    "stray tab": CLEAN.replace("+\n", "+\t\n"),
    "stray quote": CLEAN.replace("a b", '"a').replace("\td", '\td"'),
    "other order": "strand,end,chr,start\n-1,100200,chr1,100000\n1,7,2,0\n0,5,chr1,5\n",
    "GRanges": "seqnames,start,end,width,strand\nchr1,100001,100200,200,-\n2,1,7,7,+\nchr1,6,5,0,*",
    "strand in column 4": "chr1\t100000\t100200\t-\n2\t0\t7\t+\nchr1\t5\t5\t.\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(write, content):
    annotation = read_annotation(write(content))
    assert intervals(annotation) == INTERVALS
    assert annotation.record_names == ["chr1", "2"]
    assert annotation.names == [""] * 3


def test_batches_keep_rows_and_line_numbers(write, monkeypatch):
    monkeypatch.setattr(bed_rows, "BATCH_SIZE", 20)
    text = HEADER + (CLEAN + "# comment\n" * 20) * 5
    assert intervals(read_annotation(write(text))) == INTERVALS * 5
    with pytest.raises(sd.InputError, match="line 117"):
        read_annotation(write(text + "c\t2\t1\tn\t0\t+\n"))


def test_a_sixth_column_that_is_no_strand(write):
    assert not read_annotation(write("c\t1\t2\ta\t0\t-\nc\t1\t2\ta\t0\tTP53\n")).is_minus.any()


@pytest.mark.parametrize(
    ("rest", "summit"),
    [
        ("5.5\t-1\t-1\t30", 130),
        ("5.5\t-1\t-1\t0", 100),
        ("5.5\t-1\t-1\t-1", -1),
        ("5.5\t3\t2\t30\t7\t8\t9", 130),
        ("5.5\t-1\t-1", -1),
        ("100\t200\t0\t1", -1),
        ("0\t0\t255,0,0\t1\t100\t0", -1),
        ("a\tb\tc\t30", -1),
        ("5.5\t3\t2\t0.25", -1),
    ],
)
def test_summits(write, rest, summit):
    assert read_annotation(write(f"c\t100\t200\t.\t0\t.\t{rest}\n")).summits.tolist() == [summit]


@pytest.mark.parametrize(
    ("content", "feature", "message"),
    [
        ("", None, "is empty"),
        (HEADER, None, "no rows"),
        (CLEAN + "chr1\t5", None, "line 4: there are 2 columns"),
        ("c\t1\t2\nc\t1\t2\tn\t0\t-\n", None, "line 2: there are 6 columns"),
        ("c\tNA\t2\nc\t1\t2\n", None, "line 1: .* is not a row"),
        ("#\nc\t1\t2\n\nc\t1\tx\n", None, "line 4: 'x' in column 3"),
        ("c\t1\t2\n#\nc\t9\t2\n", None, "line 3 .* before the start"),
        ("c\t-1\t2\n", None, "start is not a whole number"),
        ("c\t1\t2.5\n", None, "end is not a whole number"),
        (CLEAN.replace("\t.", "\tx"), None, "line 3 .* strand"),
        ("c 0 9 . 0 . 1.5 1 1 5\n" * 2 + "c 0 9 . 0 . 1.5 1 1 50\n", None, "line 3 .* summit"),
        (CLEAN, "CDS", "plain intervals"),
        (GENE.format("+"), "gene", "has exon and CDS"),
        (GENE.format("+").replace("\t3\t", "\t2\t"), "exon", "as many"),
        (GENE.format("+").replace("40,", "41,"), "exon", "beyond"),
        ("chr\tstart\tend\tlength\tabs_summit\nc\t1\t2\t2\t1\n", None, "MACS"),
        ("#PeakID\tchr\tstart\tend\tstrand\np\t1\t5\t9\t+\n", None, "HOMER"),
        ("@HD\tVN:1.6\nc\t1\t9\t+\ttarget\n", None, "Picard"),
        ("##fileformat=VCFv4.2\n1\t5\t77\tA\tC\n", None, "VCF"),
        ("GeneID\tChr\tStart\tEnd\tStrand\ng\t1\t5\t9\t+\n", None, "SAF"),
        ("seqnames\tstart\tend\nc\t1\t9\n", None, "GRanges"),
        ("chr\tpos\tdepth\nc\t1\t9\n", None, "positions"),
        ("chromosome_name,start_position,end_position\n1,5,9\n", None, "BioMart"),
        ("seqid,source,type,start,end\nc,s,gene,5,9\n", None, "made from GFF"),
        ("c s gene 5 9 . + . ID=g\n", None, "made from GFF"),
        ("c\t.\tpeak\t1\t9\t.\t+\t.\n", None, "GFF without its ninth column"),
        (b"BAM\x01\x0b\0\0\0@HD\tVN:1.6\n@SQ\tSN:c\tLN:9\n\0", "CDS", "BAM, which holds reads"),
        ("@HD\tVN:1.6\nr\t0\tc\t1\t9\t2M\t*\t0\t0\tAC\tII\n", "CDS", "SAM, which holds reads"),
        ("chr1:5-9\n", None, "record:start-end"),
        (">a\nACGT\n", "CDS", "holds sequences"),
    ],
)
def test_refusals(write, content, feature, message):
    with pytest.raises(sd.InputError, match=message):
        read_annotation(write(content), feature)


def test_blocks(write):
    non_coding = GENE.format("+").replace("15\t52", "60\t60").replace("c\t", "d\t")
    path = write(non_coding + GENE.format("-"))
    assert intervals(read_annotation(path)) == [("d", 10, 60, False), ("c", 10, 60, True)]
    assert read_annotation(path, "exon").starts.tolist() == [10, 30, 50, 50, 30, 10]
    coding = read_annotation(path, "cds")
    assert intervals(coding) == [("c", 50, 52, True), ("c", 30, 35, True), ("c", 15, 20, True)]
    assert (coding.names, coding.record_names, coding.edges.tolist()) == (["g"], ["c"], [0, 3])


@each_shared("regions/*chr20*")
def test_public_files_equal_a_plain_split(path):
    text = gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()
    rows = [line.split("\t") for line in text.splitlines() if line.startswith("chr20")]
    annotation = read_annotation(path)
    assert intervals(annotation) == [(r[0], int(r[1]), int(r[2]), r[5:6] == ["-"]) for r in rows]
    summits = [int(r[1]) + int(r[9]) if "narrowPeak" in path.name else -1 for r in rows]
    assert annotation.summits.tolist() == summits


@needs_shared
@pytest.mark.skipif(not shutil.which("bedtools"), reason="bedtools is absent")
def test_exons_equal_those_of_bedtools():
    path = SHARED / "regions/refseq_chr20.bed.gz"
    theirs = subprocess.check_output(["bedtools", "bed12tobed6", "-i", path], text=True)
    rows = [line.split("\t") for line in theirs.splitlines()]
    expected = [(row[0], int(row[1]), int(row[2]), row[5] == "-") for row in rows]
    assert sorted(intervals(read_annotation(path, "exon"))) == sorted(expected)


def with_cells(cells, before="", header=""):
    return header.replace(" ", "\t") + "".join(f"c\t1\t2\t{before}{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "before", "header"),
    [
        ("-+", "a\t0\t", "chr start end gene score gene_strand\n"),
        ("-+", "a\t0\t", "#chrom start end name score x\n"),
        ("--", "", "chr start end orientation\n"),
        ("-+", "a\tb\tc\t", "chr start end x y z orientation\n"),
        ("+.", "", "chr start end flag\n"),
        ("--", "", ""),
        ("." * 50 + "-", "", ""),
        ("." * 50 + "-", "a\t", ""),
        ("." * 50 + "-", "a\t0\t", ""),
        (["-1", "1"], "a\t0\t", ""),
        (["Minus", "Plus"], "a\t0\t", ""),
        (["0", "1", "7"], "a\t0\t", ""),
    ],
)
def test_strands_are_known_by_their_cells(write, cells, before, header):
    found = read_annotation(write(with_cells(cells, before, header)))
    assert found.is_minus.tolist() == [cell in ("-", "-1", "Minus") for cell in cells]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_cells(["-", "+/-"], "a\t0\t"), "line 2 .* strand"),
        (with_cells("--x", "a\t0\t"), "line 3 .* strand"),
        (with_cells(["-1", "-1"], "a\t0\t"), "column 6 holds '-1'"),
        (with_cells(["1", "-1"]), "column 4 holds"),
        (with_cells("+-", header="chr start end change\n"), "column 4 holds"),
    ],
)
def test_doubtful_strands_are_refused(write, text, message):
    with pytest.raises(sd.InputError, match=message):
        read_annotation(write(text))


@pytest.mark.parametrize("first", ["c7\t\t", "c1", "chrX\t\t", "c1\tO\t1O", "d\tO\t1O\ta\t0\t-"])
@pytest.mark.parametrize("header", ["", HEADER])
def test_a_damaged_first_row_is_no_title(write, header, first):
    with pytest.raises(sd.InputError, match=f"line {1 + bool(header)}: .* is not a row"):
        read_annotation(write(f"{header}{first}\nc1\t10\t20\ta\t0\t+\n"))


@pytest.mark.parametrize("title", ["Peaks\t\t\t\t\t", "chr1 peaks", "chr\tfrom\tto"])
def test_a_title_is_no_damaged_row(write, title):
    assert intervals(read_annotation(write(f"{title}\n{CLEAN}"))) == INTERVALS


def test_a_first_row_that_lacks_a_named_column(write):
    with pytest.raises(sd.InputError, match=r"line 2: .* is not a row of BED"):
        read_annotation(write("start\tend\tchrom\n1\t5\n"), None)

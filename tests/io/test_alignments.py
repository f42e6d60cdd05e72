import gzip

import pytest
from Bio import AlignIO
from support import each_shared

import seqdice as sd

STOCKHOLM = "# STOCKHOLM 1.0\na AC.\nb ACg\nc A-g\n#=GC RF xx.\n\na T\nb T\nc G\n#=GC RF x\n//\n"
CLUSTAL = "CLUSTAL W\n\na  AC- 2\nb  ACG 3\nc  A-G 2\n   *  \n\na  T\nb  T\nc  G"
CODES = [[0, 1, 4, 3], [0, 1, 2, 3], [0, 4, 2, 2]]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (STOCKHOLM, [0, 1, 3]),
        ("My family\n" + STOCKHOLM, [0, 1, 3]),
        (CLUSTAL, [0, 1, 2, 3]),
        (CLUSTAL.replace("CLUSTAL W", "Kalign (2.0) alignment in ClustalW format"), [0, 1, 2, 3]),
        (" 3 4\nalpha     AC-T\nbeta two  ACGT\ngamma67890A-GG\n", [0, 1, 2, 3]),
        ("3 4\na_long_strain_name AC\nb AC\nc A-\n\n-T\nGT\nGG\n", [0, 1, 2, 3]),
        ("3 4\nfirst AC\n-T\nsecond AC\nGT\nthird A-\nGG\n", [0, 1, 2, 3]),
        (">aa_pred\nXXX\n>a\nACT\n>b\nACgT\n>c\nA-gG\n\0", [0, 1, 3]),
        (">a\nAC-T\n>b x\nAC\nGT\n>c\nA.GG", [0, 1, 2, 3]),
        (">a\nac-T\n>b\nacGT\n>c\na-GG", [0, 1, 2, 3]),
        (">a\nAC.T\n>b\nACgT\n>c\nA-gG", [0, 1, 3]),
        (">a\nACT\n>b\nACgT\n>c\nA-gG", [0, 1, 3]),
        ("# sites\nAC-T\n\nacgt \nA-GG\n", [0, 1, 2, 3]),
    ],
)
@pytest.mark.parametrize(
    "saved", [str.encode, lambda t: gzip.compress(t.replace("\n", "\r\n").encode("utf-16"))]
)
def test_formats(write, text, columns, saved):
    alignment = sd.read_alignment(write(saved(text)))
    assert (alignment.matches.tolist(), alignment.columns.tolist()) == (
        [[row[column] for column in columns] for row in CODES],
        columns,
    )


def test_flanks_and_annotation_rows(write):
    sites = ">ss_conf\n99\n>a\naaCACGTGtt\n>b\ngCACGTGaaa\n>c\nAACGTGaaaa\n"
    profile = sd.Profile.fit(write(sites))
    assert (profile.consensus, profile.counts[0].tolist()) == ("CACGTG", [1, 2, 0, 0])
    assert len(sd.read_alignment([b"CAGGtAAGT", b"CAGGTaAGT"]).columns) == 9


def test_residues_count_inserts_and_not_gaps(write):
    for rows in ("a-CgT", ".AC.T"), ("a-CgT", ".ACT"):
        alignment = sd.read_alignment(write(">x\n{}\n>y\n{}\n".format(*rows), "x.a2m"))
        assert (alignment.focused("x").residues("x").tolist(), alignment.columns.tolist()) == (
            [2, 4],
            [1, 2, 4],
        )


@pytest.mark.parametrize(
    "layout", [">a\n{}\n>b\n{}\n>c\n{}\n", "{}\n{}\n{}\n", "3 6\na {}\nb {}\nc {}\n"]
)
def test_a_dot_may_stand_for_the_first_row(write, caplog, layout):
    found = sd.read_alignment(write(layout.format("ACGTAC", "..A.-.", "......")))
    assert (
        found.matches.tolist()
        == sd.read_alignment([b"ACGTAC", b"ACAT-C", b"ACGTAC"]).matches.tolist()
    )
    assert "read as the first row's letter" in caplog.text


def test_dots_beside_a_spelled_row_and_an_unknown_letter(write):
    found = sd.read_alignment(write(">a\nACNTA\n>b\n..N.G\n>c\nACGTA\n"))
    assert found.matches[1].tolist() == [0, 1, 5, 3, 2]


def test_a_range_in_a_name_must_fit_the_sequence(cli, write):
    path = write(">A/Perth/16-2009\nMKV\n>P1/16-18\nMRV\n>x\nLKV\n")
    for focus, first in (("A/Perth/16-2009", "1 M 2 K"), ("P1", "16 M 17 R")):
        assert cli("couplings", path, "--focus", focus).stdout.startswith(first)


def test_case_alone_drops_no_column(write):
    assert len(sd.read_alignment(write(">a\ncagGTAAGT\n>b\naagGTGAGT\n")).columns) == 9
    assert len(sd.read_alignment(write(">a\ncagGTAAGT\n>b\naagGTGAGT\n", "x.a2m")).columns) == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nACG\n>b\nAC\n>c\nACG\n", "'b' has 2 columns and 'a' has 3"),
        ("ACG\nACG\n\nAC\n", "'line 4' has 2 columns"),
        (STOCKHOLM.replace("b ACg", "b AC"), "line 3: unexpected number"),
        (STOCKHOLM[:-3], "terminator"),
        (STOCKHOLM * 2, "holds 2 alignments"),
        (CLUSTAL.replace("ACG 3", "AC"), "line 4"),
        (">a\nACGT\n>b\nACGE\n", "'b', column 4: 'E' is not a DNA letter"),
        ("", "no sequences"),
        ("3 4\na ACGT\nb ACGT\n", "PHYLIP of 3 rows and 4 columns, but"),
        (">a\nACGT\n>b\nCGT.\n", "a dot could be a gap, or"),
        (">a\nAC\n\0>b\nAC\n\0", "several alignments"),
        ("#NEXUS\nbegin data;\n", "is NEXUS, not aligned FASTA"),
        ("!!AA_MULTIPLE_ALIGNMENT 1.0\n", "is MSF"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(sd.InputError, match=message):
        sd.read_alignment(write(text))


@each_shared("formats/stockholm/*")
def test_public_files(path):
    if path.name == "funny.sth":
        with pytest.raises(sd.InputError, match=r"line \d+"):
            sd.read_alignment(path)
        return
    ours, theirs = sd.read_alignment(path), sd.read_alignment(AlignIO.read(path, "stockholm"))
    assert (ours.names, ours.codes.tolist()) == (theirs.names, theirs.codes.tolist())
    assert str(ours.alphabet) == ("rna" if path.name.startswith(("rfam", "simple")) else "protein")
    assert sd.Profile.fit(ours).probabilities.min() > 0


def test_an_alignment_without_match_columns_says_so():
    alignment = sd.read_alignment([b"A--", b"-C-", b"--G"])
    for job in (alignment.weights, alignment.sequences, lambda: alignment.weights("identity")):
        with pytest.raises(sd.InputError, match="lower occupancy"):
            job()

import gzip

import numpy as np
import pytest
from Bio import motifs
from support import each_shared

import seqdice as sd

MEME = "MEME version 4\nALPHABET= ACGT\nMOTIF m alt\nletter-probability matrix: w= 2 nsites= 4\n"
ROWS = "0.25 0.75 0 0\n0 0 0.5 0.5\n"


@pytest.mark.parametrize(
    "text",
    [
        ">m alt\nA [1 0]\nC [3 0]\nG [0 2]\nT [0 2]\n",
        "Title\n\n>m\talt\r\nt\t0\t2\r\ng\t0\t2\r\nc\t3\t0\r\na\t1\t0",
        "Title\n1,0\n3,0\n0,2\n0,2\n,\n",
        "A| 1,0 0\nC| 3,0 0\nG| 0 2\nT| 0 2\n",
        MEME + ROWS + "URL x\n",
        "# T G C A\n0 0 3 1\n2 2 0 0\n",
        "# A C G T\n1 0\n3 0\n0 2\n0 2\n",
        ">m\nC 1 3 0 0\nK 0 0 2 2\n",
        ",0,1\nA,1,0\nC,3,0\nG,0,2\nT,0,2\n",
        "A | 1 0\nC | 3 0\nG | 0 2\nT | 0 2\n//\n",
        ">m\n1\t3\t0\t0\n0\t0\t2\t2\n",
        "AC  m\nXX\nID  alt\nP0  A  C  G  T\n01  1  3  0  0  C\n02  0  0  2  2  K\nXX\n//\n",
        "TF\tT1\nMotif\tnone\nPos\tA\tC\tG\tT\n\nMotif\tm\nPos\tA\tC\tG\tT\n1\t1\t3\t0\t0\n"
        "2\t0\t0\t2\t2\n",
        '"","T","G","C","A"\n"1",0,0,3,1\n"2",2,2,0,0\n',
        MEME.replace("= ACGT", ' "x" DNA-LIKE\n*****\nA ~ T\nC ~ G\n*****') + ROWS,
        MEME.replace("alt", "NoDescription").replace(
            "letter-", "-----\nMotif m Description\n-----\nletter-"
        )
        + ROWS,
        MEME.replace("= ACGT", ' "x"\nT "t" ~ A "a"\nC ~ G\nN = ACGT\nEND ALPHABET') + ROWS,
        MEME.replace("letter-", "log-odds matrix:\n-1 2 3 4\nletter-") + ROWS,
    ],
)
def test_layouts(write, text):
    (motif,) = sd.read_motifs(write(text, "m.txt"))
    assert motif.probabilities.tolist() == [[0.25, 0.75, 0, 0], [0, 0, 0.5, 0.5]]
    assert (motif.name, motif.sites, str(motif.alphabet)) == ("m", 4, "dna")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">m\nA [1 0]\nC [3]\n", "line 3: there are 1 numbers"),
        (">m\nA [1 -2]\n", "line 2: -2 is negative"),
        (">m\nA [1]\nC [3]\nG [0]\n", "line 1: motif 'm' has 3 rows"),
        (">m\n1 0\n1 0\n1 0\n1 0\n", "column 2 of 'm' is all 0"),
        (">chr\nACGT\n", "line 2: 'ACGT' is not a number"),
        (MEME + ROWS[:14], "line 4: the matrix has 1 rows"),
        (MEME + ROWS.replace("0.5 0.5", "0.5 0.2"), "line 6: the probabilities sum to 0.7"),
        (MEME + ROWS + "MOTIF n\n", "line 7: motif 'n' needs"),
        ("", "no motifs"),
        (">m\nA [1]\nC [3]\n", "has 2 rows"),
        (">m\n1 7 1 1\n1 1 7 1\n7 1 1 1\n1 1 1 7\n", "a row for each position, or one for each"),
        (">m\n1 7 1 1\n1 1 70 1\n7 1 1 1\n", "3 rows of 4"),
        (">m\n-1 7 1 1\n1 1 7 1\n", "not log-odds"),
        ("P0 A C G T\n01 1 2 3 4\n03 1 2 3 4\n", "line 3: the positions are not in order"),
        ("P0 A C G T\n01 1 2 3 4\nO2 1 2 3 4\n03 1 2 3 4\n", "line 4: this row is cut off"),
        ("<?xml version='1.0'?>\n<STREME version='5'>", "XML.*meme2meme"),
        ("Pos\tA\tC\tG\tT\n1\t0.7\t0.1\t0.1\t\n", "line 2: there are 4 numbers"),
        ("HMMER3/f [3.3]\nNAME x\n", "HMMER"),
        ("# STOCKHOLM 1.0\na ACGT\n//\n", "Stockholm.*seqdice profile"),
        (">m\nA\t1,234\t2\n", "decimals or thousands"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(sd.InputError, match=message):
        sd.read_motifs(write(text))


@pytest.mark.parametrize(("suffix", "kind"), [("meme", "minimal"), ("jaspar", "jaspar")])
def test_writing_does_not_round(tmp_path, suffix, kind):
    profile = sd.Profile(sd.Dirichlet([0.2] * 4).sample(9, rng=0), "width", alt_name="x", sites=7)
    sd.write_motifs([profile, profile], path := tmp_path / f"m.{suffix}")
    copy = sd.read_motifs(path)[1]
    np.testing.assert_allclose(copy.probabilities, profile.probabilities, rtol=1e-13)
    assert (copy.alt_name, copy.sites) == ("x", pytest.approx(7))
    with open(path) as file:
        assert len(motifs.parse(file, kind)[1]) == 9


@each_shared("motifs/*")
def test_public_files(path):
    ours = sd.read_motifs(path)
    kind = "minimal" if "meme" in path.name else "pfm" if path.suffix == ".pfm" else "jaspar"
    with open(path) as file:
        for own, theirs in zip(ours, motifs.parse(file, kind), strict=True):
            table = np.array([theirs.pwm[letter] for letter in own.alphabet.letters]).T
            np.testing.assert_allclose(
                own.probabilities, table, atol=0.04
            )  # Biopython rounds to counts


@pytest.mark.parametrize("consensus", ["CGAT", "TGACTCA", "ACGT" * 5, "AAAC" * 5])
def test_homer(write, consensus):
    rows = ("\t".join("0.97" if own == base else "0.01" for base in "ACGT") for own in consensus)
    text = f">{consensus}\tAP-1(bZIP)/Homer\t6.1\t-12.0\t0\n" + "\n".join(rows) + "\n"
    found = sd.read_motifs(write(text * 2))
    assert [(m.consensus, m.alt_name, m.sites) for m in found] == [
        (consensus, "AP-1(bZIP)/Homer", None)
    ] * 2


def test_log_odds_alone(write):
    table, background = sd.Dirichlet([2] * 4).sample(5, rng=0), np.array([0.3, 0.2, 0.2, 0.3])

    def rows(scores):
        return "".join(" ".join(map(str, row)) + "\n" for row in scores)

    meme = "MEME version 4\nBackground letter frequencies\nA 0.3 C 0.2\nG 0.2 T 0.3\nMOTIF m\n"
    meme += "log-odds matrix: alength= 4 w= 5\n" + rows((100 * np.log2(table / background)).round())
    for text in (meme, ">m\n" + rows(np.log(4 * table))):
        np.testing.assert_allclose(sd.read_motifs(write(text))[0].probabilities, table, rtol=0.01)


def test_other_programs_can_read_what_is_written(tmp_path):
    sd.write_motifs(sd.Profile([[1, 0, 0, 0]], sites=12.7), path := tmp_path / "m.meme")
    with open(path) as file:
        assert motifs.parse(file, "minimal")[0].num_occurrences == 13
    sd.write_motifs(sd.Profile([[0.75, 0.25]], alphabet=sd.Alphabet("1T")), path)
    assert 'ALPHABET "custom"\nT\n1\nEND ALPHABET' in path.read_text()
    (copy,) = sd.read_motifs(path)
    assert (copy.alphabet.letters, copy.probabilities.tolist()) == ("T1", [[0.25, 0.75]])


def test_compressed_output(tmp_path):
    sd.write_motifs(sd.Profile([[1, 0, 0, 0]]), path := tmp_path / "m.jaspar.gz")
    assert gzip.decompress(path.read_bytes()).startswith(b">motif\nA [ 100 ]")


def test_a_second_name_of_several_words_is_read_back(tmp_path):
    sd.write_motifs(sd.Profile([[0.25] * 4], "a", alt_name="two words"), tmp_path / "a.meme")
    assert sd.read_motifs(tmp_path / "a.meme")[0].alt_name == "two words"


def test_motifs_of_unlike_strands_are_written_with_a_warning(tmp_path):
    motifs = [sd.Profile([[0.25] * 4], name, strand=name) for name in ("forward", "both")]
    with pytest.warns(sd.InputWarning, match="written with both"):
        sd.write_motifs(motifs, tmp_path / "a.meme")

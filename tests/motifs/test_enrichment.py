import gzip
import json

import numpy as np
import pytest
from support import SHARED, needs_shared, random_text, reverse_complement

import seqdice as sd
from seqdice.motifs.best_sites import NO_SITE, best_sites
from seqdice.motifs.matched_test import log_upper_tail
from seqdice.motifs.record_set import RecordSet

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
SITE = "TGACCTAG"


def motif(word, letters="ACGT", **keywords):
    rows = np.array([[letter == other for other in letters] for letter in word])
    return sd.Profile(0.9 * rows + 0.1 / len(letters), word, **keywords)


def records(count, length=60, gc=0.5, seed=0):
    """`length` and `gc` are numbers, or one for each record."""
    rng = np.random.default_rng(seed)
    shapes = zip(np.broadcast_to(length, count), np.broadcast_to(gc, count), strict=True)
    letters = np.frombuffer(b"ATCG", np.uint8)
    return [letters[2 * (rng.random(n) < p) + rng.integers(2, size=n)].tobytes() for n, p in shapes]


def planted(texts, word=SITE, at=26):
    return [text[:at] + word.encode() + text[at + len(word) :] for text in texts]


def fasta(texts):
    return b"".join(b">r%d\n%s\n" % pair for pair in enumerate(texts))


DECOYS = [motif(random_text(6 + seed % 5, seed=seed)) for seed in range(100)]


@pytest.mark.parametrize(
    ("alphabet", "letters", "width"),
    [("dna", "ACGT", 1), ("dna", "ACGT", 8), ("dna", "ACGT", 21), ("protein", AMINO_ACIDS, 5)],
)
def test_best_sites_against_plain_sums(level, alphabet, letters, width):
    rng = np.random.default_rng(0)
    gapped = 9 * letters + "-"
    texts = [random_text(length, gapped, length) for length in [1, 5, 8, 21, 22, 50, 300]]
    held = RecordSet.read(sd.Sequences([text.encode() for text in texts], alphabet), 1)
    scores = rng.normal(size=(19, width, len(letters)))
    both = [alphabet == "dna" and index % 2 == 0 for index in range(len(scores))]
    found = best_sites(scores, both, held, rng.random((len(texts), 2)), lambda: None)
    for index, matrix in enumerate(scores):
        for record, text in enumerate(texts):
            windows = [text[at : at + width] for at in range(len(text) - width + 1)]
            windows = [window for window in windows if "-" not in window]
            windows += [reverse_complement(window) for window in windows if both[index]]
            loss = found.losses[index, record]
            if not windows:
                assert loss == NO_SITE
                continue
            best = max(matrix[range(width), list(map(letters.index, w))].sum() for w in windows)
            bits = found.top_bits[index] - loss * found.bits_per_loss[index]
            assert bits == pytest.approx(best, abs=0.02)
            site = text[found.places[index, record] :][:width]
            sites = [site, reverse_complement(site)] if both[index] else [site]
            there = max(matrix[range(width), list(map(letters.index, w))].sum() for w in sites)
            assert there == pytest.approx(best, abs=0.02)


@pytest.mark.parametrize(
    ("trials", "chances"), [([40, 9], [0.25, 0.5]), ([300, 100], [0.03, 0.75]), ([4], [0.2])]
)
def test_the_tail_against_a_convolution(trials, chances):
    exact = np.ones(1)
    for chance in np.repeat(chances, trials):
        exact = np.convolve(exact, [1 - chance, chance])
    tail = exact[::-1].cumsum()[::-1]
    successes = np.flatnonzero((tail < 0.3) & (tail > 1e-280))
    repeated = (len(successes), 1)
    log_p = log_upper_tail(successes, np.tile(trials, repeated), np.tile(chances, repeated))
    assert log_p == pytest.approx(np.log(tail[successes]), abs=0.15)


@pytest.mark.parametrize("control", [None, records(900, 150, seed=1), records(100, seed=1)])
def test_a_planted_motif_is_first(control):
    peaks = records(300)
    peaks[:150] = planted(peaks[:75]) + planted(peaks[75:150], reverse_complement(SITE))
    table = sd.enriched_motifs([*DECOYS, motif(SITE)], peaks, control)
    assert table["motif"][0] == SITE
    assert table["q"][0] < 1e-6
    assert table["hits"][0] / table["records"][0] == pytest.approx(0.5, abs=0.1)
    assert table["ratio"][0] > 5
    assert (np.diff(table["log10_p"]) >= 0).all()


def test_ranks_survive_underflow():
    peaks = planted(records(2000))
    peaks[:1200] = planted(peaks[:1200], "CCGATTAC", 5)
    table = sd.enriched_motifs([motif("CCGATTAC"), motif(SITE)], peaks)
    assert table["p"].tolist() == [0, 0]
    assert table["motif"].tolist() == [SITE, "CCGATTAC"]


def spread(low, high, count=1000):
    return np.linspace(low, high, count)


@pytest.mark.parametrize(
    ("source", "control"),
    [
        pytest.param({}, None, id="shuffles"),
        pytest.param({"length": spread(8, 200).astype(int), "gc": spread(0.8, 0.2)}, None),
        pytest.param({}, {}, id="alike"),
        pytest.param({"length": 150}, {"length": 50}, id="longer"),
        pytest.param({"length": spread(40, 300).astype(int)}, {"length": 66}, id="uneven"),
        pytest.param({"gc": spread(0.45, 0.7)}, {"gc": spread(0.3, 0.55)}, id="GC"),
    ],
)
def test_nothing_is_enriched_by_chance_length_or_gc(source, control):
    controls = None if control is None else records(1000, **control, seed=1)
    table = sd.enriched_motifs(DECOYS, records(1000, **source), controls, grouped=False)
    assert table["q"].min() > 0.05
    assert np.mean(table["p"] < 0.05) <= 0.08
    assert np.mean(table["central_p"] < 0.05) <= 0.15  # the decoys share records, so this varies


def test_copies_are_no_evidence():
    peaks = records(100) + planted(records(1, seed=1)) * 50
    assert sd.enriched_motifs(motif(SITE), peaks)["p"][0] > 0.05


@pytest.mark.parametrize(("at", "centrality"), [(26, 1), (13, 0), (0, -1)])
def test_centrality(at, centrality):
    table = sd.enriched_motifs(motif(SITE), planted(records(200), at=at))
    assert table["centrality"][0] == pytest.approx(centrality, abs=0.06)
    assert (table["central_p"][0] < 0.01) == (centrality == 1)


def test_tied_sites_favour_no_place():
    table = sd.enriched_motifs(motif("AC"), records(2000, 100))
    assert abs(table["centrality"][0]) < 0.05


def test_families():
    motifs = [motif(SITE[1:], alt_name="short"), motif("GGGCATTA"), motif(SITE, alt_name="whole")]
    peaks = planted(records(100))
    table = sd.enriched_motifs(motifs, peaks)
    assert len(table) == 2
    assert {table["alt_name"][0], table["similar"][0]} == {"short", "whole"}
    every = sd.enriched_motifs(motifs, peaks, grouped=False)
    assert every["family"].tolist() == [table["motif"][0]] * 2 + ["GGGCATTA"]
    assert every["q"][0] == table["q"][0]


def test_a_piece_of_a_long_motif_joins_it_and_a_cofactor_does_not():
    long, cofactor = "TGACCTAGGCATTCAGACTG", "CCGATAAG"
    peaks = planted(records(300, 100), long, 20)
    peaks[:90] = planted(peaks[:90], cofactor, 60)
    motifs = [motif(long), motif(long[6:12]), motif(cofactor)]
    table = sd.enriched_motifs(motifs, peaks)
    assert table["motif"].tolist() == [long, cofactor]
    assert (table["overlapping"].tolist(), set(table["similar"])) == ([long[6:12], ""], {""})


def test_strands():
    peaks = planted(records(100), reverse_complement(SITE))
    rna = motif(SITE, alphabet="rna")
    assert sd.enriched_motifs(rna, peaks)["p"][0] > 0.05
    assert sd.enriched_motifs(rna, peaks, strand="both")["p"][0] < 1e-20
    assert sd.enriched_motifs(motif(SITE), peaks, strand="forward")["p"][0] > 0.05


def test_protein():
    texts = [random_text(50, AMINO_ACIDS, seed).encode() for seed in range(80)]
    motifs = [motif(word, AMINO_ACIDS) for word in ["MKVLA", "WDHCY"]]
    for control in None, texts[40:]:
        table = sd.enriched_motifs(motifs, planted(texts[:40], "WDHCY"), control)
        assert table["motif"][0] == "WDHCY"
        assert (table["q"] < 0.01).tolist() == [True, False]
    with pytest.raises(sd.InputError, match="the control looks like DNA"):
        sd.enriched_motifs(motifs, texts, records(50))


def test_threads_change_nothing():
    one, three = (sd.enriched_motifs(DECOYS, records(100), threads=n) for n in (1, 3))
    assert one.to_text() == three.to_text()


@pytest.mark.parametrize(
    ("source", "control", "message"),
    [
        (records(2), None, "too few records"),
        (records(50, 4), None, "too short"),
        (records(50, 7), None, "too short for any of the motifs"),
        (records(1, 200_000), None, "genome"),
        (records(50), records(1, 200_000), "the control: .* genome"),
        (records(50), records(2), "the control: there are too few"),
        (
            records(50),
            [b"MKVLEEF"] * 5,
            "not a DNA letter. It must have the alphabet of the motifs",
        ),
        (records(200, 200, 0.7), records(200, 200, 0.3), "too few records of like length and GC"),
    ],
)
def test_bad_input(source, control, message):
    with pytest.raises(sd.InputError, match=message):
        sd.enriched_motifs(motif(SITE), source, control)


def test_what_is_left_out_is_said(caplog):
    with pytest.warns(sd.InputWarning, match="longer than every unbroken run"):
        table = sd.enriched_motifs([motif(SITE), motif(SITE * 9)], records(50), grouped=False)
    assert table["hits"][table["motif"] == SITE * 9].tolist() == [0]
    sd.enriched_motifs(motif(SITE), records(300, 200, 0.55), records(300, 100, 0.4, seed=1))
    assert "cut to their middle 50%" in caplog.text
    assert "The rest were left out" in caplog.text
    with pytest.warns(sd.InputWarning, match="too few to show much"):
        sd.enriched_motifs(motif(SITE), records(300), records(10, seed=1))


def test_the_command(cli, write, tmp_path):
    sd.write_motifs(
        [motif(SITE), motif(SITE[1:]), motif("GGGCATTA")], motifs := tmp_path / "m.meme"
    )
    peaks = write(fasta(planted(records(100))))
    assert len(cli("enrich", motifs, peaks).stdout.splitlines()) == 3
    rows = json.loads(cli("enrich", motifs, peaks, "--all-motifs", "--json", "--seed=1").stdout)
    expected = sd.enriched_motifs(motifs, peaks, rng=1, grouped=False)
    assert [row["p"] for row in rows] == expected["p"].tolist()
    assert "No motif is enriched" in cli("enrich", motifs, peaks, "--control", peaks).stderr
    control = write(fasta(records(9)))
    assert (
        "also an input" in cli("enrich", motifs, peaks, "--control", control, "-o", control).stderr
    )
    assert "standard input" in cli("enrich", motifs, "-", "--control", "-").stderr


def test_regions_of_input_and_control(cli, write, tmp_path):
    sd.write_motifs(motif(SITE), motifs := tmp_path / "m.meme")
    unbound = records(100, seed=1)
    genome = write(fasta([b"".join(planted(records(100)) + unbound)]))
    lines = [f"r0\t{start}\t{start + 60}\n" for start in range(0, 12_000, 60)]
    command = [
        "enrich",
        motifs,
        genome,
        "--json",
        "--regions",
        write("".join(lines[:100]), "a.bed"),
    ]
    by_regions = cli(*command, "--control-regions", write("".join(lines[100:]), "b.bed")).stdout
    assert by_regions == cli(*command, "--control", write(fasta(unbound))).stdout
    assert json.loads(by_regions)[0]["q"] < 1e-10


NAMED_SETS = ["Klf1", "JunD", "CTCF", "ELK1", "FOXA1", "GABPA", "MYC", "REST", "USF1"]


@pytest.fixture(scope="module")
def jaspar():
    return sd.read_motifs(SHARED / "peaks/JASPAR2024_vertebrates.jaspar.gz")


@needs_shared
@pytest.mark.filterwarnings("ignore:Motifs longer")
@pytest.mark.parametrize(
    ("name", "factor"),
    [
        (name, name.upper())
        for name in ["Klf1", "JunD", "CTCF", "ELK1", "FOXA1", "GABPA", "MYC", "REST", "USF1"]
    ]
    + [("TFAP2A_selex", "TFAP2A"), ("MafK", "MAFF")],  # JASPAR's MAFF is the small Mafs' half site
)
def test_real_peaks(jaspar, name, factor):
    table = sd.enriched_motifs(jaspar, SHARED / f"peaks/{name}.fa.gz")
    assert factor in [table["alt_name"][0], *table["similar"][0].split(",")]


@needs_shared
def test_halves_of_real_peaks(jaspar):
    entries = gzip.decompress((SHARED / "peaks/ELK1.fa.gz").read_bytes()).split(b">")[1:]
    peaks = [b"".join(entry.splitlines()[1:]) for entry in entries]
    assert sd.enriched_motifs(jaspar, peaks[::2], peaks[1::2])["q"].min() > 0.05


def test_the_plot_shows_what_is_enriched(cli, write, tmp_path):
    motifs = [motif(SITE, alt_name="a$b$"), motif("GGGCATTA")]
    peaks = planted(records(100))
    table = sd.enriched_motifs(motifs, peaks)
    logo, bars, *_ = sd.plot.enrichment(table, motifs).axes
    assert logo.get_title("left").startswith(rf"a\$b\$ ({SITE}): q = ")
    shares = [bar.get_width() for bar in bars.patches]
    assert shares == pytest.approx([table["expected"][0], table["hits"][0]])
    with pytest.raises(sd.InputError, match="not among these profiles"):
        sd.plot.enrichment(table, motifs[1:])
    sd.write_motifs(motifs, known := tmp_path / "known.meme")
    for texts, text in (peaks, "% of records"), (records(100), "No motif is enriched"):
        cli("enrich", known, write(fasta(texts)), "--plot", picture := tmp_path / "a.svg")
        assert text in picture.read_text()

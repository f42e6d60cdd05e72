import io
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control
from support import LAMBDA, random_text, reverse_complement, tiny_blocks

import seqdice as sd
from seqdice.motifs import p_values as significance
from seqdice.motifs import scanner


def random_motif(width, seed=0, size=4):
    return sd.Profile(sd.Dirichlet([0.5] * size).sample(width, rng=seed), f"m{seed}")


def random_background(order):
    return sd.MarkovModel(sd.Dirichlet([2] * 4).sample(4**order, rng=order))


def enumerated(motif, background, step):
    """Every word, its score and its p-value."""
    width, order = len(motif), background.order
    words = np.array(list(product(range(4), repeat=width)))
    joint = background.stationary()
    for length in range(order, width):
        joint = (joint[:, None] * background.transitions[np.arange(4**length) % 4**order]).ravel()
    joint = joint.reshape(4**width, -1).sum(axis=1)
    odds = motif.probabilities[::step, ::step] / background.composition()
    scores = np.log2(odds)[np.arange(width), words].sum(axis=1)
    ranks = np.argsort(-scores)
    p = joint[ranks].cumsum()[np.searchsorted(-scores[ranks], 1e-9 - scores) - 1]
    return np.frombuffer(b"ACGTN", np.uint8)[np.c_[words, [4] * len(words)]].tobytes(), scores, p


@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize("width", [1, 2, 3, 5, 8])
@pytest.mark.parametrize("limit", [1, 0.01])
@pytest.mark.filterwarnings("ignore::seqdice.InputWarning")  # no word of 1 letter has p = 0.01
def test_p_values_match_enumeration(order, width, limit):
    motif, background = random_motif(width), random_background(order)
    for strand, step in (("+", 1), ("-", -1)):
        text, scores, p = enumerated(motif, background, step)
        hits = sd.scan(motif, text, limit, background)
        hits, expected = hits[hits["strand"] == strand], np.flatnonzero(p <= limit + 1e-12)
        assert np.array_equal(hits["start"], expected * (width + 1))
        np.testing.assert_allclose(hits["score_bits"], scores[expected], atol=1e-9)
        np.testing.assert_allclose(hits["p"], p[expected], rtol=1e-9)


@pytest.mark.parametrize("order", [0, 1, 3])
def test_p_values_on_the_grid(monkeypatch, order):
    monkeypatch.setattr(significance, "_MOST_WORDS", 1)
    motif, background = random_motif(8), random_background(order)
    text, scores, p = enumerated(motif, background, 1)
    hits = sd.scan(motif, text, 0.05, background, strand="forward")
    words = hits["start"] // 9
    assert np.median(np.abs(hits["p"] / p[words] - 1)) < 0.002
    np.testing.assert_allclose(hits["score_bits"], scores[words], atol=1e-9)
    assert set(np.flatnonzero(p < 0.049)) <= set(words) <= set(np.flatnonzero(p < 0.051))


@pytest.mark.parametrize("width", [12, 25])
def test_the_hit_rate_is_nominal(width):
    background = random_background(3)
    text = background.sample(3_000_000, rng=0).encode()
    hits = sd.scan(random_motif(width), text, 1e-3, background)
    for strand in "+-":
        assert (hits["strand"] == strand).sum() == pytest.approx(3000, rel=0.08)


@pytest.mark.parametrize("block", [37, 5000])
def test_no_hit_is_lost(level, monkeypatch, block):
    monkeypatch.setattr(scanner, "_HITS_AT_ONCE", 100)
    motifs = [random_motif(width, seed) for seed, width in enumerate([*range(3, 36), 60])]
    records = {
        "a": random_text(2500),
        "b": "",
        "c": random_text(400, "ACGT" * 9 + "N"),
        "d": "A" * 99,
    }
    with tiny_blocks(block):
        hits = sd.scan(motifs, records, 0.02, "uniform", threads=2)
    table = hits.to_pandas()
    assert table.equals(table.sort_values(["record", "start"], kind="stable"))
    for motif in motifs:
        own, width, windows = table[table.motif == motif.name], len(motif), {}
        scores = [
            dict(zip("ACGT", row, strict=True)) for row in np.log2(4 * motif.probabilities).tolist()
        ]
        for name, text in records.items():
            for at in range(len(text) - width + 1):
                if "N" not in (word := text[at : at + width]):
                    for strand, match in (("+", word), ("-", reverse_complement(word))):
                        windows[name, at, strand, match] = sum(map(dict.get, scores, match))
        found = set(zip(own.record, own.start, own.strand, own.match, strict=True))
        least = own.score_bits.min() + 0.1 * (width > 8) - 1e-9  # the grid blurs the threshold
        assert len(found) == len(own)
        assert {key for key, score in windows.items() if score >= least} <= found <= set(windows)
        every_p = np.pad(own.p, (0, len(windows) - len(own)), constant_values=1)
        np.testing.assert_allclose(own.q, false_discovery_control(every_p)[: len(own)])


def test_the_background_applies_to_the_letter_as_written():
    hits = sd.scan(sd.Profile([[0.8, 0.1, 0.05, 0.05]]), b"T", 1, [0.1, 0.2, 0.3, 0.4])
    assert hits["score_bits"][hits["strand"] == "-"] == pytest.approx([1])


TATA = sd.Profile([np.where(np.array(list("ACGT")) == base, 0.91, 0.03) for base in "TATAAAAT"])


@pytest.mark.parametrize("length", [20_000, 500_000])
def test_skewed_noise_gives_no_discoveries(length):
    noise = random_text(length, p=[0.4, 0.1, 0.1, 0.4]).encode()
    assert (sd.scan(TATA, noise, 1e-3, "uniform")["q"] < 0.05).sum() > length / 2000
    hits = sd.scan(TATA, noise, 1e-2)
    assert len(hits) < 1.2 * 2e-2 * length
    assert hits["q"].min() > 0.2


def test_shuffled_protein_gives_no_discoveries():
    letters, shares = "ACDEFGHIKLMNPQRSTVWY", sd.Dirichlet([2] * 20).sample(rng=0)
    motif = sd.Profile(sd.Dirichlet(10 * shares).sample(30, rng=0))
    noise = random_text(200_000, letters, p=shares).encode()
    assert sd.scan(motif, noise, 1e-4, "uniform")["q"].min() < 0.01
    assert sd.scan(motif, noise, 1e-4)["q"].min() > 0.1


def test_a_short_input_is_not_its_own_background():
    text = b"GCGC" + b"TATAAAAT" * 5 + random_text(150).encode()
    ratios = sd.scan(TATA, text)["p"] / sd.scan(TATA, text, background="uniform")["p"]
    assert len(ratios) == 5
    assert (ratios < 2).all()


@pytest.mark.parametrize(("site", "length"), [("TGACTCA", 100), ("TGACTCAG", 20)])
def test_a_motif_in_every_record_is_still_found(site, length):
    motif = sd.Profile([np.where(np.array(list("ACGT")) == base, 0.97, 0.01) for base in site])
    peaks = [(random_text(length - len(site), seed=n) + site).encode() for n in range(2000)]
    assert len(set(sd.scan(motif, peaks)["record"])) == 2000


def test_the_background_of_a_pipe_or_a_generator(spawn, write):
    records = [random_text(3000, seed=seed, p=[0.4, 0.1, 0.1, 0.4]) for seed in range(3)]
    texts = [text.encode() for text in records]
    expected = sd.scan(TATA, texts, 1e-2)
    with tiny_blocks(100):
        assert sd.scan(TATA, iter(texts), 1e-2).to_pandas().equals(expected.to_pandas())
    TATA.save(motif := write("", "tata.npz"))
    fasta = b"".join(b">r\n%b\n" % text for text in texts)
    output, messages = spawn("scan", motif, "-", "-p", 1e-2).communicate(fasta)
    np.testing.assert_allclose(pd.read_table(io.BytesIO(output))["p-value"], expected["p"])
    assert b"Background: order 2, fitted to the input, both strands; A 0.38" in messages


def test_motifs_from_files_get_a_pseudocount(write):
    rows = (f"{base} {[20 * (own == base) for own in 'ACGTACGATCAG']}" for base in "ACGT")
    path = write("\n".join(rows).replace(",", ""))
    for motifs in (path, sd.read_motifs(path)):
        assert sd.scan(motifs, b"ACGTACGATCAT")["start"].tolist() == [0]
    assert len(sd.scan(path, b"ACGTACGATCAT", pseudocount=0)) == 0


def test_rna_and_stranded_files_have_one_strand(write, tmp_path):
    rna = sd.Profile(TATA.probabilities, "rna", "rna")
    sd.write_motifs(sd.Profile(TATA.probabilities, "plus", strand="forward"), tmp_path / "m.meme")
    sd.read_motifs(tmp_path / "m.meme")[0].save(tmp_path / "m.npz")
    motifs, text = [rna, tmp_path / "m.meme", TATA, tmp_path / "m.npz"], b"CCATTTTATACCTATAAAAT"
    hits = sd.scan(motifs, text, background="uniform")
    assert hits["motif"][hits["strand"] == "-"].tolist() == ["motif"]
    assert hits["q"] == pytest.approx([13 / 4**8] * 5)  # 1 of 13 windows, or 2 of 26
    assert len(sd.scan(motifs, text, strand="both")) == 8


def test_a_motif_that_can_have_no_hit_is_named(cli, write):
    with pytest.warns(sd.InputWarning, match=r"best word has p > 1e-09.*\(motif\)") as caught:
        assert len(sd.scan(TATA, b"TATAAAAT", 1e-9)) == 0
    assert caught[0].filename == __file__
    with pytest.warns(sd.InputWarning, match="longer than every unbroken run"):
        assert len(sd.scan(TATA, [b"TATA", b"TATANAAAT"])) == 0
    TATA.save(motif := write("", "tata.npz"))
    assert "longer than every" in cli("scan", motif, write(">a\nTATA\n")).stderr


def test_zeros_and_pseudocounts():
    motif = sd.Profile([[1, 0, 0, 0], [0, 0.5, 0.5, 0]], sites=3)
    assert sd.scan(motif, b"ACCG", 1, "uniform", strand="forward")["score_bits"].tolist() == [3]
    smoothed = sd.scan(motif, b"CC", 1, "uniform", strand="forward", pseudocount=1)
    assert smoothed["score_bits"] == pytest.approx([np.log2(0.25 * 1.75)])


def test_protein():
    motif = random_motif(7, size=20)
    hits = sd.scan(motif, f"MKX{motif.consensus}W".encode(), 1e-6)
    assert (hits["start"].tolist(), hits["match"].tolist()) == ([3], [motif.consensus])


def test_an_order_too_high_gives_way_to_its_highest_that_fits(caplog):
    model, motif = sd.MarkovModel.fit(LAMBDA, 9), random_motif(10)
    words = model.stationary().reshape(4**7, 4, 4).sum(axis=2)
    lower = sd.MarkovModel(words / words.sum(axis=1, keepdims=True))
    expected = sd.scan(motif, LAMBDA, background=lower)["p"]
    assert not caplog.text
    assert len(expected) > 0
    np.testing.assert_allclose(sd.scan(motif, LAMBDA, background=model)["p"], expected)
    assert "order 9; p-values use its order 7" in caplog.text


def test_commands(cli, write, tmp_path):
    sites = write("".join(f"{site}\n" for site in random_motif(10).sample(50, rng=0)), "=site.txt")
    assert "50 dna sequences" in cli("profile", sites, "--plot", tmp_path / "logo.png").stdout
    cli("profile", sites, "-o", motifs := tmp_path / "m.jaspar")
    cli("background", LAMBDA, "-m2", "-o", background := tmp_path / "bg")
    hits = sd.scan(motifs, LAMBDA, 1e-3, background)
    command = "scan", motifs, LAMBDA, "-p", 1e-3, "--background", background
    fimo = pd.read_table(io.StringIO(cli(*command).stdout))
    assert fimo.columns[[0, 2, 7, 9]].tolist() == [
        "motif_id",
        "sequence_name",
        "p-value",
        "matched_sequence",
    ]
    assert (fimo.motif_id[0], (fimo.start - 1).tolist()) == ("'=site", hits["start"].tolist())
    np.testing.assert_allclose(fimo["q-value"], hits["q"])
    bed = cli(*command, "--bed").stdout.splitlines()
    assert (len(bed), bed[0].split("\t")[1]) == (len(hits), str(hits["start"][0]))
    assert cli("scan", motifs, LAMBDA, "-p", 1e-30).stdout.count("\n") == 1


def test_one_motif_of_a_file(cli, write):
    motifs = write(">a X\nA 9 0\nC 0 9\nG 0 0\nT 0 0\n>b Y\nA 0 0\nC 0 0\nG 9 9\nT 0 0\n")
    common = "scan", motifs, write(">s\nACAGG\n"), "-p", 0.1, "--bed", "--motif"
    assert cli(*common, "y").stdout.split()[1:4] == ["3", "5", "b"]
    assert "no motif named 'z'" in cli(*common, "z").stderr

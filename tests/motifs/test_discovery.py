"""Discovery, against planted motifs, against nothing at all, and on public peaks."""

import csv
import json

import numpy as np
import pytest
from scipy.special import logsumexp
from support import ECOLI, SHARED, needs_shared, random_text, reverse_complement

import seqdice as sd
from seqdice.motifs.discovery.field import Field, fitted_chain
from seqdice.motifs.discovery.refining import Refiner
from seqdice.motifs.record_set import RecordSet
from seqdice.parallel import Workers

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def background(records, length=80, letters="ACGT", seed=0):
    text = random_text(records * length, letters, seed)
    return [text[at : at + length] for at in range(0, len(text), length)]


def planted(texts, word, share=0.6, letters="ACGT", both=True, seed=1):
    """The records, and the start and strand of each site. A dot is any letter, and 5% are wrong."""
    rng, sites, texts = np.random.default_rng(seed), {}, list(texts)
    for number in np.flatnonzero(rng.random(len(texts)) < share):
        site = "".join(
            rng.choice(list(letters)) if x == "." or rng.random() < 0.05 else x for x in word
        )
        at, strand = (
            rng.integers(len(texts[number]) - len(word) + 1),
            rng.choice(["+", "-"][: 1 + both]),
        )
        site = site if strand == "+" else reverse_complement(site)
        texts[number] = texts[number][:at] + site + texts[number][at + len(word) :]
        sites[f"r{number}"] = at, strand
    return texts, sites


def named(texts):
    return {f"r{number}": text for number, text in enumerate(texts)}


def consensuses(found):
    return [min(each, reverse_complement(each)) for each in (p.consensus for p in found.profiles)]


def test_the_e_step_against_a_sum_over_windows(level):
    texts = [random_text(n, "ACGT" * 9 + "N", n) for n in (0, 4, 5, 6, 7, 40, 1500, 33)]
    records, workers = RecordSet.read(sd.Sequences(named(texts)), 1), Workers(1)
    field = Field.of(records, fitted_chain(records, True, 1).tables, True, workers)
    logs = np.log(np.random.default_rng(0).dirichlet([1] * 4, 5))
    refiner = Refiner(field, range(5, 6), workers)
    candidates = refiner.candidates(logs)
    total, counts = refiner.expected(candidates, logs, 0.3)

    expected_total, expected_counts = 0, np.zeros((5, 4))
    for text, first in zip(texts, records.edges + 1, strict=False):
        windows = [
            (codes, logs[range(5), codes].sum() + field.surprises[first + at :][:5].sum())
            for at in range(len(text) - 4)
            if "N" not in (word := text[at : at + 5])
            for codes in (
                list(map("ACGT".index, each)) for each in (word, reverse_complement(word))
            )
        ]
        best = sorted(windows, key=lambda window: -window[1])[: candidates.starts.shape[1]]
        odds = [0.3 + score - np.log(len(windows)) for _, score in best]
        expected_total += (log_total := logsumexp([0, *odds]))
        for (codes, _), log_odds in zip(best, odds, strict=True):
            expected_counts[range(5), codes] += np.exp(log_odds - log_total)
    assert total == pytest.approx(expected_total)
    np.testing.assert_allclose(counts, expected_counts, atol=1e-7)


@pytest.mark.parametrize(
    "word", ["GCTACG", "TGCTGAGTCA", "CGG...........CCGA", random_text(30, seed=7)]
)
def test_a_planted_motif_with_its_width_and_sites(word):
    texts, sites = planted(background(300), word)
    found = sd.discover_motifs(named(texts))
    (profile,) = found.profiles
    assert len(profile) == len(word)
    is_flipped = any(x not in (".", y) for x, y in zip(word, profile.consensus, strict=True))
    read = reverse_complement(profile.consensus) if is_flipped else profile.consensus
    assert all(x in (".", y) for x, y in zip(word, read, strict=True))
    rows = zip(*(found.sites[name] for name in ("record", "start", "strand")), strict=True)
    right = [
        sites.get(name) == (at, "+-"[(strand == "-") != is_flipped]) for name, at, strand in rows
    ]
    assert sum(right) > 0.65 * len(sites)
    assert np.mean(right) > 0.8


def test_two_motifs_despite_repeats_and_copies_on_any_threads():
    texts, _ = planted(planted(background(1800), "AGGTCGTTA", 0.2)[0], "CCATGGCAAG", 0.1, seed=2)
    texts[:700] = [
        text + unit * (24 // len(unit))
        for text, unit in zip(texts, ["A", "CA"] * 350, strict=False)
    ]
    texts += background(1, seed=3) * 400
    one, two = (sd.discover_motifs(named(texts), threads=threads) for threads in (1, 2))
    assert consensuses(one) == ["AGGTCGTTA", "CCATGGCAAG"]
    assert one.table["log_evidence"].tolist() == two.table["log_evidence"].tolist()
    assert one.records == 1801


@pytest.mark.parametrize(("records", "length"), [(30, 40), (1000, 20)])
def test_a_motif_that_fills_much_of_every_record(records, length):
    texts, _ = planted(background(records, length), "AGCTGACTTG", share=1)
    found = sd.discover_motifs(named(texts))
    assert consensuses(found) == ["AGCTGACTTG"]
    assert len(found.sites) > 0.85 * records


def test_a_control_of_wider_peaks_or_of_three_records_vouches_for_nothing(caplog):
    def peaks(count, length, seed):
        texts = background(count, length, seed=seed)
        return named([f"{x[: length // 2]}TTGACGCATG{x[length // 2 :]}" for x in texts])

    for control in peaks(100, 400, seed=5), named(background(3, 60, seed=6)):
        caplog.clear()
        bound = peaks(100, 60, seed=7) | {"x" + k: v for k, v in named(background(20, 60)).items()}
        assert not sd.discover_motifs(bound, control=control).profiles
        assert "does not show it to be rarer" in caplog.text


def test_another_alphabet_gets_advice_that_works():
    dna, protein = named(background(20)), named(background(20, 50, AMINO_ACIDS))
    with pytest.raises(sd.InputError, match=r"not a DNA letter.*alphabet of the input, dna\.$"):
        sd.discover_motifs(dna, control=protein)
    with pytest.raises(sd.InputError, match=r"the control looks like DNA.*of the input, protein"):
        sd.discover_motifs(protein, control=dna, alphabet="protein")
    with pytest.raises(sd.InputError, match=r"the input looks like DNA.*alphabet dna or rna"):
        sd.discover_motifs(dna, alphabet="protein")


def test_rna_has_one_strand_and_protein_works():
    texts, _ = planted(background(200), "TGTACATA", both=False)
    found = sd.discover_motifs(named(texts), alphabet="rna")
    assert (found.table["consensus"].tolist(), set(found.sites["strand"])) == (["UGUACAUA"], {"+"})
    texts, _ = planted(background(25, 150, AMINO_ACIDS), "GHW..GKST", 0.8, AMINO_ACIDS, both=False)
    assert sd.discover_motifs(named(texts), alphabet="protein").table["consensus"].tolist() == [
        "GHW..GKST"
    ]


def test_a_control_rules_out_what_it_has_too():
    ours, _ = planted(planted(background(400), "AGGTCGTTA")[0], "CCATGGCAAG", 0.2, seed=2)
    theirs, _ = planted(background(400, seed=5), "AGGTCGTTA", seed=6)
    assert consensuses(sd.discover_motifs(named(ours), control=named(theirs))) == ["CCATGGCAAG"]


def test_a_control_of_other_composition_and_length_makes_no_motif():
    theirs, _ = planted(background(200, 50, "AACGTT", seed=4), "TTGACGCATG")
    assert not sd.discover_motifs(named(background(200)), control=named(theirs)).profiles


def test_a_tandem_repeat_needs_a_control_to_be_found_whole(caplog):
    texts, _ = planted(background(200), "GGAA" * 5, 0.8)
    alone = sd.discover_motifs(named(texts))  # which has only the copies with errors
    assert "masked, as copies or repeats" in caplog.text
    found = sd.discover_motifs(named(texts), 1, named(background(200, seed=4)))
    assert len(found.sites) > 2 * len(alone.sites)
    assert "AAGGAAGG" in found.profiles[0].consensus + reverse_complement(
        found.profiles[0].consensus
    )


def test_copies_of_an_element_are_set_aside(caplog):
    texts, _ = planted(background(400, 120), "AGGTCGTTA", 0.3)
    for number in range(60):
        (texts[number],), _ = planted([texts[number]], random_text(110, seed=9), 1, seed=number)
    texts[:60] = [
        "".join("A" if at % 19 == n % 19 else x for at, x in enumerate(t))
        for n, t in enumerate(texts[:60])
    ]
    assert consensuses(sd.discover_motifs(named(texts))) == ["AGGTCGTTA"]
    assert "parts of repeats" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_nothing_to_find_in_records_of_any_composition(caplog, seed):
    rng = np.random.default_rng(seed)
    texts = [
        random_text(rng.integers(30, 200), "ACGT", [seed, n], [0.5 - g, g, g, 0.5 - g])
        for n, g in enumerate(rng.uniform(0.12, 0.38, [12, 100, 600][seed]))
    ]
    found = sd.discover_motifs(named(texts))
    assert (found.profiles, len(found.table), len(found.sites)) == ([], 0, 0)
    assert "no motif is significant" in caplog.text


def test_bad_input():
    texts = named(background(9))
    for message, source, options in [
        ("as a genome's would", ECOLI, {}),
        ("too few records", b"ACGTTGCAGGAT", {}),
        ("'E' is not a DNA letter", texts, {"control": named(["MKE"] * 5)}),
        ("at most 30", texts, {"max_width": 31}),
    ]:
        with pytest.raises(sd.InputError, match=message):
            sd.discover_motifs(source, **options)


def test_the_command_from_regions_to_named_motifs(cli, write, tmp_path):
    texts, _ = planted(background(150), "TGCTGAGTCA")
    genome = "".join(texts)
    peaks = write("".join(f"c\t{80 * n}\t{80 * n + 80}\tp\t0\t{'+-'[n % 2]}\n" for n in range(150)))
    decoys = [
        sd.Profile.fit([random_text(10, seed=n).encode()] * 9, name=f"d{n}") for n in range(9)
    ]
    maf = sd.Profile.fit([b"TGACTCAGCA"] * 9, name="Maf")
    sd.write_motifs([*decoys, maf], known := tmp_path / "known.meme")
    motifs, bed, plot = (tmp_path / name for name in ("found.meme", "sites.bed", "found.png"))
    command = ["discover", write(f">c\n{genome}\n"), "--regions", peaks, "--known", known]
    done = cli(*command, "-o", motifs, "--sites", bed, "--plot", plot)
    assert " Maf" in done.stdout
    (profile,) = sd.read_motifs(motifs)
    sites = [text for _, text in sd.read_sequences(sd.regions(command[1], bed))]
    assert sites.count(profile.consensus) > 0.5 * len(sites) > 30
    assert plot.stat().st_size > 1000
    assert json.loads(cli(*command, "--json").stdout)["motifs"]["motif"] == [profile.name]

    nothing = write("".join(f">r\n{text}\n" for text in background(150)))
    assert cli("discover", nothing, "-o", motifs, "--plot", plot).stdout.endswith("none\n")
    assert motifs.read_text() == ""


def agreement(profile, consensus):
    """The most that its letters agree with a known IUPAC consensus, at any offset, from 0 to 1."""
    codes = dict(zip("ACGTSYRKH", ["A", "C", "G", "T", "CG", "CT", "AG", "GT", "ACT"], strict=True))
    ours = profile.consensus.replace("U", "T")
    margin = "-" * len(consensus)
    return max(
        np.mean([x in codes[y] for x, y in zip(text[at:], consensus, strict=False) if y != "N"])
        for text in (margin + ours + margin, margin + reverse_complement(ours) + margin)
        for at in range(len(ours) + len(margin))
    )


@needs_shared
def test_the_known_motifs_of_public_sets():
    ranks = {}
    with open(SHARED / "peaks/known.tsv") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            alphabet = "rna" if row["set"] == "Puf3p" else None
            found = sd.discover_motifs(SHARED / f"peaks/{row['set']}.fa.gz", alphabet=alphabet)
            is_known = [agreement(each, row["consensus"]) >= 0.85 for each in found.profiles]
            ranks[row["set"]] = is_known.index(True) + 1 if any(is_known) else None
    assert {name: rank for name, rank in ranks.items() if rank != 1} == {"SP1": 2}

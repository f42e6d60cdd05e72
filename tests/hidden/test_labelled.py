from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from support import random_text, tiny_blocks

import seqdice as sd
from seqdice.hidden import labelled


@pytest.fixture
def bed(tmp_path):
    def write(name, *rows):
        path = tmp_path / f"{name}.bed"
        path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        return path

    return write


def plain_model(texts, paths, states):
    """Initial, transition and first-order probabilities, by counting a letter at a time."""
    seen = Counter()
    for text, path in zip(texts, paths, strict=True):
        seen["first", path[0]] += text[0] != "N"
        for (a, i), (b, j) in pairwise(zip(text, path, strict=True)):
            seen[i, j] += "N" not in a + b
            seen[j, a, b] += 1
    tables = (
        [seen["first", i] for i in range(states)],
        [[seen[i, j] for j in range(states)] for i in range(states)],
        [[[seen[i, a, b] for b in "ACGT"] for a in "ACGT"] for i in range(states)],
    )
    return [(t := np.add(table, 0.5)) / t.sum(axis=-1, keepdims=True) for table in tables]


def assert_model(model, expected):
    found = model.initial, model.transitions, [own.transitions for own in model.models]
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs)


def test_against_plain_counts(monkeypatch, bed):
    monkeypatch.setattr(labelled, "_POSITIONS_AT_ONCE", 37)
    source = {"1": random_text(200) + "NNN" + random_text(97, seed=1), "2": random_text(80, seed=2)}
    first = bed("first", ("chr2", 0, 30), ("chr1", 190, 230), ("chr1", 10, 50), ("chr1", 40, 60))
    second = bed("second", ("1", 55, 70), ("2", 70, 999))
    paths = np.zeros(300, int), np.zeros(80, int)
    paths[0][10:60] = paths[0][190:230] = paths[1][:30] = 1
    paths[0][55:70] = paths[1][70:] = 2
    with tiny_blocks(64):
        model = sd.HMM.from_labels(source, [first, second], 1)
    assert_model(model, plain_model(source.values(), paths, 3))


def test_labels_are_in_the_genome_s_coordinates(bed):
    text, path = random_text(500), np.zeros(500, int)
    path[120:160] = path[310:420] = 1
    parts = bed(
        "parts",
        ("x", 100, 200, "a", 0, "+"),
        ("x", 300, 400, "b", 0, "-"),
        ("y", 0, 9, "c", 0, "+"),
    )
    labels = bed("labels", ("x", 120, 160), ("x", 310, 420))
    turned = text[300:400][::-1].translate(str.maketrans("ACGT", "TGCA"))
    expected = plain_model([text[100:200], turned], [path[100:200], path[300:400][::-1]], 2)
    assert_model(sd.HMM.from_labels(sd.regions({"x": text}, parts), labels, 1), expected)


@pytest.fixture
def genome():
    """In each 3,000 letters: 1,500 of a GC-poor kind, 1,000 of a rich one, 500 of a purine one."""
    kinds = [[0.35, 0.15, 0.15, 0.35], [0.15, 0.35, 0.35, 0.15], [0.45, 0.05, 0.45, 0.05]]
    rng = np.random.default_rng(0)
    parts = zip(kinds * 10, [1500, 1000, 500] * 10, strict=True)
    return {"x": "".join(sd.MarkovModel([kind]).sample(size, rng) for kind, size in parts)}


def test_other_states_and_refining(bed, genome):
    rough = bed("rough", *(("x", start + 2600, start + 3000) for start in range(0, 15_000, 3000)))
    counted = sd.HMM.from_labels(genome, rough, other_states=2)
    refined = sd.HMM.from_labels(genome, rough, other_states=2, refine=True)
    assert counted.fitted is None
    assert refined.log_likelihood(genome) > counted.log_likelihood(genome)
    segments = refined.segment(genome)
    assert segments["state"].tolist() == [0, 1, 2] * 10
    np.testing.assert_allclose(segments["start"][2::3], np.arange(2500, 30_000, 3000), atol=30)


def test_the_other_states_are_learned_without_the_labelled_letters(cli, tmp_path):
    kinds = [sd.MarkovModel([np.array([1 - gc, gc, gc, 1 - gc]) / 2]) for gc in (0.35, 0.45, 0.7)]
    text = "".join(kind.sample(30_000, seed) for seed, kind in enumerate(kinds))
    sd.write_fasta({"x": text}, fasta := tmp_path / "x.fa")
    rows = "x\t.\tgene\t1\t9\t.\t+\t.\tID=a\nx\t.\tisland\t60001\t90000\t.\t+\t.\tID=b\n"
    (gff := tmp_path / "x.gff3").write_text("##gff-version 3\n" + rows)
    found = cli("segment", fasta, "--labels", gff, "--feature", "island", "-n", 3).stdout
    _, starts, _, states = np.array(found.split()).reshape(-1, 4).T
    assert states.tolist() == ["0", "1", "2"]
    np.testing.assert_allclose(starts.astype(int), [0, 30_000, 60_000], atol=300)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("y", 0, 5)], "The regions are on y, and the records are x, 1, chr1"),
        ([("1", 0, 5)], "more than one record could be"),
        ([("x", 50, 60)], "labels no letter"),
    ],
)
def test_labels_that_do_not_fit(bed, rows, message):
    source = dict.fromkeys(["x", "1", "chr1"], "GATTACA")
    with pytest.raises(sd.InputError, match=message):
        sd.HMM.from_labels(source, bed("labels", *rows))


def test_what_has_no_match_is_noted(bed, caplog):
    sd.HMM.from_labels(
        {"x": "GATTACA", "y": "CAT"}, bed("labels", ("x", 0, 3), ("z", 0, 3), ("x", 9, 11))
    )
    assert "1 of its intervals go beyond" in caplog.text
    assert "the regions on z are left out" in caplog.text
    assert "has no region on y" in caplog.text


def test_the_command(cli, tmp_path, bed, genome):
    sd.write_fasta(genome, fasta := tmp_path / "genome.fa")
    labels = bed("labels", *(("x", start + 2500, start + 3000) for start in range(0, 30_000, 3000)))
    cli("segment", fasta, "--labels", labels, "-n", 3, "-m", 1, "-o", tmp_path / "hmm.npz")
    expected = sd.HMM.from_labels(genome, labels, 1, other_states=2)
    np.testing.assert_array_equal(sd.load(tmp_path / "hmm.npz").transitions, expected.transitions)

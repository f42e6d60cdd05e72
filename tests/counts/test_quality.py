"""Assembly quality, against Merqury's definitions in plain Python, and against known errors."""

import json
import math
from collections import Counter

import numpy as np
import pytest
from support import plain_count, random_text, reverse_complement, tiny_blocks

import seqdice as sd

K = 21
GENOME = random_text(12_000) + random_text(300, seed=1) * 3


def mutated(text, places):
    letters = list(text)
    for at in places:
        letters[at] = "CGTA"["ACGT".index(letters[at])]
    return "".join(letters)


def reads_of(genome, depth, errors=0.005):
    rng = np.random.default_rng(0)
    circle, reads = genome + genome[:100], []
    for at in rng.integers(len(genome), size=depth * len(genome) // 100):
        read = mutated(circle[at : at + 100], np.flatnonzero(rng.random(100) < errors))
        reads.append((reverse_complement(read) if at % 2 else read).encode())
    return reads


READS = reads_of(GENOME, 40)
ASSEMBLY = {
    "errors": mutated(GENOME[:6000], [5, 1000, 1010, 1051, 3000, 5999]),
    "empty": "",
    "gapped": GENOME[6000:7000] + "N" * 30 + mutated(GENOME[7030:9000], [2]).lower(),
    "perfect, and twice": reverse_complement(GENOME[8000:10_000]),
    "foreign": random_text(200, seed=9),
}


def phred(missing, words):
    return -10 * math.log10(1 - (1 - max(missing, 1) / words) ** (1 / K)) if words else math.nan


def test_against_the_definitions():
    in_reads = plain_count([read.decode() for read in READS], K, strand="canonical")
    with tiny_blocks(1013):
        quality = sd.assembly_quality(ASSEMBLY, READS, threads=2)

    intervals = []
    for row, (name, text) in enumerate(ASSEMBLY.items()):
        words = {
            at: plain_count([text[at : at + K]], K, strand="canonical") for at in range(len(text))
        }
        valid = {at: word for at, found in words.items() for word in found}
        missing = [at for at, word in valid.items() if word not in in_reads]
        found = [quality.records[column][row] for column in quality.records]
        assert found[:3] == [name, len(valid), len(missing)]
        assert found[4] == (bool(valid) and not missing)
        assert found[3] == pytest.approx(phred(len(missing), len(valid)), nan_ok=True)
        for at in missing:
            if intervals and intervals[-1][0] == name and at < intervals[-1][2]:
                intervals[-1][2:] = at + K, intervals[-1][3] + 1
            else:
                intervals.append([name, at, at + K, 1])
    assert (
        list(map(list, zip(*quality.missing_intervals.to_dict().values(), strict=True)))
        == intervals
    )

    assembled = plain_count(ASSEMBLY.values(), K, strand="canonical")
    missing = sum(count for word, count in assembled.items() if word not in in_reads)
    assert (quality.missing, quality.words) == (missing, assembled.total())
    assert quality.qv == pytest.approx(phred(missing, assembled.total()))
    reliable = [word for word, count in in_reads.items() if count >= quality.min_reliable]
    assert quality.completeness == sum(word in assembled for word in reliable) / len(reliable)
    assert 3 < quality.min_reliable < 17
    cells = Counter((min(assembled[word], 5), in_reads[word]) for word in assembled | in_reads)
    table = quality.copy_numbers
    assert (
        dict(zip(zip(table["copies"], table["count"], strict=True), table["words"], strict=True))
        == cells
    )


def test_known_errors_and_a_known_gap():
    assembly = mutated(GENOME[:9000], range(500, 9000, 1000)).encode()
    quality = sd.assembly_quality(assembly, reads_of(GENOME, 40, errors=0))
    assert quality.qv == pytest.approx(30, abs=0.1)
    assert quality.completeness == pytest.approx((9000 - 9 * K) / 12_300, abs=0.01)


def test_a_perfect_assembly_has_a_lower_bound():
    quality = sd.assembly_quality(GENOME.encode(), READS)
    assert (quality.missing, quality.is_lower_bound, len(quality.missing_intervals)) == (0, True, 0)
    assert quality.qv == pytest.approx(phred(1, len(GENOME) - K + 1))
    assert "QV            above 54.3\n" in quality.summary()
    assert quality.completeness > 0.995


def test_a_reference_in_place_of_reads():
    quality = sd.assembly_quality(GENOME[:6000].encode(), GENOME.encode())
    assert (quality.min_reliable, quality.completeness) == (1, 5980 / 12_300)
    repeat = random_text(4000, seed=5)
    collapsed = sd.assembly_quality(
        {"a": GENOME[:6000], "b": repeat}, [GENOME.encode()] + [repeat.encode()] * 10
    )
    assert collapsed.completeness == (5980 + 3980) / (12_300 + 3980)


def test_saved_counts_of_one_strand_on_disk_and_an_iterator(tmp_path):
    sd.count_kmers(READS, 25).save(saved := tmp_path / "reads.npz")
    expected = sd.assembly_quality(ASSEMBLY, READS, 25)
    found = sd.assembly_quality(iter(ASSEMBLY.items()), saved, max_memory=300_000)
    assert (found.k, found.summary()) == (25, expected.summary())
    with pytest.raises(sd.InputError, match="The assembly comes first"):
        sd.assembly_quality(saved, ASSEMBLY)


def test_reads_that_cannot_judge_say_so():
    with pytest.warns(sd.InputWarning) as caught:
        shallow = sd.assembly_quality(GENOME.encode(), reads_of(GENOME, 3))
    assert ["by chance" in str(each.message) for each in caught] == [True, False]
    assert shallow.completeness > 0.98
    with pytest.warns(sd.InputWarning, match="changed places"):
        sd.assembly_quality(READS, GENOME.encode())
    with pytest.warns(sd.InputWarning, match="have lost words"):
        sd.assembly_quality(ASSEMBLY, sd.count_kmers(READS, K, strand="canonical", min_count=2))


def test_the_command(cli, write, tmp_path):
    assembly = write(f">=a\n{mutated(GENOME, [1000, 5000])}\n>b\n{GENOME[:99]}\n")
    reads = write(b"".join(b">r\n%b\n" % read for read in READS))
    bed, rows, plot = (tmp_path / name for name in ("m.bed", "r.tsv", "p.png"))
    done = cli(
        "quality", assembly, reads, "--missing", bed, "--records", rows, "--plot", plot, "--json"
    )
    assert json.loads(done.stdout)["missing"] == 2 * K
    assert bed.read_text() == "=a\t980\t1021\t21\n=a\t4980\t5021\t21\n"
    assert rows.read_text().startswith(
        "record\twords\tmissing\tqv\tis_lower_bound\n'=a\t12880\t42\t38."
    )
    assert plot.stat().st_size > 1000
    cli(
        "quality",
        assembly,
        reads,
        "--regions",
        write("=a\t4000\t6000\tx\t0\t-\n"),
        "--missing",
        bed,
    )
    assert bed.read_text() == "=a\t4980\t5021\t21\n"
    assert (
        "a file of its own" in cli("quality", assembly, reads, "-o", rows, "--records", rows).stderr
    )


def test_the_summary_gives_the_quality_without_foreign_records():
    genome = random_text(20_020, seed=1)
    contig = genome[:999] + "ACGT"["TACG".index(genome[999])] + genome[1000:]
    alone = sd.assembly_quality({"a": contig}, genome.encode())
    both = sd.assembly_quality({"a": contig, "b": random_text(900, seed=2)}, genome.encode())
    assert f"contaminant: 1. Without them, the QV is {alone.qv:.1f}." in both.summary()
    assert both.qv < alone.qv - 10

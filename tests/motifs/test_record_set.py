import numpy as np
import pytest
from support import ECOLI, random_text, reverse_complement

import seqdice as sd
from seqdice.motifs.record_set import RecordSet


def read(*texts, alphabet="dna"):
    return RecordSet.read(sd.Sequences([text.encode() for text in texts], alphabet), 1)


def texts_of(records):
    return [text for _, text in sd.read_sequences(records.as_source())]


@pytest.mark.parametrize("either_strand", [False, True])
def test_copies_are_masked_and_a_shared_motif_is_not(either_strand):
    long, short, motif = random_text(400), random_text(20, seed=1), random_text(30, seed=2)
    fresh = [random_text(150, seed=seed) for seed in range(3, 7)]
    sharing = [text[:70] + motif + text[70:] for text in fresh[:3]]
    mutated = long[:200] + "N" + long[201:]
    given = [
        long,
        short,
        *sharing,
        short,
        mutated,
        long[250:] + fresh[3],
        reverse_complement(long[9:]),
    ]
    found = texts_of(read(*given).without_copies(either_strand))
    assert found[:7] == [*given[:5], "-" * 20, "-" * 200 + "N" + "-" * 199]
    assert found[7].count("-") > 120
    assert found[7][155:] == fresh[3][5:]
    assert found[8] == ("-" * 391 if either_strand else given[8])


def diverged(text, share, seed):
    letters = np.array(list(text))
    is_changed = np.random.default_rng(seed).random(len(text)) < share
    return "".join(np.where(is_changed, list(random_text(len(text), seed=seed)), letters))


@pytest.mark.parametrize("either_strand", [False, True])
def test_relatives_are_masked_and_sites_are_not(either_strand):
    element, half = random_text(200, seed=1000), random_text(13, seed=1001)
    relatives = [diverged(element, 0.12, seed) for seed in range(2000, 2020)]
    flanks = [random_text(200, seed=seed) for seed in range(100)]
    bound = [text[:90] + half + reverse_complement(half) + text[90:] for text in flanks]
    given = [*relatives[:-1], reverse_complement(relatives[-1]), *bound]
    masked = [text.count("-") for text in texts_of(read(*given).without_relatives(either_strand))]
    assert masked[0] == 0
    assert np.mean(masked[1:19]) > 180
    assert (masked[19] > 150) if either_strand else (masked[19] == 0)
    assert np.count_nonzero(masked[20:]) <= 8


def test_a_family_that_is_most_of_the_input_is_kept():
    family = [diverged(random_text(200, seed=1000), 0.12, seed) for seed in range(20)]
    assert texts_of(read(*family).without_relatives(True)) == family


@pytest.mark.parametrize("unit", ["A", "CA", "CAG", "TTAGGG"])
def test_tandem_repeats_are_masked(unit):
    repeat = (unit * 40)[:40]
    left, right = random_text(60, seed=1), random_text(60, seed=2)
    (found,) = texts_of(
        read(left + repeat[:20] + "T" + repeat[21:] + right).without_tandem_repeats()
    )
    assert found[60:100] == "-" * 40
    assert (found[:50], found[110:]) == (left[:50], right[10:])


def test_random_letters_are_hardly_masked():
    records = read(*(random_text(500, seed=seed) for seed in range(100)))
    assert (
        records.without_copies(True).without_relatives(True).without_tandem_repeats().letters.sum()
        > 49_900
    )
    assert texts_of(records.chosen([7, 2])) == [random_text(500, seed=seed) for seed in (7, 2)]


def test_what_cannot_be_searched():
    with pytest.raises(sd.InputError, match=r"as a genome's would.*--regions"):
        RecordSet.read(sd.Sequences(ECOLI), 1)
    for texts, cause in {
        ("ACGTACGGT",): "too few records",
        ("ACG", "GGT", "TTA", ""): "too short",
        (random_text(50),) * 9: "nearly all records are copies",
    }.items():
        with pytest.raises(sd.InputError, match=cause):
            read(*texts).without_copies(True).require_enough()

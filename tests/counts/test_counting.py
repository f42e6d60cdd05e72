import io
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_dict, plain_count, random_text, tiny_blocks, wrap

import seqdice as sd
from bench_data.generate import write_genome
from seqdice.alphabet import PROTEIN


def fasta(sequences, width):
    return "".join(">r\n" + "\n".join(wrap(sequence, width)) + "\n" for sequence in sequences)


def sequences_over(letters):
    runs = st.builds(random_text, st.integers(0, 150), st.just(letters), st.integers(0, 99))
    masked = runs.map(str.lower)
    sequence = st.lists(runs | masked | st.sampled_from(["-", "*" * 70]), max_size=5).map("".join)
    return st.lists(sequence, max_size=4).map(lambda some: [*some, random_text(30, letters)])


cuts = st.tuples(*[st.sampled_from([3, 11, 64, 257, 5000])] * 2)
widths = st.sampled_from([1, 13, 60, 64, 10_000])
strands = st.sampled_from(["forward", "canonical", "both"])


@given(
    sequences_over("ACGT"),
    st.integers(1, 11),
    strands,
    st.booleans(),
    cuts,
    widths,
    st.integers(1, 3),
)
def test_dna_against_a_plain_count(write, level, sequences, k, strand, skip, cuts, width, threads):
    with tiny_blocks(*cuts):
        counts = sd.count_kmers(
            write(fasta(sequences, width)), k, strand=strand, skip_masked=skip, threads=threads
        )
    for length in range(1, k + 1):
        assert as_dict(counts.shorter(length)) == plain_count(
            sequences, length, "ACGT", strand, skip
        )
    assert counts.records == len(sequences)
    assert counts.letters + counts.skipped == sum(map(len, sequences))


@pytest.mark.parametrize(
    ("alphabet", "longest"),
    [(PROTEIN, 4), (sd.Alphabet("TH"), 19), (sd.Alphabet("XYZ"), 9), (sd.Alphabet("ZYXW"), 7)],
    ids=str,
)
@given(data=st.data(), cuts=cuts, threads=st.integers(1, 3))
def test_other_alphabets_against_a_plain_count(level, alphabet, longest, data, cuts, threads):
    sequences, k = data.draw(sequences_over(alphabet.letters)), data.draw(st.integers(1, longest))
    with tiny_blocks(*cuts):
        counts = sd.count_kmers(dict(enumerate(sequences)), k, alphabet, threads=threads)
    for length in {1, max(1, k - 1), k}:
        assert as_dict(counts.shorter(length)) == plain_count(sequences, length, alphabet.letters)


@pytest.mark.parametrize("k", [2, 6, 9, 12])
def test_counters_that_wrap(level, k):
    sequences = ["A" * 70_000, "ACG" * 3000, "ACGTN" * 3000, *["GATTACAGATTACA"] * 600]
    with tiny_blocks(4096):
        counts = sd.count_kmers([text.encode() for text in sequences], k)
    for length in (1, k):
        assert as_dict(counts.shorter(length)) == plain_count(sequences, length)


def test_one_input_with_more_than_32_bits_of_one_word():
    counts = sd.count_kmers(itertools.repeat(b"A" * (10**8 + 1), 44), 2)
    assert as_dict(counts) == {"AA": 4_400_000_000}


def test_generated_genome(write):
    write_genome(buffer := io.BytesIO(), 100_000, records=3, seed=1)
    records = buffer.getvalue().decode().split(">")[1:]
    sequences = ["".join(record.splitlines()[1:]) for record in records]
    assert sum(map(len, sequences)) == 100_000
    assert set("".join(sequences)) == set("ACGTacgtN")
    assert as_dict(sd.count_kmers(write(buffer.getvalue()), 7)) == plain_count(sequences, 7)


def test_ecoli_letters(ecoli_counts):
    assert ecoli_counts.shorter(1).to_numpy().tolist() == [1222723, 1251581, 1243439, 1221177]
    assert ecoli_counts.shorter(4)["CTAG"] == 1048
    assert ecoli_counts.to_numpy().dtype == np.uint64


def test_palindromes():
    assert as_dict(sd.count_kmers(b"GATCC", 4, strand="canonical")) == {"GATC": 1, "ATCC": 1}
    assert as_dict(sd.count_kmers(b"GATCC", 4, strand="both")) == {"GATC": 2, "ATCC": 1, "GGAT": 1}


def test_masked_and_ambiguous_letters_are_reported():
    counts = sd.count_kmers(b"ACgtACRN", 2, skip_masked=True)
    assert (as_dict(counts), counts.skipped) == ({"AC": 2}, 4)


def test_rna_spells_with_u():
    assert as_dict(sd.count_kmers(b"AUtt", 2, "rna")) == {"AU": 1, "UU": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 33}, "up to 32"),
        ({"k": 10**12}, "up to 32"),
        ({"k": 15, "alphabet": "protein"}, "up to 14"),
        ({"k": 0}, "whole number"),
        ({"k": 2.0}, "whole number"),
        ({"k": 2, "threads": 0}, "threads"),
        ({"k": 2, "strand": "minus"}, "strand must be"),
        ({"k": 2, "strand": "both", "alphabet": "protein"}, "needs DNA or RNA"),
        ({"k": 2, "alphabet": "HT"}, "sd.Alphabet"),
        ({"k": 2, "max_memory": 0}, "max_memory"),
        ({"k": 2, "temp_dir": "no/such"}, "no such folder"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(sd.InputError, match=message):
        sd.count_kmers(b"ACGT", **arguments)

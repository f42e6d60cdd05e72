"""However a file is divided among threads or tasks, it reads as it does from a pipe."""

import gzip
import io
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import as_dict, bgzf_block, plain_count, random_text, tiny_blocks, wrap

import seqdice as sd
from seqdice.io.sequences import fastx_parser, formats


def bgzf(data, size=37, marker=True):
    return b"".join(map(bgzf_block, wrap(data, size) + [b""] * marker))


def mixed(data):
    """As ``cat a.bgz b.gz c.bgz`` gives."""
    first, second = len(data) // 3, 2 * len(data) // 3
    return bgzf(data[:first]) + gzip.compress(data[first:second]) + bgzf(data[second:])


PACKINGS = {"plain": bytes, "gzip": gzip.compress, "bgzf": bgzf, "mixed": mixed}
packings = pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)


def fastq(sequences, end="\n", width=10**6):
    """Its qualities start with '@' and '+', and some would pass for letters."""
    lines = []
    for number, text in enumerate(sequences):
        quality = (["@", "+", "@r1", "A"][number % 4] + "ACGT@+" * 99)[: len(text)]
        lines += [f"@r{number}", *(wrap(text, width) or [""]), "+", *(wrap(quality, width) or [""])]
    return (end.join(lines) + end).encode()


def fasta(sequences, end="\n", width=11):
    lines = [
        line for n, text in enumerate(sequences) for line in [f">r{n} @ >", *wrap(text, width)]
    ]
    return (end.join(lines) + end).encode()


def outcome(source, **options):
    try:
        matrix = sd.kmer_matrix(source, 3, **options)
    except sd.InputError as error:
        return str(error).replace("standard input" if source == "-" else str(source), "FILE")
    return matrix.names, matrix.counts.tolist()


def through_a_pipe(data):
    with mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data)))):
        return outcome("-", threads=1)


sequences = st.lists(st.text("ACGTACGTN", max_size=60), min_size=6, max_size=25)
cuts = st.tuples(st.integers(5, 200), st.integers(20, 900))


@packings
@pytest.mark.parametrize("layout", [fasta, fastq])
@settings(max_examples=25)
@given(sequences, st.sampled_from(["\n", "\r\n"]), cuts)
def test_cut_anywhere(write, pack, layout, sequences, end, cuts):
    path = write(pack(layout([*sequences, "ACGT"], end)))
    with tiny_blocks(*cuts), mock.patch.object(fastx_parser, "LONGEST_LINE", 70):
        assert as_dict(sd.count_kmers(path, 4, threads=3)) == plain_count([*sequences, "ACGT"], 4)
        found = outcome(path, threads=3)
    assert found == outcome({f"r{n}": text for n, text in enumerate([*sequences, "ACGT"])})


@packings
@pytest.mark.parametrize("layout", [fasta, fastq])
@settings(max_examples=25)
@given(st.integers(0, 1500), st.sampled_from([b"", b"!", b"\n", b"@", b"AA"]), st.booleans(), cuts)
def test_damage_gives_the_message_of_a_pipe(write, pack, layout, at, put, truncated, cuts):
    text = layout([random_text(40, seed=seed) for seed in range(40)])
    data = pack(text[:at] + put + text[at + 1 :])
    data = data[: len(data) * 3 // 4] if truncated else data
    with tiny_blocks(*cuts), mock.patch.object(fastx_parser, "LONGEST_LINE", 70):
        assert outcome(write(data), threads=3) == through_a_pipe(data)


@pytest.mark.parametrize("pack", [bytes, bgzf])
def test_fastq_and_bgzf_are_shared_among_an_executors_tasks(write, pack):
    reads = [random_text(50, seed=seed) for seed in range(60)]
    path = write(pack(fastq(reads)))
    with tiny_blocks(100, 800), ThreadPoolExecutor(2) as executor:
        assert len(sd.Sequences(path).shares()) > 5
        assert outcome(path, executor=executor) == outcome(path)
        assert as_dict(sd.count_kmers(path, 21, executor=executor)) == plain_count(reads, 21)


@packings
def test_wrapped_reads_alone_or_after_others(write, pack):
    reads = [random_text(90, seed=seed) for seed in range(30)]
    wrapped = fastq(reads, width=12)
    with tiny_blocks(64, 400), mock.patch.object(fastx_parser, "LONGEST_LINE", 70):
        assert formats.file_ranges(write(pack(wrapped))) == []
        for data, copies in ((wrapped, 1), (fastq(reads) + wrapped, 2)):
            assert as_dict(sd.count_kmers(write(pack(data)), 5)) == plain_count(reads * copies, 5)


def test_bgzf_without_its_end_marker(write, caplog):
    reads = [random_text(50, seed=seed) for seed in range(60)]
    with tiny_blocks(100, 800):
        assert sd.count_kmers(write(bgzf(fastq(reads), marker=False)), 1).total == 3000
        assert caplog.text.count("end marker is missing") == 1
        with pytest.raises(sd.InputError, match="truncated: its BGZF end marker"):
            sd.count_kmers(write(bgzf(fasta(reads), marker=False)), 1)


@pytest.mark.parametrize("k", [1, 5, 21])
def test_several_files_at_once(write, k):
    sets = [[random_text(45, seed=100 * n + i) for i in range(n * n)] for n in range(9)]
    packs = [*PACKINGS.values()] * 3
    paths = [
        write(pack((fasta, fastq)[len(reads) % 2](reads)) if reads else b"")
        for pack, reads in zip(packs, sets, strict=False)
    ]
    expected = plain_count([read for reads in sets for read in reads], k)
    for block in (30, 500):
        with tiny_blocks(block, 1200), mock.patch.object(fastx_parser, "LONGEST_LINE", 70):
            counts = sd.count_kmers(paths, k, threads=3)
            assert (as_dict(counts), counts.records) == (expected, sum(map(len, sets)))


@pytest.mark.parametrize("job", [sd.count_kmers, sd.kmer_matrix])
def test_the_first_files_fault_comes_first(write, job):
    late = write(gzip.compress(fasta(["ACGT" * 10] * 200 + ["E"])), "late.fa.gz")
    early = write(gzip.compress(fasta(["F"])), "early.fa.gz")
    with tiny_blocks(50), pytest.raises(sd.InputError, match=r"late\.fa\.gz, line 1002: 'E'"):
        job([late, early], 2, threads=3)


def test_tiny_files_cost_no_more_than_their_content(write):
    reads = [random_text(40, seed=seed) for seed in range(600)]
    paths = [write(f">r\n{read}\n") for read in reads]

    def peak(source):
        tracemalloc.start()
        counts = sd.count_kmers(source, 21, threads=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return counts, size

    (apart, many), (together, one) = peak(paths), peak(write(fasta(reads)))
    assert apart == together
    assert many < one + 1_500_000
    assert len(sd.Sequences(paths).shares()) < 40


def test_a_wrong_size_in_the_first_block_of_bgzf_loses_nothing(write):
    records = [random_text(300, seed=seed) for seed in range(9)]
    data = bytearray(bgzf(fasta(records)))
    data[16] ^= 1  # which leaves it sound as gzip
    with tiny_blocks(64, 500):
        counts = sd.count_kmers(write(bytes(data)), 3, threads=2)
    assert as_dict(counts) == plain_count(records, 3)

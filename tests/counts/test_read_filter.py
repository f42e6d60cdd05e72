"""Filtering reads, against a plain version that goes record by record."""

import gzip
import io
import json
import os
import threading

import numpy as np
import pytest
from support import plain_count, random_text, reverse_complement, tiny_blocks, wrap
from xopen import xopen

import seqdice as sd
from seqdice.counts import read_filter

TARGET, OTHER = random_text(2000), random_text(2000, seed=1)
WORDS = plain_count([TARGET], 21, strand="canonical")


def reads(count, seed=0):
    """Of either strand, with any share from the target. Some are short or have an N."""
    rng = np.random.default_rng(seed)
    made = []
    for at, ours, theirs in rng.integers([1900, 70, 70], size=(count, 3)).tolist():
        read = TARGET[at : at + ours] + "N" * (at % 5 == 0) + OTHER[at : at + theirs]
        made.append(reverse_complement(read) if at % 2 else read)
    return made


def matches(*mates, share=0.05):
    words = plain_count(mates, 21, strand="canonical")
    found = sum(count for word, count in words.items() if word in WORDS)
    return found > 0 and found / words.total() >= share


def fastq(name, read):
    return f"@{name} a comment\n{read}\n+\n{'@' * len(read)}\n"


def fasta(name, read):
    return "\r\n".join([f">{name} a comment", *wrap(read.lower(), 30), "", ""])


def wrapped_fastq(name, read):
    return "\n".join([f"@{name}", *wrap(read, 30), f"+{name}", *wrap("+" * len(read), 30), ""])


def filtered(paths, table=None, **options):
    done = sd.filter_reads(table or TARGET.encode(), paths, file := io.BytesIO(), **options)
    return file.getvalue().decode(), done


@pytest.mark.parametrize("record", [fastq, fasta, wrapped_fastq])
@pytest.mark.parametrize(
    ("share", "drop", "block"), [(0.25, False, 37), (0, True, 500), (1, False, 9999)]
)
def test_records_are_written_unchanged(write, monkeypatch, record, share, drop, block):
    monkeypatch.setattr(read_filter, "_CODES_AT_ONCE", 3 * block // 4)
    texts = {record(f"read_{n}", read): read for n, read in enumerate(reads(120))}
    expected = [text for text, read in texts.items() if matches(read, share=share) != drop]
    with tiny_blocks(block):
        found, done = filtered(
            write("\ufeff\n" + "".join(texts)), min_share=share, drop=drop, threads=2
        )
    assert found == "".join(expected)
    assert done == (120, len(expected), 0)
    assert 0 < len(expected) < 120


@pytest.mark.parametrize(
    "counted", [{}, {"strand": "both"}, {"strand": "canonical"}, {"min_count": 2}]
)
@pytest.mark.parametrize("k", [11, 21])
def test_counts_of_any_strand_match_reads_of_both(write, counted, k):
    table = sd.count_kmers([TARGET.encode()] * 2, k, **counted)
    path = write(
        fastq("a", TARGET[:60])
        + fastq("b", reverse_complement(TARGET[:60]))
        + fastq("c", OTHER[:60])
    )
    assert filtered(path, table, min_share=0.5)[1].kept == 2


@pytest.mark.parametrize("names", [("r{}", "r{}"), ("r{}/1", "r{}/2"), ("SRR1.{}.1", "SRR1.{}.2")])
def test_pairs_stay_together(cli, write, tmp_path, names):
    pairs = list(zip(reads(90), reads(90, seed=1), strict=True))
    texts = [
        [fastq(name.format(n), read) for name, read in zip(names, pair, strict=True)]
        for n, pair in enumerate(pairs)
    ]
    kept = [text for text, pair in zip(texts, pairs, strict=True) if matches(*pair)]
    assert [matches(*pair) for pair in pairs] != [matches(first) for first, _ in pairs]
    files = [write("".join(side).rstrip()) for side in zip(*texts, strict=True)]
    interleaved = "".join(map("".join, kept)), (180, 2 * len(kept), 90)
    outputs = tmp_path / "1.fq.gz", tmp_path / "2.fq.zst"
    with tiny_blocks(333):
        assert filtered(files) == filtered(write("".join(map("".join, texts)))) == interleaved
        done = cli(
            "filter",
            write(f">t\n{TARGET}\n"),
            *files,
            "-o",
            outputs[0],
            "--paired-output",
            outputs[1],
            "--json",
        )
    assert json.loads(done.stdout) == {"reads": 180, "kept": 2 * len(kept), "pairs": 90}
    for path, side in zip(outputs, zip(*kept, strict=True), strict=True):
        with xopen(path, threads=0) as file:
            assert file.read() == "".join(side)
        assert sd.count_kmers(path, 1).records == len(kept)


@pytest.mark.parametrize("block", [50, 200, 700, 99_999])
def test_only_two_in_a_row_are_a_pair(write, block):
    names = [
        "c_1",
        "c_2",
        "SRR1.1",
        "SRR1.2",
        *["same"] * 14,
        "orphan/1",
        "p/1",
        "p/2",
        "",
        "",
        *"xxx",
    ]
    texts = [f">{name}\n{[TARGET, OTHER][n % 2][:60]}\n" for n, name in enumerate(names)]
    with tiny_blocks(block):
        found, done = filtered(write("".join(texts)))
    assert found == "".join(text for n, text in enumerate(texts) if n % 2 == 0 or text[1] == "p")
    assert done.pairs == 1


def test_nothing_to_keep_gives_a_valid_empty_file(cli, write, tmp_path):
    table, path = write(f">t\n{TARGET}\n"), write(fastq("a", OTHER[:80]))
    done = cli("filter", table, path, "-o", out := tmp_path / "none.fq.gz")
    assert (gzip.decompress(out.read_bytes()), done.stderr) == (b"", "Kept 0 of 1 reads (0.0%)\n")
    assert cli("filter", table, path, "--drop").stdout == path.read_text()


GOOD = "".join(fastq(f"r{n}", TARGET[:50]) for n in range(5))


@pytest.mark.parametrize(
    ("second", "name", "message"),
    [
        (GOOD.replace("r3", "r4"), "o.fq", "Record 4 is 'r3' in .* and 'r4' in"),
        (GOOD + fastq("r5", "A"), "o.fq", "input1 ends after 5 records, and .*input2 goes on"),
        (GOOD[:-20], "o.fq", r"input2, line 20 \(record 5\): the quality is not as long"),
        ("".join(fasta(f"r{n}", "A") for n in range(5)), "o.fq", "is FASTQ and .* is FASTA"),
        ("", "o.fq", "input2: there are no sequences"),
        ("@HD\tVN:1.6\n", "o.fq", "not FASTA or FASTQ"),
        (GOOD, "o.fasta", "written unchanged, as FASTQ"),
    ],
)
def test_a_fault_names_its_place_and_leaves_the_old_output(write, tmp_path, second, name, message):
    paths = write(GOOD), write(second)
    with tiny_blocks(200), pytest.raises(sd.InputError, match=message):
        sd.filter_reads(TARGET.encode(), paths, out := write("old", name))
    assert out.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 3


def test_what_is_refused_before_the_work(cli, write, tmp_path):
    path, other, out = write(GOOD), write(GOOD), tmp_path / "out.fq"
    for message, more in {
        "also an input": ["-o", path],
        "from 0 to 1": ["--min-share", 50],
        "cannot be written for both": [other, "-o", out, "--paired-output", out],
        "cannot be read for both": [path],
        "two for two files": ["-o", out, "--paired-output", tmp_path / "second.fq"],
        "or two with their pairs": [other, other],
        "needs a file": [other, "-o", out, "--paired-output", "-"],
        "interleaved, or neither": ["-"],
    }.items():
        assert message in cli("filter", other, path, *more).stderr


def test_two_pipes_that_one_program_fills(tmp_path):
    pipes = [tmp_path / "1", tmp_path / "2"]
    for pipe in pipes:
        os.mkfifo(pipe)

    def produce():
        with open(pipes[0], "w") as first, open(pipes[1], "w") as second:
            for number in range(6000):
                first.write(fastq(f"r{number}", "ACGT"))
                second.write(fastq(f"r{number}", [TARGET, OTHER][number % 2][:200]))

    threading.Thread(target=produce, daemon=True).start()
    assert filtered(pipes)[1] == (12_000, 6000, 6000)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs a device that is full")
def test_a_full_disk_replaces_neither_output(write):
    with pytest.raises(OSError, match="No space"):
        sd.filter_reads(
            TARGET.encode(), [write(GOOD), write(GOOD)], ["/dev/full", old := write("old")]
        )
    assert old.read_text() == "old"


def test_tables_that_tell_nothing_and_options_that_cannot_apply(write):
    counts, path = sd.count_kmers(TARGET.encode(), 21), write(GOOD)
    with pytest.warns(sd.InputWarning, match="no words"):
        filtered(path, counts - counts)
    with pytest.warns(sd.InputWarning, match="unrelated reads match"):
        filtered(path, k=7)
    with pytest.raises(sd.InputError, match="cannot use an executor"):
        filtered(path, counts, executor=object())
    with pytest.raises(sd.InputError, match="also an input"):
        sd.filter_reads(counts, path, path)
    with pytest.raises(sd.InputError, match="binary file"):
        sd.filter_reads(counts, path, io.StringIO())

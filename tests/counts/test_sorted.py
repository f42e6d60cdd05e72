import errno
import gc
import pickle
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    ECOLI,
    LAMBDA,
    as_dict,
    plain_count,
    random_text,
    reverse_complement,
    tiny_blocks,
)

import seqdice as sd
from seqdice.counts.sorted import segments as sorted_counts

GENOME = random_text(3000)
READS = [GENOME[start : start + 100] for start in range(0, 2900, 7)] + [
    "A" * 900,
    "T" * 40,
    "CAG" * 300,
]
SOURCE = dict(enumerate(READS))


@settings(max_examples=15)
@given(st.integers(15, 32), st.sampled_from(["forward", "canonical", "both"]), st.integers(0, 99))
def test_against_a_plain_count(level, k, strand, seed):
    sequences = [
        random_text(400, "ACGT" * 20 + "N", seed),
        random_text(900, "A" * 30 + "CT", seed),
        "T" * 40,
    ]
    with tiny_blocks(300):
        counts = sd.count_kmers(dict(enumerate(sequences)), k, strand=strand, threads=1 + seed % 3)
    assert as_dict(counts) == plain_count(sequences, k, strand=strand)
    assert counts.skipped == sequences[0].count("N")


@pytest.mark.parametrize(
    ("letters", "k"),
    [("ACDEFGHIKLMNPQRSTVWY", 7), ("ACDEFGHIKLMNPQRSTVWY", 14), ("HT", 64), ("XYZ", 40)],
)
def test_other_alphabets_to_64_bits(letters, k):
    sequences = [random_text(500, letters) * 2, letters[-1] * 70]
    counts = sd.count_kmers(dict(enumerate(sequences)), k, sd.Alphabet(letters))
    assert as_dict(counts) == plain_count(sequences, k, letters)
    assert counts[letters[-1] * k] == 71 - k


@pytest.mark.parametrize("k", [12, 21, 32])
@pytest.mark.parametrize("memory", [30_000, 100_000])
def test_spilling(tmp_path, monkeypatch, k, memory):
    monkeypatch.setattr(sorted_counts, "SEGMENT_WORDS", 3)
    sequences = [*READS[::5], random_text(16_000, seed=1), random_text(3000, "A" * 20 + "C")]
    with tiny_blocks(1000):
        counts = sd.count_kmers(dict(enumerate(sequences)), k, max_memory=memory, temp_dir=tmp_path)
    expected = plain_count(sequences, k)
    assert as_dict(counts) == expected
    assert counts[list(expected)].tolist() == list(expected.values())
    assert len(list(tmp_path.glob("*/*"))) == 1
    copy = pickle.loads(pickle.dumps(counts))
    del counts
    gc.collect()
    assert (list(tmp_path.iterdir()), copy.total) == ([], expected.total())


def test_deep_input_stays_in_memory(tmp_path):
    with tiny_blocks(5000):
        counts = sd.count_kmers(
            [b"GATTACA" * 30] * 20_000, 21, max_memory=200_000, temp_dir=tmp_path
        )
    assert (counts.total, counts.distinct, list(tmp_path.iterdir())) == (190 * 20_000, 7, [])


@pytest.mark.parametrize("k", [8, 21, 31])
def test_lookup_histogram_and_minimum(tmp_path, k):
    counts, expected = (
        sd.count_kmers(SOURCE, k, strand="canonical"),
        plain_count(READS, k, strand="canonical"),
    )
    asked = [*map(reverse_complement, expected), "G" * k, "CA" + "T" * (k - 2)]
    assert counts[asked].tolist() == [*expected.values(), 0, 0]
    words, own = next(counts.blocks())
    assert (
        counts.lookup(words).tolist() == own.tolist() == [expected[w] for w in counts.spell(words)]
    )
    histogram = counts.histogram()
    assert list(zip(histogram["count"], histogram["words"], strict=True)) == sorted(
        Counter(expected.values()).items()
    )

    often = sd.count_kmers(SOURCE, k, strand="canonical", min_count=11)
    often.save(tmp_path / "often.npz")
    for kept in (often, sd.load(tmp_path / "often.npz")):
        assert as_dict(kept) == {word: n for word, n in expected.items() if n >= 11}
        assert kept.total == sum(as_dict(kept).values()) == kept[asked].sum()
        with pytest.raises(sd.InputError, match="Add, then filter"):
            kept + counts
        with pytest.raises(sd.InputError):
            sd.exceptional_words(kept, k)


@pytest.mark.parametrize(("k", "memory"), [(10, 10**5), (21, None), (32, 10**5)])
def test_adding_and_saving(tmp_path, k, memory):
    total = sd.count_kmers(SOURCE, k, max_memory=memory) + sd.count_kmers(LAMBDA, k)
    total.save(tmp_path / "sum.npz")
    assert sd.load(tmp_path / "sum.npz") == total == sd.count_kmers([SOURCE, LAMBDA], k)
    assert total != sd.count_kmers(LAMBDA, k)
    if k == 10:
        assert np.array_equal(total.to_numpy(), sd.count_kmers([SOURCE, LAMBDA], k).to_numpy())


def test_long_words_neither_wrap_nor_saturate():
    counts = sd.count_kmers(b"A" * (5_859_375 + 20), 21)
    for _ in range(10):
        counts += counts
    assert b"".join(counts.lines()) == b"A" * 21 + b"\t6000000000\n"


def test_a_count_with_more_weights_than_fit_is_refused():
    counts = sd.count_kmers(b"GATTACA" * 3, 21)
    for _ in range(55):
        counts += counts
    with pytest.raises(sd.InputError, match="36,028,797,018,963,968 is too large to sort"):
        sd.combine_kmers([counts, counts], "union", strand="canonical", max_memory=10**6)


def test_an_error_leaves_no_files(tmp_path):
    with tiny_blocks(5000), pytest.raises(sd.InputError, match="'E' is not") as kept_traceback:
        sd.count_kmers([LAMBDA, b"E"], 21, max_memory=50_000, temp_dir=tmp_path, threads=1)
    assert kept_traceback.tb and not list(tmp_path.iterdir())  # noqa: PT018


def test_a_disk_that_takes_no_more(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"cannot write temporary files.*--temp-dir") as error:
            sd.count_kmers(LAMBDA, 21, max_memory=50_000, temp_dir=tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (error.value.errno, list(tmp_path.iterdir())) == (errno.EFBIG, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_command_leaves_no_files(spawn, tmp_path, number):
    with spawn("count", "-", "-k21", "--max-memory=1M", "--temp-dir", tmp_path) as process:
        process.stdin.write(f">a\n{random_text(2_000_000)}".encode())
        process.stdin.flush()
        while not list(tmp_path.glob("*/*")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(30) == 128 + number
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not shutil.which("jellyfish"), reason="Jellyfish is not installed")
def test_commands_against_jellyfish(cli, write, tmp_path):
    halves = [write("".join(f">r\n{read}\n" for read in READS[start::2])) for start in (0, 1)]
    subprocess.run(
        ["jellyfish", "count", "-m21", "-s1M", "-C", "-o", tmp_path / "jf", *halves], check=True
    )
    histogram = subprocess.check_output(["jellyfish", "histo", tmp_path / "jf"], text=True)
    dump = subprocess.check_output(["jellyfish", "dump", "-ct", "-L3", tmp_path / "jf"], text=True)
    saved = [f"{path}.npz" for path in halves]
    for path, archive in zip(halves, saved, strict=True):
        cli("count", path, "-k21", "--strand=canonical", "-o", archive)
    assert cli("count", *saved, "--histogram").stdout == histogram
    assert cli("count", *saved, "--min-count", 3).stdout.splitlines() == sorted(dump.splitlines())


@pytest.mark.parametrize("memory", ["20M", "1G"])  # as sorted lists, and as a table
@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("words_11", lambda keys: keys[::-1]),
        ("words_11", lambda keys: np.append(keys[:-1], np.uint32(4**11))),
        ("words_11", lambda keys: keys[:, None]),
        ("words_11", lambda keys: keys + 0.5),
        ("counts_11", lambda counts: counts[:10_000]),
        ("counts_11", lambda counts: -counts.astype(np.int64)),
        ("counts_11", lambda counts: counts / 2),
    ],
)
def test_damaged_dense_counts_are_refused(cli, tmp_path, memory, name, damage):
    sd.count_kmers(LAMBDA, 11).save(saved := tmp_path / "dense.npz")
    with np.load(saved) as archive:
        arrays = dict(archive)
    np.savez(saved, **arrays | {name: damage(arrays[name])})
    result = cli("count", saved, saved, "--max-memory", memory)
    assert (result.returncode, result.stdout) == (1, "")
    assert "the archive is damaged" in result.stderr


@pytest.mark.parametrize("source", [LAMBDA, ECOLI])
def test_saved_dense_counts_keep_to_the_budget(cli, tmp_path, source):
    (counts := sd.count_kmers(source, 11)).save(saved := tmp_path / "dense.npz")
    cli("count", saved, saved, "--max-memory", "20M", "-o", total := tmp_path / "sum.npz")
    with np.load(total) as archive:
        assert "suffixes" in archive
    assert sd.load(total) == counts + counts


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces ulimit -v")
def test_threads_leave_addresses_for_the_budget(tmp_path):
    program = """
import resource, sys, numpy as np, seqdice as sd
letters = np.frombuffer(b"ACGT", np.uint8)[np.random.default_rng(0).integers(4, size=60_000_000)]
genome, count = letters.tobytes(), sd.count_kmers
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (2 * mapped + 300_000_000,) * 2)
print(count(genome, 31, threads=8, temp_dir=sys.argv[1]).total)
"""
    assert (
        int(subprocess.check_output([sys.executable, "-c", program, tmp_path])) == 60_000_000 - 30
    )

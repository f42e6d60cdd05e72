"""How much of reading and counting reads, at k = 8, threads can share."""

import ctypes
import multiprocessing
import statistics
import time
from pathlib import Path

import pytest
from harness import THREADS, run, seconds
from xopen import xopen

import seqdice as sd
from bench_data.generate import write_reads
from seqdice.io.output import write_file
from seqdice.io.streams import open_input

ROUNDS = 15


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The same reads in four packings."""
    folder = tmp_path_factory.mktemp("reads")
    with open(plain := folder / "reads.fq", "wb") as file:
        write_reads(file, 15_000_000, 20)
    text = plain.read_bytes()
    write_file([text], bgzf := folder / "reads.fq.bgz")
    middle = text.index(b"\n@", len(text) // 2) + 1
    halves = {"1.fq.gz": text[:middle], "2.fq.gz": text[middle:], "both.fq.gz": text}
    for name, content in halves.items():
        with xopen(folder / name, "wb", threads=0) as file:
            file.write(content)
    return {
        "plain FASTQ": [plain],
        "BGZF": [bgzf],
        "two gzip files": [folder / "1.fq.gz", folder / "2.fq.gz"],
        "one gzip file": [folder / "both.fq.gz"],
    }


@pytest.fixture(scope="module")
def gil_share(tmp_path_factory):
    """A function that gives the fraction of a one-thread job's time in which it holds the GIL."""
    library = tmp_path_factory.mktemp("sampler") / "sampler.so"
    run("cc", "-shared", "-fPIC", Path(__file__).with_name("gil_sampler.c"), "-o", library)
    sampler = ctypes.CDLL(library)

    def share(job):
        samples, held = (ctypes.c_long.in_dll(sampler, name) for name in ("samples", "held"))
        samples.value = held.value = 0
        sampler.sample_every(211)
        seconds(job)
        sampler.sample_every(0)
        return held.value / samples.value

    return share


def processor_times(job):
    """The seconds of the calling thread, and of all threads."""
    caller, everyone = time.thread_time(), time.process_time()
    job()
    return time.thread_time() - caller, time.process_time() - everyone


def twice_at_once(job):
    """In two processes, which share nothing but the machine."""
    other = multiprocessing.get_context("fork").Process(target=job)
    other.start()
    job()
    other.join()


def inflate(path):
    with open_input(path) as stream:
        for _ in stream.chunks(1 << 19, reuse=True):
            pass


@pytest.mark.parametrize("kind", ["plain FASTQ", "BGZF", "two gzip files", "one gzip file"])
def test_shares(note, inputs, gil_share, kind):
    paths = inputs[kind]

    def count(threads):
        assert sd.count_kmers(paths, 8, threads=threads).records == 2_000_000

    one, two, apart, serial, inflating = [], [], [], [], []
    for _ in range(ROUNDS):
        one.append(seconds(lambda: count(1), rounds=1))
        two.append(seconds(lambda: count(THREADS), rounds=1))
        apart.append(seconds(lambda: twice_at_once(lambda: count(1)), rounds=1) / 2)
        caller, everyone = processor_times(lambda: count(THREADS))
        serial.append(caller / everyone)
        if "gzip" in kind:
            inflating.append(processor_times(lambda: inflate(paths[0]))[0] / everyone)
    speed_up = statistics.median(map(float.__truediv__, one, two))
    possible = statistics.median(map(float.__truediv__, one, apart))
    figures = (
        f"{statistics.median(two):.2f} s; {speed_up:.2f}× one thread; "
        f"two processes {possible:.2f}×; "
        f"calling thread {statistics.median(serial):.1%}; GIL {gil_share(lambda: count(1)):.1%}"
    )
    if inflating:
        figures += f"; inflating one file {statistics.median(inflating):.0%}"
    note(f"`count_kmers`, k = 8, 2 million reads, {kind}", figures)

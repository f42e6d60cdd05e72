"""Running and measuring jobs, ours and the peers'."""

import ctypes
import gzip
import re
import shutil
import statistics
import subprocess
import sys
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from support import SHARED

SEQDICE = Path(sys.executable).with_name("seqdice")
THREADS = 2

# A child inherits the peak of whoever starts it, so a bare interpreter does.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(*command):
    return subprocess.run([*map(str, command)], check=True, capture_output=True, text=True).stdout


def seconds(job, rounds=3):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_megabytes(*command):
    unit = 1 if sys.platform == "darwin" else 1024
    return int(run(sys.executable, "-S", "-c", _MEASURE, *command)) * unit / 1e6


def added_megabytes(job):
    """How far a call raises this process's resident memory at its peak. Linux only."""
    if sys.platform != "linux":
        return None

    def peak():
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    ctypes.CDLL(None).malloc_trim(0)  # or the call could reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    job()
    return (peak() - before) * 1024 / 1e6


def optional_module(name):
    return import_module(name) if find_spec(name.partition(".")[0]) else None


def unpacked_peaks(name, folder):
    packed = (SHARED / f"peaks/{name}.fa.gz").read_bytes()
    (path := folder / f"{name}.fa").write_bytes(gzip.decompress(packed))
    return path


def tenth_of(fasta, folder):
    with open(fasta, "rb") as file:
        text = file.read(fasta.stat().st_size // 10)
    (path := folder / f"tenth-{fasta.name}").write_bytes(text)
    return path


def kmc_command(path, k, folder, canonical=False):
    """KMC set to keep every count, which its defaults do not; None if it is not installed."""
    kind = "-fq" if ".fq" in path.name else "-fm"
    options = [f"-k{k}", kind, f"-t{THREADS}", "-ci1", "-cs4000000000", *["-b"] * (not canonical)]
    return shutil.which("kmc") and ["kmc", *options, path, folder / "kmc", folder]


def kmc_totals(report):
    """The total and distinct counts in KMC's report."""
    labels = ("Total no. of k-mers", "No. of unique k-mers")
    return tuple(int(re.search(rf"{label}\s*:\s*(\d+)", report)[1]) for label in labels)


def cost(command):
    peaks = []
    time = seconds(lambda: peaks.append(peak_megabytes(*command)), rounds=1)
    return f"{time:.1f} s, {peaks[0]:,.0f} MB"

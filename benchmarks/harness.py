"""Running commands, ours and the peers'."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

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


def peak_megabytes(*command):
    unit = 1 if sys.platform == "darwin" else 1024
    return int(run(sys.executable, "-S", "-c", _MEASURE, *command)) * unit / 1e6


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def kmc_command(path, k, folder, canonical=False):
    """KMC set to keep every count, which its defaults do not."""
    kind = "-fq" if ".fq" in path.name else "-fm"
    options = [f"-k{k}", kind, f"-t{THREADS}", "-ci1", "-cs4000000000", *["-b"] * (not canonical)]
    return [program("kmc"), *options, path, folder / "kmc", folder]


def kmc_totals(report):
    """The total and distinct counts in KMC's report."""
    labels = ("Total no. of k-mers", "No. of unique k-mers")
    return tuple(int(re.search(rf"{label}\s*:\s*(\d+)", report)[1]) for label in labels)

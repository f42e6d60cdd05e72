import itertools
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings
from support import ECOLI

import seqdice as sd
from seqdice import _kernels
from seqdice.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=_kernels.supported_levels())
def level(request, monkeypatch):
    """Run the test at every instruction level that this machine has."""
    monkeypatch.setenv("SEQDICE_SIMD", request.param)
    return request.param


@pytest.fixture
def write(tmp_path):
    """Put text or bytes in a new file, and give its path."""
    numbers = itertools.count(1)

    def write(content, name=None):
        path = tmp_path / (name or f"input{next(numbers)}")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def ecoli_counts():
    return sd.count_kmers(ECOLI, 11)


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and give its exit status, output and messages."""

    def run(*args):
        try:
            status = main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code
        return subprocess.CompletedProcess(args, status, *capsys.readouterr())

    return run


@pytest.fixture
def spawn():
    """Start a command as its own process, with pipes on all three streams."""

    def start(*args):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen([sys.executable, "-m", "seqdice", *map(str, args)], **pipes)

    return start

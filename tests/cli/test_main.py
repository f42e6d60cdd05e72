import signal
import subprocess
import sys

import pytest
from support import ECOLI, LAMBDA

import seqdice as sd
from seqdice.cli import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(cli, command):
    assert f"  seqdice {command} " in cli(command, "--help").stdout
    assert command in cli("--help").stdout


def test_version(cli):
    assert cli("--version").stdout == f"seqdice {sd.__version__}\n"


@pytest.mark.parametrize(
    ("args", "status"),
    [
        (["frobnicate"], 2),
        (["count", LAMBDA], 2),
        (["count", LAMBDA, "-k", "two"], 2),
        (["count", LAMBDA, "-k2", "--alphabet", "AA"], 2),
        (["markov", LAMBDA, "--pseudocount", "nan"], 2),
        (["count", LAMBDA, "-k2", "--alphabet", "auto"], 2),
        (["segment", LAMBDA, "--mean-length", 50], 2),
        (["cluster", LAMBDA, "--model", "m.npz", "-m1"], 2),
        (["count", LAMBDA, "-k", 99], 1),
        (["count", "no\nsuch.fa", "-k2"], 1),
        (["count", LAMBDA, "-k2", "-o", "no/such/folder.npz"], 1),
        (["background", LAMBDA, "-o", "x.npz"], 1),
    ],
)
def test_errors_are_one_line(cli, args, status):
    result = cli(*args)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (status, "", 1)
    assert result.stderr.startswith("seqdice: error: ")


def test_bad_input_leaves_the_old_output(cli, write):
    output = write("old")
    result = cli("count", LAMBDA, write(">p\nMEAT\n", "p.fa"), "-k2", "-o", output)
    assert "p.fa, line 2: 'E' is not a DNA letter" in result.stderr
    assert output.read_text() == "old"


def test_output_never_replaces_an_input(cli, write):
    path = write(">a\nACGT\n")
    assert "also an input" in cli("count", path, "-k2", "-o", path).stderr
    assert path.read_text() == ">a\nACGT\n"


def test_a_closed_pipe_ends_quietly(spawn):
    with spawn("count", ECOLI, "-k", 10) as process:
        assert process.stdout.readline().startswith(b"AAAAAAAAAA\t")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_ctrl_c_while_waiting_for_input(spawn, tmp_path):
    with spawn("count", "-", "-k", 4, "-o", tmp_path / "counts.npz") as process:
        process.stdin.write(b">a\n" + b"ACGT" * 10**6)  # returns once the command is reading
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"")
    assert not list(tmp_path.iterdir())


LOAD_COUNTING = "import sys, seqdice.cli.commands.count; seqdice.count_kmers"


def test_counting_does_not_import_scipy():
    code = f"{LOAD_COUNTING}; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"False\n"


def test_counting_does_not_import_the_decoder_of_text():
    code = f"{LOAD_COUNTING}; print('charset_normalizer' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"False\n"

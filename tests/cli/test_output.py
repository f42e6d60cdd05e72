"""A command writes where and what it is told, and destroys nothing else."""

import gzip
import json
import signal
import subprocess
import sys
import time

import pytest
from Bio import bgzf
from support import LAMBDA, random_text

import seqdice as sd

COUNTS = "A\t1\nC\t2\n"


@pytest.fixture
def shell(tmp_path, write):
    write(">a\nACC\n", "in.fa")

    def run(line):
        line = line.replace("seqdice", f"{sys.executable} -m seqdice")
        return subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("target", ["/dev/stdout >> log", "/dev/fd/3 3>> log", "link >> log"])
def test_a_descriptor_is_appended_to(shell, write, tmp_path, target):
    log = write("earlier\n", "log")
    (tmp_path / "link").symlink_to("/dev/stdout")
    assert shell(f"seqdice count in.fa -k1 -o {target}").returncode == 0
    assert log.read_text() == "earlier\n" + COUNTS


def test_an_archive_on_an_appending_descriptor(tmp_path):
    with open(path := tmp_path / "counts.npz", "ab") as file:
        sd.count_kmers(b"ACC", 1).save(f"/dev/fd/{file.fileno()}")
    assert sd.load(path)["C"] == 2


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_standard_input_is_not_overwritten(shell, tmp_path, name):
    assert "also an input" in shell(f"seqdice count {name} -k1 -o in.fa < in.fa").stderr
    assert (tmp_path / "in.fa").read_text() == ">a\nACC\n"


def test_a_read_only_file_is_kept(cli, write):
    (path := write("old")).chmod(0o444)
    assert "read-only" in cli("count", LAMBDA, "-k1", "-o", path).stderr
    with pytest.raises(PermissionError):
        sd.count_kmers(b"A", 1).save(path)
    assert path.read_text() == "old"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a folder that even root cannot write")
def test_a_folder_that_cannot_be_written_is_refused_first(cli, write):
    result = cli("count", write("not FASTA"), "-k1", "-o", "/sys/counts.tsv")
    assert result.stderr.startswith("seqdice: error: /sys/counts.tsv: ")


@pytest.mark.parametrize("suffix", [".gz", ".bgz", ".GZ"])
def test_gzip_is_bgzf(cli, tmp_path, suffix):
    cli("count", LAMBDA, "-k8", "-o", path := tmp_path / f"counts.tsv{suffix}")
    expected = cli("count", LAMBDA, "-k8").stdout
    assert gzip.decompress(path.read_bytes()).decode() == expected
    with path.open("rb") as file:
        sizes = [size for *_, size in bgzf.BgzfBlocks(file)]
    assert (sum(sizes), sizes[-1], len(sizes) > 3) == (len(expected), 0, True)


@pytest.mark.parametrize(
    ("command", "name", "message"),
    [
        (["count", "-k1"], "c.npz.gz", "cannot be compressed"),
        (["count", "-k1"], "c.bed", "promises BED"),
        (["count", "-k1"], "c.csv.gz", "promises comma"),
        (["segment"], "x.gff", "promises GFF, and this is BED"),
        (["segment", "--json"], "x.bed", "--json is not what"),
        (["shuffle", "-k1"], "x.fastq", "promises FASTQ, and this is FASTA"),
        (["shuffle", "-k1"], "x.json", "does not write JSON"),
    ],
)
def test_a_name_that_promises_something_else(cli, tmp_path, command, name, message):
    assert message in cli(*command, LAMBDA, "-o", tmp_path / name).stderr
    assert not list(tmp_path.iterdir())


def test_a_name_can_ask_for_json(cli, tmp_path):
    cli("markov", LAMBDA, "-m1", "-o", path := tmp_path / "model.json")
    assert json.loads(path.read_text())["order"] == 1


@pytest.mark.parametrize(
    ("line", "cause"), [("- <&-", "input is closed"), ("in.fa >&-", "output is closed")]
)
def test_a_closed_stream_is_one_line(shell, line, cause):
    assert shell(f"seqdice count -k1 {line}").stderr == f"seqdice: error: standard {cause}.\n"


def test_messages_stay_out_of_the_result_without_standard_error(shell):
    assert shell("seqdice count in.fa -k1 2>&-").stdout == COUNTS


def test_handlers_are_restored(cli):
    before = [signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)]
    cli("count", LAMBDA, "-k1")
    assert [signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)] == before


@pytest.mark.skipif(signal.getsignal(signal.SIGHUP) is signal.SIG_IGN, reason="under nohup")
def test_a_hangup_leaves_no_temporary_file(spawn, tmp_path):
    options = "-k31", "--max-memory", "1M", "--temp-dir", tmp_path, "-o", tmp_path / "c.npz"
    record = f">a\n{random_text(1_000_000)}\n".encode()
    with spawn("count", "-", *options) as process:
        deadline = time.monotonic() + 60
        while not list(tmp_path.glob("*/*")) and time.monotonic() < deadline:
            process.stdin.write(record)
            process.stdin.flush()
        assert list(tmp_path.glob("*/*"))
        process.send_signal(signal.SIGHUP)
        assert process.wait(30) == 128 + signal.SIGHUP
    assert not list(tmp_path.iterdir())

"""BAM, SAM and CRAM, as pysam writes them."""

import hashlib
import os
import socketserver
import threading

import pysam
import pytest
from support import random_text, reverse_complement, tiny_blocks

import seqdice as sd

GENOME = random_text(2000)
CHECKSUM = hashlib.md5(GENOME.encode()).hexdigest()
MODES = {"sam": "w", "bam": "wb", "cram": "wc"}

# Name, flags, CIGAR and stored bases.
ALIGNMENTS = [
    ("forward", 0, "1501M", GENOME[:1501]),
    ("reversed", 16, "2S9M", "NN" + GENOME[:9]),
    ("reversed", 256, "11M", "*"),
    ("forward", 2048 + 16, "5H10M", GENOME[:10]),
    ("clipped", 16, "8M3H", GENOME[:8]),
    ("duplicate", 1024 + 512, "4M", GENOME[:4]),
    ("unmapped", 4, "*", "GATTACA"),
    ("empty", 4, "*", "*"),
]
READS = [
    ("forward", GENOME[:1501]),
    ("reversed", reverse_complement("NN" + GENOME[:9])),
    ("clipped", reverse_complement(GENOME[:8])),
    ("duplicate", GENOME[:4]),
    ("unmapped", "GATTACA"),
    ("empty", ""),
]


@pytest.fixture
def aligned(tmp_path, monkeypatch):
    """Write alignments, with their reference in REF_PATH."""
    (tmp_path / CHECKSUM).write_text(GENOME)
    monkeypatch.setenv("REF_PATH", str(tmp_path))
    monkeypatch.delenv("REF_CACHE", raising=False)

    def aligned(kind, alignments=ALIGNMENTS, place="/gone/genome.fa"):
        text = f"@HD\tVN:1.6\n@SQ\tSN:g\tLN:2000\tM5:{CHECKSUM}\tUR:{place}\n"
        header = pysam.AlignmentHeader.from_text(text if place else "@HD\tVN:1.6\n")
        with pysam.AlignmentFile(path := tmp_path / "reads", MODES[kind], header=header) as file:
            for name, flags, cigar, bases in alignments:
                where = "*\t0" if flags & 4 else "g\t1"
                line = f"{name}\t{flags}\t{where}\t0\t{cigar}\t*\t0\t0\t{bases}\t*\tXX:i:1"
                file.write(pysam.AlignedSegment.fromstring(line, header))
        return path

    return aligned


def read(source):
    return list(sd.read_sequences(source))


@pytest.mark.parametrize("kind", MODES)
@pytest.mark.parametrize("block_size", [5, 1 << 19])
def test_primary_reads_as_sequenced(aligned, caplog, capfd, kind, block_size):
    with tiny_blocks(block_size):
        assert read(aligned(kind)) == READS
    assert "hard-clipped ends of 1 of its reads" in caplog.text
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", MODES)
def test_unaligned_and_piped(aligned, spawn, kind):
    data = aligned(kind, ALIGNMENTS[-2:], place=None).read_bytes()
    output, messages = spawn("count", "-", "-k", 7).communicate(data)
    assert b"GATTACA\t1" in output, messages


@pytest.mark.parametrize("kind", ["sam", "bam"])
def test_every_ambiguous_base_is_complemented(aligned, tmp_path, kind):
    sd.write_fasta(aligned(kind, [("a", 16, "15M", "ACMGRSVTWYHKDBN")]), tmp_path / "a.fa")
    assert (tmp_path / "a.fa").read_text() == ">a\nNVHMDRWABSYCKGT\n"


def test_sam_without_its_header(aligned, write):
    assert read(write(aligned("sam").read_text().split("\n", 2)[2])) == READS


@pytest.mark.parametrize("kind", ["sam", "bam"])
@pytest.mark.parametrize(("bases", "message"), [("*", "was left out"), ("A==T", "has '='")])
def test_bases_that_are_not_in_the_file(aligned, kind, bases, message):
    with pytest.raises(sd.InputError, match=f"the read 'odd' .*{message}"):
        read(aligned(kind, [*ALIGNMENTS, ("odd", 0, "4M", bases)]))


@pytest.mark.parametrize(("kind", "marker_size"), [("bam", 28), ("cram", 38)])
def test_a_missing_end_marker(aligned, write, kind, marker_size):
    with pytest.raises(sd.InputError, match="end marker is missing"):
        read(write(aligned(kind).read_bytes()[:-marker_size]))


def test_damaged_cram(aligned, write):
    data = aligned("cram").read_bytes()
    with pytest.raises(sd.InputError, match="is damaged CRAM"):
        read(write(data[:-90] + data[-38:]))


@pytest.fixture
def server(monkeypatch):
    """The URL of a server of our own, which the test fails by calling."""
    calls = []
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    with socketserver.TCPServer(("127.0.0.1", 0), lambda *call: calls.append(call)) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{listener.server_address[1]}"
        listener.shutdown()
    assert not calls


@pytest.mark.parametrize("search", ["", "{}/%s", "/gone:URL={}/%s", "|{}/%s:/gone"])
def test_a_missing_reference_is_not_fetched(aligned, monkeypatch, capfd, server, search):
    path = aligned("cram", place=f"{server}/genome.fa")
    monkeypatch.setenv("REF_PATH", search.format(server))
    monkeypatch.setenv("REF_CACHE", f"{server}/%s")
    with pytest.raises(sd.InputError, match=r"needs the reference .*genome\.fa.* samtools view"):
        read(path)
    assert os.environ["REF_PATH"] == search.format(server)
    assert capfd.readouterr().err == ""


def test_folders_beside_a_server_are_searched(aligned, monkeypatch, tmp_path, server):
    path = aligned("cram", place=f"{server}/genome.fa")
    monkeypatch.setenv("REF_PATH", f"{server}/%s:{tmp_path}/%s")
    assert read(path) == READS


def test_a_url_that_passes_for_a_file(aligned, monkeypatch, server):
    path = aligned("cram", place=f"file:{server}/genome.fa")
    monkeypatch.delenv("REF_PATH")
    with pytest.raises(sd.InputError, match="another machine"):
        read(path)


def test_a_reference_where_the_header_says(aligned, monkeypatch, write):
    path = aligned("cram", place=write(f">g\n{GENOME}\n"))
    monkeypatch.delenv("REF_PATH")
    assert read(path) == READS
    write(f">g\n{GENOME[::-1]}\n", "input1")
    with pytest.raises(sd.InputError, match="missing or differs"):
        read(path)

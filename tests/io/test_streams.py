import bz2
import gzip
import io
import lzma
import os
import struct
import sys
import threading
from contextlib import ExitStack

import pytest
from support import as_dict, bgzf_block, plain_count, random_text, tiny_blocks
from xopen import xopen

import seqdice as sd
from seqdice.io.replay import Replayable

SEQUENCE = random_text(3000)
FASTA = f">a\n{SEQUENCE}\n".encode()


def zstd(data):
    buffer = io.BytesIO()
    with xopen(buffer, "wb", threads=0, format="zst") as file:
        file.write(data)
    return buffer.getvalue()


def bgzf(data):
    return bgzf_block(data[:1000]) + bgzf_block(data[1000:]) + bgzf_block(b"")


each_codec = pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd])


@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd, bgzf]
)
@pytest.mark.parametrize("name", ["x.fa", "x.gz", "x.xz"])
def test_content_decides_not_the_name(write, compress, name):
    with tiny_blocks(500, 700):
        counts = sd.count_kmers(write(compress(FASTA), name), 4)
    assert as_dict(counts) == plain_count([SEQUENCE], 4)


@each_codec
def test_joined_streams(write, compress):
    path = write(compress(b">a\nAAC") + compress(b"C\n>b\nGGT\n"))
    assert as_dict(sd.count_kmers(path, 3)) == {"AAC": 1, "ACC": 1, "GGT": 1}


@each_codec
@pytest.mark.parametrize("lost", [1, 6, 300])
def test_truncation(write, compress, lost):
    with pytest.raises(sd.InputError, match="cut is truncated or damaged"):
        sd.count_kmers(write(compress(FASTA)[:-lost], "cut"), 3)


@each_codec
def test_damage_at_the_start_of_a_later_stream(write, compress):
    with pytest.raises(sd.InputError, match="damaged"):
        sd.count_kmers(write(compress(FASTA) + b"?" + compress(FASTA)[1:]), 3)


@pytest.mark.parametrize("before", [b"", gzip.compress(FASTA), bgzf(FASTA)])
def test_bgzf_cut_between_blocks(write, before):
    with pytest.raises(sd.InputError, match="BGZF end marker"):
        sd.count_kmers(write(before + bgzf_block(FASTA)), 3)


def test_bgzf_fastq_may_lack_its_marker_after_a_whole_read(write, caplog):
    reads = b"@a\nACG\n+\nIII\n@b\nTT\n+\nII\n"
    assert sd.count_kmers(write(bgzf_block(reads)), 1).to_numpy().tolist() == [1, 1, 1, 2]
    assert "end marker is missing" in caplog.text
    with pytest.raises(sd.InputError, match="may be truncated"):
        sd.count_kmers(write(bgzf_block(reads[:-5])), 1)


def razip(data):
    stream = b"\x1f\x8b\x08\x04\0\0\0\0\0\x03\x07\0RAZF\x01\x80\0" + gzip.compress(data)[10:]
    return stream + struct.pack(">iqiqq", 1, 0, 0, len(data), len(stream))


def pzstd(data):
    frames = zstd(data[:1000]), zstd(data[1000:])
    return b"".join(struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame for frame in frames)


def padded_xz(data):
    return lzma.compress(data[:1000]) + bytes(8) + lzma.compress(data[1000:]) + bytes(4)


@pytest.mark.parametrize("compress", [razip, pzstd, padded_xz])
def test_what_a_format_allows_beside_its_streams(write, compress):
    long = FASTA * 200
    assert sd.count_kmers(write(compress(long)), 4) == sd.count_kmers(write(long), 4)
    for damaged in (compress(FASTA) + b"more", compress(FASTA)[:-40]):
        with pytest.raises(sd.InputError, match="truncated or damaged"):
            sd.count_kmers(write(damaged), 4)


def test_bgzf_followed_by_gzip_is_whole(write):
    assert sd.count_kmers(write(bgzf(FASTA) + gzip.compress(FASTA)), 3).records == 2


def test_a_pipe_that_trickles(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")

    def trickle():
        with open(pipe, "wb", buffering=0) as file:
            for byte in lzma.compress(FASTA):
                file.write(bytes([byte]))

    threading.Thread(target=trickle).start()
    assert sd.MarkovModel.fit(pipe).fitted.letters == 3000


@pytest.mark.parametrize("name", ["ACGTTGCA", "acgtn" * 1000, "MKVLAAGIVGLLLA", ">a\nACGT\n"])
def test_a_sequence_given_as_a_file_name(name):
    with pytest.raises(sd.InputError, match="looks like a sequence"):
        sd.count_kmers(name, 2)


def test_missing_files_fail_before_any_is_read(write, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.fa: No such file"):
        sd.count_kmers([write("not FASTA"), tmp_path / "gone.fa"], 2)
    with pytest.raises(sd.InputError, match="is a folder"):
        sd.count_kmers(tmp_path, 2)


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_progress_reaches_the_total(write, compress):
    paths, calls = [write(compress(FASTA)), write(FASTA)], []
    with tiny_blocks(500, 700):
        sd.count_kmers(paths, 2, progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[-1] == (sum(path.stat().st_size for path in paths),) * 2


def test_a_table_replaced_between_two_passes(write):
    with ExitStack() as stack:
        source = Replayable(path := write("x,y\n1,2\n"), stack)
        assert source.head() == b"x,y\n1,2\n"
        write("x,y\n10,20\n").replace(path)
        with pytest.raises(sd.InputError, match="replaced while it was read"):
            source.head()


def test_damage_in_a_replayed_pipe_is_named_once(monkeypatch):
    table = "x,y\n" + "".join(f"{row},{row % 7}\n" for row in range(99_999))
    cut = io.BytesIO(gzip.compress(table.encode())[:-100])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(cut)))
    with pytest.raises(sd.InputError, match="truncated") as raised:
        sd.fit_table("-", "y ~ x")
    assert str(raised.value).count("truncated") == 1

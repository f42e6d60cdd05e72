from types import SimpleNamespace

import numpy as np
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from support import as_dict, tiny_blocks

import seqdice as sd


def like_scikit_bio(text):
    return SimpleNamespace(metadata={"id": "x"}, values=np.frombuffer(text, "S1"))


@pytest.mark.parametrize(
    "source",
    [
        [b"GAT", bytearray(b"T A\nC")],
        {"a": "GAT", 2: b"TAC", "empty": ""},
        {"a": Seq("GAT"), "b": SeqRecord(Seq("TAC"))},
        [SeqRecord(Seq("GAT"), id="a"), Seq("TAC")],
        [like_scikit_bio(b"GAT"), like_scikit_bio(b"TAC")],
        SeqRecord(Seq("GATNTAC")),
        Seq("GATNTAC"),
        like_scikit_bio(b"GATNTAC"),
        b"GATNTAC",
    ],
    ids=lambda source: type(source).__name__,
)
def test_kinds_of_source(source):
    assert as_dict(sd.count_kmers(source, 2)) == {"GA": 1, "AT": 1, "TA": 1, "AC": 1}


def test_files_and_sequences_mix_in_a_generator(write):
    counts = sd.count_kmers(iter([b"AC", write(">a\nAC"), b"AC"]), 2)
    assert (as_dict(counts), counts.records) == ({"AC": 3}, 3)


@pytest.mark.parametrize("block", [3, 20, 1000])
@pytest.mark.parametrize(("text", "position"), [("ACGT" * 20 + "E", 80), ("#ACGT", 0), ("ACé", 2)])
def test_a_bad_letter_names_record_and_position(block, text, position):
    message = f"sequence 'bad', position {position}: "
    with tiny_blocks(block), pytest.raises(sd.InputError, match=message):
        sd.count_kmers({"good": "ACGT" * 10, "empty": "", "bad": text, "after": "A"}, 2)


def test_other_objects_are_refused(write):
    with pytest.raises(sd.InputError, match="Cannot read sequences from int"):
        sd.count_kmers(7, 2)
    with write(">a\nAC\nGT").open("rb") as file, pytest.raises(sd.InputError, match="open file"):
        sd.count_kmers(file, 2)


@pytest.mark.parametrize("view", [memoryview, lambda buffer: buffer])
def test_a_generator_may_reuse_its_buffer(view):
    def refilled(buffer=bytearray(4)):  # noqa: B008
        for letter in b"ACG":
            buffer[:] = [letter] * 4
            yield view(buffer)

    assert as_dict(sd.count_kmers(refilled(), 1)) == {"A": 4, "C": 4, "G": 4}

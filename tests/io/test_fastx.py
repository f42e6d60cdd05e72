import gzip
import io
import os
import re

import pytest
from Bio import SeqIO
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, as_dict, each_shared, needs_shared, plain_count, tiny_blocks, wrap

import seqdice as sd
from seqdice.alphabet import DNA, PROTEIN
from seqdice.io.sequences import fastx_parser, formats
from seqdice.io.sequences.blocks import BREAK, Coding
from seqdice.parallel import Workers


def read_back(source, alphabet=DNA, overlap=3, threads=2):
    """Rebuild (name, sequence) pairs from the blocks, checking each block's lead on the way."""
    records, stream = [], []
    with Workers(threads) as workers:
        blocks = sd.Sequences(source).map_blocks(
            lambda block: (block.codes.tolist(), block.lead, block.names, block.record_starts),
            Coding(alphabet, False, overlap),
            workers,
        )
        for codes, lead, names, starts in blocks:
            assert lead == min(overlap, len(stream))
            assert codes[:lead] == stream[len(stream) - lead :]
            stream += codes[lead:]
            opening = dict(zip(starts, names, strict=True))
            for offset, code in enumerate(codes[lead:], lead):
                if offset in opening:
                    records.append((opening[offset], []))
                else:
                    records[-1][1].append(
                        chr(code - BREAK) if code > BREAK else alphabet.letters[code]
                    )
    return [(name, "".join(letters).upper()) for name, letters in records]


@pytest.mark.parametrize(
    ("text", "k", "words"),
    [
        (">a\r\nACG\r\nTTA\r\n", 3, "ACG CGT GTT TTA"),
        (">a\nGA\nTT\nAC\nA", 3, "GAT ATT TTA TAC ACA"),
        ("@a\nTTGC\n+\n@ACG\n@b\nG\n+\n+\n", 1, "T T G G C"),
        (">a\n>b\nCAT\n", 2, "CA AT"),
        (">a\nACgtAC\n", 2, "AC AC CG GT TA"),
        (">a\nACGRTTNCA\n", 2, "AC CG TT CA"),
        (">a\nAC-GU.ux*a\n", 2, "AC GT"),
        ("\ufeff;note\n\n>a\n  1 ac\tg\n#ACGT\n 61 t\n!ACGT", 3, "ACG CGT"),
    ],
)
def test_known_counts(write, text, k, words):
    assert as_dict(sd.count_kmers(write(text), k)) == plain_count(words.split(), k)


def test_names_and_empty_records(write):
    text = ">a\r\nAC\r\n>b c\r\n> é\tx\r\nG\r\n>\r\n>last"
    assert read_back(write(text)) == [("a", "AC"), ("b", ""), ("é", "G"), ("", ""), ("last", "")]


sequences = st.lists(st.text("ACGTacgtACGTN-", max_size=200), min_size=1, max_size=5)
widths = st.sampled_from([1, 2, 7, 31, 32, 60, 64, 1000])
line_ends = st.sampled_from(["\n", "\r\n", "\r", "\n\n"])
sizes = st.sampled_from([3, 5, 17, 64, 150, 4096])


@given(sequences, widths, line_ends, sizes, sizes, st.integers(0, 12), st.booleans())
def test_fasta_cut_anywhere(write, level, sequences, width, end, block, part, overlap, final_end):
    lines = ["\ufeff; a comment, >not a header"]
    for number, sequence in enumerate(sequences):
        lines += [f">r{number} {'ACGT>' * 9}", *wrap(sequence, width)]
        lines.insert(len(lines) - number % 2, "#" + "GATTACA" * 8)
    path = write(end.join(lines) + end * final_end)
    with tiny_blocks(block, part):
        found = read_back(path, overlap=overlap)
    assert found == [(f"r{number}", text.upper()) for number, text in enumerate(sequences)]


@given(sequences, widths, line_ends, sizes, st.sampled_from(["", " \t"]), st.booleans())
def test_fastq_cut_anywhere(write, level, sequences, width, end, block, blanks, repeat_name):
    lines = []
    for number, sequence in enumerate(sequences):
        quality = ("@+>I" * 50)[: len(sequence)]
        lines += [f"@r{number} x", *wrap(sequence, width)]
        lines += ["+" + f"r{number} x" * repeat_name, *wrap(quality, width)]
    with tiny_blocks(block):
        found = read_back(write((blanks + end).join(lines)))
    assert found == [(f"r{number}", text.upper()) for number, text in enumerate(sequences)]


@pytest.mark.parametrize("part", [7, 40, 41, 333])
def test_threads_share_a_record_on_one_line(write, monkeypatch, part):
    monkeypatch.setattr(fastx_parser, "LONGEST_LINE", 40)
    sequence = "GATTACA" * 150
    path = write(f">{'a' * 39}\n{sequence}\n>{'b' * 39}\n{sequence}")
    with tiny_blocks(16, part):
        assert len(list(formats.file_parts(path, Coding(DNA, False, 0)))) == -(-2183 // part)
        assert read_back(path) == [("a" * 39, sequence), ("b" * 39, sequence)]


@pytest.mark.parametrize("part", [7, 40, 41, 333, 10_000])
@pytest.mark.parametrize("length", [40, 41, 42, 500])
def test_a_long_header_is_never_counted_as_sequence(write, monkeypatch, part, length):
    monkeypatch.setattr(fastx_parser, "LONGEST_LINE", 40)
    path = write(f">a\nACGT\n>{'A' * length}\nACGT\n")
    with tiny_blocks(16, part), pytest.raises(sd.InputError, match="line 3: a header or comment"):
        sd.count_kmers(path, 2)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("cuts", [(5, 50), (64, 1000), (1 << 19, 1 << 23)])
def test_the_first_bad_letter_is_reported_with_its_line(write, level, end, cuts):
    lines = [">a", *["ACGT" * 20] * 50, "ACGTE", *["ACGT" * 20] * 50, "%"]
    message = r"proteins.fa, line 52: 'E' is not a DNA letter.*--alphabet protein"
    with tiny_blocks(*cuts), pytest.raises(sd.InputError, match=message):
        sd.count_kmers(write(end.join(lines), "proteins.fa"), 3, threads=3)


def test_every_byte_is_classified_alike_at_every_level(write, level):
    allowed = set(b"ACGTUBDHKMNRSVWXYacgtubdhkmnrsvwxy-.*? \t\r\n0123456789")
    for byte in range(256):
        path = write(b">a\n" + b"A" * 70 + bytes([byte]) + b"A" * 140)
        if byte in allowed:
            assert sd.count_kmers(path, 1).letters == 210 + (chr(byte) in "ACGTUacgtu")
        else:
            with pytest.raises(sd.InputError, match="line 2"):
                sd.count_kmers(path, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@a\nAC\n+\nII\n@b\n", "line 5 (record 2): the file ends inside this read"),
        ("@a\nACGT\n+\nII\n", "line 4 (record 1): the quality is not as long"),
        ("@a\nACGT\n+\nII\n@b c\nA\n+\nI\n", "line 4 (record 1): the quality is not as long"),
        ("@a\nAC\n+\nIII\n", "line 4 (record 1): the quality is not as long"),
        ("@a\nAC\n@b\nAC\n", "line 3 (record 1): '@' is not a DNA letter. Is this read's '+'"),
        ("@a\nA C\n+\nII\n", "line 2 (record 1): a space or tab"),
        ("@a\nA1C\n+\nIII\n", "line 2 (record 1): '1' is not a DNA letter"),
        ("@a\nAC\n+\nI\x7f\n", "line 4 (record 1): byte 0x7F is not a quality"),
        ("@a\nAC\n+\nII\n>b\nAC\n", "line 5 (record 1): found '>' where the next read"),
        ("\nMy sequences\n>a\nACGT\n", "line 2: text before the first header"),
        ("ACGT\n", "line 1: text before the first header"),
        (">a\nACGT>b\nACGT\n", "line 2: '>' is not a DNA letter. A header must start"),
        ("", "there are no sequences"),
        (">a\nNNNN\n>b\nA\n", "there is no valid word of length 2"),
    ],
)
def test_bad_text(write, text, message):
    with pytest.raises(sd.InputError, match=re.escape(message)):
        sd.count_kmers(write(text), 2)


@pytest.mark.parametrize(
    ("letters", "text", "expected"),
    [
        ("01", "0 1\n192", {"01": 1, "11": 1}),
        ("#-", "#-\n-.#", {"#-": 1, "--": 1}),
        ("Aa", "AaA", {"Aa": 1, "aA": 1}),
        ("ab ", "A b", {"a ": 1, " b": 1}),
    ],
)
def test_own_letters_override_the_rules(write, level, letters, text, expected):
    assert as_dict(sd.count_kmers(write(f">x\n{text}"), 2, sd.Alphabet(letters))) == expected


def test_a_plus_line_may_say_anything(write):
    path = write("@1/1\nTAC\n+SRR1.1 1 length=3\nFFF\n@2/1\nGG\n+SRR1.2 2 length=2\nFF\n")
    assert read_back(path) == [("1/1", "TAC"), ("2/1", "GG")]


def test_a_question_mark_is_ambiguous(write):
    counts = sd.count_kmers(write(">a\nAC??GT\n"), 2)
    assert (as_dict(counts), counts.skipped) == ({"AC": 1, "GT": 1}, 2)


@pytest.mark.parametrize("part", [1 << 20, 1 << 23])
def test_a_header_of_megabytes(write, part):
    path = write(f">a {'GATTACA' * 500_000}\nAC\n>b {'T' * 3_000_000}\nGT\n")
    with tiny_blocks(1 << 19, part):
        assert read_back(path) == [("a", "AC"), ("b", "GT")]


@pytest.mark.parametrize("alphabet", ["dna", "protein"])
@pytest.mark.parametrize("cuts", [(5, 50), (16, 10_000), (1 << 19, 1 << 23)])
@pytest.mark.parametrize("text", ["Sequence unavailable", "No UTR is annotated for this one"])
def test_a_placeholder_is_not_a_sequence(write, alphabet, cuts, text):
    path = write(">a\n" + "ACGT ACGT\n" * 20 + f">b\n{text}\n>c\nACGT\n")
    cause = "stands in for a missing sequence" if alphabet == "protein" or cuts[0] > 16 else ""
    with tiny_blocks(*cuts), pytest.raises(sd.InputError, match=f"line 23: .*{cause}"):
        sd.count_kmers(path, 1, alphabet)


def test_a_placeholder_in_a_header_or_in_memory(write):
    assert sd.count_kmers(write(">a Sequence unavailable\nMK V\n"), 1, "protein").total == 3
    with pytest.raises(sd.InputError, match=r"'b': 'Sequenceunavailable' stands in"):
        sd.count_kmers({"a": "MKV", "b": "Sequenceunavailable"}, 1, "protein")


@pytest.mark.parametrize("text", ["Sequence unavailable", "No UTR is annotated", "Query ERROR"])
def test_each_placeholder_is_found_in_memory(text):
    with pytest.raises(sd.InputError, match=f"'b': '{text}' stands in"):
        sd.count_kmers({"a": "MKV", "b": text}, 1, "protein")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("# title\n>1_2_F3\nT0123.012\n", "colour space"),
        ("@r\nT0123\n+\nIIII\n", "colour space"),
        (">P1;CRAB\nALPHA CRYSTALLIN\nMDITIHN*\n", "PIR"),
        ("#NEXUS\nbegin data;\n", "NEXUS"),
        ("PileUp\n\n MSF: 9 Type: P Check: 1 ..\n", "MSF"),
        ("# STOCKHOLM 1.0\na ACGT\n//\n", "Stockholm"),
        ("HMMER3/f [3.3]\n", "HMMER"),
        ("<?xml version='1.0'?>\n<MEME version='5'>", "XML"),
        (gzip.compress(b"a.fa".ljust(257, b"\0") + b"ustar\0", mtime=0), "tar file"),
        (gzip.compress(gzip.compress(b">a\nA\n", mtime=0), mtime=0), "compressed twice"),
        (">a\nACGT\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_other_formats_are_named(write, content, name):
    with pytest.raises(sd.InputError, match=f"input1 is .*{name}"):
        sd.count_kmers(write(content), 1, "protein")


def test_an_archive_where_sequences_are_wanted(tmp_path):
    sd.count_kmers(b"ACGT", 2).save(path := tmp_path / "counts.npz")
    with pytest.raises(sd.InputError, match="is a seqdice or NumPy archive, not FASTA"):
        list(sd.shuffle(path, 2))


def test_a_file_replaced_while_it_is_read(write):
    path, other = write(">a\n" + "A" * 5000), write(">a\n" + "C" * 5000)
    os.utime(other, ns=(0, path.stat().st_mtime_ns))

    def replace(*_):
        if other.exists():
            other.replace(path)

    with tiny_blocks(100, 200), pytest.raises(sd.InputError, match="replaced while it was read"):
        sd.count_kmers(path, 1, threads=1, progress=replace)


def biopython_records(path, kind):
    data = path.read_bytes()
    text = (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode()
    return [(r.id, str(r.seq).upper()) for r in SeqIO.parse(io.StringIO(text, None), kind)]


@each_shared("formats/fastq/*")
def test_public_fastq(path):
    if path.name == "error_diff_ids.fastq":  # its one fault is a "+" line with another name
        assert len(read_back(path)) == 5
    elif path.name.startswith("error_"):
        with pytest.raises(sd.InputError, match=rf"{path.name}, line \d+ \(record \d\)"):
            read_back(path)
    else:
        expected = [(n, s.replace("U", "T")) for n, s in biopython_records(path, "fastq")]
        assert read_back(path) == expected


@each_shared("formats/fasta/*")
def test_public_fasta(path):
    if path.name == "aster_pearson.pro":
        with pytest.raises(sd.InputError, match="line 1: text before the first header"):
            read_back(path, PROTEIN)
    else:
        assert read_back(path, PROTEIN) == biopython_records(path, "fasta-blast")


@needs_shared
def test_protein_is_never_counted_as_dna():
    with pytest.raises(sd.InputError, match="'P' is not a DNA letter"):
        sd.count_kmers(SHARED / "formats/fasta/aster.pro", 2)

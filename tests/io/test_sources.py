"""What can be passed as a source, beyond files and plain records."""

import gzip
import io
import pickle
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pysam
import pytest
from support import LAMBDA, as_dict, plain_count, random_text, tiny_blocks, wrap

import seqdice as sd
from seqdice.io.sequences import formats, in_memory

RECORDS = {"a": "GATTACANNgattaca", "empty": "", "b": random_text(300), "c": "TTGCA"}
FASTA = "".join(f">{name} remark\n{text}\n" for name, text in RECORDS.items())
FASTQ = "".join(f"@{name} remark\n{text}\n+\n{'I' * len(text)}\n" for name, text in RECORDS.items())
COIN = sd.Alphabet("HT")


def rows(source, **options):
    matrix = sd.kmer_matrix(source, 2, **options)
    return matrix.names, matrix.counts.tolist()


@pytest.mark.parametrize(
    "model",
    [
        sd.MarkovModel.fit(LAMBDA, 2),
        sd.MarkovModel([[0.9, 0.1], [0.3, 0.7]], COIN),
        sd.Die(np.full(20, 0.05)),
        sd.Die(np.full(64, 1 / 64), k=3),
    ],
    ids=["dna", "coin", "protein", "codons"],
)
def test_a_sample_is_a_source_in_its_own_alphabet(model):
    sample = model.sample(200, rng=1)
    expected = plain_count([str(sample)], 2, model.alphabet.letters)
    for source in (
        sample,
        [sample],
        {"x": sample},
        [("x", sample)],
        pickle.loads(pickle.dumps(sample)),
    ):
        assert as_dict(sd.count_kmers(source, 2)) == expected
    assert as_dict(sd.count_kmers(sample[:50] + sample[50:], 2)) == expected
    assert model.log_likelihood(sample) == model.log_likelihood(sample.encode())


def test_samples_of_sites_are_alignments():
    profile = sd.Profile([[0.9, 0.1], [0.2, 0.8]], alphabet=COIN)
    refitted = sd.Profile.fit(profile.sample(5000, rng=0))
    assert refitted.alphabet == COIN
    np.testing.assert_allclose(refitted.probabilities, profile.probabilities, atol=0.02)
    spins = sd.Potts.ising([0, 0], [[0, 1], [1, 0]])
    assert set(spins.energy(spins.sample(50, rng=0))) == {-1, 1}
    assert sd.count_kmers(profile.consensus, 1).total == 2


@pytest.mark.parametrize("block", [7, 1000])
@pytest.mark.parametrize("masked", [False, True])
def test_a_shuffle_is_a_source(block, masked):
    def shuffled():
        return sd.shuffle(RECORDS, 2, rng=3, skip_masked=masked)

    expected = rows(RECORDS, skip_masked=masked)
    with tiny_blocks(block):
        for source in (shuffled(), list(shuffled()), dict(shuffled()), [shuffled()]):
            assert rows(source, skip_masked=masked) == expected
        assert sd.count_kmers(shuffled(), 5) == sd.count_kmers(list(shuffled()), 5)
        first = next(begun := shuffled())
        assert rows([first, begun], skip_masked=masked) == expected
        assert rows(first)[0] == ["a"]


def test_a_glob_is_a_source_for_everything(write, tmp_path):
    paths = [write(FASTA, "one.fa"), write(">z\nACGTAC\n", "two.fa")]
    assert sd.count_kmers(tmp_path.glob("*.fa"), 3) == sd.count_kmers(paths, 3)
    assert sorted(rows(tmp_path.glob("*.fa"), by_file=True)[0]) == list(map(str, paths))
    motif = sd.Profile.fit([b"GATTACA"] * 9)
    assert len(sd.scan(motif, tmp_path.glob("*.fa"), 1e-3)) == len(sd.scan(motif, paths, 1e-3)) > 0
    for path in paths:
        sd.count_kmers(path, 3).save(path.with_suffix(".npz"))
    assert sd.count_kmers(tmp_path.glob("*.npz")) == sd.count_kmers(paths, 3)
    write("# STOCKHOLM 1.0\na AC-T\nb ACGT\n//\n", "family.sto")
    assert sd.read_alignment(tmp_path.glob("*.sto")).names == ["a", "b"]
    with pytest.raises(sd.InputError, match="no sequences"):
        sd.count_kmers(tmp_path.glob("*.nothing"), 3)


def test_an_iterator_may_make_each_file_just_in_time(write):
    def downloads():
        for text in ("AAA", "CCC", "GGG"):
            yield write(f">r\n{text}\n", "the same name.fa")

    assert as_dict(sd.count_kmers(downloads(), 3)) == {"AAA": 1, "CCC": 1, "GGG": 1}


def test_pairs():
    assert rows(RECORDS.items()) == rows(iter(RECORDS.items())) == rows(RECORDS)
    assert rows(enumerate(["AC", "GT"]))[0] == ["0", "1"]
    with pytest.raises(sd.InputError, match="flat list"):
        sd.count_kmers([(b"ACGT", b"ACGT")], 2)


def test_a_file_is_never_taken_for_a_protein(write, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    path = write(">p\nMKV\n", "all.faa")
    for source in ({"x": "all.faa"}, [("all.faa", "all.faa")], {"x": path.relative_to(tmp_path)}):
        with pytest.raises(sd.InputError, match=r"all\.faa is a file"):
            sd.count_kmers(source, 2, "protein")


def test_dnaio_and_pysam_read_as_the_file_does(write):
    dnaio = pytest.importorskip("dnaio")  # it has no wheel for ARM
    path = write(FASTQ, "reads.fq")
    with dnaio.open(path) as reader, pysam.FastxFile(str(path), persist=False) as other:
        assert rows(reader) == rows(other) == rows(path)
    with dnaio.open(path, path) as pairs:
        assert sd.count_kmers(pairs, 3) == sd.count_kmers([path, path], 3)
    assert rows(dnaio.SequenceRecord("x y", "ACG")) == rows({"x": "ACG"})


def test_pysam_alignments_give_each_read_once_as_it_was_sequenced(write):
    lines = ["@SQ\tSN:chr\tLN:99"]
    for name, flag in [("forward", 0), ("reverse", 16), ("forward", 256), ("reverse", 2048)]:
        lines.append(f"{name}\t{flag}\tchr\t1\t60\t4M\t*\t0\t0\tAACG\t*")
    with pysam.AlignmentFile(write("\n".join(lines) + "\n", "reads.sam")) as reads:
        assert rows(reads) == rows({"forward": "AACG", "reverse": "CGTT"})


def test_a_new_format_is_a_module_and_a_line(write, monkeypatch):
    def parts(stream, coding):
        lines = stream.readall().decode().splitlines()[1:]
        return in_memory.parts((tuple(line.split("\t")) for line in lines), coding)

    tabular = SimpleNamespace(recognises=lambda head: head.startswith(b"name\tseq"), parts=parts)
    monkeypatch.setattr(formats, "FORMATS", [tabular, *formats.FORMATS])
    text = "".join(f"{name}\t{letters}\n" for name, letters in {"name": "seq", **RECORDS}.items())
    path = write(gzip.compress(text.encode()))
    with tiny_blocks(20, 50):
        assert rows([path, write(FASTA)], window=7) == rows([RECORDS, RECORDS], window=7)
        assert list(sd.shuffle(path, 2, rng=0)) == list(sd.shuffle(RECORDS, 2, rng=0))


@pytest.mark.parametrize("block", [5, 1000])
def test_held_sequences_can_be_read_again_and_again(block):
    with tiny_blocks(block):
        held = sd.Sequences(iter(RECORDS.items()), skip_masked=True).held()
        list(sd.shuffle(held, 1))
        for _ in range(2):
            assert rows(held, window=9, step=4) == rows(RECORDS, window=9, step=4, skip_masked=True)
    with pytest.raises(sd.InputError, match="do not remember case"):
        sd.count_kmers(sd.Sequences(RECORDS).held(), 2, skip_masked=True)


def test_the_options_of_a_source_are_kept_or_overridden():
    calls = Counter()
    source = sd.Sequences(b"MKVlaa", "protein", progress=lambda *_: calls.update(["source"]))
    assert sd.count_kmers(source, 1).total == 6
    assert (
        sd.count_kmers(
            source, 1, skip_masked=True, progress=lambda *_: calls.update(["call"])
        ).total
        == 3
    )
    assert calls == {"source": 1, "call": 1}
    with pytest.raises(sd.InputError, match="is protein, and this needs dna"):
        sd.MarkovModel([[0.25] * 4]).log_likelihood(source)


def written(source):
    sd.write_fasta(source, file := io.BytesIO())
    return file.getvalue().decode()


def test_write_fasta(write, tmp_path):
    lines = [
        f">{name}\n" + "".join(f"{line}\n" for line in wrap(text, 60))
        for name, text in RECORDS.items()
    ]
    with tiny_blocks(11):
        assert written(RECORDS) == written(write(FASTQ)) == written(write(FASTA)) == "".join(lines)
    assert written({"two\nlines": "01-+U"}) == ">two lines\n01-+U\n"
    assert written(write(">a\n  1 AC-u\n; remark\n")) == ">a\nAC-u\n"
    model = sd.MarkovModel.fit(LAMBDA, 1)
    assert written(sd.sample_records(model, 70, 3, 0)) == written(
        list(sd.sample_records(model, 70, 3, 0))
    )
    sd.write_fasta(RECORDS, tmp_path / "out.fa.gz")
    assert gzip.decompress((tmp_path / "out.fa.gz").read_bytes()).decode() == "".join(lines)


@pytest.mark.parametrize("use", [written, list, rows])
def test_records_are_not_silently_read_twice(use):
    use(records := sd.shuffle(RECORDS, 1))
    for again in (written, rows):
        with pytest.raises(sd.InputError, match="read already"):
            again(records)
    with pytest.raises(sd.InputError, match="no sequences"):
        written(iter([]))


def test_a_source_over_an_iterator_replays_its_files_or_says_that_it_cannot(write, tmp_path):
    for name in ("one.fa", "two.fa"):
        write(FASTA, name)
    files = sd.Sequences(tmp_path.glob("*.fa"))
    assert rows(files) == rows(files) == rows([RECORDS, RECORDS])
    rows(records := sd.Sequences(iter([b"AAAA", b"CC"])))
    with pytest.raises(sd.InputError, match="read already"):
        rows(records)


def test_records_that_a_job_has_begun_are_not_resumed():
    model = sd.Die([0.25] * 4)
    next(sd.score_batches(records := sd.sample_records(model, 3_000_000, 4), model))
    with pytest.raises(sd.InputError, match="read already"):
        written(records)
    (records := sd.shuffle(RECORDS, 1)).close()
    assert list(records) == []


def test_a_samples_alphabet_gives_way_only_where_its_letters_fit():
    dna = sd.MarkovModel([[0.1, 0.2, 0.3, 0.4]])
    strong = {"a": sd.Die([0.5, 0.5], sd.Alphabet("GC")).sample(10, 0)}
    assert sd.classify(strong, [dna, dna])["letters"].tolist() == [10]
    with pytest.raises(sd.InputError, match="is HT, and this needs dna"):
        dna.log_likelihood(sd.Die([0.5, 0.5], COIN).sample(10))
    with pytest.raises(sd.InputError, match="mixes dna and protein"):
        sd.count_kmers([sd.Die([0.05] * 20).sample(9), dna.sample(9)], 1)


def test_mates_and_labels_are_not_taken_for_names_and_records():
    with pytest.raises(sd.InputError, match="looks like a sequence"):
        sd.count_kmers(zip(["AAAA", "CCCC"], ["GGGG", "TTTT"], strict=True), 1)
    assert rows([("ACGTAC", "GATTACAGATTACA")])[0] == ["ACGTAC"]
    assert sd.count_kmers(pd.Series({"seq": b"ACGT", "sequence": b"GG"}), 1).total == 6

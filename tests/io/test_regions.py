"""Regions as a source, against a plain extraction and against bedtools."""

import gzip
import io
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from Bio import SeqIO
from support import as_dict, each_shared, plain_count, random_text, real_data, tiny_blocks

import seqdice as sd
from seqdice.io.annotations.annotation import Annotation
from seqdice.io.sequences import formats
from seqdice.io.sequences.regions import source as regions_source

COMPLEMENTS = str.maketrans("ACGTRYNacgtryn", "TGCAYRNtgcayrn")
GENOME = {
    name: random_text(length, "ACGTacgtNRy", seed, [0.17] * 4 + [0.07] * 4 + [0.02, 0.01, 0.01])
    for seed, (name, length) in enumerate({"1": 900, "empty": 0, "other": 50, "chr2": 400}.items())
}


def fasta(records):
    return "".join(f">{name} more\n{text}\n" for name, text in records.items())


def pairs_of(text):
    records = (record.split("\n") for record in text.split(">")[1:])
    return [(name, "".join(lines)) for name, *lines in records]


def written(source):
    """Each region's name, without its strand, and its letters."""
    sd.write_fasta(source, file := io.BytesIO())
    return pairs_of(file.getvalue().decode().replace("(-)\n", "\n"))


def random_features(seed, count=60):
    """Each is a name, a record, intervals in reading order, whether it is minus, and a phase."""
    rng = np.random.default_rng(seed)
    features = []
    for number in range(count):
        record = rng.choice(["1", "chr1", "chr2", "2", "absent"], p=[0.3, 0.3, 0.2, 0.18, 0.02])
        exons = rng.choice([1, 1, 2, 3])
        edges = rng.integers(0, 800) + np.cumsum(rng.integers(1, 40, 2 * exons))
        is_minus = bool(rng.integers(2))
        intervals = edges.reshape(-1, 2).tolist()[:: -1 if is_minus else 1]
        name = f"f{number}" if exons > 1 or number % 3 == 0 else ""
        features.append((name, str(record), intervals, is_minus, int(rng.integers(3)) * bool(name)))
    return sorted(features, key=lambda each: (each[1][-1], each[2])) if seed % 2 else features


def regions_of(source, features, **settings):
    names, records, intervals, is_minus, phases = zip(*features, strict=True)
    counts = list(map(len, intervals))
    record_names = list(dict.fromkeys(records))
    starts, stops = np.concatenate(intervals).T.copy()
    annotation = Annotation(
        "features",
        record_names,
        np.repeat(list(map(record_names.index, records)), counts),
        starts,
        stops,
        np.repeat(is_minus, counts),
        np.cumsum([0, *counts]),
        list(names),
        np.array(phases),
        np.full(len(names), -1),
    )
    with mock.patch.object(regions_source, "read_annotation", return_value=annotation):
        return sd.regions(source, "features", **settings)


def plainly(features):
    for name, record, intervals, is_minus, phase in features:
        record = {"chr1": "1", "2": "chr2"}.get(record, record)
        parts = [GENOME.get(record, "")[start:stop] for start, stop in intervals]
        if any(parts):
            text = "".join(p.translate(COMPLEMENTS)[::-1] if is_minus else p for p in parts)
            start = intervals[0][0]
            yield name or f"{record}:{start}-{start + len(text)}", text[phase:]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("size", [23, 1 << 19])
def test_features_equal_a_plain_extraction(seed, size, write):
    features = random_features(seed)
    expected = list(plainly(features))
    texts = [text for _, text in expected]
    for genome in (GENOME, write(fasta(GENOME)), write(gzip.compress(fasta(GENOME).encode()))):
        source = regions_of(genome, features)
        with tiny_blocks(size, 300):
            assert written(source) == expected
            for masked in (False, True):
                counts = sd.count_kmers(source, 4, skip_masked=masked, threads=1 + masked)
                assert as_dict(counts) == plain_count(texts, 4, skip_masked=masked)


def test_a_format_with_random_access_is_sliced(write):
    sizes = []

    class Record(bytes):
        def __getitem__(self, key):
            sizes.append(key.stop - key.start)
            return super().__getitem__(key)

    @contextmanager
    def random_access(path):
        yield {name: Record(text.encode()) for name, text in GENOME.items()}

    features = random_features(0, 10)
    sliced = SimpleNamespace(recognises=bool, random_access=random_access)
    with mock.patch.object(formats, "FORMATS", [sliced]), tiny_blocks(16, 100):
        assert written(regions_of(write("any"), features)) == list(plainly(features))
    assert sum(sizes) <= sum(stop - start for each in features for start, stop in each[2])


@each_shared("regions/*_chr20.*.gz")
def test_peaks_and_genes_equal_bedtools(path, tmp_path_factory, write):
    if not shutil.which("bedtools"):
        pytest.skip("bedtools is not installed")
    genome = real_data("chr20.fa.gz")
    if not (plain := tmp_path_factory.getbasetemp() / "chr20.fa").exists():
        plain.write_bytes(gzip.decompress(genome.read_bytes()).replace(b">20", b">chr20", 1))
    command = ["bedtools", "getfasta", "-s", "-fi", plain, "-bed", path]
    feature = "exon" if "refseq" in path.name else None
    command += ["-split"] * bool(feature)
    theirs = pairs_of(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
    ours = written(sd.regions(genome, path, feature=feature))
    assert [hash(text) for _, text in ours] == [hash(text) for _, text in theirs]
    if "Peak" in path.name:
        assert [name for name, _ in ours] == [name[3:].split("(")[0] for name, _ in theirs]


def test_width_is_about_the_summit_or_the_middle(write, caplog):
    genome = {"x": "AACCGGTTAC"}
    peaks = write("x\t2\t9\tp\t0\t.\t1\t1\t1\t1\nx\t2\t9\tq\t0\t-\t1\t1\t1\t-1\n", "a.narrowPeak")
    assert written(sd.regions(genome, peaks, width=3)) == [("x:2-5", "CCG"), ("x:4-7", "ACC")]
    assert not caplog.messages
    assert written(sd.regions(genome, peaks, width=8))[0] == ("x:0-7", "AACCGGT")
    assert "1 cut short" in caplog.text
    assert sd.read_alignment(sd.regions(genome, peaks, width=3)).sequences() == ["CCG", "ACC"]


def test_a_gene_that_loses_its_start_keeps_its_frame():
    source = regions_of({"x": "TTACCCAT"}, [("g", "x", [[0, 9]], True, 0)], feature="CDS")
    assert written(source) == [("g", "GGGTAA")]


def test_what_is_not_taken_whole_is_reported_once(write, caplog):
    peaks = write("chrM\t0\t5\n1\t890\t950\n1\t900\t910\n1\t0\t30\nchrUn\t0\t5\n")
    source = sd.regions(GENOME | {"MT": "ACGTACGT"}, peaks)
    sd.scan(sd.Profile.fit([b"ACG"]), source, p=0.1)
    (message,) = [line for line in caplog.messages if "regions" in line]
    for fact in ("2 left out, on", "chrM, chrUn", "1 left out, beyond", "1 cut short", "hg19"):
        assert fact in message
    assert [name for name, _ in written(source)] == ["1:890-900", "1:0-30"]


@pytest.mark.parametrize("size", [3, 1000])
def test_an_exact_name_wins_wherever_it_comes(size, write):
    peaks = write("chr1\t0\t8\n1\t1\t3\n")
    records = [("1", "A" * 20), ("chr1", "C" * 20)]
    with tiny_blocks(size):
        for genome in (records, records[::-1]):
            assert written(sd.regions(genome, peaks)) == [("chr1:0-8", "C" * 8), ("1:1-3", "AA")]


def test_a_guess_that_memory_forced_is_not_left_wrong(write):
    source = sd.regions({"1": "A" * 900, "chr1": "C" * 900}, write("chr1\t0\t600\nchr1\t0\t800\n"))
    with tiny_blocks(50), pytest.raises(sd.InputError, match="more than one record"):
        sd.count_kmers(source, 1, max_memory=1000)


@pytest.mark.parametrize(
    ("genome", "peaks", "message"),
    [
        ([("x", "ACGT"), ("x", "ACGT")], "x\t0\t2\n", "more than one record could be the 'x'"),
        ({"chr1": "ACGT", "Chr1": "ACGT"}, "1\t0\t2\n", "more than one record"),
        ({"NC_1": "ACGT"}, "chr1\t0\t2\n", "regions are on chr1, and the records are NC_1"),
        ({"x": "ACGT"}, "x\t7\t9\n", "1 left out, beyond"),
        ({"x": "MKLE"}, "x\t0\t4\ta\t0\t-\n", "not DNA or RNA"),
        (sd.Sequences({"x": "ACGT"}, "protein"), "x\t0\t4\ta\t0\t-\n", "not DNA or RNA"),
        ({}, "x\t0\t2\n", "no sequences"),
        (sd.count_kmers(b"ACGT", 1), "x\t0\t2\n", "regions need sequences"),
    ],
)
def test_refusals(genome, peaks, message, write):
    with pytest.raises(sd.InputError, match=message):
        written(sd.regions(genome, write(peaks)))


def test_only_regions_that_wait_are_held(write):
    genome = {"x": random_text(20_000)}
    tiles = [f"x\t{start}\t{start + 100}\n" for start in range(0, 19_900, 50)]
    with tiny_blocks(500):
        in_order = sd.regions(genome, write("".join(tiles)))
        assert sd.count_kmers(in_order, 1, max_memory=3000).total == 100 * len(tiles)
        with pytest.raises(sd.InputError, match="until their turn needs"):
            sd.count_kmers(sd.regions(genome, write("".join(tiles[::-1]))), 1, max_memory=3000)


def test_progress_goes_on_while_regions_wait(write):
    genome = write(">x\n" + "ACGT" * 1_000_000)
    calls = []
    source = sd.regions(genome, write("x\t3999000\t3999100\n"))
    sd.count_kmers(source, 1, progress=lambda done, _: calls.append(done))
    assert calls[0] < calls[-1]


def test_the_shared_options(write):
    files = [write(">x\nAAACCCGG\n"), write(">x\nGGGTTTAA\n")]
    peaks = write("x\t0\t6\ta\t0\t-\n")
    by_file = sd.kmer_matrix(sd.regions(files, peaks), 1, by_file=True)
    assert by_file.names == list(map(str, files))
    assert by_file.counts.tolist() == [[0, 0, 3, 3], [3, 3, 0, 0]]

    source = sd.regions(files[0], peaks)
    calls = []
    sd.count_kmers(source, 1, progress=lambda *call: calls.append(call))
    assert calls[-1] == (12, 12)
    assert sd.Die.fit(source, k=3).counts.nonzero()[0].tolist() == [42, 63]  # GGG and TTT
    assert written(sd.regions(sd.Sequences(files[0]).held(), peaks).held()) == written(source)
    assert written(sd.regions(sd.Sequences({"x": "AAACCC"}, "rna"), peaks))[0][1] == "GGGUUU"
    with ThreadPoolExecutor(1) as pool, pytest.raises(sd.InputError, match="in one process"):
        sd.count_kmers(source, 1, executor=pool)
    once = sd.regions(iter([("x", "AAACCC")]), peaks)
    assert len(sd.scan(sd.Profile.fit([b"GGGTTT"] * 9), once, p=0.001)) == 1
    with pytest.raises(sd.InputError, match="read already"):
        written(once)


def test_written_regions_keep_their_strand_for_coordinates(write, tmp_path):
    genome = {"1": "GATTACAGGTGTAATCAA"}
    peaks = sd.regions(genome, write("1 8 16 a 0 -\n1 0 6 b 0 +\n"))
    sd.write_fasta(peaks, path := tmp_path / "peaks.fa")
    motif = sd.Profile.fit([b"GATTAC"] * 9)
    placed = sd.scan(motif, path, 0.001, "uniform", genome_coordinates=True)
    assert placed.to_text() == sd.scan(motif, peaks, 0.001, "uniform").to_text()
    assert placed["start"].tolist() == [0, 10]


@each_shared("annotated/*.gb.gz")
@pytest.mark.parametrize("kind", ["CDS", "rRNA", "tRNA"])
def test_a_genome_s_own_features_equal_those_of_biopython(path, kind):
    with gzip.open(path, "rt") as file:
        record = SeqIO.read(file, "genbank")
    expected = [str(each.extract(record.seq)) for each in record.features if each.type == kind]
    assert [text.upper() for _, text in written(sd.regions(path, feature=kind))] == expected


@pytest.mark.parametrize("attribute", ["ID=c;Parent=t", 'gene_id "g"; transcript_id "t";'])
def test_a_spliced_gene_from_gff3_and_gtf(write, attribute):
    # On the minus strand, so the part at 13-17 is read first, and its phase drops one letter.
    parts = {"3\t7": 2, "13\t17": 1}
    rows = [f"x\t.\tCDS\t{span}\t.\t-\t{phase}\t{attribute}\n" for span, phase in parts.items()]
    source = sd.regions({"x": "AAGGGTTAAAAACCATGAA"}, write("".join(rows)), feature="CDS")
    assert [text for _, text in written(source)] == ["ATGGAACCC"]


@pytest.mark.parametrize(
    ("heading", "summits", "expected"),
    [
        ("summit", (2, 3), ["1:11-13", "1:22-24"]),
        ("Summit", (12, 55), ["1:11-13", "1:54-56"]),
        ("summit", (2, "NA"), ["1:11-13", "1:39-41"]),
        ("abs_summit", (12, 22), ["1:11-13", "1:21-23"]),
        ("summit_offset", (12, 22), ["1:21-23", "1:41-43"]),
        ("summit", (12, 22), "column 4 may be offsets"),
        ("summit", (2, 99), "line 3 .* not within the peak"),
        ("summit", (2, "x"), "line 3 .* not within the peak"),
    ],
)
def test_a_column_headed_summit(write, heading, summits, expected):
    peaks = write(f"#chr start end {heading}\n1 10 40 {summits[0]}\n1 20 60 {summits[1]}\n")
    assert list(dict(written(sd.regions(GENOME, peaks)))) == ["1:10-40", "1:20-60"]
    if isinstance(expected, str):
        with pytest.raises(sd.InputError, match=expected):
            sd.regions(GENOME, peaks, width=2)
    else:
        assert list(dict(written(sd.regions(GENOME, peaks, width=2)))) == expected


@pytest.mark.parametrize("feature", ["", " ", ["CDS", "tRNA"], b"CDS"])
def test_a_feature_is_the_name_of_one_type(write, feature):
    with pytest.raises(sd.InputError, match="name of one type"):
        sd.regions(GENOME, write("1\t.\tCDS\t1\t9\t.\t+\t0\tID=a\n"), feature=feature)


@pytest.mark.parametrize("is_minus", [False, True])
@pytest.mark.parametrize(("start", "stop", "centre"), [(880, 100, 40), (800, 21, 860)])
def test_a_feature_across_the_origin_is_centred_within_itself(is_minus, start, stop, centre):
    parts = [[start, 900], [0, stop]][:: -1 if is_minus else 1]
    features = [("a", "1", [[10, 20], [50, 60]], False, 0), ("g", "1", parts, is_minus, 0)]
    names = list(dict(written(regions_of(GENOME, features, width=2))))
    assert names == ["1:34-36", f"1:{centre - 1}-{centre + 1}"]


def test_each_file_of_an_iterator_has_a_row(write):
    files = [write(f">c\n{letter * 9}\n", f"{letter}.fa") for letter in "ACG"]
    matrix = sd.kmer_matrix(sd.regions(iter(files), write("c\t1\t5\n")), 1, by_file=True)
    assert matrix.counts.tolist() == (4 * np.eye(3, 4)).tolist()

"""What every format of sequences must do, and what is particular to those that hold genomes."""

import gzip
import io
import sys
from concurrent.futures import ThreadPoolExecutor

import format_samples as samples
import numpy as np
import pytest
from Bio import SeqIO
from format_samples import WRITERS
from support import (
    SHARED,
    as_dict,
    each_shared,
    needs_shared,
    plain_count,
    random_text,
    tiny_blocks,
)

import seqdice as sd
from seqdice.io.sequences.two_bit import random_access

RECORDS = [
    (f"X0000{n}.2", random_text(size, "ACGTACGTN", n)) for n, size in enumerate([701, 3, 130])
]
MASKED = [("a", random_text(999, ["ACG", "T", "ac", "gt", "NN", "n"])), ("b", ""), ("c", "n")]

each_format = pytest.mark.parametrize("kind", WRITERS)


def read(source, *args, **options):
    return list(sd.read_sequences(source, *args, **options))


def as_written(source):
    sd.write_fasta(source, file := io.BytesIO())
    return [
        (one.id, str(one.seq))
        for one in SeqIO.parse(io.StringIO(file.getvalue().decode()), "fasta")
    ]


def pipe_in(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))


@each_format
@pytest.mark.parametrize("block_size", [64, 1 << 19])
@pytest.mark.parametrize("stored", [bytes, gzip.compress])
def test_files_and_pipes(write, monkeypatch, kind, block_size, stored):
    path = write(data := stored(WRITERS[kind](RECORDS)))
    calls = []
    with tiny_blocks(block_size):
        assert read(path, progress=lambda *call: calls.append(call)) == RECORDS
        counts = sd.count_kmers(path, 5, skip_masked=True, threads=2)
        pipe_in(monkeypatch, data)
        assert read("-") == RECORDS
    assert as_dict(counts) == plain_count([text for _, text in RECORDS], 5)
    assert calls == sorted(calls)
    assert calls[-1] == (len(data), len(data))


@each_format
def test_windows_on_an_executor(write, kind):
    path = write(WRITERS[kind](RECORDS))
    with ThreadPoolExecutor(2) as executor, tiny_blocks(64, 128):
        found = sd.kmer_matrix([path, path], 3, window=50, executor=executor)
    assert np.array_equal(found.counts, sd.kmer_matrix(RECORDS * 2, 3, window=50).counts)


@each_format
def test_as_an_alignment(write, monkeypatch, cli, kind):
    sites = [("A1.1", "ACGT"), ("A2.1", "ACGA"), ("A3.1", "TCGA")]
    data = WRITERS[kind](sites)
    pipe_in(monkeypatch, data)
    assert list(sd.read_alignment("-").names) == ["A1.1", "A2.1", "A3.1"]
    expected = cli("profile", write(samples.fasta(sites)), "--name", "m").stdout
    assert cli("profile", write(data), "--name", "m").stdout == expected != ""


@each_format
def test_a_cut_is_an_error(write, kind):
    data = WRITERS[kind](RECORDS)
    with pytest.raises(sd.InputError, match=r"input1.* truncated") as error:
        read(write(samples.bgzf(data)[:-28]))
    assert str(error.value).count("truncated") == 1
    if kind != "gff3":  # whose FASTA cannot show it
        with pytest.raises(sd.InputError, match=r"input2.* truncated"):
            read(write(data[:-20]))


@each_format
def test_a_wrong_letter_is_placed(write, kind):
    with pytest.raises(sd.InputError, match=r"input1.*(line 7|line 2|'X00000.2', position 0):"):
        read(write(WRITERS[kind](RECORDS)), sd.Alphabet("01"))


@pytest.mark.parametrize("writer", [samples.genbank, samples.embl, samples.gff3, samples.sam])
@pytest.mark.parametrize("end", ["\r\n", "\r", "\n\n", " \n"])
def test_text_as_people_save_it(write, writer, end):
    title = "" if writer is samples.sam else "Some genomes\n"
    text = (title + writer(RECORDS)).replace("\n", end).rstrip()
    assert read(write("\ufeff" + text)) == RECORDS


def test_read_sequences():
    source = {"a": "ACgtRy-U", "b": ""}
    assert read(source) == [("a", "ACGTNN-T"), ("b", "")]
    assert read(source, "rna", skip_masked=True, max_memory=10**8)[0] == ("a", "ACNNNN-U")
    assert read({"p": "mkBZ*"}, "protein") == [("p", "MKXX*")]
    assert read({"c": "HtU"}, sd.Alphabet("HT", ambiguous="U")) == [("c", "HT?")]
    assert sd.count_kmers(sd.read_sequences({"p": "MKVL"}, "protein"), 2).total == 3
    with pytest.raises(sd.InputError, match="gone"):
        sd.read_sequences("gone.fa")
    with pytest.raises(sd.InputError, match="no sequences"):
        read([])


@each_shared("annotated/*.gb.gz")
def test_real_genbank(path):
    with gzip.open(path, "rt") as file:
        assert as_written(path) == [(one.id, str(one.seq)) for one in SeqIO.parse(file, "genbank")]


@pytest.mark.parametrize(
    "accession", ["", "ACCESSION   unknown\n", "ACCESSION   .\nVERSION     .\n"]
)
def test_a_record_without_an_accession(write, accession):
    text = samples.genbank([("contig_1", "ACGT")]).replace("FEATURES", accession + "FEATURES")
    assert read(write(text)) == [("contig_1", "ACGT")]


def test_a_name_that_runs_into_the_length(write):
    rest = samples.genbank([("x", "ACGT" * 3)]).partition("\n")[2]
    locus = "LOCUS       NODE_1_length_12_cov_27.62212 bp   DNA linear\n"
    assert read(write(locus + rest)) == [("NODE_1_length_12_cov_27.622", "ACGT" * 3)]


def test_proteins(write):
    genpept = write(samples.genbank([("NP_1.1", "MKLE")], "aa"))
    uniprot = write(
        "ID   A_HUMAN                 Reviewed;           4 AA.\nAC   P00001; P00002;\n"
        "SQ   SEQUENCE   4 AA;  500 MW;  0000000000000000 CRC64;\n     MKLE\n//\n"
    )
    assert read([genpept, uniprot], "protein") == [("NP_1.1", "MKLE"), ("P00001", "MKLE")]
    with pytest.raises(sd.InputError, match="--alphabet protein"):
        read(genpept)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ORIGIN\n        1 acgt\n", "CONTIG      join(B1.1:1..4)\n", "'A1.1' has no sequence"),
        ("1 acgt", "1 acg", "record at line 1: .* promises 4 letters, and it has 3"),
        ("1 acgt", "1 acg…", "record at line 1: its sequence has '…'"),
        ("//\nLOCUS", "LOCUS", "record at line 1: it does not end in //"),
        ("LOCUS       A2", "OCUS       A2", "line 9: a record should start here"),
        ("   2 bp", "   2 xx", "record at line 9"),
    ],
)
def test_faulty_genbank(write, old, new, message):
    text = samples.genbank([("A1.1", "ACGT"), ("A2.1", "GG")])
    with pytest.raises(sd.InputError, match=message):
        read(write(text.replace(old, new)))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["##FASTA\n", "\n"])
def test_line_numbers_in_gff3(write, end, mark):
    text = samples.gff3([("a", "ACGT"), ("b", "ACET")]).replace("##FASTA\n", mark)
    path = write(text.replace("\n", end))
    for block_size in range(8, 30):
        with tiny_blocks(block_size), pytest.raises(sd.InputError, match="line 8: 'E'"):
            read(path)


def test_gff3_without_sequences(write):
    with pytest.raises(sd.InputError, match=r"is GFF, .* Pass the genome's FASTA file"):
        read(write(samples.gff3(RECORDS).partition("##FASTA")[0]))


@each_shared("regions/sequence.*.2bit")
def test_real_two_bit(path):
    expected = as_written(SHARED / "regions/sequence.fa")
    # The header of the 64-bit file counts five records: it was made without the sixth.
    assert as_written(path) == (expected[:5] if "long" in path.name else expected)


@needs_shared
def test_two_bit_against_biopython():
    with open(path := SHARED / "regions/phiX.2bit", "rb") as file:
        assert as_written(path) == [(one.id, str(one.seq)) for one in SeqIO.parse(file, "twobit")]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("version", [0, 1])
def test_two_bit_layouts(write, order, version):
    path = write(samples.two_bit(MASKED, order, version))
    with tiny_blocks(37):
        assert as_written(path) == MASKED
        counts = sd.count_kmers(path, 3, skip_masked=True)
    assert as_dict(counts) == plain_count(dict(MASKED).values(), 3, skip_masked=True)
    with random_access(path) as genome:
        assert [(name, len(one)) for name, one in genome.items()] == [
            (n, len(t)) for n, t in MASKED
        ]
        for start, size in np.random.default_rng(0).integers([2000, 20], size=(300, 2)).tolist():
            assert genome["a"][start : start + size] == MASKED[0][1][start : start + size].encode()


def test_random_access_finds_a_cut(write):
    path = write(samples.two_bit(RECORDS)[:-1])
    with pytest.raises(sd.InputError, match="truncated"), random_access(path):
        pass


def test_which_members_of_a_package_are_read(write, caplog):
    def genome(accession):
        return f"ncbi_dataset/data/{accession}/{accession}_ASM{accession[4]}_genomic.fna"

    members = {genome(name): f">{name}\nAC\n" for name in ["GCA_1.2", "GCF_1.1", "GCA_2.1"]}
    assert list(dict(read(write(samples.zipped(members))))) == ["GCF_1.1", "GCA_2.1"]
    assert "reading 2 files: GCF_1.1_ASM1_genomic.fna, GCA_2.1_ASM2_genomic.fna" in caplog.text
    assert "left out GCA_1.2_ASM1_genomic.fna" in caplog.text
    viruses = {f"ncbi_dataset/data/{name}.fna": f">{name}\nAC\n" for name in ["cds", "genomic"]}
    assert read(write(samples.zipped(viruses))) == [("genomic", "AC")]


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ("ncbi_dataset/fetch.txt", "dehydrated"),
        ("ncbi_dataset/data/gene.fna", "--include genome"),
        ("genome.fa", "is a zip file, .* Unpack it"),
    ],
)
def test_zip_files_without_a_genome(write, member, message):
    with pytest.raises(sd.InputError, match=message):
        sd.count_kmers(write(samples.zipped({member: ">a\nACGT\n"})), 2)


def test_a_genome_that_only_its_folder_names(write):
    names = ["GCF_1.1/genomic", "GCF_1.1/cds_from_genomic", "GCA_1.1/genomic", "GCF_0/genomic"]
    members = {f"ncbi_dataset/data/{name}.fna": f">{name}\nAC\n" for name in names}
    assert list(dict(read(write(samples.zipped(members))))) == ["GCF_1.1/genomic", "GCF_0/genomic"]


@each_shared("cases/ncbi_dataset.zip")
def test_the_shared_package_is_read(path):
    assert read(path)


def test_a_fault_in_a_later_file_repeats_no_note(write, caplog):
    package = write(samples.zipped({"ncbi_dataset/data/genomic.fna": ">a\nACGT\n"}))
    with pytest.raises(sd.InputError, match="quality"):
        sd.count_kmers([package, write("@r\nACGT\n+\nII\n")], 1, threads=2)
    assert caplog.text.count("reading genomic.fna") == 1

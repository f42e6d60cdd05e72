import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import LAMBDA, plain_count, random_text, tiny_blocks

import seqdice as sd


def rows_of(matrix):
    words, dense = matrix.words, sparse.csr_array(matrix.counts).toarray()
    return [{words[column]: row[column] for column in np.flatnonzero(row)} for row in dense]


def plain_windows(length, window, step):
    for start in range(0, length, step):
        yield start, min(start + window, length)
        if start + window >= length:
            return


@pytest.mark.parametrize("is_sparse", [False, True])
@given(
    lengths=st.lists(st.integers(0, 150), min_size=1, max_size=4),
    k=st.integers(1, 4),
    strand=st.sampled_from(["forward", "canonical", "both"]),
    shape=st.sampled_from([(None, None), (4, None), (10, 3), (10, 25), (60, 20), (500, 1)]),
    cuts=st.tuples(*[st.sampled_from([3, 10, 64, 5000])] * 2),
)
def test_against_a_plain_count(write, is_sparse, lengths, k, strand, shape, cuts):
    sequences = {f"r{i}": random_text(n, "ACGT" * 8 + "N", n) for i, n in enumerate(lengths)}
    path, (window, step) = write("".join(f">{n}\n{s}\n" for n, s in sequences.items())), shape
    with tiny_blocks(*cuts):
        matrix = sd.kmer_matrix(path, k, window, step, strand=strand, sparse=is_sparse)
    if window:
        sequences = {
            f"{name}:{start}-{stop}": text[start:stop]
            for name, text in sequences.items()
            for start, stop in plain_windows(len(text), window, step or window)
        }
    assert matrix.names == list(sequences)
    assert rows_of(matrix) == [plain_count([text], k, strand=strand) for text in sequences.values()]


@pytest.mark.parametrize(("k", "columns"), [(4, 136), (7, 8192), (32, 48471)])
def test_files_and_saving(write, tmp_path, k, columns):
    matrix = sd.kmer_matrix([LAMBDA, write(">a\nNN")], k, by_file=True, strand="canonical")
    assert (matrix.counts.shape, sparse.issparse(matrix.counts)) == ((2, columns), k > 4)
    assert rows_of(matrix) == [*rows_of(sd.kmer_matrix(LAMBDA, k, strand="canonical")), {}]
    matrix.save(tmp_path / "matrix.npz")
    loaded = sd.load(tmp_path / "matrix.npz")
    assert (loaded.names, rows_of(loaded)) == (matrix.names, rows_of(matrix))


def test_protein():
    frame = sd.kmer_matrix({"p": "MKMKX"}, 2, alphabet="protein").to_pandas()
    assert (frame.shape, frame.loc["p", "MK"], frame.loc["p"].sum()) == ((1, 400), 2, 3)


def test_command(cli, write, tmp_path):
    path = write(">a\nAAC\n>b\n")
    assert cli("matrix", path, "-k1").stdout == "name\tA\tC\tG\tT\na\t2\t1\t0\t0\nb\t0\t0\t0\t0\n"
    assert (
        cli("matrix", path, "-k2", "--sparse").stdout == "name\tword\tcount\na\tAA\t1\na\tAC\t1\n"
    )
    cli("matrix", path, "-k1", "--window", 2, "-o", tmp_path / "m.npz")
    assert sd.load(tmp_path / "m.npz").names == ["a:0-2", "a:2-3"]


def test_an_empty_file_has_a_row_of_zeros(write, caplog):
    files = [write(">a\nACC\n"), write("")]
    assert sd.kmer_matrix(files, 1, by_file=True).counts.tolist() == [[1, 2, 0, 0], [0] * 4]
    assert sd.kmer_matrix(files, 2, by_file=True, sparse=True).counts.sum(axis=1).tolist() == [2, 0]
    assert "input2 has no sequences" in caplog.text


def test_sparse_indices_suit_scikit_learn(tmp_path):
    (matrix := sd.kmer_matrix([b"ACGTACGTA", b"TTTTTTTTT"], 7)).save(tmp_path / "matrix.npz")
    others = sd.load(tmp_path / "matrix.npz").counts, sd.features.pairs(["ACG", "TTT"]).matrix
    for rows in (matrix.counts, sd.kmer_matrix(b"ACGT" * 9, 20).counts, *others):
        assert rows.indices.dtype == rows.indptr.dtype == np.int32


CORE = random_text(300)
STRAINS = {
    "a": CORE + random_text(80, seed=1),
    "b": CORE[:200] * 2 + random_text(80, seed=1),
    "c": CORE[100:] + random_text(80, seed=2),
}


@pytest.mark.parametrize("k", [4, 8, 21])
def test_a_new_genome_gets_the_columns_of_saved_counts(tmp_path, write, k):
    plain = [plain_count([text], k, strand="canonical") for text in STRAINS.values()]
    paths = [tmp_path / f"{name}.npz" for name in STRAINS]
    for path, text in zip(paths, STRAINS.values(), strict=True):
        sd.count_kmers(text.encode(), k, strand="canonical").save(path)
    mixed = [paths[0], sd.load(paths[1]), write(f">c\n{STRAINS['c']}\n")]
    for source in (
        mixed,
        iter(paths),
        {"a": str(write(f">a\n{STRAINS['a']}\n")), "b": paths[1], "c": paths[2]},
        dict(zip(STRAINS, paths, strict=True)),
    ):
        assert rows_of(matrix := sd.kmer_matrix(source)) == plain
    assert (matrix.names, matrix.k, matrix.strand) == (list(STRAINS), k, "canonical")

    common = sorted(word for word in set().union(*plain) if sum(word in p for p in plain) >= 2)
    sd.kmer_matrix(paths, min_samples=2).save(training := tmp_path / "training.npz")
    assert sd.load(training).words.tolist() == common
    assert rows_of(sd.load(training)) == [{w: p[w] for w in common if w in p} for p in plain]

    new = {"new": random_text(50, seed=3) + CORE[50:150], "unrelated": "AC" * 20}
    expected = [
        [plain_count([text], k, strand="canonical")[w] for w in common] for text in new.values()
    ]
    for is_sparse in None, True:
        matrix = sd.kmer_matrix(new, columns=training, sparse=is_sparse)
        assert matrix.words.tolist() == common
        assert sparse.csr_array(matrix.counts).toarray().tolist() == expected


def test_columns_as_words_keep_their_order_in_every_batch():
    with tiny_blocks(100):
        batches = list(sd.kmer_matrix_batches(STRAINS, window=150, columns=["TTG", "aac", "GGG"]))
    assert {tuple(batch.words) for batch in batches} == {("TTG", "AAC", "GGG")}
    whole = sd.kmer_matrix(STRAINS, 3, 150).to_pandas()[["TTG", "AAC", "GGG"]]
    assert np.vstack([batch.counts for batch in batches]).tolist() == whole.to_numpy().tolist()
    markers = sd.count_kmers(CORE[:25].encode(), 21)
    assert sd.kmer_matrix(STRAINS, columns=markers).counts.tolist() == [[1] * 5, [2] * 5, [0] * 5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["AAC", "GTT"], "strand": "canonical"}, "AAC more than once, perhaps"),
        ({"columns": ["AAC", "GT"]}, "not a word of 3 letters"),
        ({"columns": []}, "columns must be"),
        ({"columns": sd.kmer_matrix(b"ACGT", 2), "k": 3}, "The columns are of other words"),
        ({"columns": ["AAC"], "min_samples": 2}, "either the columns or min_samples"),
        ({"window": 10}, "no windows"),
        ({"k": 4}, "cannot give the words"),
    ],
)
def test_columns_and_counts_that_do_not_fit(options, message):
    with pytest.raises(sd.InputError, match=message):
        sd.kmer_matrix([sd.count_kmers(CORE.encode(), 3)], **options)


def test_the_command_with_saved_counts_and_columns(cli, write, tmp_path):
    paths = [tmp_path / f"{name}.npz" for name in "ab"]
    for path, text in zip(paths, [b"A" * 23 + b"C", b"A" * 22 + b"G"], strict=True):
        sd.count_kmers(text, 21).save(path)
    wide = f"name\t{'A' * 21}\n{paths[0]}\t3\n{paths[1]}\t2\n"
    assert cli("matrix", *paths, "--min-samples", 2, "--strand=canonical").stdout == wide
    assert cli("matrix", *paths).stdout.count("\n") == 5
    cli(
        "matrix",
        *paths,
        "--min-samples",
        2,
        "--strand=forward",
        "-o",
        training := tmp_path / "training.npz",
    )
    new = write(f">x\n{'A' * 25}T\n")
    assert cli("matrix", new, "--columns", training).stdout == f"name\t{'A' * 21}\nx\t5\n"


def test_a_mixture_refuses_chosen_columns():
    matrix = sd.kmer_matrix(STRAINS, columns=list("TGCA"), strand="both")
    with pytest.raises(sd.InputError, match="a column for every word, in order"):
        sd.MarkovMixture.fit(matrix, 2, order=0)

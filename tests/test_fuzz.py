"""Damaged input gives a result or an InputError. `make fuzz` runs for longer, from fresh seeds."""

import io
import json
import os
import random
import time
import zipfile
from contextlib import suppress
from itertools import count, takewhile

import numpy as np
import pandas as pd
import pysam
import pytest
from format_samples import WRITERS, sam
from support import bgzf_block, tiny_blocks, wrap

import seqdice as sd
from seqdice import machine
from seqdice.counts.spectrum.sources import canonical_histogram
from seqdice.io.annotations import read_annotation
from seqdice.io.archive import read_archive
from seqdice.io.formats.transitions.opening import read_matrix

SECONDS = float(os.environ.get("SEQDICE_FUZZ_SECONDS", 0))
TOKENS = (
    b'\n|\r|\0|\xff|\xc3\xa9| |\t|,|;|"|#|>|@|+|-|.|[|]|=|//|0|-1|1e999|nan|99999999999|a|N'.split(
        b"|"
    )
)
ROWS = pd.DataFrame({"x": [1, 2, 3, 5], "g": list("abab"), "y": [2, 3.5, 4, 1]})
SITES = [b"ACGT", b"ACGA", b"TCGA", b"AC-A"]


def profile(path):
    return sd.Profile.fit(path, prior=sd.EntropicPrior(1))


def motifs(path):
    return sd.scan(path, b"ACGTTGCA", 0.5)


def in_small_parts(path):
    """So that threads take byte ranges of it."""
    with tiny_blocks(16, 24):
        return sd.count_kmers(path, 2, threads=2)


def filtered(path):
    return sd.filter_reads(b"ACGTTA", path, io.BytesIO(), k=6)


def placed(path):
    return sd.kmer_matrix(path, 1, window=3, genome_coordinates=True)


def own_features(path):
    return list(sd.read_sequences(sd.regions(path, feature="CDS")))


def fit(path):
    return sd.fit_table(path, "y ~ x + g").summary()


def chain(path):
    return sd.stationary(path, normalize=True)


def written_by(method):
    method(data := io.BytesIO())
    return data.getvalue()


FASTQ = b"@a/1\nACGTTAG\n+\n@IIIIII\n@a/2\nTTGA\n+\n+I@I\n@b/1\nGTAC\n+b/1\nIIII\n@b/2\nA\n+\nI\n"
FEATURES = b"""\
LOCUS       A1                        12 bp    DNA     circular UNK 01-JAN-2000
FEATURES             Location/Qualifiers
     CDS             complement(join(10..12,<1..4))
                     /gene="a"
                     /codon_start=2
ORIGIN
        1 atggcctaac gt
//
"""

TEXTS = {
    "fasta": (lambda path: sd.kmer_matrix(path, 2, window=3), b";c\n>a b\nACGTN\nacgt\n>c\n\nGG"),
    "fastq": (lambda path: sd.count_kmers(path, 2), b"@a\nAC\nGT\n+a\n@III\n@b\nT\n+\n+\n"),
    "a2m": (profile, b">a\nACgT\n>b\nA-.T\n>c\nACaA\n"),
    "sites": (profile, b"# s\nACGT\nACGA\n"),
    "stockholm": (
        profile,
        b"# STOCKHOLM 1.0\na AC.\nb ACg\n#=GC RF xx.\n\na T\nb T\n#=GC RF x\n//\n",
    ),
    "clustal": (profile, b"CLUSTAL W\n\na  AC- 2\nb  ACG 3\n   *  \n\na  T\nb  T\n"),
    "jaspar": (motifs, b">m x\nA [1 0]\nC [3 0]\nG [0 2]\nT [0 2]\n"),
    "meme": (
        motifs,
        b"MEME version 4\nALPHABET= ACGT\nMOTIF m\nletter-probability matrix: alength= 4 w= 2 "
        b"nsites= 4\n0.25 0.75 0 0\n0 0 0.5 0.5\n",
    ),
    "phylip": (profile, b" 2 6\none  ACG\ntwo  ..T\n\nT-A\nTTA\n"),
    "homer": (motifs, b">CK\tm(x)/Homer\t6.1\t-12.0\t0\n0.1\t0.7\t0.1\t0.1\n0\t0\t0.5\t0.5\n"),
    "transfac": (motifs, b"AC  m\nXX\nP0  A  C  G  T\n01  1  3  0  0  C\n02  0  0  2  2  K\n//\n"),
    "cis-bp": (motifs, b"TF\tT1\nMotif\tM1\nPos\tA\tC\tG\tT\n1\t.25\t.75\t0\t0\n2\t0\t0\t1\t0\n"),
    "hocomoco": (motifs, b">m.H11MO\n1\t3\t0\t0\n0\t0\t2\t2\n4\t0\t0\t0\n"),
    "ranges": (in_small_parts, FASTQ),
    "bgzf": (in_small_parts, b"".join(map(bgzf_block, [*wrap(FASTQ, 20), b""]))),
    "mates": (filtered, FASTQ),
    "places": (placed, b">c:1-5(-)\nACGT\n>p::d:0-4(+)\nGGTA\n"),
    "features": (own_features, FEATURES),
    "edges": (chain, b"from,to,count\na,b,3\nb,a,1\nb,b,2\n"),
    "pivot": (chain, b"Title\nfrom;a;b;Total\na;1;2,5;3,5\nb;4;-;4\nTotal;5;2,5;7,5\n"),
    "untidy table": (
        fit,
        b'Assay\nx;g;y\n(s);;mg/L\n1;"a";2\n\n2;b;3,5\n# c\n3;a;4\n4;a;NA\n5;b;1\nTotal;;10,5\n',
    ),
    "dates": (
        fit,
        b'"x" "g" "y"\n"1" 2024-01-01 "a" 0:02:00\n"2" 2024-01-03 "b" 0:03:30\n'
        b'"3" 2024-02-01 "a" 1:00:00\n"4" 2024-03-01 "b" 0:01:00\n',
    ),
    "workbook": (fit, written_by(ROWS.to_excel)),
    "parquet": (fit, written_by(ROWS.to_parquet)),
    "feather": (fit, written_by(ROWS.to_feather)),
    "narrowPeak": (read_annotation, b"track a=b\nc\t1\t9\t.\t0\t+\t1.5\t2\t2\t3\n" * 2),
    "bed header": (read_annotation, b"bin,chr,start,end,width,strand\n5,c,1,9,9,-\n5,d,2,3,2,+\n"),
    "bed12": (
        lambda path: read_annotation(path, "CDS"),
        b"c\t1\t9\tg\t0\t-\t2\t8\t0\t2\t2,3,\t0,5,\n" * 2,
    ),
    "gff3": (
        lambda path: read_annotation(path, "CDS"),
        b"c\t.\tregion\t1\t9\t.\t+\t.\tIs_circular=true\nc\t.\tCDS\t7\t12\t.\t-\t0\tParent=t;part=1\n",
    ),
    "gtf": (read_annotation, b'c\t.\tCDS\t1\t6\t.\t+\t0\ttranscript_id "t"; exon_number 1;\n' * 2),
    "histogram": (
        lambda path: canonical_histogram(path, None, {}),
        b"count,words\n1,900\n2,40\n5,7\n",
    ),
    "prior": (sd.DirichletMixture.read, b"# weight A C G T\n0.5 1 2 3 4\n0.5 1 1 1 2\n"),
    "background": (
        sd.read_background,
        b"# order 0\nH 0.5\nT 0.5\nHH 0.1\nHT 0.4\nTH 0.4\nTT 1.0e-01\n",
    ),
    "matrix": (lambda path: sd.stationary(read_matrix(path)[0]), b",a,b\na,0.5,1/2\nb,1,0\n"),
    "table": (
        lambda path: sd.fit_table(path, "y ~ x + g"),
        b"x,g,y\n1,a,2\n2,b,3.5\n3,a,4\n5,b,1\n",
    ),
}
TEXTS |= {
    kind: (lambda path: sd.kmer_matrix(path, 2), writer([("A1.1", "ACgtNNa"), ("A2.1", "GG")]))
    for kind, writer in WRITERS.items()
}

SAVED = {
    "dense": (lambda: sd.count_kmers(SITES, 3), lambda own: b"".join((own + own).lines())),
    "sorted": (lambda: sd.count_kmers(b"A" * 300 + b"CG", 21), lambda own: b"".join(own.lines())),
    "matrix": (
        lambda: sd.kmer_matrix(SITES, 2, sparse=True),
        lambda own: (own.words, own.counts.toarray()),
    ),
    "markov": (lambda: sd.MarkovModel.fit(SITES), lambda own: (own.summary(), own.sample(9))),
    "stream": (lambda: accumulated(), lambda own: (own + own).solve().summary()),
    "fit": (lambda: accumulated().solve(), lambda own: (own.summary(), own.predict([1.0]))),
    "table": (
        lambda: sd.fit_table(ROWS, "y ~ scale(x) + g"),
        lambda own: (own.summary(), own.predict(ROWS)),
    ),
    "robust": (
        lambda: sd.fit_table(ROWS, "y ~ x + g", errors="HC3", influence=True),
        lambda own: (own.summary(), own.anova(), own.pairs("g"), own.inverse(ROWS)),
    ),
    "ridge": (
        lambda: accumulated().solve(ridge=1),
        lambda own: (own.summary(), own.predict([1.0])),
    ),
    "absorbed": (
        lambda: sd.fit_table({"g": [*range(200)] * 2, "y": np.sin(range(400))}, "y ~ C(g)"),
        lambda own: (own.summary(), own.anova(), own.predict([3])),
    ),
    "die": (lambda: sd.Die.fit(SITES), lambda own: (own.interval(), own.sample(3))),
    "prior": (
        lambda: sd.DirichletMixture.fit([[1, 2], [9, 0]], 2, starts=1),
        lambda own: own.mean(),
    ),
    "profile": (
        lambda: sd.Profile.fit(SITES),
        lambda own: (own.table(), own.log_likelihood(SITES)),
    ),
    "gibbs": (lambda: sd.Gibbs([0, 1]), lambda own: own.entropy),
    "maxent": (lambda: sd.maxent([0, 1], 0.3), lambda own: own.entropy),
    "potts": (lambda: sd.Potts.fit(SITES), lambda own: (own.energy(SITES), own.sample(2))),
    "sites": (lambda: sd.SiteModel.fit(SITES), lambda own: own.score_bits(SITES)),
    "mixture": (
        lambda: sd.MarkovMixture.fit(SITES, "auto", 1),
        lambda own: (own.assign(SITES), own.fitted and own.fitted.summary()),
    ),
    "hmm": (lambda: sd.HMM.fit(SITES, 2, 1), lambda own: own.segment(SITES)),
}


def accumulated():
    own = sd.LeastSquares(basis=sd.Polynomial(2), replicates=True)
    own.update([0, 1, 1, 2, 3], [1, 3, 2, 5, 4])
    return own


def content_of(path):
    with np.load(path) as archive:
        return dict(archive) | {"meta": json.loads(str(archive["meta"]))}


def archive_of(content):
    np.savez(data := io.BytesIO(), **content | {"meta": json.dumps(content["meta"])})
    return data.getvalue()


def trials():
    if not SECONDS:
        return map(random.Random, range(40))
    end = time.monotonic() + SECONDS
    return map(random.Random, takewhile(lambda _: time.monotonic() < end, count(time.time_ns())))


def mutated(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(data))
        piece = rng.choice(
            [
                b"",
                rng.choice(TOKENS),
                rng.choice(TOKENS),
                rng.randbytes(1),
                data[rng.randint(0, start) : start],
            ]
        )
        data = data[:start] + piece + data[start + rng.choice([0, 1, 1, 4, 30]) :]
    return data


def changed(value, rng):
    """One part of an archive's content, replaced by something of another size, type or value."""
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        (value := value.copy())[key] = changed(value[key], rng)
        return value
    if not isinstance(value, np.ndarray):
        return rng.choice([None, -1, 0, 3, 10**12, 1e300, 0.5, "", "AC", True, [], [[1]], {}])
    flat = value.ravel()
    if flat.size and rng.random() < 0.5:
        (spoilt := value.copy()).flat[rng.randrange(flat.size)] = rng.choice(
            [0, 1, 100, flat.max()]
        )
        return spoilt
    return rng.choice(
        [
            flat[1:],
            flat[:0],
            value[None],
            value.T,
            np.tile(flat, 2),
            -1.0 * value,
            value * np.nan,
            value.astype(str),
            np.array(7),
        ]
    )


@pytest.mark.parametrize("kind", TEXTS)
def test_readers(write, kind):
    read, sample = TEXTS[kind]
    assert read(write(sample)) is not None
    for rng in trials():
        data = mutated(sample, rng)
        try:
            with suppress(sd.InputError):
                read(write(data, "damaged"))
        except Exception as error:
            error.add_note(f"The input: {data!r}")
            raise


@pytest.mark.parametrize(
    "formula",
    [
        'log(y) ~ 0 + (x + C(g, Treatment(reference="b")))^2',
        'y ~ I(x^2 > 3 & g %in% c("a")) + offset(`x`/2)',
        "1/y ~ poly(scale(x), 2, raw=TRUE):g - 1",
    ],
)
def test_formulas(formula):
    assert sd.fit_table(ROWS, formula).rank > 1
    for rng in trials():
        text = mutated(formula.encode(), rng).decode(errors="replace")
        try:
            with suppress(sd.InputError):
                sd.fit_table(ROWS, text)
        except Exception as error:
            error.add_note(f"The formula: {text!r}")
            raise


def test_cram(write, tmp_path):
    header = pysam.AlignmentHeader.from_text("@HD\tVN:1.6\n")
    with pysam.AlignmentFile(path := tmp_path / "reads", "wc", header=header) as file:
        file.write(pysam.AlignedSegment.fromstring(sam([("a", "ACGT")]).strip(), header))
    assert sd.count_kmers(path, 2).total == 3
    for rng in trials():
        with suppress(sd.InputError):
            sd.count_kmers(write(mutated(path.read_bytes(), rng), "damaged"), 2)


@pytest.mark.parametrize("kind", SAVED)
def test_archives(write, tmp_path, kind):
    make, use = SAVED[kind]
    make().save(path := tmp_path / "saved.npz")
    assert use(sd.load(path)) is not None
    whole = content_of(path)
    for rng in trials():
        content = whole.copy()
        name = rng.choice(["meta", rng.choice(list(whole))])
        content[name] = changed(content[name], rng)
        damaged = archive_of(content) if rng.random() < 0.7 else mutated(path.read_bytes(), rng)
        try:
            with suppress(sd.InputError):
                use(sd.load(write(damaged, "damaged.npz")))
        except Exception as error:
            error.add_note(f"{name} was {content[name]!r}")
            raise


@pytest.mark.parametrize(
    ("kind", "name", "spoil"),
    [
        ("matrix", "indptr", lambda ends: np.append(ends[:-1], 0)),  # this crashed SciPy
        ("matrix", "counts", lambda counts: counts * np.nan),
        ("markov", "orders_bic", lambda column: np.tile(column, 2)),
        ("markov", "orders_bic", lambda column: column[None]),
        ("markov", "orders_order", np.negative),
        ("markov", "meta", lambda meta: meta | {"order": -1}),
        ("markov", "meta", lambda meta: meta | {"fit": meta["fit"] | {"records": []}}),
        ("stream", "meta", lambda meta: meta | {"basis": 3}),
        ("stream", "meta", lambda meta: meta | {"rows": -1}),
        ("absorbed", "meta", lambda meta: meta | {"rows": 3}),
        ("absorbed", "meta", lambda meta: meta | {"encoding": meta["encoding"] | {"levels": []}}),
        ("absorbed", "meta", lambda meta: meta | {"encoding": meta["encoding"] | {"parts": []}}),
        ("stream", "group_weights", np.zeros_like),
        ("mixture", "meta", lambda meta: meta | {"fit": meta["fit"] | {"bounds": []}}),
    ],
)
def test_archives_that_once_broke_the_reader(tmp_path, kind, name, spoil):
    SAVED[kind][0]().save(path := tmp_path / "saved.npz")
    content = content_of(path)
    path.write_bytes(archive_of(content | {name: spoil(content[name])}))
    with pytest.raises(sd.InputError, match=r"saved\.npz"):
        sd.load(path)


def test_other_findings(write, tmp_path):
    with pytest.raises(sd.InputError, match="'line 2', column 4: byte 0x7F"):
        sd.read_alignment(write(b"ACGT\nACG\0"))
    sd.Gibbs([0, 1]).save(path := tmp_path / "saved.npz")
    entry = (data := path.read_bytes()).index(b"PK\1\2")
    with pytest.raises(sd.InputError, match="damaged"):
        sd.load(write(data[: entry + 10] + b"\x63" + data[entry + 11 :]))  # an unknown compression


def test_a_zip_file_of_no_version(write):
    entry = (data := TEXTS["datasets"][1]).index(b"PK\1\2")
    with pytest.raises(sd.InputError, match="damaged"):
        sd.kmer_matrix(write(data[: entry + 6] + b"\xcb" + data[entry + 7 :]), 2)


def test_feather_whose_text_lies_outside_it(write):
    data = written_by(lambda file: ROWS.to_feather(file, compression="uncompressed"))
    (offsets,) = (
        found for kind in ("i4", "i8") if (found := np.arange(5, dtype=kind).tobytes()) in data
    )
    damaged = data.replace(offsets, offsets.replace(b"\2\0\0\0", b"\2\0\0\x7f"))
    with pytest.raises(sd.InputError, match="cannot be read"):
        fit(write(damaged))


def test_parquet_with_a_name_that_is_not_text(write):
    data = written_by(ROWS.assign(other=0).to_parquet)
    with pytest.raises(sd.InputError, match="cannot be read"):
        fit(write(data.replace(b"\5other", b"\5\xffther")))


@pytest.mark.parametrize(("terms", "cause"), [("(x + g)^.", "power"), ("(x + [g)", "Group terms")])
def test_formulas_that_once_broke_the_parser(terms, cause):
    with pytest.raises(sd.InputError, match=cause):
        sd.fit_table(ROWS, f"y ~ {terms}")


def test_an_array_too_large_is_refused_unread(tmp_path, monkeypatch):
    sd.Gibbs([0, 1]).save(path := tmp_path / "saved.npz")
    with zipfile.ZipFile(path, "a") as members, members.open("alpha.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(member, header)
    with (
        pytest.raises(sd.InputError, match="size that its header gives"),
        read_archive(path) as archive,
    ):
        archive.arrays["alpha"]
    sd.Gibbs(np.zeros(10**5)).save(path)
    monkeypatch.setattr(machine, "usable_memory", lambda: 10**5)
    with pytest.raises(sd.InputError, match=r"energies needs 0\.8 MB"):
        sd.load(path)

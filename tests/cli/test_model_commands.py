import io
import json
import math

import pandas as pd
import pytest
from Bio import SeqIO
from support import LAMBDA

import seqdice as sd


def as_frame(text, **options):
    return pd.read_csv(io.StringIO(text), sep="\t", **options)


@pytest.fixture
def models(tmp_path, write):
    sd.MarkovModel.fit(LAMBDA, 2).save(tmp_path / "phage.npz")
    return tmp_path / "phage.npz", write("A 0.25\nC 0.25\nG 0.25\nT 0.25\n", "flat.bg")


def test_stationary(cli, write, models):
    result = cli("stationary", write(",sun,rain\nsun,9,1\nrain,3,7\n"), "--normalize")
    assert result.stdout == "state\tstationary\nsun\t0.75\nrain\t0.25\n"
    assert "method gth, 0 iterations" in result.stderr
    report = json.loads(cli("stationary", models[0], "--method", "power", "--json").stdout)
    assert report["stationary"] == pytest.approx(sd.load(models[0]).stationary())
    assert (report["states"][1], report["iterations"] > 0) == ("AC", True)
    split = write("1 0\n0 1\n")
    assert "not unique" in cli("stationary", split).stderr
    assert cli("stationary", split, "--all").stdout == "state\tclass_0\tclass_1\n0\t1\t0\n1\t0\t1\n"


def test_score(cli, models):
    expected = sd.load(models[0]).log_likelihood(LAMBDA)[0]
    table = as_frame(cli("score", LAMBDA, "--model", *models, "--strand", "forward").stdout)
    both = as_frame(cli("score", LAMBDA, "--model", *models).stdout)
    assert both["log_likelihood_phage"][0] == pytest.approx(expected - math.log(2))
    assert table.iloc[0, 1:5].tolist() == [48502, "phage", 1, pytest.approx(expected)]
    track = as_frame(cli("score", LAMBDA, "--model", *models, "--window", 1000).stdout, header=None)
    assert track.iloc[-1, 1:3].tolist() == [48000, 48502]
    assert track[3].sum() == pytest.approx(expected - table["log_likelihood_flat"][0])


def test_names_stay_text_and_bad_input_gives_no_rows(cli, write, models):
    path = write('>=SUM(A1)\nA\n>"x\nA\n>-1\nA\n')
    lines = cli("score", path, "--model", models[1]).stdout.splitlines()
    assert [line.split("\t")[0] for line in lines[1:]] == ["'=SUM(A1)", "'\"x", "-1"]
    assert (
        json.loads(cli("score", path, "--model", models[1], "--json").stdout)[0]["record"]
        == "=SUM(A1)"
    )
    assert cli("score", path, write(">b\nE"), "--model", models[1], "-t1").stdout == ""


def test_words_and_plots(cli, tmp_path):
    table = as_frame(cli("words", LAMBDA, "-k4", "--top", 3, "--plot", tmp_path / "w.svg").stdout)
    expected = sd.exceptional_words(LAMBDA, 4).to_pandas().nsmallest(3, "p")
    pd.testing.assert_frame_equal(table, expected.reset_index(drop=True))
    assert table["word"][0] in (tmp_path / "w.svg").read_text()
    assert cli("markov", LAMBDA, "--interpolated", "--plot", tmp_path / "m.pdf").returncode == 0
    assert (tmp_path / "m.pdf").read_bytes().startswith(b"%PDF")


def test_sample_and_shuffle(cli, models, write):
    text = cli("sample", models[0], "--length", 120, "-n", 3, "--seed", 5).stdout
    records = list(SeqIO.parse(io.StringIO(text), "fasta"))
    assert [(record.id, len(record)) for record in records] == [
        (f"sample{n}", 120) for n in (1, 2, 3)
    ]
    assert records[0].seq == sd.load(models[0]).sample(120, rng=5)
    path = write(text + ">empty\n>gap\nACGTNNACGT\n")
    shuffled = SeqIO.parse(io.StringIO(cli("shuffle", path, "-k2", "--seed", 1).stdout), "fasta")
    assert [(record.id, record.seq) for record in shuffled] == list(sd.shuffle(path, 2, rng=1))


def test_options_that_would_do_nothing_are_refused(cli, write, tmp_path):
    sd.MarkovModel([[0.25] * 4]).save(model := tmp_path / "model.npz")
    assert "--normalize does not apply" in cli("stationary", model, "--normalize").stderr
    sites = write(">a\nACGT\n>b\nACGA\n")
    refusal = cli("profile", sites, "--pseudocount", 0, "--estimate", "map").stderr
    assert "--estimate does not apply" in refusal

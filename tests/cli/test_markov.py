import json

import pytest
from support import ECOLI, LAMBDA

import seqdice as sd


def test_the_main_job_on_a_pipe(spawn):
    output, messages = spawn("markov", "-", "--json").communicate(ECOLI.read_bytes())
    report = json.loads(output)
    assert (report["order"], report["top_order_won"], messages) == (6, False, b"")
    assert report["orders"]["pseudocount"][6] == pytest.approx(7.247, abs=1e-3)
    assert report["orders"]["order"] == list(range(11))


def test_maximum_likelihood_json(cli):
    report = json.loads(cli("markov", ECOLI, "--order", 5, "--pseudocount", 0, "--json").stdout)
    assert report["letters"]["C"] == pytest.approx(0.25341193, abs=6e-9)
    assert report["entropy_rate_bits"] == pytest.approx(1.9379317, abs=6e-8)
    assert report["log_evidence"] is None


def test_from_saved_counts_to_a_saved_model(cli, tmp_path):
    cli("count", LAMBDA, "-k", 11, "-o", tmp_path / "counts.npz")
    printed = cli("markov", tmp_path / "counts.npz", "-o", tmp_path / "model.npz").stdout
    assert printed == cli("markov", LAMBDA).stdout
    assert printed == sd.load(tmp_path / "model.npz").summary() + "\n"


def test_saved_canonical_counts_are_refused(cli, tmp_path):
    cli("count", LAMBDA, "-k", 3, "--strand", "canonical", "-o", tmp_path / "counts.npz")
    assert "Canonical counts" in cli("markov", tmp_path / "counts.npz").stderr


def test_the_model_is_saved_even_if_it_cannot_be_solved(cli, write, tmp_path):
    apart = write(">a\nAAAAAAAA\n>c\nCCCCCCCC\n")
    result = cli("markov", apart, "-m2", "--pseudocount", 0, "-o", tmp_path / "model.npz")
    assert result.returncode == 1
    assert "The model itself is saved in" in result.stderr
    assert sd.load(tmp_path / "model.npz").transitions[0].tolist() == [1, 0, 0, 0]


def test_several_absorbing_letters_are_reported(cli, write):
    histories = write(">died\nSSSSSD\n>cured\nSSSC\n" * 20)
    report = json.loads(cli("markov", histories, "--alphabet", "SCD", "--json").stdout)
    assert (report["absorbing"], report["letters"]) == ("CD", None)
    assert report["counted"] == pytest.approx({"S": 0.8, "C": 0.1, "D": 0.1})
    assert "no one stationary state" in cli("markov", histories, "--alphabet", "SCD").stdout

import json

import pytest
from support import ECOLI, LAMBDA

import seqdice as sd


def test_the_main_job_on_a_pipe(spawn):
    output, messages = spawn("markov", "-", "--json").communicate(ECOLI.read_bytes())
    report = json.loads(output)
    assert (report["order"], report["top_order_won"], messages) == (6, False, b"")
    assert report["pseudocount"] == pytest.approx(7.247, abs=1e-3)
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

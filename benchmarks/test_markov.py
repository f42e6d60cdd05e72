"""The main job as a whole process, on plain and on redundant input."""

import json
import os
import sys

import pytest
from harness import SEQDICE, THREADS, run, seconds
from support import LAMBDA, random_text


def markov(path, *options, program=SEQDICE):
    return json.loads(run(program, "markov", path, "--json", "-t", THREADS, *options))


def test_a_small_genome(race):
    report, _ = race(
        "`seqdice markov`, lambda",
        lambda _: markov(LAMBDA),
        "`import numpy, scipy.special` alone",
        lambda: run(sys.executable, "-c", "import numpy, scipy.special"),
        rounds=11,
        alone=False,
    )
    assert report["order"] == 3


def test_against_another_build(race, genome):
    other = os.environ.get("SEQDICE_BENCH_OTHER")
    ours, theirs = race(
        f"`seqdice markov`, `{genome.name}`",
        lambda _: markov(genome),
        "another build",
        other and (lambda: markov(genome, program=other)),
        alone=False,
    )
    assert ours["letters_read"] == theirs["letters_read"]


@pytest.mark.parametrize("options", [[], ["--interpolated"]], ids=["default", "interpolated"])
def test_a_satellite(note, genome, tmp_path, options):
    (satellite := tmp_path / "satellite.fa").write_text(">s\n" + random_text(171) * 6000)
    times = [seconds(lambda path=path: markov(path, *options)) for path in (genome, satellite)]
    note(
        f"`{' '.join(['seqdice markov', *options])}`: `{genome.name}`; a satellite of 1 Mb",
        "{:.2f} s; {:.2f} s".format(*times),
    )

import gzip

import numpy as np
import pytest
from harness import SEQDICE, THREADS, cost
from hmmlearn.hmm import CategoricalHMM
from support import ECOLI, LAMBDA

import seqdice as sd
from seqdice.hidden.baum_welch import BaumWelch
from seqdice.hidden.m_step import MStep
from seqdice.hidden.tables import Tables
from seqdice.parallel import Workers

TEXT = b"".join(gzip.decompress(ECOLI.read_bytes()).splitlines()[1:])
CODES = np.frombuffer(TEXT.translate(bytes.maketrans(b"ACGT", bytes(range(4)))), np.uint8)[:, None]


@pytest.fixture(scope="module")
def model():
    return sd.HMM.fit(LAMBDA)


def peer_like(model):
    peer = CategoricalHMM(2, n_features=4, n_iter=1, init_params="", implementation="scaling")
    peer.startprob_, peer.transmat_ = model.initial.copy(), model.transitions.copy()
    peer.emissionprob_ = np.vstack([own.transitions for own in model.models])
    return peer


def test_forward(race, model):
    ours, theirs = race(
        "`HMM.log_likelihood`, 2 states, *E. coli*",
        lambda threads: model.log_likelihood(TEXT, threads=threads),
        "hmmlearn",
        lambda: peer_like(model).score(CODES),
        lambda threads: model.log_likelihood(TEXT[: len(TEXT) // 10], threads=threads),
    )
    assert ours == pytest.approx(theirs, 1e-10)


def test_em_step(race, model):
    blocks = list(sd.Sequences(TEXT).whole_records(Workers(1)))
    learner = MStep("point", 1e-6)
    point = 1e9 * np.exp(model._logs.flat())

    def step(threads):
        with Workers(threads) as workers:
            counts = BaumWelch(blocks, 4, 0, learner, workers).step(point, 2)[1]
        return learner.mean(Tables.from_flat(counts, 2).transitions)

    ours, theirs = race(
        "An EM step, 2 states, *E. coli*", step, "hmmlearn", lambda: peer_like(model).fit(CODES)
    )
    np.testing.assert_allclose(ours, theirs.transmat_, rtol=1e-6)


def test_memory(note, chr20, tmp_path):
    outputs = "--posterior", tmp_path / "track.bedGraph", "--plot", tmp_path / "plot.png"
    note(
        "`seqdice segment`, chr20, with fit, track and plot",
        cost([SEQDICE, "segment", chr20, *outputs, "-t", THREADS]),
    )

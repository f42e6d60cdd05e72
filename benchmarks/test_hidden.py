import gzip

import numpy as np
import pytest
from harness import SEQDICE, THREADS, cost
from hmmlearn.hmm import CategoricalHMM
from support import ECOLI

import seqdice as sd
from seqdice.hidden.baum_welch import BaumWelch
from seqdice.hidden.m_step import MStep
from seqdice.hidden.tables import Tables
from seqdice.parallel import Workers

TEXT = b"".join(gzip.decompress(ECOLI.read_bytes()).splitlines()[1:])
CODES = np.frombuffer(TEXT.translate(bytes.maketrans(b"ACGT", bytes(range(4)))), np.uint8)[:, None]


@pytest.fixture(scope="module", params=[2, 4])
def model(request):
    return sd.HMM.fit(ECOLI, request.param)


def peer_like(model):
    peer = CategoricalHMM(
        len(model.models), n_features=4, n_iter=1, init_params="", implementation="scaling"
    )
    peer.startprob_, peer.transmat_ = model.initial.copy(), model.transitions.copy()
    peer.emissionprob_ = np.vstack([own.transitions for own in model.models])
    return peer


def test_forward(race, model):
    ours, theirs = race(
        f"`HMM.log_likelihood`, {len(model.models)} states, *E. coli*",
        lambda threads: model.log_likelihood(TEXT, threads=threads),
        "hmmlearn",
        lambda: peer_like(model).score(CODES),
        lambda threads: model.log_likelihood(TEXT[: len(TEXT) // 10], threads=threads),
    )
    assert ours == pytest.approx(theirs, 1e-10)


def test_track(race, model):
    def peer_track():
        posterior = peer_like(model).predict_proba(CODES)
        return posterior[: len(posterior) // 100 * 100, 0].reshape(-1, 100).mean(axis=1)

    ours, theirs = race(
        f"`HMM.track`, {len(model.models)} states, *E. coli*",
        lambda threads: model.track(TEXT, threads=threads),
        "hmmlearn",
        peer_track,
        lambda threads: model.track(TEXT[: len(TEXT) // 10], threads=threads),
    )
    np.testing.assert_allclose(ours["p0"][: len(theirs)], theirs, atol=1e-9)


def test_em_step(race, model):
    states = len(model.models)
    blocks = list(sd.Sequences(TEXT).whole_records(Workers(1)))
    learner = MStep("point", 1e-6)
    point = 1e9 * np.exp(model._logs.flat())

    def step(threads):
        with Workers(threads) as workers:
            counts = BaumWelch(blocks, 4, 0, learner, workers).step(point, states)[1]
        return learner.mean(Tables.from_flat(counts, states).transitions)

    ours, theirs = race(
        f"An EM step, {states} states, *E. coli*",
        step,
        "hmmlearn",
        lambda: peer_like(model).fit(CODES),
    )
    np.testing.assert_allclose(ours, theirs.transmat_, rtol=1e-6)


def test_memory(note, chr20, tmp_path):
    outputs = "--posterior", tmp_path / "track.bedGraph", "--plot", tmp_path / "plot.png"
    note(
        "`seqdice segment`, chr20, with fit, track and plot",
        cost([SEQDICE, "segment", chr20, *outputs, "-t", THREADS]),
    )

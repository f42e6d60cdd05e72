from itertools import product

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from scipy.special import logsumexp, softmax, xlogy
from support import LAMBDA, bacteria, random_text, reverse_complement, tiny_blocks

import seqdice as sd
from seqdice.hidden import baum_welch, lanes, passes, trellis


def random_hmm(orders, seed=0, letters="ACGT", zeros=False):
    dice, states = sd.Dirichlet([1] * len(letters)), len(orders)
    alphabet = "dna" if letters == "ACGT" else sd.Alphabet(letters, ambiguous="N")
    models = [
        sd.MarkovModel(dice.sample(len(letters) ** k, seed + n), alphabet)
        for n, k in enumerate(orders)
    ]
    rows = np.random.default_rng(seed).random((states + 1, states))
    rows[1:] *= np.tri(states).T if zeros else 1
    rows /= rows.sum(axis=1, keepdims=True)
    return sd.HMM(models, rows[1:], rows[0])


def enumerated(model, text):
    """Every path, and its joint log probability with the text."""
    prefixes = [text[:stop].encode() for stop in range(len(text) + 1)]
    letters = np.array([np.diff(own.log_likelihood(prefixes)) for own in model.models])
    paths = np.array(list(product(range(len(letters)), repeat=len(text))))
    steps = xlogy(1, model.transitions)[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    return paths, np.log(model.initial)[paths[:, 0]] + steps + letters[
        paths, np.arange(len(text))
    ].sum(axis=1)


def path_of(segments):
    return np.repeat(segments["state"], segments["stop"] - segments["start"])


@pytest.mark.parametrize("cells", [1, 10, 1000])
@pytest.mark.parametrize("zeros", [False, True])
@pytest.mark.parametrize(
    ("orders", "letters"), [([0, 0], "ACGT"), ([2, 0, 1], "ACGT"), ([1, 2, 1, 1], "XYZ")]
)
def test_against_enumeration(monkeypatch, orders, letters, zeros, cells):
    monkeypatch.setattr(trellis, "_CELLS_PER_CHUNK", cells)
    monkeypatch.setattr(lanes, "_PIECE", {1: 1, 10: 3}.get(cells, cells))
    model, other = (random_hmm(orders, seed, letters, zeros) for seed in (0, 9))
    texts = {
        "a": random_text(4, letters) + "N" + letters[:2],
        "empty": "",
        "b": letters[1],
        "c": random_text(6, letters, 1),
    }
    logs, posteriors, segments = (
        model.log_likelihood(texts),
        model.posterior(texts),
        model.segment(texts),
    )
    assert (logs[1], posteriors[1].shape) == (0, (0, len(orders)))
    for number, (name, text) in enumerate(texts.items()):
        if not text:
            continue
        paths, joint = enumerated(model, text)
        assert logs[number] == pytest.approx(logsumexp(joint))
        expected = np.einsum("p,pts->ts", softmax(joint), np.eye(len(orders))[paths])
        np.testing.assert_allclose(posteriors[number], expected, atol=1e-12)
        best = np.ravel_multi_index(
            path_of(segments[segments["record"] == name]), [len(orders)] * len(text)
        )
        assert joint[best] == pytest.approx(joint.max())
        q, possible = softmax(enumerated(other, text)[1]), joint > -np.inf
        assert model.free_energy({name: text}, other) == pytest.approx(
            xlogy(q, q).sum() - q[possible] @ joint[possible]
        )
        assert model.free_energy({name: text}, [np.eye(len(orders))[paths[best]]]) == pytest.approx(
            -joint.max()
        )
    assert model.free_energy(texts, model) == pytest.approx(-logs.sum())
    assert model.free_energy(texts, posteriors) > -logs.sum()


@pytest.mark.parametrize("states", [2, 5, 9])
def test_against_hmmlearn(states):
    model, peer = (
        random_hmm([0] * states),
        CategoricalHMM(states, n_features=4, n_iter=1, init_params=""),
    )
    peer.startprob_, peer.transmat_ = model.initial.copy(), model.transitions.copy()
    peer.emissionprob_ = np.vstack([own.transitions for own in model.models])
    texts = [random_text(length, seed=length) for length in (100_000, 700)]
    codes, lengths = (
        np.array([["ACGT".index(letter)] for letter in "".join(texts)]),
        list(map(len, texts)),
    )
    source = dict(enumerate(texts))
    assert model.log_likelihood(source).sum() == pytest.approx(peer.score(codes, lengths), 1e-11)
    np.testing.assert_allclose(
        np.vstack(model.posterior(source)), peer.predict_proba(codes, lengths), atol=1e-8
    )
    best = np.split(np.eye(states)[path_of(model.segment(source))], lengths[:1])
    assert -model.free_energy(source, best) == pytest.approx(peer.decode(codes, lengths)[0], 1e-11)


def every_pass(model, source, threads):
    expected = model._map(
        lambda each, block: each.expect(block)[1], sd.Sequences(source, threads=threads)
    )
    initial, switches, letters = (sum(each) for each in zip(*expected, strict=True))
    tracks = [model.track(source, 7, gap, threads=threads) for gap in (5, 10**6)]
    path = model.segment(source, 10**6, threads=threads)
    best = [np.eye(len(initial))[path_of(path[path["record"] == name])] for name in source]
    return [
        model.log_likelihood(source, threads=threads),
        np.vstack(model.posterior(source, threads=threads)),
        initial,
        switches,
        letters[1:],
        *(track["p0"] for track in tracks),
        model.free_energy(source, best),
    ]


@pytest.mark.parametrize("states", range(1, 9))
@pytest.mark.parametrize("rarest", [1, 1e-25])
def test_pieces_give_what_single_steps_give(monkeypatch, level, states, rarest):
    rng = np.random.default_rng(states)

    def skewed(rows, columns):
        weights = rng.random((rows, columns)) * rng.choice([1, rarest], (rows, columns))
        return weights / weights.sum(axis=1, keepdims=True)

    models = [sd.MarkovModel(skewed(4 ** (n % 3), 4)) for n in range(states)]
    model = sd.HMM(models, skewed(states, states))
    source = {
        str(n): "".join(rng.choice(list("ACGTN"), length, p=[0.249] * 4 + [0.004]))
        for n, length in enumerate([900, 0, 1, 32, 33, 64, *rng.integers(90, size=20)])
    }
    source["gaps"] = "N" * 200 + source["0"] + "N" * 333 + "GATTACA" + "N" * 64
    monkeypatch.setattr(lanes, "_PIECE", 32)
    monkeypatch.setattr(lanes, "_TASK", 500)
    monkeypatch.setattr(passes, "_LONG_BLOCK", 1000)
    with tiny_blocks(256):
        found, threaded = (every_pass(model, source, threads) for threads in (1, 3))
        monkeypatch.setattr(lanes, "_MOST_STATES", 0)
        expected = every_pass(model, source, 1)
    for ours, same, plain in zip(found, threaded, expected, strict=True):
        np.testing.assert_array_equal(ours, same)
        np.testing.assert_allclose(ours, plain, rtol=1e-9, atol=1e-12)


def test_a_state_that_falls_far_behind_is_not_lost():
    poor, rich = sd.MarkovModel([[0.4, 0.1, 0.1, 0.4]]), sd.MarkovModel([[0.1, 0.4, 0.4, 0.1]])
    text, model = b"A" * 5000 + b"G" * 5001, sd.HMM([poor, rich], np.eye(2))
    assert model.posterior(text)[0][0] == pytest.approx([0.2, 0.8])


@pytest.mark.parametrize("most_in_lanes", [0, 8])
def test_gaps_and_the_track(monkeypatch, most_in_lanes):
    monkeypatch.setattr(trellis, "_CELLS_PER_CHUNK", 50)
    monkeypatch.setattr(lanes, "_PIECE", 16)
    monkeypatch.setattr(lanes, "_MOST_STATES", most_in_lanes)
    source = {
        "a": "N" * 100 + random_text(130) + "N" * 99 + "ACG" + "N" * 200 + "GATTACA",
        "b": "N" * 150,
        "c": "ACGT",
    }
    model = random_hmm([1, 1])
    with tiny_blocks(64):
        segments, track, posteriors = (
            model.segment(source),
            model.track(source, 60),
            model.posterior(source),
        )
    for table in (segments, track):
        covered = [
            (name, at)
            for name, *ends in zip(table["record"], table["start"], table["stop"], strict=True)
            for at in range(*ends)
        ]
        assert covered == [("a", at) for at in [*range(100, 332), *range(532, 539)]] + [
            ("c", at) for at in range(4)
        ]
    means = [
        posteriors[0][start:stop, 1].mean()
        for start, stop in zip(track["start"], track["stop"], strict=True)
    ]
    np.testing.assert_allclose(track["p1"][:-1], means[:-1])


def simulated(models, mean_length, pieces):
    rng = np.random.default_rng(0)
    return "".join(
        models[n % len(models)].sample(rng.geometric(1 / mean_length), rng) for n in range(pieces)
    ).encode()


@pytest.mark.parametrize("sampled_pieces", [3, 64])
def test_parameters_are_recovered(monkeypatch, tmp_path, sampled_pieces):
    monkeypatch.setattr(baum_welch, "_SAMPLED_STRETCHES", sampled_pieces)
    truth = [
        sd.MarkovModel(sd.Dirichlet(alpha).sample(4, 0)) for alpha in ([9, 5, 5, 9], [5, 9, 9, 5])
    ]
    text = simulated(truth, 500, 600)
    sd.HMM.fit(text, 2, 1).save(tmp_path / "hmm.npz")
    found = sd.load(tmp_path / "hmm.npz")
    for own, true in zip(found.models, truth, strict=True):
        np.testing.assert_allclose(own.transitions, true.transitions, atol=0.015)
    np.testing.assert_allclose(1 - found.transitions.diagonal(), 1 / 500, rtol=0.2)
    assert np.array_equal(found.transitions, sd.HMM.fit(text, 2, 1, threads=1).transitions)


@pytest.mark.parametrize("states", [1, 3])
def test_the_bound_chooses_the_states(states):
    truth = [sd.MarkovModel([np.roll([0.55, 0.15, 0.15, 0.15], n)]) for n in range(states)]
    assert len(sd.HMM.fit(simulated(truth, 300, 60), "auto").models) == states


@pytest.mark.parametrize("seed", range(10))
def test_lambda(seed):
    assert sd.HMM.fit(LAMBDA, rng=seed).log_likelihood(LAMBDA) > -66680


@pytest.mark.parametrize("method", ["point", "variational"])
@pytest.mark.parametrize("order", [0, 2])
def test_both_strands_find_an_island_and_not_the_skew(order, method):
    leading, lagging, island = (
        sd.MarkovModel([np.divide(percent, 100)])
        for percent in ([20, 17, 33, 30], [30, 33, 17, 20], [32, 18, 18, 32])
    )
    parts = [(leading, 30_000), (island, 5000), (leading, 20_000), (lagging, 50_000)]
    text = "".join(own.sample(length, n) for n, (own, length) in enumerate(parts)).encode()
    skewed = sd.HMM.fit(text, 2, order, method=method, strand="forward").segment(text)
    assert abs(skewed["start"][-1] - 55_000) < 200
    model = sd.HMM.fit(text, 2, order, strand="both", method=method)
    np.testing.assert_allclose(model.segment(text)["start"], [0, 30_000, 35_000], atol=200)
    turned = text[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA"))
    np.testing.assert_allclose(
        model.posterior(turned)[0][::-1].mean(axis=0), model.posterior(text)[0].mean(axis=0), 1e-3
    )


@pytest.mark.parametrize("seed", range(2))
def test_noise_stops_early_and_one_island_does_not(caplog, tmp_path, seed):
    plain, rich = sd.MarkovModel([[0.3, 0.2, 0.2, 0.3]]), sd.MarkovModel([[0.2, 0.3, 0.3, 0.2]])
    noise = plain.sample(100_000, seed).encode()
    text = noise[:60_000] + rich.sample(600, seed).encode() + noise[60_000:]
    starts = sd.HMM.fit(text).segment(text)["start"]
    np.testing.assert_allclose(starts, [0, 60_000, 60_600], atol=150)
    assert not caplog.text

    sd.HMM.fit(noise).save(tmp_path / "noise.npz")
    model = sd.load(tmp_path / "noise.npz")
    assert "one chain of order 0 is better supported" in caplog.text
    assert "given up" in model.fitted.summary()
    assert model.fitted.convergence.iterations < 100
    assert len(model.segment(noise)) == 1
    np.testing.assert_allclose(model.track(noise)["p1"], 0.5)


def test_a_cycle_behind_a_plateau_is_not_given_up():
    codons = np.random.default_rng(0).choice(["ACG", "ACG", "ATG", "GCG"], 5000)
    text = "".join(codons).encode()
    by_position = -2 * 5000 * (0.75 * np.log(4 / 3) + 0.25 * np.log(4))
    assert sd.HMM.fit(text, 3).log_likelihood(text) == pytest.approx(by_position, rel=0.02)


def test_a_fit_that_converges_is_kept_however_large():
    assert len(sd.HMM.fit(LAMBDA, 2, 5, method="variational").segment(LAMBDA)) > 3


def test_a_chimera():
    first, second = (strains[0] for strains in list(bacteria().values())[:2])
    text = b"".join((first, second)[n % 2][n * 50_000 :][:20_000] for n in range(20))
    right = np.mean(
        path_of(sd.HMM.fit(text, 2, 2).segment(text)) == np.arange(len(text)) // 20_000 % 2
    )
    assert max(right, 1 - right) > 0.97


def test_awkward_input():
    for source in ([b"", b"A" * 500, b"NNN"], b"ACG"):
        model = sd.HMM.fit(source, 3, 1)
        assert np.isfinite(model.log_likelihood(source)).all()
    with pytest.raises(sd.InputError, match="0 valid letters"):
        sd.HMM.fit(b"NNNN")
    with pytest.raises(sd.InputError, match="'x' has probability 0"):
        sd.HMM([sd.MarkovModel([[1, 0, 0, 0]])] * 2).segment({"x": "AC"})
    with pytest.raises(sd.ConvergenceError) as error:
        sd.HMM.fit(LAMBDA, max_iterations=3)
    assert not error.value.unfinished.fitted.convergence.converged


def test_the_command(cli, tmp_path):
    extras = "--posterior", tmp_path / "p.bedGraph", "--plot", tmp_path / "p.png"
    bed = cli("segment", LAMBDA, "-o", tmp_path / "hmm.npz", *extras).stdout
    assert bed == cli("segment", LAMBDA, "--model", tmp_path / "hmm.npz").stdout
    assert {"22499", "31224", "33186", "38365", "46493"} <= set(bed.split())
    assert (tmp_path / "p.bedGraph").read_text().count("\n") == 486


def test_a_free_energy_refuses_another_alphabet():
    rows = [[0.1, 0.2, 0.3, 0.4]]
    ours, other = (sd.HMM([sd.MarkovModel(rows, each)]) for each in ("dna", sd.Alphabet("WXYZ")))
    with pytest.raises(sd.InputError, match="alphabet"):
        ours.free_energy(b"ACGT", other)


def contigs_either_way_round(seed=0):
    """Skewed DNA with an island in each contig. The skew says more than the islands do."""
    rng = np.random.default_rng(seed)
    plain, island = sd.Die([0.42, 0.08, 0.28, 0.22]), sd.Die([0.2, 0.3, 0.3, 0.2])
    texts = [
        plain.sample(3000, rng) + island.sample(300, rng) + plain.sample(3000, rng)
        for _ in range(8)
    ]
    return {f"c{n}": reverse_complement(text) if n % 2 else text for n, text in enumerate(texts)}


def test_the_default_states_are_not_the_orientations_of_contigs(caplog):
    contigs = contigs_either_way_round()
    assert len(sd.HMM.fit(contigs, strand="forward").segment(contigs)) < 16
    assert not caplog.text
    segments = sd.HMM.fit(contigs).segment(contigs)
    islands = segments[segments["state"] == 1]
    assert islands["record"].tolist() == list(contigs)
    np.testing.assert_allclose(islands["start"], 3000, atol=150)
    assert "fitted again, alike on both strands" in caplog.text


@pytest.mark.parametrize("starts", [[0, 8000], [0, 8000, 16_000]])
def test_strands_are_kept_if_there_is_too_little_else(caplog, starts):
    text = sd.Die([0.45, 0.2, 0.2, 0.15]).sample(8000, rng=0)
    even = sd.Die([0.25] * 4).sample(3000 * (len(starts) - 2), rng=1)
    record = {"x": text + reverse_complement(text) + even}
    segments = sd.HMM.fit(record, len(starts)).segment(record)
    np.testing.assert_allclose(segments["start"], starts, atol=80)
    assert "as many others were not found" in caplog.text


def test_the_plot_has_the_longest_records():
    names = np.array(list("abcdefgh"), object)
    table = sd.Table(record=names, start=[0] * 8, stop=[9, 1, 9, 9, 2, 99, 9, 9], state=[0] * 8)
    figure = sd.plot.segments(table)
    assert [axes.get_title("left") for axes in figure.axes] == list("acdfgh")
    assert figure.get_suptitle() == "The 6 longest of 8 records"

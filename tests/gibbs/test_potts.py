from collections import Counter
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln, logsumexp, softmax
from scipy.stats import chisquare, mannwhitneyu
from support import LAMBDA, SHARED, needs_shared

import seqdice as sd
from seqdice.gibbs.enumeration import marginals_of
from seqdice.gibbs.likelihoods import WeightedRows, learn, likelihood, pseudolikelihood
from seqdice.parallel import Workers


def random_model(length, letters, scale=0.5):
    rng, size = np.random.default_rng(length), len(letters)
    upper = rng.normal(size=(length, length, size, size)) * np.tri(length, k=-1).T[..., None, None]
    return sd.Potts(rng.normal(size=(length, size)), scale * upper, sd.Alphabet(letters))


def plain_energies(model, states):
    pairs = sum(
        model.couplings[i, j, states[:, i], states[:, j]]
        for i, j in combinations(range(len(model)), 2)
    )
    return -pairs - model.fields[np.arange(len(model)), states].sum(axis=1)


def all_states(model):
    return np.array(list(product(range(model.alphabet.size), repeat=len(model))))


def encoded(rows):
    return [row.encode() for row in rows]


@pytest.mark.parametrize(
    ("length", "letters", "beta"), [(1, "XYZ", 1), (7, "XYZ", 1), (12, "HT", 500), (4, "ABCDE", -2)]
)
def test_enumeration(level, length, letters, beta):
    states = all_states(model := random_model(length, letters))
    energies = plain_energies(model, states)
    np.testing.assert_allclose(model.energy(states), energies, atol=1e-12)
    assert model.log_partition(beta).value == pytest.approx(logsumexp(-beta * energies), 1e-13)
    indicators = np.eye(len(letters))[states]
    pairs = np.einsum("s,sia,sjb->ijab", softmax(-beta * energies), indicators, indicators)
    found = marginals_of(beta * model.fields, beta * model._table, Workers(1)).pairs.swapaxes(1, 2)
    np.testing.assert_allclose(
        found[np.triu_indices(length)], pairs[np.triu_indices(length)], atol=1e-11
    )


def test_the_largest_exact_sum_is_that_of_a_chain():
    couplings = np.eye(24, k=1) * 0.7
    found = sd.Potts.ising(np.zeros(24), couplings).log_partition()
    assert found == (pytest.approx(np.log(2) + 23 * np.log(2 * np.cosh(0.7)), 1e-13), 0, "exact")
    with pytest.raises(sd.InputError, match=r"2\^25 states"):
        sd.Potts.ising(np.zeros(25), np.eye(25, k=1)).log_partition(method="exact")


def test_sampling():
    states = all_states(model := random_model(4, "XYZ", 0.3))
    samples = model.sample(20_000, rng=0, beta=0.5, sweeps=30)
    assert samples == model.sample(20_000, rng=0, beta=0.5, sweeps=30, threads=1)
    seen = Counter(samples)
    observed = [seen["".join("XYZ"[a] for a in state)] for state in states]
    assert chisquare(observed, 20_000 * softmax(-0.5 * model.energy(states))).pvalue > 0.01


def test_estimates_of_ln_z():
    exact = (model := random_model(10, "WXYZ")).log_partition().value
    values, errors, _ = zip(
        *(model.log_partition(1, "annealed", rng=seed) for seed in range(30)), strict=True
    )
    assert 0.6 < np.sqrt(np.mean(((np.array(values) - exact) / errors) ** 2)) < 1.5
    assert exact - 3 < model.log_partition(1, "mean_field").value < exact
    apart = random_model(10, "WXYZ", 0)
    assert apart.log_partition(1, "mean_field").value == pytest.approx(apart.log_partition().value)


def test_mutation_effects():
    model = random_model(5, "XYZ")
    assert model.mutation_effects(b"XYZZX")[3, 0] == pytest.approx(
        np.diff(model.energy([b"XYZZX", b"XYZXX"]))[0]
    )


@pytest.mark.parametrize(
    ("kind", "size"),
    [(likelihood, 3), (pseudolikelihood, 3), (pseudolikelihood, 11), (pseudolikelihood, 21)],
)
def test_gradients(level, kind, size):
    rng = np.random.default_rng(0)
    sample = WeightedRows(
        rng.integers(size, size=(30, 5), dtype=np.uint8),
        rng.random(30),
        size,
        np.triu_indices(5, 1),
    )
    loss, point = (
        kind(sample, Workers(1)),
        [rng.normal(size=(5, size)), rng.normal(size=(10, size, size))],
    )
    value, *gradients = map(np.copy, loss(*point))
    for _ in range(5):
        moves = [1e-6 * rng.normal(size=own.shape) for own in point]
        difference = loss(*map(np.add, point, moves))[0] - loss(*map(np.subtract, point, moves))[0]
        assert difference / 2 == pytest.approx(sum(map(np.vdot, gradients, moves)), 1e-5)
    if kind is pseudolikelihood:
        model = sd.Potts(
            point[0],
            sample.all_couplings(point[1]).swapaxes(1, 2),
            sd.Alphabet("ABCDEFGHIJKLMNOPQRSTU"[:size]),
        )
        plain = [logsumexp(-model.mutation_effects(row), axis=1).sum() for row in sample.rows]
        assert value == pytest.approx(sample.weights @ plain, 1e-12)


def test_couplings_are_recovered(tmp_path):
    rng = np.random.default_rng(0)
    couplings = np.triu(rng.normal(size=(12, 12)) * 0.25, 1)
    rows = encoded(
        sd.Potts.ising(rng.normal(size=12) * 0.2, couplings).sample(20_000, rng=0, sweeps=40)
    )
    found = sd.Potts.fit(rows, sd.Alphabet("-+"), weights="none")
    spins = np.einsum("ijab,a,b->ij", found.couplings, [-1, 1], [-1, 1]) / 4
    np.testing.assert_allclose(np.triu(spins), couplings, atol=0.04)
    found.save(tmp_path / "model.npz")
    again = sd.Potts.fit(rows, sd.Alphabet("-+"), weights="none", threads=1)
    assert np.array_equal(sd.load(tmp_path / "model.npz").couplings, again.couplings)
    with pytest.raises(sd.ConvergenceError):
        sd.Potts.fit(rows, sd.Alphabet("-+"), max_iterations=2)


def test_rna_base_pairs(cli, write, tmp_path):
    rng = np.random.default_rng(0)
    codes = rng.integers(4, size=(300, 30))
    codes[:, 22:] = 3 - codes[:, 7::-1]
    codes[rng.random(codes.shape) < 0.05] = 4
    codes[1:, 10] = 4
    rows = ["".join("ACGU-"[code] for code in row) for row in codes]
    path = write("".join(f">r{n}/101-130\n{row}\n" for n, row in enumerate(rows)))
    lines = [
        line.split(" ")
        for line in cli("couplings", path, "--plot", tmp_path / "map.png").stdout.splitlines()
    ]
    top = sorted(lines, key=lambda line: -float(line[5]))[:8]
    assert sorted(line[:5] for line in top) == [
        [str(i), "-", str(31 - i), "-", "0"] for i in range(1, 9)
    ]
    letters = rows[0].replace("-", "")
    assert cli("couplings", path, "--focus", "r0").stdout.startswith(
        f"101 {letters[0]} 102 {letters[1]} 0 "
    )


def test_a_fit_too_large():
    with pytest.raises(sd.InputError, match=r"couplings of 100,000 columns needs .* GB"):
        sd.Potts.fit([b"MKVLE" * 20_000] * 2)


@needs_shared
def test_contacts_of_1atza():
    model = sd.Potts.fit(SHARED / "alignments/1atzA.fas")
    distances = np.loadtxt(SHARED / "alignments/1atzA.cb_dist.txt")[
        np.ix_(model.columns, model.columns)
    ]
    apart = model.columns - model.columns[:, None] >= 6
    whole = sd.read_alignment(SHARED / "alignments/1atzA.fas").by_occupancy(0)
    assert whole.weights("identity").sum() == pytest.approx(1149.44, abs=0.01)
    assert (distances[apart][np.argsort(-model.contact_scores()[apart])[:75]] < 8).sum() >= 39


@pytest.mark.parametrize(
    ("marginals", "pairs"),
    [
        ("positions", []),
        ("neighbours", [(0, 1), (2, 3)]),
        ([(3, 0)], [(0, 3)]),
        ("pairs", [(1, 3)]),
    ],
)
def test_a_site_model_matches_its_marginals(marginals, pairs):
    truth = random_model(4, "XYZ", 0.4)
    sites = sd.read_alignment(encoded(truth.sample(3000, rng=0, sweeps=20)), truth.alphabet)
    model = sd.SiteModel.fit(sites, marginals, penalty=0)
    p = np.exp(model.log_likelihood(encoded(map("".join, product("XYZ", repeat=4))))).reshape(
        [3] * 4
    )
    seen = np.histogramdd(sites.codes, [range(4)] * 4)[0] / 3000
    for kept in [(0,), (1,), (2,), (3,), *pairs]:
        assert np.abs((p - seen).sum(axis=tuple({0, 1, 2, 3} - set(kept)))).max() < 1e-5
    assert model.potts.couplings[1, 3].any() == (marginals == "pairs")


def test_site_scores(cli, write, tmp_path):
    sites, chain = write("CAGGTA\nAAGGTG\nCTGGTA\nCNGGTA\n"), sd.MarkovModel.fit(LAMBDA, 2)
    summary = cli("maxent", sites, "-o", saved := tmp_path / "m.npz").stdout
    assert "left out        1" in summary
    model, rows = sd.load(saved), [b"CAGGTA", b"TTTTTT"]
    np.testing.assert_allclose(
        model.score_bits(rows, chain) * np.log(2),
        model.log_likelihood(rows) - chain.log_likelihood(rows),
    )
    lines = cli("maxent", saved, "--score", sites, "--decoys", sites).stdout.splitlines()
    assert (lines[1], lines[4][-3:]) == ("line 1\tCAGGTA\t0", "nan")
    with pytest.raises(sd.InputError, match=r"4\^13 states"):
        sd.SiteModel.fit([b"A" * 13])


def donor_auc(marginals, with_decoys):
    """Five folds, with identical 9-mers in one."""
    data = pd.read_table(SHARED / "activity/uci_donor9.tsv")
    kinds, real = np.unique(data.seq, return_inverse=True)[1], data.label.to_numpy() == 1
    folds, scores = (
        np.random.default_rng(0).permutation(kinds.max() + 1)[kinds] % 5,
        np.empty(len(data)),
    )
    for fold in range(5):
        donors, decoys = (
            sd.SiteModel.fit(encoded(data.seq[(folds != fold) & own]), marginals)
            for own in (real, ~real)
        )
        scores[folds == fold] = donors.score_bits(
            encoded(data.seq[folds == fold]), decoys if with_decoys else None
        )
    return mannwhitneyu(scores[real], scores[~real]).statistic / real.sum() / (~real).sum()


@needs_shared
def test_donor_sites():
    assert donor_auc("pairs", True) > max(0.97, donor_auc("positions", True))


def share_below_zero(spins, field, coupling):
    """Of a magnet in which all pairs are coupled alike, from the binomial sum over its states."""
    up = np.arange(spins + 1)
    total = 2 * up - spins
    logs = gammaln(spins + 1) - gammaln(up + 1) - gammaln(spins - up + 1)
    return softmax(logs + field * total + coupling * (total**2 - spins) / 2)[total < 0].sum()


@pytest.mark.parametrize(
    ("spins", "field", "coupling"), [(20, 0.1, 0.15), (30, 0.04, 0.1), (30, 0.04, 0.03)]
)
def test_both_phases_of_a_magnet_get_their_share(spins, field, coupling):
    model = sd.Potts.ising(np.full(spins, field), np.triu(np.full((spins, spins), coupling), 1))
    found = np.mean([2 * row.count("+") < spins for row in model.sample(1500, rng=0)])
    exact = share_below_zero(spins, field, coupling)
    assert found == pytest.approx(exact, abs=4 * (exact * (1 - exact) / 1500) ** 0.5)


def test_chains_agree_with_enumeration(monkeypatch):
    monkeypatch.setattr("seqdice.gibbs.potts.MOST_STATES", 1)
    test_sampling()


def test_a_phase_that_annealing_misses_is_refused():
    """At this coupling, 20 letters are far likelier ordered, but disorder lasts for ever."""
    length = 60
    couplings = np.multiply.outer(np.triu(np.full((length, length), 7 / length), 1), np.eye(20))
    model = sd.Potts(np.zeros((length, 20)), couplings)
    with pytest.raises(sd.ConvergenceError, match="missed a phase"):
        model.log_partition(chains=16)


def test_learning_reports_each_step():
    rows = np.random.default_rng(0).integers(3, size=(50, 4), dtype=np.uint8)
    sample, calls = WeightedRows(rows, np.ones(50), 3, np.triu_indices(4, 1)), []
    loss = likelihood(sample, Workers(1))
    *_, fitted = learn(loss, sample, 1.0, 1e-9, 100, lambda *call: calls.append(call))
    assert calls == [(step + 1, 100) for step in range(fitted.iterations)] != []


def test_a_fit_takes_progress_and_max_memory():
    rows, calls = [row.encode() for row in random_model(6, "ACGT").sample(100, rng=0)], []
    model = sd.Potts.fit(rows, max_memory=10**5, progress=lambda *call: calls.append(call))
    assert calls[-1] == (model.fitted.iterations, 1000)
    with pytest.raises(sd.InputError, match=r"240 couplings .* 0\.01 MB may be used"):
        sd.Potts.fit(rows, max_memory=10**4)


@pytest.mark.parametrize(
    "job",
    [
        lambda model, **options: model.sample(5, rng=0, sweeps=20, **options),
        lambda model, **options: model.log_partition(chains=16, **options).value,
        lambda model, **options: model.log_partition(method="mean_field", **options).value,
    ],
)
def test_chains_report_their_sweeps(job):
    model, calls = random_model(13, "ACGT", scale=0.1), []
    assert job(model, threads=2, progress=lambda *call: calls.append(call)) == job(model)
    sweeps, totals = zip(*calls, strict=True)
    assert (np.diff(sweeps) > 0).all()
    assert set(totals) == {None}

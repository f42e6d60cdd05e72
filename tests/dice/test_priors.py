import mpmath as mp
import numpy as np
import pytest
from scipy import stats
from support import SHARED, needs_shared

import seqdice as sd

mp.mp.dps = 60
ALPHAS = [[1, 1, 1], [0.002, 3.5, 0.3], [1e9, 2e9, 0.5], [4e8, 1e-3, 1]]
COUNTS = [[0, 0, 0], [1, 0, 0], [2.5, 0, 17], [3e9, 1, 0], [3e9, 0, 0], [2e9, 4e9 + 70_001, 11]]


def exact_evidence(alpha, *samples):
    def log_beta(x):
        return sum(map(mp.loggamma, x)) - mp.loggamma(sum(x))

    after = [sum(map(mp.mpf, own)) for own in zip(alpha, *samples, strict=True)]
    return log_beta(after) - log_beta(list(map(mp.mpf, alpha)))


def close(value, exact):
    return value == pytest.approx(float(exact), rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("alpha", ALPHAS)
def test_evidence_and_bayes_factors(alpha):
    prior = sd.Dirichlet(alpha)
    for counts, value in zip(COUNTS, prior.log_evidence(COUNTS), strict=True):
        assert close(value, exact_evidence(alpha, counts))
        for other in ([1e9, 2e9, 3], [0, 4, 1]):
            apart = exact_evidence(alpha, counts) + exact_evidence(alpha, other)
            exact = exact_evidence(alpha, counts, other) - apart
            error = abs(prior.log_bayes_factor(counts, other) - exact)
            assert error < 1e-10 * max(1, abs(exact)) + 1e-15 * sum(alpha)


@pytest.mark.parametrize("counts", COUNTS)
def test_mixture_posterior(counts):
    weights, alphas = [0.25, 0.75, 0], [[1, 2, 0.5], [0.3, 0.1, 0.7], [5, 5, 5]]

    def joint(*samples):
        return [
            w * mp.exp(exact_evidence(a, *samples)) for w, a in zip(weights, alphas, strict=True)
        ]

    prior, shares = (
        sd.DirichletMixture(weights, alphas),
        np.array(joint(counts)) / sum(joint(counts)),
    )
    posterior = prior.posterior([counts, counts])
    assert close(prior.log_evidence(counts), mp.log(sum(joint(counts))))
    assert all(map(close, posterior.weights[1], shares))
    assert all(
        map(close, posterior.mean()[1], shares @ sd.Dirichlet(alphas).posterior(counts).mean())
    )
    other = [1e9, 2e9, 3]
    odds = sum(joint(counts, other)) / sum(joint(counts)) / sum(joint(other))
    assert close(prior.log_bayes_factor(counts, other), mp.log(odds))


def test_intervals_and_densities():
    prior = sd.Dirichlet.from_mean([0.2, 0.3, 0.5], 10)
    np.testing.assert_allclose(prior.interval(0.9)[0], stats.beta(2, 8).interval(0.9))
    assert close(
        prior.log_density([0.1, 0.1, 0.8]), stats.dirichlet([2, 3, 5]).logpdf([0.1, 0.1, 0.8])
    )
    mixture = sd.DirichletMixture([0.3, 0.7], [[0.5, 4, 1], [9, 2, 3]])
    dice = mixture.sample(100_000, rng=0)
    np.testing.assert_allclose(
        mixture.interval(0.8), np.quantile(dice, [0.1, 0.9], axis=0).T, atol=0.005
    )


def test_modes():
    np.testing.assert_allclose(sd.Dirichlet([2, 1, 4]).mode(), [0.25, 0, 0.75])
    grid = np.linspace(0, 1, 100_001)
    density = 0.6 * stats.beta(4, 7).pdf(grid) + 0.4 * stats.beta(12, 5).pdf(grid)
    mode = sd.DirichletMixture([0.6, 0.4], [[4, 7], [12, 5]]).mode()
    assert mode[0] == pytest.approx(grid[density.argmax()], abs=1e-5)
    for alpha in ([0.5, 3], [1, 1]):
        for prior in (sd.Dirichlet(alpha), sd.DirichletMixture([1], [alpha])):
            with pytest.raises(sd.InputError, match=r"no (single )?MAP estimate"):
                prior.mode()


@pytest.mark.parametrize("strength", [0.05, 2, 1e6])
def test_entropic_map(strength):
    counts = np.array([[5, 1, 0], [0, 0, 0], [3e9, 1e9, 2], [0.1, 0.2, 0.3]])
    p = sd.EntropicPrior(strength).map_estimate(counts)
    constants = counts / p - strength * np.log(p)
    np.testing.assert_allclose(constants, constants[:, [0, 0, 0]], rtol=1e-10)
    np.testing.assert_allclose(p.sum(axis=1), 1)


def draw_counts(prior, rows, throws):
    return np.random.default_rng(1).multinomial(throws, prior.sample(rows, rng=0))


def test_a_dirichlet_is_recovered():
    counts = draw_counts(sd.Dirichlet([0.2, 1, 5]), 20_000, 40)
    np.testing.assert_allclose(sd.Dirichlet.fit(counts).alpha, [0.2, 1, 5], rtol=0.04)
    np.testing.assert_allclose(sd.Dirichlet.fit([[10, 30]] * 9).mean(), [0.25, 0.75], atol=1e-3)


def test_a_mixture_is_recovered(tmp_path):
    truth = sd.DirichletMixture([0.5, 0.3, 0.2], [[8, 1, 1, 1], [0.5, 0.5, 4, 4], [2, 20, 3, 2]])
    counts = draw_counts(truth, 6000, 50)
    found = sd.DirichletMixture.fit(counts, 3)
    np.testing.assert_allclose(found.weights, truth.weights, atol=0.02)
    np.testing.assert_allclose(found.alphas, truth.alphas, rtol=0.15)
    assert found.log_evidence(counts).sum() > truth.log_evidence(counts).sum()
    assert found.fitted.converged
    found.write(tmp_path / "prior.txt")
    found.save(tmp_path / "prior.npz")
    for copy in (sd.DirichletMixture.read(tmp_path / "prior.txt"), sd.load(tmp_path / "prior.npz")):
        assert np.array_equal(copy.alphas, found.alphas)
    with pytest.raises(sd.ConvergenceError) as error:
        sd.DirichletMixture.fit(counts, 3, max_iterations=2)
    assert not error.value.unfinished.fitted.converged


@needs_shared
def test_blocks9():
    prior = sd.DirichletMixture.read(SHARED / "priors/blocks9.txt")
    assert (prior.alphas.shape, prior.alphas[8, 19]) == ((9, 20), 0.002686)


def test_mixture_files(write):
    text = "My prior\r\nweight,T,G,C,A\r\n0.5,1,2,3,4\r\n,,,,\r\n0.5,1,1,1,2\r\n"
    assert sd.DirichletMixture.read(write(text)).alphas[0].tolist() == [4, 3, 2, 1]
    for text, message in [
        ("1 2 3\n0 1", "line 2: there are 2"),
        ("1 2 -3", "line 1: -3 is negative"),
        ("0.4 2 3", "sums to 0.4"),
    ]:
        with pytest.raises(sd.InputError, match=message):
            sd.DirichletMixture.read(write(text))


@pytest.mark.parametrize(
    ("counts", "message"),
    [([[1, 2], [3, -1]], r"found -1 at \[1, 1\]"), ([1, 2, 3], "2 entries"), ("AC", "numbers")],
)
def test_bad_counts(counts, message):
    with pytest.raises(sd.InputError, match=message):
        sd.Dirichlet([1, 1]).posterior(counts)


@pytest.mark.parametrize("heading", ["# T G C A", "\tT\tG\tC\tA", "# Order = t g c a\n# A note"])
def test_a_heading_orders_the_letters(write, heading):
    assert sd.DirichletMixture.read(write(f"{heading}\n1 4 3 2 1\n")).alphas.tolist() == [
        [1, 2, 3, 4]
    ]


@pytest.mark.parametrize("seed", range(30))
def test_the_prior_of_weak_sites_is_the_best_of_its_kind(seed):
    rng = np.random.default_rng(seed)
    sites = sd.Profile(sd.Dirichlet([60] * 4).sample(6, rng)).sample(300, rng)
    profile = sd.Profile.fit([site.encode() for site in sites])
    others = np.exp(np.log(profile.prior.alpha) + rng.normal(0, 0.1, (200, 4)))
    others *= np.geomspace(0.1, 10, 200)[:, None]
    evidence = sd.Dirichlet(others.clip(0.05, 100)[:, None]).log_evidence(profile.counts)
    assert profile.log_evidence >= evidence.sum(axis=1).max() - 1e-6

import numpy as np
import pytest
from support import LAMBDA, random_text

import seqdice as sd
from seqdice.numerics import em

RECORDS = [random_text(300, seed=seed, p=[0.3, 0.2, 0.2, 0.3]).encode() for seed in range(20)]
RECORDS += [random_text(300, seed=seed).encode() for seed in range(20, 40)]
ROLLS = np.random.default_rng(0).multinomial(30, sd.Dirichlet([0.5, 1, 2]).sample(80, rng=0))


@pytest.mark.parametrize(
    "fit",
    [
        lambda: sd.MarkovMixture.fit(RECORDS, 3, 1, starts=2),
        lambda: sd.MarkovMixture.fit(RECORDS, 3, 1, starts=2, method="variational"),
        lambda: sd.HMM.fit(RECORDS, 2, 1, starts=2),
        lambda: sd.HMM.fit(RECORDS, 2, 1, starts=2, method="variational"),
        lambda: sd.DirichletMixture.fit(ROLLS, 2, starts=2),
    ],
)
def test_no_plain_step_raises_the_free_energy(fit, monkeypatch):
    """The driver's trace keeps only the steps that went down, so take the steps without it."""
    descend, traces = em.descend, []

    def with_plain_steps(step, starts, *options):
        for point in (starts := list(starts)):
            traces.append([])
            for _ in range(25):
                energy, point = step(point)
                traces[-1].append(energy)
        return descend(step, starts, *options)

    monkeypatch.setattr(em, "descend", with_plain_steps)
    fit()
    for trace in traces:
        assert np.diff(trace).max() < 1e-7
        assert trace[-1] < trace[0]


@pytest.mark.parametrize("rise", [1.0, np.nan])
def test_a_step_that_goes_uphill_is_an_error(rise):
    with pytest.raises(sd.ConvergenceError, match="raised the free energy"):
        em.descend(lambda point: (point[0], point + rise), [np.ones(1)], 100)


def test_groups_in_noise_are_called_so(cli, write):
    noise = write("".join(f">r\n{random_text(1000, seed=seed)}\n" for seed in range(60)))
    assert "One component is better supported" in cli("cluster", noise, "-n4").stderr
    assert "One component is better supported" in cli("segment", noise).stderr
    assert "better supported" not in cli("segment", LAMBDA).stderr
    assert sd.MarkovMixture.fit(RECORDS, 2, 0).fitted.gain > 0


def test_progress_counts_the_steps_from_each_start():
    points, calls = [], []

    def step(point):
        points.append(point)
        return point[0], point / 2

    starts = [np.ones(1), np.full(1, 100.0)]
    _, convergence = em.descend(step, starts, 50, lambda *call: calls.append(call))
    assert len(calls) == len(points)
    assert calls[:3] == [(1, 50), (1, 50), (2, 50)]
    assert (convergence.iterations, 50) in calls


def test_a_dirichlet_mixture_reports_its_steps():
    calls = []
    mixture = sd.DirichletMixture.fit(ROLLS, 2, starts=1, progress=lambda *call: calls.append(call))
    steps = range(1, mixture.fitted.iterations + 1)
    assert calls == [(step, em.MAX_ITERATIONS) for step in steps]

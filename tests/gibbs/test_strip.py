from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import seqdice as sd


@pytest.mark.parametrize(
    ("beta", "coupling", "field"), [(0.5, 1, 0), (2, -1, 0.3), (8, 1, 1e-6), (300, 1, 0)]
)
def test_the_ising_chain(beta, coupling, field):
    k, h = beta * coupling, beta * field
    found = sd.Strip.ising(1, coupling, field).at(beta)
    assert found.log_partition == pytest.approx(
        k + np.log(np.cosh(h) + np.sqrt(np.sinh(h) ** 2 + np.exp(-4 * k))), 1e-12
    )
    if not field:
        assert found.mean_energy == pytest.approx(-np.tanh(k), 1e-12)
        assert found.heat_capacity == pytest.approx((k / np.cosh(k)) ** 2, abs=1e-5)


@pytest.mark.parametrize(("width", "periodic"), [(1, True), (2, False), (4, True)])
def test_against_the_whole_matrix(width, periodic):
    rng = np.random.default_rng(0)
    bonds, sites = rng.normal(size=(3, 3)), rng.normal(size=3)
    rows = np.array(list(product(range(3), repeat=width)))
    across = bonds[rows, np.roll(rows, -1, axis=1)][:, : width if periodic and width > 1 else -1]
    energies = (across.sum(axis=1) + sites[rows].sum(axis=1))[:, None] + bonds[
        rows[:, None], rows
    ].sum(axis=2)
    low, middle, high = (
        np.log(abs(np.linalg.eigvals(np.exp(-b * energies))).max()) / width
        for b in (0.699, 0.7, 0.701)
    )
    found = sd.Strip(bonds, sites, width, periodic).at(0.7)
    assert found.log_partition == pytest.approx(middle, 1e-11)
    assert found.mean_energy == pytest.approx((low - high) / 0.002, 1e-5)
    assert found.heat_capacity == pytest.approx(0.49 * (low - 2 * middle + high) / 1e-6, 1e-4)


def test_the_peak_approaches_onsagers_point():
    def peak(strip):
        found = minimize_scalar(lambda beta: -strip.at(beta).heat_capacity, bounds=(0.3, 0.6))
        return abs(found.x - 0.4407), -found.fun

    distances, heights = np.transpose([peak(sd.Strip.ising(width)) for width in (4, 6, 8, 12)])
    assert (np.diff(distances) < 0).all()
    assert (np.diff(heights) > 0).all()
    assert distances[-1] < 0.003
    assert sd.Strip.ising(12).at(2).mean_energy == pytest.approx(-2, 1e-5)


def test_too_wide():
    with pytest.raises(sd.InputError, match=r"2\^40 states"):
        sd.Strip.ising(40)


def test_an_ordered_phase_in_a_field():
    assert sd.Strip.ising(8, field=0.01).at(1).log_partition == pytest.approx(2.010341, abs=1e-6)
    assert sd.Strip.ising(7, field=0.1).at(2).mean_energy == pytest.approx(-2.1, abs=1e-5)

"""Continuous time, convergence and the worth of an expert. All data is synthetic."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.linalg import sqrtm

from priorfolio import InputError
from priorfolio.drift import (
    DriftFilter,
    DriftModel,
    Expert,
    ExpertOpinion,
    Riccati,
    error_bound,
    expert_value,
    filter_path,
    growth_rate,
    log_utility_weights,
    simulate,
)
from tests.drift.joint import random_covariance, random_model

ONE = DriftModel(0.05, 0.04, 0.005, 1.0)
THREE = random_model(np.random.default_rng(0), signal=True)


@pytest.mark.parametrize("continuous", [False, True])
def test_riccati_equals_integration(continuous):
    model, inv = THREE, np.linalg.inv
    precision = inv(model.covariance) + continuous * inv(model.signal_noise)

    def slope(_, flat):
        error, k = flat.reshape(3, 3), model.reversion
        return (model.shocks - k @ error - error @ k.T - error @ precision @ error).ravel()

    riccati, start = Riccati(model, continuous=continuous), 0.05 * np.eye(3)
    solved = solve_ivp(slope, (0, 1.5), start.ravel(), "DOP853", rtol=1e-12, atol=1e-15).y[:, -1]
    assert_allclose(riccati.at(1.5, start).ravel(), solved, atol=1e-12)
    assert_allclose(slope(0, riccati.stationary), 0, atol=1e-14)
    assert_allclose(riccati.at(1e4), riccati.stationary, atol=1e-16)


@pytest.mark.parametrize("start", [0, 0.01])
def test_riccati_equals_the_scalar_formula(start):
    rate = np.sqrt(1 + 0.005 / 0.04)
    limit, fade = 0.04 * (rate - 1), np.exp(-2 * rate * 0.7)
    gap = start - limit
    expected = limit + gap * fade / (1 + gap * (1 - fade) / (2 * rate * 0.04))
    assert Riccati(ONE).at(0.7, start)[0, 0] == pytest.approx(expected, rel=1e-12)


def test_steps_approach_continuous_time_as_their_square():
    def gap(per_year):
        running = DriftFilter(ONE)
        for step in range(1, per_year + 1):
            running.observe_return(step / per_year, 0.0)
        return (running.covariance - Riccati(ONE).at(1.0))[0, 0]

    assert gap(12) / gap(48) == pytest.approx(16, rel=0.01)


def test_simulated_errors_match_the_filters_own_account():
    model = DriftModel(THREE.mean, THREE.covariance, 8 * THREE.shocks, 4 * THREE.reversion)
    expert = Expert(0.004, 3.0, picks=[[1, -1, 0], [0, 0, 1]], bias=0.02)
    seen = simulate(model, 500, 4, [expert], seed=1)
    path = filter_path(model, seen)
    errors = path.mean - seen.drift
    assert 0.88 < (np.abs(errors) < 1.6448536 * path.sd).mean() < 0.92
    assert (errors**2).mean() == pytest.approx((path.sd**2).mean(), rel=0.06)
    waits = np.diff([opinion.time for opinion in seen.opinions])
    assert_allclose([waits.mean(), waits.std()], 1 / 3, rtol=0.1)  # as exponential waits have
    assert_allclose(np.cov(seen.drift.T), model.stationary, atol=0.1 * model.stationary.max())


def test_simulated_error_halves_with_four_times_the_opinions():
    model, squared = DriftModel(np.zeros(12), 1.0, 0.005, 0.1), []
    for rate in (50, 200):
        expert = Expert(0.0005, rate)
        seen = simulate(model, 800 / rate, rate / 2, [expert], seed=rate)
        errors = (filter_path(model, seen).mean - seen.drift)[20:]
        squared.append((errors**2).sum(axis=1).mean())
        assert squared[-1] < 1.1 * error_bound(model, expert)  # the bound is on the expectation
    assert squared[0] / squared[1] == pytest.approx(2, rel=0.2)


def test_the_mean_error_is_bounded_and_nears_its_leading_term():
    noise = random_covariance(np.random.default_rng(1), 3, 0.003)
    root = sqrtm(noise)
    leading = root @ sqrtm(np.linalg.solve(root, np.linalg.solve(root, THREE.shocks).T)) @ root
    for rate in (2, 5000):
        error = expert_value(THREE, expert := Expert(noise, rate)).error.trace()
        assert error < error_bound(THREE, expert) <= error_bound(THREE, expert, 0.1)
    assert error * 5000**0.5 == pytest.approx(leading.trace(), rel=0.02)


def test_views_of_low_rank_leave_some_error_at_any_rate():
    often, oftener = (
        expert_value(THREE, Expert(0.001, rate, picks=[1, -1, 0], poisson=False)).error.trace()
        for rate in (300, 3000)
    )
    assert oftener > 0.95 * often


def test_a_sharper_continuous_expert_leaves_less_error():
    for noise in (1e-2, 1e-4, 1e-6):
        model = DriftModel(THREE.mean, THREE.covariance, THREE.shocks, THREE.reversion, noise)
        error = Riccati(model, continuous=True).stationary.trace()
        assert 0 < error < np.sqrt(THREE.shocks.trace() * 3 * noise)


def test_many_vague_opinions_become_a_continuous_expert():
    model = DriftModel(0.05, 0.04, 0.005, 1.0, 0.001)
    limit = Riccati(model, continuous=True).stationary[0, 0]

    def gap(rate, poisson):
        return abs(
            expert_value(model, Expert(0.001 * rate, rate, poisson=poisson)).error / limit - 1
        )

    assert gap(10, False) > 10 * gap(100, False)
    assert gap(10, True) > 10 * gap(1000, True)
    assert gap(1000, True) < 0.005


def test_the_worth_of_experts():
    alone = Riccati(ONE).stationary
    assert 1000 * alone[0, 0] == pytest.approx(2.43, abs=0.005)
    assert growth_rate(ONE, alone, 0.0) == pytest.approx(0.0322, abs=5e-5)
    for rate, growth in ((1, 0.0053), (12, 0.0188), (252, 0.0276)):
        value = expert_value(ONE, Expert(0.0025, rate))
        assert value.extra_growth == pytest.approx(growth, abs=1e-4)
    assert value.ceiling == pytest.approx(0.0303, abs=5e-5)
    gain = growth_rate(ONE, value.error, 0.02) - growth_rate(ONE, alone, 0.02)
    assert np.log(1 - value.fair_fee(3)) + 3 * gain == pytest.approx(0, abs=1e-15)


def test_log_utility_weights_maximise_growth():
    names, rng = ["A", "B", "C"], np.random.default_rng(2)
    model = DriftModel(pd.Series(THREE.mean, names), THREE.covariance, THREE.shocks, 1.0)
    weights = log_utility_weights(model, pd.Series(THREE.mean, names)[::-1], 0.02)[names].to_numpy()
    tried = np.vstack([weights, weights + rng.normal(0, 1e-3, (50, 3))])
    growth = tried @ (THREE.mean - 0.02) - ((tried @ THREE.covariance) * tried).sum(axis=1) / 2
    assert growth.argmax() == 0


def test_the_covariance_stays_positive_definite():
    """benchmarks/drift.py --endurance takes a million steps."""
    model = DriftModel(THREE.mean, THREE.covariance, [1e-2, 1e-5, 1e-8], THREE.reversion)
    running, smallest = DriftFilter(model), []
    for step in range(1, 3001):
        running.observe_return(step / 256, [0.01, np.nan if step % 7 else 0.0, -0.01])
        if step % 20 == 0:
            running.observe_opinion(ExpertOpinion(running.time, 0.02, 1e-12, picks=[1, -1, 0]))
            smallest.append(np.linalg.eigvalsh(running.covariance)[0])
    assert min(smallest) > 0
    assert np.array_equal(running.covariance, running.covariance.T)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Riccati(ONE, continuous=True),
        lambda: Riccati(ONE).at(-1),
        lambda: error_bound(THREE, Expert(0.01, 12, picks=[1, -1, 0])),
        lambda: expert_value(ONE, Expert(0.01, 0)),
        lambda: expert_value(ONE, Expert(-0.01, 12)),
        lambda: simulate(ONE, 0.001, 12, seed=0),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call()

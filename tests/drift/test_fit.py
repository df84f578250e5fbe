"""Fitting gives numbers only where the data support them. All data is synthetic."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.signal import lfilter

from priorfolio.drift import (
    DriftModel,
    Expert,
    ExpertOpinion,
    FitPriors,
    filter_path,
    fit_drift,
    simulate,
)
from priorfolio.drift.likelihood import Likelihood
from tests.drift.joint import random_covariance

ONE = DriftModel(0.05, 0.04, 0.005, 1.0)


def test_the_likelihood_equals_the_filters():
    risk, mean = random_covariance(np.random.default_rng(0), 2), [0.03, 0.05]
    model = DriftModel.from_half_life(mean, risk, 0.2, 0.7)
    experts = [Expert(0.05**2, 4, bias=0.01, name="A"), Expert(0.03**2, 3, picks=[1, -1], name="B")]
    seen = simulate(model, 3, 12, experts, seed=0)
    seen.returns[4] = np.nan
    seen = replace(seen, opinions=[replace(o, horizon=k % 2) for k, o in enumerate(seen.opinions)])
    likelihood, truth = Likelihood(model, seen, 0.0), {"A": (0.05, 0.01), "B": (0.03, 0.0)}
    noise, bias = zip(*(truth[name] for name in likelihood.experts), strict=True)
    at = np.r_[np.log([0.7, 0.2, *noise]), bias]
    value, slope = likelihood.with_slope(at)
    assert value == pytest.approx(filter_path(model, seen).log_likelihood, abs=1e-10)
    differences = approx_fprime(at, lambda point: likelihood.with_slope(point)[0], 1e-7)
    assert_allclose(slope, differences, rtol=1e-4, atol=1e-4)


def test_an_error_in_the_mean_is_integrated_out():
    seen = simulate(ONE, 2, 4, [Expert(0.0025, 3)], seed=3)
    seen = replace(seen, opinions=[replace(o, horizon=0.5) for o in seen.opinions])
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    models = [DriftModel(0.05 + node * (0.03 * 0.04) ** 0.5, 0.04, 0.005, 1.0) for node in nodes]
    densities = np.exp([filter_path(model, seen).log_likelihood for model in models])
    at = np.append(np.log([np.log(2), 1 / 16, 0.05]), 0.0)
    found = Likelihood(ONE, seen, 0.03).with_slope(at)[0]
    assert found == pytest.approx(np.log(np.average(densities, weights=weights)), abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_returns_alone_identify_nothing(seed):
    fit = fit_drift(simulate(ONE, 30, 12, seed=seed), 0.04, 0.05, FitPriors(half_life=2.0))
    assert fit.half_life.value is fit.tau.value is None
    assert not any(character.isdigit() for character in str(fit))
    assert fit.model.reversion[0, 0] == pytest.approx(np.log(2) / 2)


def test_an_expert_identifies_all_but_the_bias():
    seen = simulate(ONE, 25, 12, [Expert(0.0025, 12, bias=0.02, poisson=False, name="Ana")], seed=0)
    fit = fit_drift(seen, 0.04, 0.05)
    for estimate, truth in (
        (fit.half_life, np.log(2)),
        (fit.tau, 1 / 16),
        (fit.noise["Ana"], 0.05),
    ):
        low, high = estimate.interval
        assert abs(np.log(estimate.value / truth)) < np.log(high / low)  # 3.3 standard errors
    assert "bias of Ana: not identified" in str(fit)


def test_a_bias_shows_when_returns_are_calm():
    model = DriftModel.from_half_life(0.02, 0.02**2, 1.0, 0.5)
    seen = simulate(model, 20, 4, [Expert(0.02**2, 4, bias=0.03)], seed=1)
    assert fit_drift(seen, 0.02**2, 0.02).bias[""].value == pytest.approx(0.03, abs=0.015)


def test_a_stubborn_expert_is_not_called_perfect():
    seen, rng = simulate(ONE, 20, 12, seed=2), np.random.default_rng(2)
    stated = seen.drift[:, 0] + lfilter([0.05 * 0.19**0.5], [1, -0.9], rng.normal(size=240))
    opinions = [ExpertOpinion(t, z, 1.0) for t, z in zip(seen.times, stated, strict=True)]
    carried = [replace(opinion, time=opinion.time + 0.01) for opinion in opinions]
    fit = fit_drift(replace(seen, opinions=opinions + carried), 0.04, 0.05)
    assert "errors persist" in fit.noise[""].reason
    assert fit.tau.value is None
    assert "left out: 240" in fit.notices[0]

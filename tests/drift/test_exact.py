"""The general filter, smoother and likelihood against other routes to the same numbers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad_vec
from scipy.linalg import expm

from priorfolio import InputError
from priorfolio.drift import (
    DriftFilter,
    DriftModel,
    ExpertOpinion,
    Observations,
    filter_path,
    smooth_path,
)
from priorfolio.drift.step import matrix_step, scalar_step
from tests.drift.joint import Joint, random_covariance, random_model

ONE = DriftModel(0.05, 0.04, 0.005, 1.0)


def assert_equals_joint(model, seen, regime, joint):
    for run, smooth in ((filter_path, False), (smooth_path, True)):
        path, (means, covariances, density) = (
            run(model, seen, regime),
            joint.solve(seen.times, smooth),
        )
        assert_allclose(path.mean, means, rtol=0, atol=1e-10)
        assert_allclose(path.covariance, covariances, rtol=0, atol=1e-10)
        assert path.log_likelihood == pytest.approx(density, rel=0, abs=1e-10)


def ragged(rng, periods=6):
    times = rng.uniform(0.05, 0.4, periods).cumsum()
    returns = rng.normal(0.01, 0.08, (periods, 3))
    returns[rng.random(returns.shape) < 0.25] = returns[2] = np.nan
    return times, returns


def test_the_worked_example():
    step, running = ONE.step(1 / 12), DriftFilter(ONE)
    assert_allclose(np.ravel(step[2:]), [3.837956878e-4, 1.598223908e-5, 9.06500733e-7], rtol=1e-9)
    running.observe_return(1 / 12, 0.03)
    found = running.mean[0], running.covariance[0, 0], running.log_likelihood
    assert_allclose(found, [0.05154133, 0.00248807, 1.83082626], rtol=0, atol=5e-9)
    running.observe_opinion(ExpertOpinion(1 / 12, 0.10, 0.0025))
    found = running.mean[0], running.covariance[0, 0], running.log_likelihood - found[2]
    assert_allclose(found, [0.07571273, 0.00124701, 1.49602848], rtol=0, atol=5e-9)


@pytest.mark.parametrize("length", [1e-4, 0.3, 60.0])
def test_the_step_equals_quadrature(length):
    model = random_model(np.random.default_rng(1))
    inverse = np.linalg.inv(model.reversion)

    def shock(lag):
        decay = expm(-model.reversion * lag)
        both = np.vstack([decay, inverse @ (np.eye(3) - decay)])
        return both @ model.shocks @ both.T

    step = model.step(length)
    assert_allclose(step.noise, quad_vec(shock, 0, length, epsrel=1e-13)[0], rtol=1e-8)
    assert_allclose(step.decay, expm(-model.reversion * length), atol=1e-14)
    assert_allclose(step.loading, inverse @ (np.eye(3) - step.decay), atol=1e-13)


@pytest.mark.parametrize("scaled", [1e-9, 1e-6, 1e-3, 0.0999, 0.1001, 5.0, 500.0])
def test_the_scalar_step_equals_van_loan(scaled):
    by_matrix = matrix_step(np.array([[scaled / 0.5]]), np.array([[0.02]]), 0.5)
    assert_allclose(scalar_step(scaled / 0.5, 0.02, 0.5), np.ravel(by_matrix), rtol=1e-11)


def test_short_steps_correlate_the_shock_with_its_integral():
    step = scalar_step(1.0, 1.0, 1e-7)
    correlation = step.cross_noise / np.sqrt(step.drift_noise * step.integral_noise)
    assert correlation == pytest.approx(3**0.5 / 2, rel=1e-6)


@pytest.mark.parametrize("spans_gaps", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_returns_and_opinions_of_every_kind(seed, spans_gaps):
    rng = np.random.default_rng(seed)
    model, (times, returns) = random_model(rng), ragged(rng)
    joint, opinions = Joint(model).add_returns(times, returns, spans_gaps=spans_gaps), []
    # On a return's date, between dates, at the start and after the end; three realised overlap.
    for time, horizon, realised in [
        (times[1], 0, False),
        (0.0, 0, False),
        (times[3] - 0.01, 0.7, False),
        (times[-1] + 0.1, 0, False),
        (0.02, 0.6, True),
        (0.1, 0.3, True),
        (times[1], 5.0, True),
    ]:
        picks, noise = rng.normal(size=(2, 3)), random_covariance(rng, 2, 0.003)
        targets, extra = rng.normal(0.03, 0.05, 2), {"horizon": horizon, "realised": realised}
        opinions.append(ExpertOpinion(time, targets, noise, picks=picks, bias=0.01, **extra))
        joint.add_opinion(time, picks, targets - 0.01, noise, **extra)
    seen = Observations(times, returns, opinions, spans_gaps=spans_gaps)
    assert_equals_joint(model, seen, "opinions", joint)


@pytest.mark.parametrize("regime", ["returns", "continuous", "full"])
def test_the_other_regimes(regime):
    rng = np.random.default_rng(5)
    model, (times, returns), signals = random_model(rng, signal=True), ragged(rng), ragged(rng)[1]
    drift, joint = rng.normal(0.05, 0.05, returns.shape), Joint(model).add_returns(times, returns)
    if regime == "continuous":
        joint.add_returns(times, signals, source=1)
    for time, truth in zip(times, drift, strict=True) if regime == "full" else ():
        joint.add_opinion(time, np.eye(3), truth, np.zeros((3, 3)))
    unseen = [ExpertOpinion(0.1, [0.3] * 3, 1e-4)]
    seen = Observations(times, returns, unseen, signals=signals, drift=drift)
    assert_equals_joint(model, seen, regime, joint)


def test_a_continuous_expert_is_returns_with_less_noise():
    rng = np.random.default_rng(6)
    model, times = random_model(rng, signal=True), np.arange(1, 9) / 12
    returns, signals = rng.normal(0, 0.05, (2, 8, 3))
    precisions = np.linalg.inv(model.covariance), np.linalg.inv(model.signal_noise)
    noise = np.linalg.inv(sum(precisions))
    merged = (returns @ precisions[0] + signals @ precisions[1]) @ noise
    plain = DriftModel(model.mean, noise, model.shocks, model.reversion)
    assert_allclose(
        filter_path(model, Observations(times, returns, signals=signals), "continuous").mean,
        filter_path(plain, Observations(times, merged)).mean,
        atol=1e-13,
    )


def test_one_opinion_is_black_litterman():
    rng = np.random.default_rng(7)
    risk, prior = random_covariance(rng, 4), rng.normal(0.05, 0.02, 4)
    picks, targets, noise = rng.normal(size=(2, 4)), [0.02, 0.04], random_covariance(rng, 2, 0.002)
    running = DriftFilter(DriftModel.from_half_life(prior, risk, 0.05, "6m"))
    running.observe_opinion(ExpertOpinion(0.0, targets, noise, picks=picks))
    before, weighted = np.linalg.inv(0.05 * risk), picks.T @ np.linalg.inv(noise)
    after = np.linalg.inv(before + weighted @ picks)
    assert_allclose(running.belief.mean, after @ (before @ prior + weighted @ targets), atol=1e-14)
    assert_allclose(running.belief.uncertainty.dense(), after, atol=1e-14)


def test_a_filter_can_resume_from_a_saved_belief():
    rng = np.random.default_rng(8)
    model, (times, returns) = random_model(rng), ragged(rng)
    whole = filter_path(model, Observations(times, returns))
    start = {"time": times[3], "mean": whole.mean[3], "covariance": whole.covariance[3]}
    rest = filter_path(model, Observations(times[4:], returns[4:]), **start)
    assert_allclose(rest.mean, whole.mean[4:], atol=1e-14)


def test_labelled_inputs_are_matched_by_name():
    rng, names = np.random.default_rng(9), ["A", "B", "C"]
    model, (times, returns) = random_model(rng), ragged(rng)
    plain = [ExpertOpinion(0.2, 0.03, 1e-3, picks=[1, -1, 0]), ExpertOpinion(0.3, [1, 2, 3], 9.0)]

    def backward(matrix):
        return pd.DataFrame(matrix, names, names).iloc[::-1, ::-1]

    matrices = map(backward, (model.covariance, model.shocks, model.reversion))
    named = DriftModel(pd.Series(model.mean, names), *matrices)
    opinions = [
        ExpertOpinion(0.2, 0.03, 1e-3, picks={"C": 0, "B": -1, "A": 1}),
        ExpertOpinion(0.3, {"C": 3, "B": 2, "A": 1}, 9.0),
    ]
    seen = Observations(times, pd.DataFrame(returns, columns=names).iloc[:, ::-1], opinions)
    expected = filter_path(model, Observations(times, returns, plain)).mean
    assert_allclose(filter_path(named, seen).mean, expected, atol=1e-14)


def with_opinion(*arguments, **keywords):
    opinions = [ExpertOpinion(0.5, 0.1, 0.01), ExpertOpinion(*arguments, **keywords)]
    return filter_path(ONE, Observations([1.0], [0.1], opinions))


@pytest.mark.parametrize(
    ("call", "place"),
    [
        (lambda: DriftModel([0, 0], [[1, 2], [2, 1]], 1, 1), "covariance"),
        (lambda: DriftModel([0, 0], 1, [[1, 1], [1, 1]], 1), "shocks"),
        (lambda: DriftModel([0, 0], 1, 1, [[1, 3], [3, 1]]), "reversion"),
        (lambda: DriftModel([0, np.nan], 1, 1, 1), "mean"),
        (lambda: DriftModel(0, 1, 1, 1, -1), "signal_noise"),
        (lambda: DriftModel.from_half_life(0, 1, half_life="-6m"), "half_life"),
        (lambda: DriftModel.from_half_life(0, 1, tau=0), "tau"),
        (lambda: with_opinion(0.5, 0.1, 0.01, horizon=-1), "opinions[1]"),
        (lambda: with_opinion(-0.5, 0.1, 0.01), "opinions[1]"),
        (lambda: with_opinion("2020-01-02", 0.1, 0.01), "opinions[1]"),
        (lambda: with_opinion(0.5, 0.1, 0.0), "opinions[1], noise"),
        (lambda: with_opinion(0.5, 0.1, 0.01, picks=[1, 2]), "opinions[1], picks"),
        (lambda: with_opinion(0.5, 0.1, 0.01, picks=[np.nan]), "opinions[1]"),
        (lambda: filter_path(ONE, Observations([1, 1], [0.1, 0.1])), "times[1]"),
        (lambda: filter_path(ONE, Observations([1, 2], [0.1])), "returns"),
        (lambda: filter_path(ONE, Observations([1], [np.inf])), "returns"),
        (lambda: filter_path(ONE, Observations([1], [0.1]), "full"), "drift"),
        (lambda: filter_path(ONE, Observations([1], [0.1]), "ful"), "regime"),
        (lambda: DriftFilter(ONE, time=2).observe_return(1, 0.1), "time"),
        (lambda: DriftFilter(ONE).observe_return(1, 0.1, signals=0.1), "signals"),
    ],
)
def test_bad_input_is_named(call, place):
    with pytest.raises(InputError) as caught:
        call()
    assert caught.value.place == place

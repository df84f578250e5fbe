from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from priorfolio.core.covariance import DenseCovariance
from priorfolio.core.views import Views
from priorfolio.priors.equilibrium import equilibrium
from priorfolio.views.diagnostics import chi_square_tail, diagnose

SEEDS = st.integers(0, 10**6)


def case(seed, assets=7, count=3):
    rng = np.random.default_rng(seed)
    covariance = np.cov(rng.normal(0, 0.2, (assets, 3 * assets)))
    prior = equilibrium(DenseCovariance(covariance), np.full(assets, 1 / assets), 2.5, 0.05)
    picks, names = rng.normal(size=(count, assets)), [f"view {k}" for k in range(count)]
    noise = rng.uniform(0.002, 0.02, count)
    return prior, Views(picks, rng.normal(0, 0.15, count), noise, names, names)


def measured(prior, views):
    return diagnose(prior.condition(views), views)


def rows(views, kept):
    names = [f"view {k}" for k in range(len(kept))]
    return Views(views.picks[kept], views.targets[kept], views.noise[kept], names, names)


@given(st.floats(1e-6, 4.0), st.integers(1, 20_000) | st.integers(1, 9))
def test_the_chi_square_tail_is_scipys(share, degrees):
    expected = stats.chi2.sf(share * degrees, degrees)
    assert chi_square_tail(share * degrees, degrees) == pytest.approx(expected, 1e-8, 1e-300)


def test_theil_rejects_one_true_view_in_twenty_and_fusai_meucci_hardly_any():
    prior, views = case(0)
    rng, draws = np.random.default_rng(1), 3000
    truths = rng.multivariate_normal(prior.mean, prior.uncertainty.dense(), draws)
    targets = truths @ views.picks.T + rng.normal(0, np.sqrt(views.noise), (draws, 3))

    found = [measured(prior, replace(views, targets=row)) for row in targets]

    assert np.mean([f.p_value < 0.05 for f in found]) == pytest.approx(0.05, abs=0.012)
    assert np.mean([f.consistency < 0.05 for f in found]) < 0.003
    assert_allclose(np.std([f.surprises for f in found], axis=0), 1, atol=0.04)


@given(SEEDS)
def test_a_squared_surprise_is_the_fall_in_theils_statistic_without_that_view(seed):
    prior, views = case(seed)
    whole = measured(prior, views)
    rest = [measured(prior, rows(views, np.delete(range(3), k))).statistic for k in range(3)]
    assert_allclose(whole.surprises**2, whole.statistic - np.array(rest), atol=1e-10)


@pytest.mark.parametrize("freshness", [1.0, np.array([0.3, 1.0, 0.8])])
@pytest.mark.parametrize("noise", ["diagonal", "full"])
def test_distance_slope_and_divergence_match_the_formulas_over_all_assets(freshness, noise):
    prior, views = case(3)
    views = replace(views, freshness=freshness)
    if noise == "full":
        views = replace(views, noise=np.diag(views.noise) + 0.004)
    posterior, found = prior.condition(views).posterior, measured(prior, views)

    move = posterior.mean - prior.mean
    distance = move @ np.linalg.solve(prior.uncertainty.dense(), move)
    ratio = np.linalg.solve(prior.uncertainty.dense(), posterior.uncertainty.dense())
    nudged = [
        [measured(prior, replace(views, targets=views.targets + h)).consistency for h in (e, -e)]
        for e in 1e-6 * np.eye(3)
    ]

    assert found.distance == pytest.approx(distance)
    assert found.consistency == pytest.approx(stats.chi2.sf(distance, 7))
    assert found.divergence == pytest.approx(
        (distance + ratio.trace() - 7 - np.linalg.slogdet(ratio)[1]) / 2
    )
    assert_allclose(found.sensitivities, np.array(nudged) @ [1, -1] / 2e-6, rtol=1e-5, atol=1e-9)


def test_divergence_matches_simulation_and_is_positive_without_surprise():
    prior, views = case(4)
    views = replace(views, targets=views.picks @ prior.mean)
    before, after = (
        stats.multivariate_normal(belief.mean, belief.uncertainty.dense())
        for belief in (prior, prior.condition(views).posterior)
    )
    draws = after.rvs(100_000, random_state=0)
    simulated = np.mean(after.logpdf(draws) - before.logpdf(draws))
    assert simulated > 0.1
    assert measured(prior, views).divergence == pytest.approx(simulated, abs=0.01)


@given(SEEDS)
def test_a_certain_view_said_twice_counts_once(seed):
    prior, views = case(seed)
    views = replace(views, noise=views.noise * [0, 1, 1])
    once, twice = measured(prior, views), measured(prior, rows(views, [0, 1, 2, 0]))
    assert (twice.degrees, twice.divergence, once.divergence) == (3, np.inf, np.inf)
    assert twice.p_value == pytest.approx(once.p_value)
    assert_allclose(twice.surprises, once.surprises[[0, 1, 2, 0]], atol=1e-8)


@pytest.mark.parametrize("count", [0, 1])
def test_views_that_say_nothing_are_no_conflict(count):
    prior, views = case(0)
    empty = rows(replace(views, picks=0 * views.picks, targets=np.zeros(3)), np.arange(count))
    found = measured(prior, replace(empty, noise=np.zeros(count)))
    assert (found.statistic, found.p_value, found.consistency, found.divergence) == (0, 1, 1, 0)
    assert found.surprises.tolist() == [0] * count

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from priorfolio.core.errors import InputError
from priorfolio.views.diagnostics import theil_statistic
from priorfolio.views.student import student_posterior
from tests.views.test_diagnostics import case, rows

DEGREES = 6


def draws(prior, count):
    """Precisions, and expected returns given them."""
    rng = np.random.default_rng(0)
    precision = rng.gamma(DEGREES / 2, 2 / (DEGREES - 2), (count, 1))
    centred = rng.multivariate_normal(0 * prior.mean, prior.uncertainty.dense(), count)
    return precision, prior.mean + centred / np.sqrt(precision)


def test_the_posterior_matches_importance_sampling():
    prior, views = case(2, assets=3, count=2)
    views = replace(views, targets=views.picks @ prior.mean + [0.25, -0.3])
    precision, means = draws(prior, 400_000)
    weights = stats.norm.pdf(views.targets, means @ views.picks.T, np.sqrt(views.noise / precision))
    weights = weights.prod(axis=1)
    update = prior.condition(views)

    scale, degrees = student_posterior(update, DEGREES)

    assert degrees == 8
    assert scale > 1.5
    assert np.average(1 / precision[:, 0], weights=weights) == pytest.approx(scale, rel=0.02)
    assert_allclose(np.average(means, 0, weights), update.posterior.mean, atol=0.002)
    expected = scale * update.posterior.uncertainty.dense()
    assert_allclose(np.cov(means.T, aweights=weights), expected, atol=0.04 * expected.max())


def test_theils_statistic_follows_an_f_distribution():
    prior, views = case(5)
    precision, means = draws(prior, 2000)
    errors = np.random.default_rng(1).normal(0, np.sqrt(views.noise / precision))
    found = np.array(
        [
            theil_statistic(prior.condition(replace(views, targets=row)))
            for row in means @ views.picks.T + errors
        ]
    )
    assert (
        stats.kstest(found * DEGREES / (3 * (DEGREES - 2)), stats.f(3, DEGREES).cdf).pvalue > 0.05
    )


def test_many_degrees_or_no_views_leave_risk_alone():
    prior, views = case(0)
    assert student_posterior(prior.condition(views), 1e9).scale == pytest.approx(1)
    assert student_posterior(prior.condition(views), np.inf).scale == 1
    assert student_posterior(prior.condition(rows(views, np.arange(0))), 6) == (1, 6)


@pytest.mark.parametrize("degrees", [2, -1, np.nan])
def test_too_few_degrees_are_refused(degrees):
    prior, views = case(0)
    with pytest.raises(InputError, match="student_t"):
        student_posterior(prior.condition(views), degrees)

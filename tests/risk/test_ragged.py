"""Unequal histories, against EM and against the data that was hidden."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from priorfolio.risk.ragged import complete_history
from priorfolio.risk.shrunk_correlation import shrunk_correlation


def draw(periods, assets, seed=0):
    rng = np.random.default_rng(seed)
    common = rng.normal(size=(periods, 2)) @ rng.normal([[1], [0]], 0.4, (2, assets))
    return 0.01 * (common + rng.normal(size=(periods, assets))), rng


def expectation_maximisation(returns, rounds=400):
    mean, covariance = np.nanmean(returns, axis=0), np.diag(np.nanvar(returns, axis=0))
    patterns, which = np.unique(np.isnan(returns), axis=0, return_inverse=True)
    for _ in range(rounds):
        filled, unseen = returns.copy(), np.zeros_like(covariance)
        for index, lost in enumerate(patterns):
            rows, seen = which.ravel() == index, ~lost
            slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[np.ix_(seen, lost)])
            filled[np.ix_(rows, lost)] = mean[lost] + (returns[rows][:, seen] - mean[seen]) @ slopes
            left = covariance[np.ix_(lost, lost)] - covariance[np.ix_(lost, seen)] @ slopes
            unseen[np.ix_(lost, lost)] += rows.sum() * left
        mean, covariance = filled.mean(axis=0), np.cov(filled.T, ddof=0) + unseen / len(filled)
    return mean, covariance


@pytest.mark.parametrize("starts", [[0, 0, 60], [0, 40, 40, 80], [70, 0, 30, 0, 50]])
def test_late_listings_get_the_maximum_likelihood(starts):
    returns, _ = draw(130, len(starts))
    returns[np.arange(130)[:, None] < starts] = np.nan
    mean, covariance = expectation_maximisation(returns, 150)
    completed = complete_history(returns)
    assert_allclose(completed.mean(axis=0), mean, atol=1e-11)
    assert_allclose(np.cov(completed.T, ddof=0), covariance, atol=1e-12)
    assert_array_equal(completed[:, np.equal(starts, 0)], returns[:, np.equal(starts, 0)])


def with_holes_and_an_early_end(seed):
    true, rng = draw(400, 5, seed)
    returns = true.copy()
    returns[:150, 1] = returns[260:, 2] = np.nan
    returns[:, 3:][rng.random((400, 2)) < 0.05] = np.nan
    return returns, true


def error(completed, expected):
    """In units of correlation."""
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    return (np.cov(completed.T, ddof=0) - expected) / scale


@pytest.mark.parametrize("seed", range(4))
def test_holes_and_early_ends_come_close_to_em(seed):
    returns, _ = with_holes_and_an_early_end(seed)
    gap = error(complete_history(returns), expectation_maximisation(returns, 30)[1])
    assert np.abs(gap).max() < 1 / np.sqrt(110)  # one standard error on the shortest overlap
    assert np.abs(gap.diagonal()).max() < 0.02


def test_holes_and_early_ends_bring_no_bias():
    cases = map(with_holes_and_an_early_end, range(200))
    errors = [error(complete_history(seen), np.cov(true.T, ddof=0)) for seen, true in cases]
    assert np.abs(np.mean(errors, axis=0)).max() < 0.015


def test_a_listing_after_a_crisis_inherits_its_risk():
    returns, _ = draw(600, 2)
    returns[:300] += 2 * returns[:300, :1]
    returns[:, 1] = returns[:, 0] + 0.3 * draw(600, 1, seed=1)[0][:, 0]
    true = returns[:, 1].std()
    returns[:300, 1] = np.nan
    assert np.nanstd(returns[:, 1]) < 0.5 * true
    assert complete_history(returns)[:, 1].std() == pytest.approx(true, rel=0.05)


@pytest.mark.parametrize("holes", [0, 0.03])
def test_more_assets_than_rows_with_many_starts(holes):
    true, rng = draw(150, 300)
    returns = true.copy()
    returns[np.arange(150)[:, None] < rng.integers(-100, 130, 300)] = np.nan
    returns[rng.random(true.shape) < holes] = np.nan
    found, expected = (shrunk_correlation(x)[0] for x in (complete_history(returns), true))
    late = np.isnan(returns[50])
    assert late @ found @ late == pytest.approx(late @ expected @ late, rel=0.08)
    assert np.median((found.diagonal() / expected.diagonal())[late]) == pytest.approx(1, abs=0.05)
    assert np.linalg.eigvalsh(found)[0] > 0
    order = rng.permutation(300)
    assert_allclose(
        complete_history(returns[:, order]), complete_history(returns)[:, order], atol=1e-10
    )


def test_a_late_share_class_stays_close_to_its_twin_in_a_crowd():
    returns, rng = draw(250, 200)
    returns[:, 1] = returns[:, 0] + rng.normal(0, 0.001, 250)
    returns[:190, 1] = np.nan
    completed = complete_history(returns)
    assert (completed[:, 1] - completed[:, 0]).std() == pytest.approx(0.001, rel=0.3)


def test_bills_that_were_flat_are_not_extrapolated():
    returns, rng = draw(120, 3)
    returns[:, 0] = np.r_[np.linspace(0.004, 0.0001, 60), rng.normal(0.0001, 1e-6, 60)]
    true = returns[:, 2].std()
    returns[:60, 2] = np.nan
    assert complete_history(returns)[:, 2].std() == pytest.approx(true, rel=0.2)


def test_histories_that_never_overlap_keep_their_own_risk():
    returns, _ = draw(100, 2)
    returns[:45, 0] = returns[45:, 1] = np.nan
    assert_allclose(complete_history(returns).std(axis=0), np.nanstd(returns, axis=0))

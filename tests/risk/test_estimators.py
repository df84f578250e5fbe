import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import covariance as sklearn

from benchmarks.risk_models import PANELS, walk_forward
from priorfolio.core.errors import InputError
from priorfolio.risk.estimate import METHODS
from priorfolio.risk.ledoit_wolf import ledoit_wolf
from priorfolio.risk.shrunk_correlation import shrunk_correlation
from tests.risk.helpers import draw, estimate

SHAPES = [(60, 1), (60, 2), (60, 8), (30, 70), (400, 200)]


@pytest.mark.parametrize("shape", SHAPES)
def test_ledoit_wolf_is_scikit_learns(shape):
    returns = draw(*shape)
    (found, intensity), (expected, theirs) = ledoit_wolf(returns), sklearn.ledoit_wolf(returns)
    assert intensity == pytest.approx(theirs, abs=1e-13)
    assert_allclose(found, expected, atol=1e-16, rtol=1e-11)


def test_sample_is_numpys():
    returns = draw(60, 8)
    assert_allclose(estimate(returns, "sample").covariance.dense(), 12 * np.cov(returns.T))


@pytest.mark.parametrize("shape", SHAPES[2:])
def test_auto_matches_its_definition_pair_by_pair(shape):
    returns, (periods, assets) = draw(*shape), shape
    design = np.column_stack([np.ones(periods), (returns / returns.std(axis=0)).mean(axis=1)])
    fitted = design @ np.linalg.lstsq(design, returns)[0]
    residuals = returns - fitted
    scores, correlation = residuals / residuals.std(axis=0), np.corrcoef(residuals.T)
    errors = np.array([(scores * scores[:, [i]]).var(axis=0) / periods for i in range(assets)])
    pairs = ~np.eye(assets, dtype=bool)
    share = errors[pairs].sum() / (correlation[pairs] ** 2).sum()
    spread = residuals.std(axis=0, ddof=1)
    shrunk = ((1 - share) * correlation + share * correlation**3) * np.outer(spread, spread)

    found, intensity = shrunk_correlation(returns)

    assert intensity == pytest.approx(share)
    assert_allclose(found, np.cov(fitted.T) + shrunk, rtol=2e-6)
    assert_allclose(found.diagonal(), returns.var(axis=0, ddof=1), rtol=1e-13)
    assert np.linalg.eigvalsh(found)[0] > 0


def test_auto_is_blind_to_each_assets_scale():
    returns, scale = draw(40, 10), np.logspace(-4, 1, 10)
    expected = shrunk_correlation(returns)[0] * np.outer(scale, scale)
    assert_allclose(shrunk_correlation(returns * scale)[0], expected, rtol=1e-10)


def test_auto_survives_assets_that_cancel():
    fund = draw(40, 1)
    returns = np.hstack([fund, -fund])
    assert_allclose(shrunk_correlation(returns)[0], np.cov(returns.T), rtol=2e-6)


def test_auto_keeps_substitutes_close():
    returns = draw(60, 30)
    returns[:, 1] = returns[:, 0] + np.random.default_rng(1).normal(0, 0.001, 60)
    pair = np.eye(30)[0] - np.eye(30)[1]
    true = 12 * (returns @ pair).var(ddof=1)
    assert true <= estimate(returns, "auto").covariance.variance(pair) < 1.5**2 * true
    assert estimate(returns, "ledoit-wolf").covariance.variance(pair) > 10**2 * true


def test_ledoit_wolf_says_when_it_inflates_bills():
    returns = draw(60, 8)
    returns[:, 3] /= 100
    assert "raised the volatility of A3 from" in estimate(returns, "ledoit-wolf").notices[1]


@pytest.mark.parametrize("method", METHODS)
def test_cash_and_constants_are_riskless_and_take_no_part(method):
    returns = draw(60, 6)
    returns[:20, 0] = np.nan
    returns[:, 4] = 0.003
    found = estimate(returns, method, cash=[1]).covariance.dense()
    risky = [0, 2, 3, 5]
    assert not found[[1, 4]].any()
    assert not found[:, [1, 4]].any()
    assert_allclose(
        found[np.ix_(risky, risky)], estimate(returns[:, risky], method).covariance.dense()
    )


@pytest.mark.parametrize(
    ("shape", "method", "message"),
    [
        ((20, 30), "sample", "30 assets from 20 returns"),
        ((20, 3), "ledoit", 'Did you mean "ledoit-wolf"'),
        ((12, 5001), "auto", "past the limit of 5,000"),
        ((1, 3), "auto", "Too few returns"),
    ],
)
def test_refusals(shape, method, message):
    with pytest.raises(InputError, match=message):
        estimate(draw(*shape), method)


def test_auto_holds_its_own_against_ledoit_wolf_on_real_panels(market_data):
    ratios = []
    for panel in PANELS[:4]:
        found = walk_forward(panel.returns(market_data), panel.per_year, years=5)
        ratios.append(np.divide(found["auto"], found["ledoit-wolf"])[:2])
    assert np.max(ratios) < 1.02
    assert (np.mean(ratios[:3], axis=0) < 1).all()  # without the easy win on bills

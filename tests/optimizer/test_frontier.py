import numpy as np
import pytest
from numpy.testing import assert_allclose

import priorfolio as pf
from tests.optimizer.random_problems import random_case


@pytest.mark.parametrize("number", [1, 4])
def test_the_published_or_library_frontiers(market_data, number):
    figures = np.array((market_data / "orlib" / f"port{number}.txt").read_text().split(), float)
    size = int(figures[0])
    mean, sd = figures[1 : 1 + 2 * size].reshape(size, 2).T
    correlation = np.eye(size)
    for i, j, value in figures[1 + 2 * size :].reshape(-1, 3):
        correlation[int(i) - 1, int(j) - 1] = correlation[int(j) - 1, int(i) - 1] = value
    published = np.loadtxt(market_data / "orlib" / f"portef{number}.txt")

    frontier = pf.frontier(mean, correlation * np.outer(sd, sd))

    assert len(published) == 2000
    found = [frontier.at_return(target).variance for target in published[:, 0]]
    assert_allclose(found, published[:, 1], atol=2e-9, rtol=0)


@pytest.mark.parametrize("seed", range(44))
def test_the_frontier_matches_single_solves(seed):
    case = random_case(seed, whole_book=True, most_assets=50)
    keys = ("assets", "benchmark", "current", "long_only", "fully_invested")
    arguments = {key: case.keywords[key] for key in keys}
    arguments["limits"] = [
        t for t in case.keywords["limits"] if not t.startswith(("tracking", "vol"))
    ]

    frontier = pf.frontier(case.mean, case.covariance, **arguments)

    for aversion in (0.01, 1, 30):
        best = pf.optimize(case.mean, case.covariance, risk_aversion=aversion, **arguments)
        on_frontier = frontier.at_return(best.expected_return)
        assert on_frontier.variance == pytest.approx(best.variance, abs=1e-8)
        assert frontier.at_volatility(best.volatility).expected_return == pytest.approx(
            best.expected_return, abs=1e-6
        )


def test_with_unlimited_shorts_the_frontier_has_no_end():
    mean, covariance = np.array([0.03, 0.05, 0.08]), np.diag([0.01, 0.03, 0.06]) + 0.005
    rows = np.array([np.ones(3), mean])
    solved = np.linalg.solve(covariance, rows.T)

    frontier = pf.frontier(mean, covariance, long_only=False)

    assert frontier.endless
    assert_allclose(
        frontier.at_return("30%").weights, solved @ np.linalg.solve(rows @ solved, [1, 0.3])
    )
    assert frontier.at_volatility(0.9).volatility == pytest.approx(0.9)


def test_what_the_frontier_refuses():
    mean, covariance = [0.03, 0.08], np.diag([0.01, 0.04])

    with pytest.raises(pf.InputError, match="from 4% to 8%"):
        pf.frontier(mean, covariance).at_return(0.09)
    with pytest.raises(pf.InputError, match="0.06"):
        pf.frontier(mean, covariance).at_return(6)
    with pytest.raises(pf.InputError, match="volatility <= 12%"):
        pf.frontier(mean, covariance, limits=["volatility <= 12%"])

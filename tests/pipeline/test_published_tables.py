"""He and Litterman (1999) and Idzorek (2005), through the public call."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import priorfolio as pf

REFERENCE = Path(__file__).parents[1] / "reference"
HE = json.loads((REFERENCE / "he-litterman-1999.json").read_text())
IDZOREK = json.loads((REFERENCE / "idzorek-2005.json").read_text())
UNCONSTRAINED = {"long_only": False, "fully_invested": False}


def assert_matches(found, entry):
    """Where the printed figure is a misprint, only the recomputed one is used."""
    assert_allclose(found, entry["computed"], atol=1e-7, rtol=0)
    if entry["agrees"]:
        assert_allclose(found, entry["published"], atol=entry["tolerance"], rtol=0)


def he_litterman(**more):
    inputs = HE["inputs"]
    names, sd = inputs["assets"], np.array(inputs["volatility"])
    return pf.allocate(
        covariance=pd.DataFrame(inputs["correlation"] * np.outer(sd, sd), names, names),
        benchmark=pd.Series(inputs["market_weights"], names),
        risk_aversion=inputs["delta"],
        convention="he-litterman",
        **UNCONSTRAINED,
        **more,
    )


@pytest.mark.parametrize("example", HE["examples"], ids=lambda example: example["id"])
def test_he_and_litterman_tables_4_to_8(example):
    picks = np.array(example["P"])
    result = he_litterman(views=(picks, example["q"], np.diag(example["omega_diagonal"])))

    tilt = result.weights - result.benchmark / 1.05
    scaled_lambda = np.linalg.lstsq(picks.T, tilt)[0]
    covariance = result.covariance.to_numpy()
    implied = 2.5 * result.covariance @ result.weights
    found = {
        "posterior_mean": result.posterior,
        "weights": result.weights,
        "weights_minus_scaled_market": tilt,
        "omega_over_tau": np.diag(picks @ covariance @ picks.T)
        * (1 / result.views["confidence"] - 1),
        "lambda": 1.05 * scaled_lambda,
        "lambda_over_1_plus_tau": scaled_lambda,
        "implied_return_canada_minus_japan": implied["Canada"] - implied["Japan"],
    }
    assert_matches(result.prior, HE["prior_mean"])
    for name, entry in example["outputs"].items():
        assert_matches(found[name], entry)


def test_he_and_litterman_table_7_in_words():
    regions = pd.DataFrame(
        {"region": [None, None, "Rest", None, None, "Rest", None]}, HE["inputs"]["assets"]
    )
    views = pd.DataFrame(
        {"view": ["Germany beats Rest by 5%", "Canada beats USA by 4%"], "confidence": [1 / 3, 0.5]}
    )

    result = he_litterman(assets=regions, views=views)

    assert_matches(result.weights, HE["examples"][3]["outputs"]["weights"])


def test_he_and_litterman_table_3():
    base = he_litterman()
    mean, caps = base.prior, base.benchmark
    rest = caps[["France", "UK"]] / caps[["France", "UK"]].sum()
    shift = 0.05 - (mean["Germany"] - rest @ mean[rest.index])
    share = caps["Germany"] / caps[["Germany", "France", "UK"]].sum()
    mean["Germany"] += (1 - share) * shift
    mean[rest.index] -= share * shift

    weights = pf.optimize(mean, base.covariance, **UNCONSTRAINED).weights

    assert_matches(mean, HE["plain_mean_variance"]["mean"])
    assert_matches(weights, HE["plain_mean_variance"]["weights"])


def idzorek(**more):
    inputs = IDZOREK["inputs"]
    names = inputs["assets"]
    return pf.allocate(
        covariance=pd.DataFrame(inputs["covariance"], names, names),
        benchmark=pd.Series(inputs["market_weights"], names),
        market_premium=inputs["market_premium"],
        tau=inputs["tau"],
        convention="idzorek",
        **UNCONSTRAINED,
        **more,
    )


def implied_confidence(result):
    certain = idzorek(P=IDZOREK["inputs"]["P"], q=IDZOREK["inputs"]["q"], Omega=[0, 0, 0])
    assert_matches(certain.weights, IDZOREK["examples"][1]["outputs"]["weights"])
    tilts = (result.weights - result.benchmark) / (certain.weights - certain.benchmark)
    return tilts.iloc[[6, 1, 2]]


def test_idzorek_market():
    market = idzorek()

    assert_matches(market.risk_aversion, IDZOREK["delta"])
    assert_matches(market.prior, IDZOREK["prior_mean"])
    statistics = IDZOREK["market_statistics"]
    assert_matches(market.variance, statistics["variance"])
    assert_matches(market.volatility, statistics["volatility"])
    assert_matches(market.expected_return / market.volatility, statistics["sharpe"])


def test_idzorek_tables_4_to_8():
    picks = np.array(IDZOREK["inputs"]["P"])
    result = idzorek(P=picks, q=IDZOREK["inputs"]["q"])

    view_variances = np.diag(picks @ result.covariance.to_numpy() @ picks.T)
    residual_return = result.expected_return - result.beta * 0.03
    residual_risk = np.sqrt(result.variance - result.beta**2 * idzorek().variance)
    found = {
        "omega_diagonal": 0.025 * view_variances * (1 / result.views["confidence"] - 1),
        "posterior_mean": result.posterior,
        "weights": result.weights,
        "weight_sum": result.weights.sum(),
        "implied_confidence": implied_confidence(result),
        "excess_return": result.expected_return,
        "variance": result.variance,
        "volatility": result.volatility,
        "beta": result.beta,
        "residual_return": residual_return,
        "residual_risk": residual_risk,
        "active_return": result.expected_return - 0.03,
        "active_risk": result.tracking_error,
        "sharpe": result.expected_return / result.volatility,
        "information_ratio": residual_return / residual_risk,
    }
    assert_matches(view_variances, IDZOREK["view_portfolio_variance"])
    for name, entry in IDZOREK["examples"][0]["outputs"].items():
        assert_matches(found[name], entry)


def test_idzorek_confidences_in_words():
    result = idzorek(
        views=[
            "Int'l Dev. Equity beats cash by 5.25% with 25% confidence",
            "Int'l Bonds beats US Bonds by 25bp",
            "90% US Large Growth + 10% US Small Growth beats 90% US Large Value + "
            "10% US Small Value by 2% with 65% confidence",
        ]
    )

    expected = IDZOREK["computed_only"]
    assert_allclose(result.posterior, expected["posterior_mean"], atol=1e-7)
    assert_allclose(result.weights, expected["weights"], atol=1e-7)
    assert_allclose(implied_confidence(result), expected["implied_confidence"], atol=1e-7)

"""Seeded synthetic accounts whose targets sit on many limits at once."""

import warnings
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from priorfolio.core.covariance import Covariance, DenseCovariance, LowRankCovariance
from priorfolio.core.mandate import AssetLimit, DistanceLimit, LinearLimit, Mandate, RiskLimit
from priorfolio.trading.account import Account
from priorfolio.trading.plan import plan_trades

INF = np.inf
SIZES = {5: 0.1, 10: 0.15, 20: 0.25, 50: 0.2, 100: 0.15, 200: 0.1, 500: 0.05}  # assets: how often


@dataclass(frozen=True)
class Case:
    account: Account
    target: np.ndarray
    mandate: Mandate
    risk: Covariance

    def plan(self):
        return plan_trades(self.account, self.target, self.mandate, self.risk)


def limit(kind, text, labels, lower=-INF, upper=INF, **fields):
    ones = np.ones(len(labels))
    return kind(text=text, labels=list(labels), lower=lower * ones, upper=upper * ones, **fields)


def cash_limit(size, lower=0.0, upper=0.0, role="budget"):
    row = -np.ones((1, size))
    text = f"cash {role}"
    return limit(LinearLimit, text, ["cash"], lower, upper, coefficients=row, offset=1.0, role=role)


def random_case(seed, size=None, value=None, lots=None):
    """Draws again until the mandate has a solution."""
    rng = np.random.default_rng(seed)
    value = value or 5_000 * 10 ** rng.uniform(0, 4)
    size = size or int(rng.choice(list(SIZES), p=list(SIZES.values())))
    while True:
        loadings = rng.normal(0, 0.05, (size, 4))
        loadings[:, 0] = rng.normal(0.16, 0.04, size)
        risk = LowRankCovariance(rng.uniform(0.1, 0.35, size) ** 2, loadings)
        benchmark = rng.lognormal(0, 0.7, size)
        benchmark /= benchmark.sum()
        account = _random_account(rng, benchmark, value, lots)
        mandate = _random_mandate(rng, account, benchmark, risk)
        mean = 2.5 * (risk @ benchmark) + rng.normal(0, 0.02, size)
        if (target := _optimum(mean, risk, account, mandate)) is not None:
            dense = size <= 500 and rng.random() < 0.5
            return Case(account, target, mandate, DenseCovariance(risk.dense()) if dense else risk)


def tiny_case(seed):
    """Few enough whole shares to try every set of orders."""
    rng = np.random.default_rng([seed, 1])
    while True:
        case = random_case(rng.integers(2**32), int(rng.integers(3, 6)), rng.uniform(500, 4000), 1)
        if np.prod(case.account.value / case.account.prices + 1) < 300_000:
            return case


def _random_account(rng, benchmark, value, lots):
    size = len(benchmark)
    prices = rng.lognormal(np.log(70), 0.9, size).round(rng.choice([2, 2, 4, 8]))
    if lots is None:
        mixed = rng.choice([0, 0.001, 1, 1, 10], size)
        lots = [1, 1, 1, 1, 0, 0.001, mixed, 100 if value > 5e5 else 1][rng.integers(8)]
    lots = lots * np.ones(size)
    weights = benchmark * rng.lognormal(0, 0.25, size) * (rng.random() > 0.15)
    shares = 0.99 * value * weights / max(weights.sum(), 1e-9) / prices
    shares = np.where((lots < 1) | (rng.random(size) < 0.1), shares.round(3), np.floor(shares))
    flow = round(value * rng.choice([0, 0, 0, 0.1, -0.1]) * rng.random(), 2)
    return Account(
        names=[f"S{number}" for number in rng.permutation(size)],
        shares=shares,
        prices=prices,
        cash=round(value - shares @ prices, 2),
        flow=flow,
        lots=lots,
        cost_rates=[0, 0.001, 0.001, rng.uniform(0, 0.005, size)][rng.integers(4)] * np.ones(size),
        min_trade=float(rng.choice([0, 0, 25, round(0.05 * value / size)])),
    )


def _random_mandate(rng, account, benchmark, risk):
    size, names, current = len(benchmark), account.names, account.weights
    cap, shorts = min(rng.uniform(2, 4) / size, 0.6), rng.random() < 0.15
    everyone, whole = np.arange(size), ["the portfolio"]
    limits = [limit(AssetLimit, "each", names, -cap * shorts, cap, assets=everyone)]
    if rng.random() < 0.2:
        limits += [cash_limit(size, upper=INF), cash_limit(size, 0.015, 0.05, "holding")]
    else:
        limits.append(cash_limit(size))
    if shorts:
        limits.append(limit(DistanceLimit, "gross", whole, upper=1.3, anchor=0 * current, share=1))
    if rng.random() < 0.7:
        count = min(max(size // 4, 2), 11)
        groups = (everyone % count == np.arange(count)[:, None]).astype(float)
        level, band = groups @ benchmark, rng.choice([0.01, 0.02, 0.05])
        bounds = level - band, level + band
        limits.append(limit(LinearLimit, "sectors", range(count), *bounds, coefficients=groups))
    if rng.random() < 0.25:
        row = rng.uniform(1, 12, (1, size))
        bounds = row @ benchmark - 0.3, row @ benchmark + 0.3
        fields = {"coefficients": row, "in_percent": False}
        limits.append(limit(LinearLimit, "duration", whole, *bounds, **fields))
    if current.any() and rng.random() < 0.6:
        most = rng.uniform(0.08, 0.25)
        limits.append(
            limit(DistanceLimit, "turnover", whole, upper=most, anchor=current, share=0.5)
        )
    if rng.random() < 0.5:
        most = rng.uniform(0.1, 0.2) / np.sqrt(size)
        limits.append(limit(RiskLimit, "tracking error", whole, upper=most, benchmark=benchmark))
    if rng.random() < 0.2:
        most = 0.98 * np.sqrt(risk.variance(benchmark))
        limits.append(limit(RiskLimit, "volatility", whole, upper=most, benchmark=None))
    if size >= 10 and rng.random() < 0.3:
        three = rng.choice(size, 3, replace=False)
        bounds = current[three] + [0, 0, -INF], current[three] + [0, INF, 0]
        labels = [names[asset] for asset in three]
        limits.append(limit(AssetLimit, "do not", labels, *bounds, assets=three, role="trading"))
    return Mandate(tuple(limits))


def _optimum(mean, risk, account, mandate):
    weights = cp.Variable(len(mean))

    def exposures(x):
        return cp.hstack([risk.loadings.T @ x, cp.multiply(np.sqrt(risk.specific), x)])

    constraints = []
    for rule in mandate.limits:
        if isinstance(rule, RiskLimit):
            active = weights if rule.benchmark is None else weights - rule.benchmark
            constraints.append(cp.norm(exposures(active)) <= rule.upper[0])
        elif isinstance(rule, DistanceLimit):
            constraints.append(rule.share * cp.norm1(weights - rule.anchor) <= rule.upper[0])
        else:
            level = rule.measure(weights, risk)
            constraints += [level >= rule.lower.clip(-99), level <= rule.upper.clip(max=99)]
    costs = account.cost_rates @ cp.abs(weights - account.weights)
    utility = mean @ weights - 1.25 * cp.sum_squares(exposures(weights)) - costs
    problem = cp.Problem(cp.Maximize(100 * utility), constraints)
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(cp.CLARABEL)
    except cp.SolverError:
        return None
    if problem.status != cp.OPTIMAL:
        return None
    # An interior-point solver only comes near the corners that an exact one lands on.
    target = np.where(np.abs(weights.value) < 1e-7, 0.0, weights.value)
    return np.where(np.abs(target - account.weights) < 1e-7, account.weights, target)

"""Seeded synthetic problems, each written twice: in our words, and independently for cvxpy."""

import warnings
from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np
import pandas as pd

import priorfolio as pf

SHAPES = [
    *("factor", "factor", "dense", "dense", "tiny specific", "no specific", "some riskless"),
    *("singular", "twins", "badly scaled", "badly scaled factor"),
]


@dataclass
class Case:
    mean: pd.Series
    covariance: object
    root: np.ndarray  # root.T @ root is the covariance
    keywords: dict
    costs: np.ndarray
    # Functions of (weights, scale) whose value must not be positive; scale serves ratios.
    rules: list = field(default_factory=list)

    def solve(self, **more):
        return pf.optimize(self.mean, self.covariance, **(self.keywords | more))

    def gain(self, w, scale=1.0):
        traded = cp.abs(w - scale * self.keywords["current"].to_numpy())
        return self.mean.to_numpy() @ w - self.costs @ traded

    def utility(self, w):
        return self.gain(w) - self.keywords["risk_aversion"] / 2 * cp.sum_squares(self.root @ w)

    def worst_breach(self, weights):
        w = cp.Constant(np.asarray(weights))
        return max(float(np.max(rule(w, 1.0).value)) for rule in self.rules)

    def oracle(self, goal, extra=lambda w: []):
        """The weights that cvxpy and Clarabel find to maximise `goal`, or None."""
        w = cp.Variable(len(self.mean))
        rules = [rule(w, 1.0) <= 0 for rule in self.rules]
        return w.value if solved(cp.Problem(cp.Maximize(goal(w)), rules + extra(w))) else None


def solved(problem):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for tolerance in (1e-11, 1e-9, 1e-8):
            try:
                problem.solve(
                    cp.CLARABEL, tol_gap_abs=tolerance, tol_gap_rel=tolerance, tol_feas=tolerance
                )
            except cp.SolverError:
                continue
            if problem.status == cp.OPTIMAL:
                return True
    return problem.status == cp.OPTIMAL_INACCURATE


def value(expression, weights):
    return float(expression(cp.Constant(np.asarray(weights))).value)


def random_risk(random, names, shape):
    size, factors = len(names), int(random.integers(1, 8))
    loadings = random.normal(0, 0.06, (size, factors))
    loadings[:, 0] = random.normal(0.15, 0.05, size)
    specific = random.uniform(0.08, 0.35, size) ** 2
    specific *= {"tiny specific": 1e-5, "no specific": 0.0}.get(shape, 1.0)
    if shape == "some riskless":
        loadings[0] = specific[0] = 0.0
        specific[random.random(size) < 0.3] = 0.0
    if shape.startswith("badly scaled"):
        scale = 10 ** random.uniform(-3, 0.5, size)
        loadings, specific = loadings * scale[:, None], specific * scale**2
    root = np.vstack([loadings.T, np.diag(np.sqrt(specific))])
    if shape == "singular":
        periods = max(size // 2, 1)
        root = random.normal(size=(periods, len(root))) @ root / np.sqrt(periods)
    if shape == "twins":
        root[:, -1] = root[:, 0]
    dense = shape in ("dense", "singular", "twins", "badly scaled")
    if dense or (shape == "some riskless" and random.random() < 0.5):
        return pd.DataFrame(root.T @ root, names, names), root
    return pf.FactorCovariance(pd.DataFrame(loadings, names), pd.Series(specific, names)), root


def random_case(seed, *, whole_book=False, shapes=SHAPES, most_assets=120):
    """Always feasible: the limits are drawn around a portfolio that meets them.

    With `whole_book`, turnover, gross exposure, beta and caps on risk may be drawn too.
    """
    random = np.random.default_rng(seed)
    size = int(np.exp(random.uniform(np.log(2), np.log(most_assets))))
    names = [f"A{number}" for number in range(size)]
    shape = shapes[seed % len(shapes)]
    covariance, root = random_risk(random, names, shape)

    def maybe(chance):
        return random.random() < chance

    def portfolio(near, spread):
        weights = near * random.lognormal(0, spread, size) * (random.random(size) > 0.1)
        weights[random.integers(size)] += 0.01
        return weights / weights.sum()

    benchmark = portfolio(np.full(size, 1 / size), 1.0)
    current = benchmark if maybe(0.2) else portfolio(benchmark, 0.3)
    inside = current if maybe(0.2) else (current + benchmark) / 2
    aversion = 10 ** random.uniform(-0.5, 1.5) if maybe(0.8) else 10 ** random.uniform(-3, 4)
    spread = random.choice([0.0, 0.002, 0.02, 0.1])
    mean = 2.5 * root.T @ (root @ benchmark) + random.normal(0, spread, size)
    if maybe(0.1):
        mean = mean.round(2)  # ties
    if shape == "twins" and maybe(0.5):
        mean[-1] = mean[0]
    sector = random.integers(max(2, min(11, size // 2)), size=size)
    carbon = random.lognormal(4, 1, size)
    table = pd.DataFrame({"sector": [f"S{s}" for s in sector], "carbon": carbon}, names)
    costs = np.zeros(size)
    if maybe(0.5):
        costs += random.uniform(0, 0.01, size) if maybe(0.5) else 0.001
    long_only, invested, limits = maybe(0.7), maybe(0.85), []
    keywords = {
        "risk_aversion": aversion,
        "assets": table,
        "benchmark": pd.Series(benchmark, names),
        "current": pd.Series(current, names),
        "cost": pd.Series(costs, names),
        "long_only": long_only,
        "fully_invested": invested,
        "limits": limits,
    }
    case = Case(pd.Series(mean, names), covariance, root, keywords, costs)

    def limit(text, *rules):
        limits.extend([text] if text else [])
        case.rules.extend(rules)

    def loose(figure, room):
        """Sometimes with no room at all, which makes the problem degenerate."""
        return float(figure) + (0.0 if maybe(0.15) else random.uniform(0, room))

    if long_only:
        limit("", lambda w, k: -w)
    else:
        floor = random.uniform(0.01, 0.5)
        limit(f"each between {-floor!r} and 1", lambda w, k: -w - k * floor, lambda w, k: w - k)
    if invested or long_only:
        limit("", lambda w, k: cp.sum(w) - k)
    if invested:
        limit("", lambda w, k: k - cp.sum(w))
    if maybe(0.6):
        cap = min(loose(inside.max(), 0.1), 1.0)
        limit(f"each <= {cap!r}", lambda w, k: w - k * cap)
    if maybe(0.3):
        width = min(loose(np.abs(inside - benchmark).max(), 0.03), 1.0)
        text = f"each within {width!r} of benchmark"
        limit(text, lambda w, k: cp.abs(w - k * benchmark) - k * width)
    groups = 1.0 * (sector == np.unique(sector)[:, None])
    if maybe(0.6):
        band = loose(np.abs(groups @ (inside - benchmark)).max(), 0.03)
        text = f"each sector within {band!r} of benchmark"
        limit(text, lambda w, k: cp.abs(groups @ (w - k * benchmark)) - k * band)
    if maybe(0.3):
        most = min(loose(groups[0] @ inside, 0.02), 1.0)
        limit(f"S{sector.min()} <= {most!r}", lambda w, k: groups[0] @ w - k * most)
    if maybe(0.15):
        pinned = float(inside[-1])
        limit(f"{names[-1]} = {pinned!r}", lambda w, k: cp.abs(w[-1] - k * pinned))
    if not whole_book:
        return case

    if maybe(0.3):
        dirty = loose(carbon @ inside, 10)
        limit(f"carbon <= {dirty!r}", lambda w, k: (carbon @ w - k * dirty) / 100)
    if maybe(0.3) and (variance := np.sum((root @ benchmark) ** 2)) > 1e-6:
        beta = root.T @ (root @ benchmark) / variance
        gap = loose(abs(beta @ inside - 1), 0.05)
        text = f"beta within {gap!r} of benchmark"
        limit(text, lambda w, k: cp.abs(beta @ w - k) - k * gap)
    if maybe(0.4):
        turnover = loose(np.abs(inside - current).sum() / 2, 0.2)
        text = f"turnover <= {100 * turnover!r}%"
        limit(text, lambda w, k: cp.norm1(w - k * current) / 2 - k * turnover)
    if maybe(0.3):
        gross = loose(1, 0.6)
        limit(f"gross exposure <= {gross!r}", lambda w, k: cp.norm1(w) - k * gross)
    if maybe(0.5):
        error = float(np.linalg.norm(root @ (inside - benchmark))) + random.uniform(0.001, 0.03)
        text = f"tracking error <= {100 * error!r}%"
        limit(text, lambda w, k: cp.norm2(root @ (w - k * benchmark)) - k * error)
    if maybe(0.3):
        volatility = float(np.linalg.norm(root @ inside)) + random.uniform(0.001, 0.02)
        text = f"volatility <= {100 * volatility!r}%"
        limit(text, lambda w, k: cp.norm2(root @ w) - k * volatility)
    if maybe(0.2) and inside[0] <= current[0]:
        limit("do not buy A0", lambda w, k: w[0] - k * current[0])
    if maybe(0.5) and inside is current:
        limit("do not trade A1", lambda w, k: cp.abs(w[1] - k * current[1]))
    return case


@dataclass
class Comparison:
    shortfall: (
        float  # of our objective from the oracle's, relative to its size where that is over 1
    )
    breach: float
    handovers: int


def compare(case, objective="utility"):
    """None where the objective has no answer, or the oracle finds none."""

    def variance(w):
        return cp.sum_squares(case.root @ w)

    def volatility(w):
        return cp.norm2(case.root @ w)

    goal, extra, more = case.utility, lambda w: [], {"objective": objective}
    if objective in ("max-sharpe", "max-diversification"):
        return _compare_ratio(case, objective)
    if objective == "max-active-return":
        if not any("tracking" in text for text in case.keywords["limits"]):
            return None
        goal = case.gain
    elif objective != "utility":
        goal = lambda w: -variance(w)  # noqa: E731
    if objective.startswith("target"):
        ends = case.oracle(goal), case.oracle(case.gain)
        if ends[0] is None or ends[1] is None:
            return None
        # A mix of the two ends is allowed and no bolder than the boldest, so it can be reached.
        if objective == "target-return":
            low, high = (value(case.gain, end) for end in ends)
            more["target_return"] = target = (low + high) / 2
            extra = lambda w: [case.gain(w) >= target]  # noqa: E731
        else:
            floor = value(case.gain, ends[1]) - 1e-6
            calmest = case.oracle(goal, lambda w: [case.gain(w) >= floor])
            low, high = (value(volatility, end) for end in (ends[0], calmest))
            more["target_volatility"] = target = (low + high) / 2
            goal, extra = case.gain, lambda w: [volatility(w) <= target]
        if high - low < 1e-4 or abs(target) > 1:
            return None
    answer, theirs = case.solve(**more), case.oracle(goal, extra)
    if theirs is None:
        return None
    missed = [float(np.max(rule.violation())) for rule in extra(cp.Constant(answer.vector))]
    best = value(goal, theirs)
    return Comparison(
        (best - value(goal, answer.vector)) / max(1, abs(best)),
        max(case.worst_breach(answer.vector), *missed, 0.0),
        answer.allocation.search.handovers,
    )


def _compare_ratio(case, objective):
    """The oracle scales the portfolio until its reward is 1, and minimises its risk."""
    sd = np.linalg.norm(case.root, axis=0)
    reward = case.gain if objective == "max-sharpe" else lambda w, k=1.0: sd @ w
    scaled, scale = cp.Variable(len(sd)), cp.Variable(nonneg=True)
    rules = [rule(scaled, scale) <= 0 for rule in case.rules] + [reward(scaled, scale) >= 0.1]
    problem = cp.Problem(cp.Minimize(cp.norm2(case.root @ scaled)), rules)
    if not solved(problem) or not 1e-3 < problem.value < 100 or scale.value < 1e-6:
        return None
    answer = case.solve(objective=objective)
    ratio, best = value(reward, answer.vector) / answer.volatility, 0.1 / problem.value
    handovers = answer.allocation.search.handovers
    return Comparison((best - ratio) / max(1, best), case.worst_breach(answer.vector), handovers)

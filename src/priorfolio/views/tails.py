"""Views on the chance of a fall, pooled on scenarios with tails as fat as the history's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.errors import ViewError
from priorfolio.core.returns import Returns
from priorfolio.core.units import percent
from priorfolio.views.entropy import ScenarioView, pool_scenarios, quoted
from priorfolio.views.risk_views import RiskView
from priorfolio.views.tilting import TIGHT

SCENARIOS = 10_000
_SPAN = 15.0  # standard deviations either side of the mean
_FEWEST_PERIODS = 30  # separate periods that it takes to see a tail at all
_MOST_KURTOSIS = 12.0  # beyond this an estimate describes one day, not the distribution
_PRESENT = 0.9  # of a portfolio's gross weight, for a date to count
_REGIMES = np.array([1, 4, 1]) / 6  # the chances of calm, ordinary and stressed times


@dataclass(frozen=True, eq=False)
class TailGroup:
    """The tail views on one portfolio and one period, which share scenarios."""

    positions: list[int]  # among all the views
    views: list[RiskView]
    thresholds: Vector  # (views,) less the mean and over √period, so annual like a volatility
    kurtosis: float

    def scenarios(self, volatility: float) -> tuple[Vector, Vector, Matrix]:
        """Standardised returns, their probabilities, and (views, scenarios) 1 where each falls."""
        cuts = self.thresholds / volatility
        returns, probabilities, tops = standard_scenarios(self.kurtosis, cuts)
        return returns, probabilities, (tops <= cuts[:, None]).astype(float)

    def chances(self, volatility: float) -> Vector:
        _, probabilities, falls = self.scenarios(volatility)
        return falls @ probabilities


@dataclass(frozen=True, eq=False)
class PooledTails:
    chances: Vector  # (views,)
    volatility: float  # annual
    divergence: float  # nats
    binding: bool  # False if the scenarios met the views as they were


def tail_groups(
    views: Sequence[RiskView], mean: Vector, history: Returns | None
) -> list[TailGroup]:
    alike: dict[tuple[bytes, float], list[int]] = {}
    for position, view in enumerate(views):
        if view.kind == "tail" and view.period is not None:
            alike.setdefault(((view.picks + 0.0).tobytes(), view.period), []).append(position)
    groups = []
    for (_, period), positions in alike.items():
        members = [views[position] for position in positions]
        pick, falls = members[0].picks[0], np.array([view.threshold for view in members])
        thresholds = (falls - period * (pick @ mean)) / math.sqrt(period)
        groups.append(TailGroup(positions, members, thresholds, kurtosis(history, pick, period)))
    return groups


def pool_tails(group: TailGroup, volatility: float, held_by: str = "") -> PooledTails:
    """Reweight scenarios that have `volatility`, holding their mean.

    `held_by` names views that hold the volatility too.
    """
    returns, prior, falls = group.scenarios(volatility)
    kept = [mean := ScenarioView(returns, 0.0, 0.0, "the expected return stays as it is")]
    if held_by:
        said = f"the volatility is {percent(volatility)}"
        kept.append(ScenarioView(returns**2, 1.0, 1.0, said, f"from {held_by}"))
    rows = [
        _softened(view, row, mean, prior)
        for view, row in zip(group.views, falls, strict=True)
        if view.trust > 0
    ]
    pooled = pool_scenarios([*kept, *rows], prior, tolerance=TIGHT)
    return PooledTails(
        chances=falls @ pooled.probabilities,
        volatility=volatility * math.sqrt(pooled.probabilities @ returns**2),
        divergence=pooled.divergence,
        binding=bool(pooled.multipliers.any()),
    )


def _softened(view: RiskView, falls: Vector, mean: ScenarioView, prior: Vector) -> ScenarioView:
    """With the noise at which, alone, it moves the chance its confidence's share of the way."""
    row = ScenarioView(falls, view.lower, view.upper, view.name, view.place)
    chance, share = float(falls @ prior), view.trust
    gap = view.nearest(chance) - chance
    if falls.min() == falls.max():
        if abs(gap) < 1e-12:
            return replace(row, lower=-math.inf, upper=math.inf)
        raise ViewError(
            f"{quoted([view])} is about a move of over {_SPAN:g} standard deviations, which no "
            "scenario reaches.",
            hint="Check the size of the fall and the period, or add a view on the volatility.",
        )
    if share == 1:
        return row
    odds, variance = (1 - share) / share, float(prior @ (falls - chance) ** 2)
    if abs(share * gap) < 1e-6 * math.sqrt(variance):
        return replace(row, noise=odds * max(variance, 1e-12))
    partway = replace(row, lower=chance + share * gap, upper=chance + share * gap)
    pull = float(pool_scenarios([mean, partway], prior, tolerance=TIGHT).multipliers[-1])
    return replace(row, noise=(1 - share) * gap / pull)


def kurtosis(history: Returns | None, pick: Vector, period: float) -> float:
    """Of the portfolio's return over `period` years; 3, the normal's, unless history shows more."""
    if history is None:
        return 3.0
    held = pick.nonzero()[0]
    values, gross = history.values[:, held], np.abs(pick[held])
    usable = np.isfinite(values) @ gross >= _PRESENT * gross.sum()
    returns = np.nan_to_num(values[usable]) @ pick[held]
    steps = max(period * history.periods_per_year, 1.0)
    if not (seen := min(round(steps), len(returns) // _FEWEST_PERIODS)) or np.ptp(returns) == 0:
        return 3.0
    sums = np.convolve(returns - returns.mean(), np.ones(seen), mode="valid")
    squares = (sums - sums.mean()) ** 2
    excess = float(np.mean(squares**2) / max(np.mean(squares) ** 2, 1e-300)) - 3
    # Past the longest span that the history can show, tails thin as for independent returns.
    return min(3 + max(excess, 0.0) * min(seen / steps, 1.0), _MOST_KURTOSIS)


def standard_scenarios(kurtosis: float, thresholds: Vector) -> tuple[Vector, Vector, Vector]:
    """A fine grid over a mix of three normals. No cell straddles one of `thresholds`.

    Returns each cell's return (with mean 0 and variance 1, exactly), probability and upper edge.
    A grid with unequal probabilities reaches falls that equally likely draws never would.
    """
    from scipy.special import ndtr

    # The variances are exp(-a), 1 and exp(a), and the kurtosis is a quadratic in cosh(a).
    ratio = kurtosis / 3
    cosh = (2 * ratio + math.sqrt(27 * ratio - 18)) / (6 - ratio)
    variances = np.exp(math.acosh(max(cosh, 1.0)) * np.array([-1.0, 0.0, 1.0]))
    sds = np.sqrt(variances / (_REGIMES @ variances))
    grid = np.linspace(-_SPAN, _SPAN, SCENARIOS + 1)
    edges = np.union1d(grid, thresholds[np.abs(thresholds) < _SPAN])
    # Each side is measured from its own end, where small chances keep their digits.
    beyond = ndtr(-np.abs(edges)[:, None] / sds) @ _REGIMES
    probabilities = np.maximum(np.abs(np.diff(beyond)), 1e-300)
    probabilities /= probabilities.sum()
    returns = (edges[1:] + edges[:-1]) / 2
    returns -= probabilities @ returns
    return returns / math.sqrt(probabilities @ returns**2), probabilities, edges[1:]

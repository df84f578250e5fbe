"""Michaud's resampling: the average best portfolio over histories that might have been."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.covariance import Covariance, LowRankCovariance
from priorfolio.core.errors import InputError
from priorfolio.core.mandate import RiskLimit
from priorfolio.optimizer.allocation import Allocation
from priorfolio.optimizer.program import Unbounded
from priorfolio.optimizer.search import Search

Estimator = Callable[[Matrix], Covariance]  # from (periods, assets) returns to an annual covariance


@dataclass(frozen=True, eq=False)
class Resampled:
    weights: Vector
    low: Vector  # the 5th percentile of each weight over the histories
    high: Vector  # the 95th
    redrew_risk: bool


def resample(
    allocation: Allocation,
    names: Sequence[Hashable],
    *,
    periods: int,
    periods_per_year: float,
    draws: int,
    seed: int,
    estimate: Estimator | None,
) -> Resampled:
    """Every limit is convex, so it holds for the average as it does for each draw.

    For that, the covariance is kept as it is under a cap on risk. So it is without `estimate`.
    """
    problem = allocation.search.problem
    if problem.objective.name.startswith("target"):
        raise InputError(
            "an average of portfolios would miss the target.",
            place="resamples",
            hint="Use another objective. A limit on volatility does hold for the average.",
        )
    if any(isinstance(limit, RiskLimit) for limit in problem.mandate.limits):
        estimate = None
    shocks = _shocks(problem.risk, names, np.random.default_rng(seed))
    found = np.empty((draws, len(names)))
    for draw in range(draws):
        if estimate is None:
            drawn = replace(
                problem, mean=problem.mean + shocks(1)[0] * (periods_per_year / periods) ** 0.5
            )
        else:
            returns = problem.mean / periods_per_year + shocks(periods) / periods_per_year**0.5
            mean = periods_per_year * returns.mean(axis=0)
            drawn = replace(problem, mean=mean, risk=estimate(returns), root=None, extra=None)
        try:
            found[draw] = Search(drawn).run().weights
        except Unbounded:
            hint = 'Add a limit such as "gross exposure <= 200%".'
            problem_text = "for some histories the positions grow without end."
            raise InputError(problem_text, place="resamples", hint=hint) from None
    low, high = np.quantile(found, [0.05, 0.95], axis=0)
    return Resampled(found.mean(axis=0), low, high, estimate is not None)


def _shocks(
    risk: Covariance, names: Sequence[Hashable], random: np.random.Generator
) -> Callable[[int], Matrix]:
    """Draws rows with covariance `risk`. Each asset's luck goes with its name, not its position."""
    rank = np.argsort(np.argsort([str(name) for name in names]))

    def own(count: int) -> Matrix:
        return random.standard_normal((count, len(rank)))[:, rank]

    if isinstance(risk, LowRankCovariance):
        loadings, sd = risk.loadings, np.sqrt(risk.specific)
        return lambda n: own(n) * sd + random.standard_normal((n, loadings.shape[1])) @ loadings.T
    values, vectors = np.linalg.eigh(risk.dense())
    root = (vectors * np.sqrt(np.maximum(values, 0.0))) @ vectors.T * (risk.diagonal > 0)
    return lambda count: own(count) @ root

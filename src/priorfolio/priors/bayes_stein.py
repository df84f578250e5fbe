"""Past average returns, shrunk as far as the data asks (Jorion, 1986)."""

import math
from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.belief import Belief
from priorfolio.core.covariance import Covariance
from priorfolio.core.errors import InputError
from priorfolio.core.returns import Returns
from priorfolio.priors.basics import believed, solve_among
from priorfolio.priors.past_means import past_means


@dataclass(frozen=True, eq=False)
class BayesStein(Belief):
    """A belief whose uncertainty is `scale` × Σ + `common` @ `common`.T."""

    scale: float
    common: Vector  # (assets,) the doubt about the target, which all risky assets share
    shrinkage: float  # the weight on the target
    target: float  # the minimum-variance portfolio's annual excess return


def bayes_stein(
    returns: Returns, risk: Covariance, cash_rate: float | None, *, sample: bool = False
) -> BayesStein:
    """Shrink the means towards the minimum-variance portfolio's.

    `returns` are total returns and `cash_rate` is annual. Set `sample` if `risk` is their sample
    covariance: its inverse is too large by (T − 1) ÷ (T − N − 2), which Jorion corrects. A shrunk
    covariance or a factor model is used as it is, also with more assets than returns.
    """
    past = past_means(returns, risk, cash_rate)
    assets, periods = len(past.risky), past.periods
    years = periods / returns.periods_per_year
    if sample:
        if periods <= assets + 2:
            raise InputError(
                f"Bayes-Stein on the sample covariance of {assets:,} assets takes more than "
                f"{assets + 2:,} returns, not {periods:,}.",
                place="prior",
                hint='Use risk = "auto", or a longer window.',
            )
        years *= (periods - assets - 2) / (periods - 1)
    # Scaled so, a short history's mean is as noisy as a full one's.
    kept = np.sqrt(past.coverage)
    ones, means = (past.discounted(x, kept) for x in (np.ones(len(kept)), past.excess))
    solved_ones, solved_means = solve_among(risk, past.risky, np.column_stack([ones, means])).T
    precision = float(ones @ solved_ones)
    target = float(means @ solved_ones) / precision
    spread = max(float((means - target * ones) @ (solved_means - target * solved_ones)), 0.0)
    shrinkage = (assets + 2) / (assets + 2 + years * spread)
    scale = (1 - shrinkage) / years
    common = math.sqrt(shrinkage / (years * precision)) * (past.coverage > 0)
    belief = believed(past.shrunk(target, shrinkage), risk.widened(scale, common[:, None]), 1.0)
    return BayesStein(belief.mean, belief.uncertainty, scale, common, shrinkage, target)

"""Average returns from histories of unequal length, and how far each can be trusted."""

from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Indices, Vector
from priorfolio.core.covariance import Covariance, DenseCovariance
from priorfolio.core.errors import InputError, listed
from priorfolio.core.returns import Returns, has_missing
from priorfolio.priors.basics import require_cash_rate, solve_among
from priorfolio.risk.ragged import complete_history, without_empty_periods
from priorfolio.risk.sample import CONSTANT

_FULL = 0.9  # of the longest history: holidays and a few gaps do not make a history short


@dataclass(frozen=True, eq=False)
class PastMeans:
    risk: Covariance
    risky: Indices
    excess: Vector  # (assets,) annual, over the whole window; 0 for a riskless asset
    coverage: Vector  # (assets,) share of the window; 1 for a full history, 0 if riskless
    periods: int

    def discounted(self, means: Vector, kept: Vector) -> Vector:
        """Keep this share of the part of each short history's mean that full ones leave open."""
        full = self.coverage == 1
        if np.count_nonzero(full) == len(self.risky):
            return np.where(full, means, 0.0)
        explained = self.risk @ solve_among(self.risk, full.nonzero()[0], means)
        return np.where(full, means, explained + kept * (means - explained))

    def shrunk(self, target: float, shrinkage: float) -> Vector:
        """Move each mean that share of the way to `target`, and a short history's further.

        This is the posterior mean when the target is worth shrinkage ÷ (1 − shrinkage) windows
        of data: the evidence particular to a short history counts only for its length.
        """
        evidence = (1 - shrinkage) * self.coverage + shrinkage
        kept = self.coverage / np.where(evidence > 0, evidence, 1.0)
        means = target + (1 - shrinkage) * self.discounted(self.excess - target, kept)
        return np.where(self.coverage > 0, means, 0.0)


def past_means(returns: Returns, risk: Covariance, cash_rate: float | None) -> PastMeans:
    """From total returns; the annual `cash_rate` comes off here, once.

    A short history's mean is carried over the whole window by regression on the longer ones, so a
    fund that saw only good years gets no credit for them.
    """
    rate, size = require_cash_rate(cash_rate), len(risk.diagonal)
    if returns.values.shape[1] != size:
        problem = f"{returns.values.shape[1]:,} assets, but the covariance has {size:,}."
        raise InputError(problem, place="returns", hint="Give the same assets in the same order.")
    risky = (risk.diagonal > 0).nonzero()[0]
    values = returns.values if len(risky) == size else returns.values[:, risky]
    if not values.size:
        hint = "Give a history of at least one risky asset."
        raise InputError("there are no returns to average.", place="prior", hint=hint)
    excess, coverage = np.zeros((2, size))
    coverage[risky] = 1.0
    if has_missing(values):
        if (flat := ~(np.fmax.reduce(values) - np.fmin.reduce(values) > CONSTANT)).any():
            raise InputError(
                f"column {listed(risky[flat])} has risk, but not two different returns.",
                place="returns",
                hint="Give it a history, or choose a prior that needs none.",
            )
        values = without_empty_periods(values)
        counts = (~np.isnan(values)).sum(axis=0)
        coverage[risky] = np.where(counts >= _FULL * counts.max(), 1.0, counts / counts.max())
        values = complete_history(values, substitutes=isinstance(risk, DenseCovariance))
    excess[risky] = returns.periods_per_year * values.mean(axis=0) - rate
    return PastMeans(risk, risky, excess, coverage, len(values))

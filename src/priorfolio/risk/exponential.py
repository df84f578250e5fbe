"""Count recent returns for more than old ones."""

import math

import numpy as np

from priorfolio.core.arrays import Matrix, Vector
from priorfolio.core.errors import InputError
from priorfolio.core.returns import FEWEST_RETURNS, has_missing
from priorfolio.risk.ragged import complete_history
from priorfolio.risk.sample import weighted_deviations
from priorfolio.risk.shrunk_correlation import shrunk_correlation

# In periods. It leaves the weight of `FEWEST_RETURNS` equal returns.
_SHORTEST = math.log(2) / math.log((FEWEST_RETURNS + 1) / (FEWEST_RETURNS - 1))
_MOST_HALVINGS = 200  # so that no weight rounds to zero, even for a history that ended long ago


def decay_weights(periods: int, half_life: float) -> Vector:
    """(periods,) oldest first, halving every `half_life` periods back from the last."""
    if not half_life >= _SHORTEST:
        raise InputError(
            f"a half-life of {half_life:.3g} periods leaves fewer than {FEWEST_RETURNS} returns' "
            "worth of data.",
            place="risk_half_life",
            hint=f"Make it at least {math.ceil(_SHORTEST)} periods long.",
        )
    return np.exp2(-np.minimum(np.arange(periods)[::-1] / half_life, _MOST_HALVINGS))


def exponential_covariance(
    returns: Matrix, half_life: float, *, shrink: bool = True
) -> tuple[Matrix, float]:
    """The weighted covariance per period, and the intensity of `shrunk_correlation`.

    Weighting leaves fewer effective returns, so shrinkage matters all the more. `half_life` is in
    periods. `returns` is (periods, assets) with no constant column. It may hold NaN: do not
    complete it first, since the stand-ins depend on the weights.
    """
    weights = decay_weights(len(returns), half_life)
    if has_missing(returns):
        used = ~np.isnan(returns).all(axis=1)
        returns, weights = complete_history(returns[used], weights[used]), weights[used]
    if shrink:
        return shrunk_correlation(returns, weights)
    deviations = weighted_deviations(returns, weights)
    return deviations.T @ deviations / (len(returns) - 1), 0.0

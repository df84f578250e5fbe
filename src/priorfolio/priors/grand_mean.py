"""Past average returns, shrunk by a stated share towards their own average."""

import numpy as np

from priorfolio.core.belief import Belief
from priorfolio.core.covariance import Covariance
from priorfolio.core.errors import InputError
from priorfolio.core.returns import Returns
from priorfolio.core.units import percent
from priorfolio.priors.basics import believed
from priorfolio.priors.past_means import past_means


def grand_mean(
    returns: Returns, risk: Covariance, cash_rate: float | None, tau: float, shrinkage: float = 0.5
) -> Belief:
    """(1 − shrinkage) × each mean + shrinkage × the risky assets' average, with uncertainty τΣ.

    `returns` are total returns and `cash_rate` is annual. A short history counts for its length.
    """
    if not 0 <= shrinkage <= 1:
        hint = 'Give a share between "0%" and "100%".'
        raise InputError(f"{percent(shrinkage)} is out of range.", place="shrinkage", hint=hint)
    past = past_means(returns, risk, cash_rate)
    average = float(np.average(past.excess, weights=past.coverage))
    return believed(past.shrunk(average, shrinkage), risk, tau)

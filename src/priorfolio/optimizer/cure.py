"""Limits that the book already breaks, and that the limits on trading keep it from meeting."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from priorfolio.core.arrays import Vector
from priorfolio.core.covariance import Covariance
from priorfolio.core.mandate import TOLERANCE, AssetLimit, Limit, Mandate, tightest_bounds
from priorfolio.core.units import percent
from priorfolio.optimizer.program import Infeasible

# Room left around the least breach, so that the general solver's rounding cannot close it.
_MARGIN = 2e-8


def exempt_frozen(mandate: Mandate, size: int) -> Mandate:
    """Widen each bound on an asset that may not be traded toward it."""
    bounds = [limit for limit in mandate.limits if isinstance(limit, AssetLimit)]
    bans = [limit for limit in bounds if limit.role == "trading"]
    if not bans:
        return mandate
    least, most = tightest_bounds(bans, size)
    widened: dict[Limit, Limit] = {
        limit: replace(
            limit,
            lower=np.minimum(limit.lower, most[limit.assets]),
            upper=np.maximum(limit.upper, least[limit.assets]),
        )
        for limit in bounds
        if limit.role != "trading"
    }
    return Mandate(tuple(widened.get(limit, limit) for limit in mandate.limits))


def cure(mandate: Mandate, current: Vector | None, risk: Covariance) -> Mandate:
    """For a mandate that cannot be met: the one that leaves the least breach of it.

    No limit ends up further broken than it is now. Raises `ConflictError` if the limits
    conflict whatever is held, or if the account would stay overdrawn.
    """
    # These import scipy.sparse, which is slow and seldom needed.
    from priorfolio.optimizer.conflicts import explain_conflict
    from priorfolio.optimizer.feasibility import Feasibility, natural_units, without_risk

    feasibility = Feasibility(risk)
    standing = [limit for limit in mandate.limits if limit.role != "trading"]
    if current is None or len(standing) == len(mandate.limits) or not feasibility.holds(standing):
        raise explain_conflict(standing, feasibility)
    allowed = {}
    for limit in standing:
        excess = limit.excess(current, risk)
        excess[np.abs(excess) <= 0.01 * TOLERANCE] = 0.0
        if limit.role == "budget":
            excess = np.maximum(excess, 0.0)  # cash may stay idle, but never overdrawn
        if excess.any():
            allowed[limit] = excess

    def least_broken(limits: Sequence[Limit]) -> Mandate:
        weights, relaxed = feasibility.least_breach(limits, allowed), {}
        for limit, most in allowed.items():
            left, margin = limit.excess(weights, risk), _MARGIN * natural_units(limit)
            remains = (np.abs(left) > 0.5 * margin) & (most != 0) & (limit in limits)
            relaxed[limit] = _widened(limit, (left + np.sign(left) * margin) * remains)
        return Mandate(tuple(relaxed.get(limit, limit) for limit in mandate.limits))

    try:
        # Caps on risk are slow to cure, so they are first left out in the hope that they hold.
        cured = least_broken(linear := without_risk(mandate.limits))
        if len(linear) == len(mandate.limits) or feasibility.holds(cured.limits):
            return cured
        return least_broken(mandate.limits)
    except Infeasible:
        firm = [_widened(limit, allowed.get(limit, 0.0)) for limit in mandate.limits]
        error = explain_conflict(firm, feasibility)
        if current.sum() > 1 + TOLERANCE:
            error.problem += (
                f" After any withdrawal the holdings are {percent(current.sum())} of the account, "
                "so enough must be sold to pay for it."
            )
        raise error from None


def _widened(limit: Limit, excess: Vector | float) -> Limit:
    lower, upper = limit.lower + np.minimum(excess, 0.0), limit.upper + np.maximum(excess, 0.0)
    return replace(limit, lower=lower, upper=upper)

"""Notices for what a risk model gets plainly wrong about the history that it came from."""

from collections.abc import Hashable, Sequence

import numpy as np

from priorfolio.core.arrays import Indices, Matrix
from priorfolio.core.errors import listed
from priorfolio.core.factors import FactorModel
from priorfolio.core.returns import FEWEST_RETURNS
from priorfolio.core.units import percent

_INFLATED = 1.25  # times an asset's own volatility: enough to change its weight by a third
_SPANS = 48  # the search for substitutes sums the history into this many returns
_ALIKE = 0.95  # correlation, over those spans
_APART = 2.0  # times a pair's own tracking error
_NEGLIGIBLE = 0.001  # an annual tracking error that moves no decision
_BLOCK = 256


def inflated_volatilities(
    returns: Matrix, shrunk: Matrix, intensity: float, names: Sequence[Hashable], per_year: float
) -> list[str]:
    """Assets whose risk was raised by shrinking, with `intensity`, to equal variances."""
    variances = shrunk.diagonal()
    # What shrinkage added bounds the ratio, so most runs need no second look at the returns.
    suspects = (intensity * variances.mean() > (1 - _INFLATED**-2) * variances).nonzero()[0]
    inflated = [
        f"{names[asset]} from {percent(np.sqrt(per_year * own))} "
        f"to {percent(np.sqrt(per_year * variances[asset]))}"
        for asset, own in zip(suspects.tolist(), returns[:, suspects].var(axis=0), strict=True)
        if variances[asset] > _INFLATED**2 * own
    ]
    advice = 'risk = "auto" keeps each asset\'s own.'
    return [f"Ledoit-Wolf raised the volatility of {listed(inflated)}. {advice}"] * bool(inflated)


def parted_substitutes(
    returns: Matrix, model: Matrix | FactorModel, names: Sequence[Hashable], per_year: float
) -> list[str]:
    """Near copies between which an annual `model` sees far more risk than there has been."""
    first, second = _alike_pairs(returns)
    if not len(first):
        return []
    gaps = returns[:, first] - returns[:, second]
    shared = (~np.isnan(gaps)).sum(axis=0) >= FEWEST_RETURNS
    first, second = first[shared], second[shared]
    own = np.sqrt(per_year * np.nanvar(gaps[:, shared], axis=0, ddof=1))
    if isinstance(model, FactorModel):
        apart = model.operator.loadings[first] - model.operator.loadings[second]
        variances = (apart**2).sum(axis=1) + model.specific[first] + model.specific[second]
    else:
        variances = model[first, first] + model[second, second] - 2 * model[first, second]
    modelled = np.sqrt(np.maximum(variances, 0.0))
    parted = [
        f"{names[first[j]]} against {names[second[j]]} ({percent(modelled[j])}, not "
        f"{percent(own[j])})"
        for j in (modelled > np.maximum(_APART * own, _NEGLIGIBLE)).nonzero()[0]
    ]
    notice = (
        f"This risk model overstates the tracking error of {listed(parted, most=5)}, so holding "
        'both looks more diversified than it is. risk = "auto" keeps substitutes close.'
    )
    return [notice] * bool(parted)


def _alike_pairs(returns: Matrix) -> tuple[Indices, Indices]:
    """Each asset with the earlier one most like it, if very like; never assets × assets at once."""
    length = max(len(returns) // _SPANS, 1)
    recent = returns[len(returns) % length :]
    spans = (np.ones(length) @ recent.reshape(-1, length, returns.shape[1])).T.astype(np.float32)
    seen = ~np.isnan(spans)
    spans[~seen] = 0
    spans -= seen * (spans.sum(axis=1) / np.maximum(seen.sum(axis=1), 1))[:, None]
    spans /= np.maximum(np.linalg.norm(spans, axis=1), 1e-30)[:, None]
    partner = np.full(len(spans), -1)
    for start in range(0, len(spans), _BLOCK):
        block = slice(start, start + _BLOCK)
        likeness = spans[block] @ spans[: block.stop].T
        likeness[:, start:] *= np.tri(len(likeness), k=-1, dtype=np.float32)
        best = likeness.argmax(axis=1)
        partner[block] = np.where(likeness[np.arange(len(best)), best] > _ALIKE, best, -1)
    later = (partner >= 0).nonzero()[0]
    return partner[later], later

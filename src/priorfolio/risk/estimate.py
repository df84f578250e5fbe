"""From checked returns to an annual covariance."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from priorfolio.core.arrays import Mask, Matrix
from priorfolio.core.capacity import DENSE_ASSETS
from priorfolio.core.covariance import Covariance, DenseCovariance
from priorfolio.core.errors import InputError, did_you_mean, listed
from priorfolio.core.returns import Returns, has_missing
from priorfolio.core.units import percent
from priorfolio.risk.ledoit_wolf import ledoit_wolf
from priorfolio.risk.ragged import complete_history
from priorfolio.risk.sample import sample_covariance
from priorfolio.risk.shrunk_correlation import shrunk_correlation

_INFLATED = 1.25  # times an asset's own volatility: enough to change its weight by a third
_CONSTANT = 1e-13  # returns closer than this differ by floating-point rounding only


@dataclass(frozen=True, eq=False)
class RiskEstimate:
    covariance: Covariance  # annual
    notices: tuple[str, ...]


def _auto(returns: Matrix, names: Sequence[Hashable], per_year: float) -> tuple[Matrix, list[str]]:
    covariance, intensity = shrunk_correlation(returns)
    return covariance, [
        "Risk: each asset keeps its own volatility; weak correlations beyond the market's were "
        f"shrunk by {percent(intensity, 1)}."
    ]


def _sample(
    returns: Matrix, names: Sequence[Hashable], per_year: float
) -> tuple[Matrix, list[str]]:
    periods, assets = returns.shape
    if periods <= assets:
        raise InputError(
            f"The sample covariance of {assets:,} assets from {periods:,} returns would show some "
            "portfolios as riskless; it takes more returns than assets.",
            place="risk",
            hint='Use risk = "auto", or a longer window.',
        )
    return sample_covariance(returns), ["Risk: the sample covariance, with no shrinkage."]


def _ledoit_wolf(
    returns: Matrix, names: Sequence[Hashable], per_year: float
) -> tuple[Matrix, list[str]]:
    covariance, intensity = ledoit_wolf(returns)
    notices = [f"Risk: Ledoit-Wolf, shrunk {percent(intensity, 1)} of the way to equal variances."]
    shrunk = covariance.diagonal()
    # What shrinkage added bounds the ratio, so most runs need no second look at the returns.
    suspects = (intensity * shrunk.mean() > (1 - _INFLATED**-2) * shrunk).nonzero()[0]
    own = returns[:, suspects].var(axis=0)
    inflated = [
        f"{names[asset]} from {percent(np.sqrt(per_year * variance))} "
        f"to {percent(np.sqrt(per_year * shrunk[asset]))}"
        for asset, variance in zip(suspects.tolist(), own, strict=True)
        if shrunk[asset] > _INFLATED**2 * variance
    ]
    if inflated:
        notices.append(
            f"Ledoit-Wolf raised the volatility of {listed(inflated)}. "
            'risk = "auto" keeps each asset\'s own.'
        )
    return covariance, notices


_Method = Callable[[Matrix, Sequence[Hashable], float], tuple[Matrix, list[str]]]
_METHODS: dict[str, _Method] = {"auto": _auto, "sample": _sample, "ledoit-wolf": _ledoit_wolf}
METHODS = tuple(_METHODS)


def estimate_risk(
    returns: Returns, method: str, cash: Mask, names: Sequence[Hashable]
) -> RiskEstimate:
    """The annual covariance by one of `METHODS`.

    Cash, and any asset whose return never changes, gets rows and columns of zeros and takes no
    part. Missing returns are handled by `complete_history`.

    Raises
    ------
    InputError
        For an unknown method, too many assets, or too few returns.
    """
    if method not in _METHODS:
        hint = did_you_mean(str(method), METHODS)
        raise InputError(f'There is no risk model "{method}".', place="risk", hint=hint)
    DENSE_ASSETS.check(len(names), "risk")
    values, notices = returns.values, []
    constant = _constant(values, cash, names)
    if constant.any():
        shown = listed(names[asset] for asset in constant.nonzero()[0].tolist())
        notices.append(f"The return of {shown} never changes, so it is taken as riskless.")
    risky = (~cash & ~constant).nonzero()[0]
    if not len(risky):
        return RiskEstimate(DenseCovariance(np.zeros((len(names), len(names)))), tuple(notices))
    if len(risky) < len(names):
        values, names = values[:, risky], [names[asset] for asset in risky.tolist()]
    if has_missing(values):
        values = _completed(values, names, notices)
    matrix, remarks = _METHODS[method](values, names, returns.periods_per_year)
    matrix *= returns.periods_per_year
    if len(risky) < len(cash):
        block, matrix = matrix, np.zeros((len(cash), len(cash)))
        matrix[np.ix_(risky, risky)] = block
    return RiskEstimate(DenseCovariance(matrix), (*remarks, *notices))


def _constant(values: Matrix, cash: Mask, names: Sequence[Hashable]) -> Mask:
    """(assets,) not cash, yet with one return throughout."""
    # Two returns that differ clear nearly every asset.
    suspects = ~cash
    if len(values) > 1:
        suspects &= ~(np.abs(values[-1] - values[len(values) // 2 - 1]) > _CONSTANT)
    if suspects.any():
        columns = values[:, suspects]
        if len(few := suspects.nonzero()[0][(~np.isnan(columns)).sum(axis=0) < 2]):
            raise InputError(
                f"Too few returns for the risk of {listed(names[a] for a in few.tolist())}.",
                place="risk",
                hint="Give a longer history.",
            )
        suspects[suspects] = np.fmax.reduce(columns) - np.fmin.reduce(columns) <= _CONSTANT
    return suspects


def _completed(values: Matrix, names: Sequence[Hashable], notices: list[str]) -> Matrix:
    missing = np.isnan(values)
    used = ~missing.all(axis=1)
    values, counts = values[used], (~missing).sum(axis=0)
    if not len(short := (counts < len(values)).nonzero()[0]):
        return values
    shortest_first = short[counts[short].argsort(kind="stable")].tolist()
    shown = listed(f"{names[asset]} ({counts[asset]:,})" for asset in shortest_first)
    notices.append(
        f"Some assets have fewer than all {len(values):,} returns: {shown}. Their risk comes from "
        "their own returns and a regression on the longer histories (Stambaugh's method); the "
        "others keep their whole history."
    )
    return complete_history(values)

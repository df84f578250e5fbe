"""From checked returns to an annual covariance."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from priorfolio.core.arrays import Array, Indices, Mask, Matrix
from priorfolio.core.capacity import DENSE_ASSETS, FACTOR_ASSETS
from priorfolio.core.covariance import Covariance, DenseCovariance
from priorfolio.core.errors import InputError, did_you_mean, listed
from priorfolio.core.factors import FactorModel
from priorfolio.core.returns import Returns
from priorfolio.risk.distortions import parted_substitutes
from priorfolio.risk.methods import FITS, RiskOptions, Sample
from priorfolio.risk.naming import named
from priorfolio.risk.sample import CONSTANT

__all__ = ["METHODS", "STRUCTURED", "RiskEstimate", "RiskOptions", "estimate_risk"]

METHODS = tuple(FITS)
STRUCTURED = ("statistical", "factor")  # these give a factor model
_PART_SUBSTITUTES = ("constant-correlation", "single-factor", "nonlinear", "clipped", *STRUCTURED)
_NO_OPTIONS = RiskOptions()


@dataclass(frozen=True, eq=False)
class RiskEstimate:
    covariance: Covariance  # annual
    notices: tuple[str, ...]
    factors: FactorModel | None = None  # whose operator is `covariance`


def estimate_risk(
    returns: Returns,
    method: str,
    cash: Mask,
    names: Sequence[Hashable],
    options: RiskOptions = _NO_OPTIONS,
) -> RiskEstimate:
    """The annual covariance by one of `METHODS`. Returns may be missing.

    Cash, and any asset whose return never changes, has no risk and takes no part.

    Raises
    ------
    InputError
        For an unknown method, an option of another method, too many assets, or too few returns.
    """
    _check_choice(method, options)
    (FACTOR_ASSETS if method in STRUCTURED else DENSE_ASSETS).check(len(names), "risk")
    values, per_year, notices = returns.values, returns.periods_per_year, []
    constant = _constant(values, cash, names)
    if constant.any():
        shown = named(constant, names)
        notices.append(f"The return of {shown} never changes, so it is taken as riskless.")
    if options.factor_returns is not None and method != "factor":
        notices.append('The factor returns take no part in the risk unless risk = "factor".')
    risky = (~cash & ~constant).nonzero()[0]
    if not len(risky):
        if method not in STRUCTURED:
            return RiskEstimate(DenseCovariance(np.zeros((len(cash), len(cash)))), tuple(notices))
        empty = FactorModel((), np.zeros((len(cash), 0)), np.zeros((0, 0)), np.zeros(len(cash)))
        return RiskEstimate(empty.operator, tuple(notices), empty)
    if len(risky) < len(names):
        values, names = values[:, risky], [names[asset] for asset in risky.tolist()]
    sample = Sample(values, names, per_year, options)
    model, remarks = FITS[method](sample)
    if not isinstance(model, FactorModel):
        model *= per_year
    if method in _PART_SUBSTITUTES:
        remarks += parted_substitutes(values, model, names, per_year)
    if sample.ragged:
        notices += _short_histories(values, names, method)
    if len(risky) < len(cash):
        model = _with_riskless(model, risky, len(cash))
    if isinstance(model, FactorModel):
        return RiskEstimate(model.operator, (*remarks, *notices), model)
    return RiskEstimate(DenseCovariance(model), (*remarks, *notices))


def _check_choice(method: str, options: RiskOptions) -> None:
    if method not in FITS:
        hint = did_you_mean(str(method), METHODS)
        raise InputError(f'There is no risk model "{method}".', place="risk", hint=hint)
    for key, value, owners in (
        ("risk_half_life", options.half_life, ("exponential",)),
        ("factor_count", options.factor_count, STRUCTURED),
    ):
        if value is not None and method not in owners:
            hint = f'Set risk = "{owners[0]}", or remove {key}.'
            raise InputError(f'risk = "{method}" has no use for this.', place=key, hint=hint)


def _with_riskless(model: Matrix | FactorModel, risky: Indices, size: int) -> Matrix | FactorModel:
    if isinstance(model, FactorModel):

        def padded(rows: Array) -> Array:
            whole = np.zeros((size, *rows.shape[1:]))
            whole[risky] = rows
            return whole

        loadings, specific = padded(model.loadings), padded(model.specific)
        unnamed = None if model.unnamed is None else padded(model.unnamed)
        return replace(model, loadings=loadings, specific=specific, unnamed=unnamed)
    matrix = np.zeros((size, size))
    matrix[np.ix_(risky, risky)] = model
    return matrix


def _constant(values: Matrix, cash: Mask, names: Sequence[Hashable]) -> Mask:
    """(assets,) not cash, yet with one return throughout."""
    # Two returns that differ clear nearly every asset.
    suspects = ~cash
    if len(values) > 1:
        suspects &= ~(np.abs(values[-1] - values[len(values) // 2 - 1]) > CONSTANT)
    if suspects.any():
        columns = values[:, suspects]
        if len(few := suspects.nonzero()[0][(~np.isnan(columns)).sum(axis=0) < 2]):
            raise InputError(
                f"Too few returns for the risk of {listed(names[a] for a in few.tolist())}.",
                place="risk",
                hint="Give a longer history.",
            )
        suspects[suspects] = np.fmax.reduce(columns) - np.fmin.reduce(columns) <= CONSTANT
    return suspects


def _short_histories(values: Matrix, names: Sequence[Hashable], method: str) -> list[str]:
    present = ~np.isnan(values)
    periods, counts = np.count_nonzero(present.any(axis=1)), present.sum(axis=0)
    if not len(short := (counts < periods).nonzero()[0]):
        return []
    shortest_first = short[counts[short].argsort(kind="stable")].tolist()
    shown = listed(f"{names[asset]} ({counts[asset]:,})" for asset in shortest_first)
    longer = "the factors" if method == "factor" else "the longer histories (Stambaugh's method)"
    return [
        f"Some assets have fewer than all {periods:,} returns: {shown}. Their risk comes from "
        f"their own returns and a regression on {longer}; the others keep their whole history."
    ]
